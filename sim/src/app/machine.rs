//! Evaluates an app's expressions and runs its scripts.

use std::sync::Arc;

use super::actions::Command;
use super::facts::Facts;
use super::format::Screen;
use super::syntax::{Expr, Operator, Script, Statement};
use super::value::{Value, Vars};
use super::{App, functions, locale};
use crate::ui::Intent;

/// The longest text a script can build, in bytes.
pub(super) const MAX_TEXT: usize = 100_000;
const MAX_STEPS: usize = 100_000;
const MAX_CALL_DEPTH: usize = 64;

/// An uncaught Java exception.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Exception {
    pub class: String,
    pub message: String,
    /// The `Class.method` that threw, if the script named it.
    pub place: Option<String>,
    pub thread: Option<String>,
    pub in_on_create: bool,
}

impl Exception {
    pub fn new(class: &str, message: &str) -> Self {
        Self { class: class.into(), message: message.into(), ..Self::default() }
    }

    pub fn out_of_memory() -> Self {
        Self::new("java.lang.OutOfMemoryError", "Failed to allocate")
    }

    pub fn stack_overflow() -> Self {
        Self::new("java.lang.StackOverflowError", "stack size 8MB")
    }
}

pub(crate) type Outcome<T = Value> = Result<T, Exception>;

/// The `item` and `index` of the repeated view that is being drawn or was tapped.
pub(crate) type Row = Option<(Value, usize)>;

/// The activity on whose behalf a script runs.
pub(crate) struct Frame<'a> {
    pub screen: &'a Screen,
    pub vars: &'a mut Vars,
    pub intent: &'a Intent,
    pub restored: bool,
}

pub(crate) struct Machine<'a> {
    pub app: &'a App,
    pub facts: Facts<'a>,
    pub row: Row,
    /// What the script asked of Android, in order.
    pub commands: Vec<Command>,
    /// The wall time at which something evaluated so far will have another value.
    pub stale_at: Option<i64>,
    /// How many random numbers the device has drawn.
    pub draws: u64,
    pub(super) frame: Option<Frame<'a>>,
    globals: &'a mut Vars,
    steps: usize,
    depth: usize,
}

impl<'a> Machine<'a> {
    pub fn new(
        app: &'a App,
        facts: Facts<'a>,
        globals: &'a mut Vars,
        frame: Option<Frame<'a>>,
    ) -> Self {
        Self {
            app,
            facts,
            row: None,
            commands: Vec::new(),
            stale_at: None,
            draws: 0,
            frame,
            globals,
            steps: 0,
            depth: 0,
        }
    }

    /// Counts work, so that a runaway app crashes instead of stalling the simulator.
    pub fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(Exception::out_of_memory()) } else { Ok(()) }
    }

    pub fn run(&mut self, script: &Script) -> Outcome<()> {
        self.depth += 1;
        if self.depth > MAX_CALL_DEPTH {
            return Err(Exception::stack_overflow());
        }
        for statement in script.0.iter() {
            self.spend(1)?;
            match statement {
                Statement::Assign(place, value) => {
                    let value = self.eval(value)?;
                    self.assign(place, value)?;
                }
                Statement::If(condition, then, otherwise) => {
                    let branch = if self.eval(condition)?.is_true() { then } else { otherwise };
                    self.run(branch)?;
                }
                Statement::Call { name, arguments, then, otherwise } => {
                    let own =
                        self.frame.as_ref().and_then(|frame| frame.screen.functions.get(name));
                    if let Some(function) = own.or(self.app.file.functions.get(name)) {
                        self.run(function)?;
                    } else {
                        let arguments = self.eval_all(arguments)?;
                        self.act(
                            name,
                            &arguments,
                            [then, otherwise].map(|block| block.clone().unwrap_or_default()),
                        )?;
                    }
                }
            }
        }
        self.depth -= 1;
        Ok(())
    }

    pub fn assign(&mut self, place: &Expr, value: Value) -> Outcome<()> {
        let mut keys = Vec::new();
        let mut at = place;
        while let Expr::Index(parts) = at {
            keys.push(self.eval(&parts[1])?);
            at = &parts[0];
        }
        let name = place.root().unwrap_or_default();
        let own = self.frame.as_mut().and_then(|frame| frame.vars.get_mut(name));
        let Some(variable) = own.or(self.globals.get_mut(name)) else { return Ok(()) };
        let mut changed = variable.clone();
        let slot = keys.iter().rev().try_fold(&mut changed, |value, key| value.get_mut(key));
        *slot.ok_or_else(|| Exception::new("java.lang.IndexOutOfBoundsException", name))? = value;
        if !changed.fits() {
            return Err(Exception::out_of_memory());
        }
        *variable = changed;
        Ok(())
    }

    pub fn eval(&mut self, expr: &Expr) -> Outcome {
        self.spend(1)?;
        Ok(match expr {
            Expr::Literal(value) => value.clone(),
            Expr::Variable(name) => self.variable(name),
            Expr::Bug(id) => self.app.has_defect(id).into(),
            Expr::Device(name) => self.facts.get(name),
            Expr::Format(name, arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|argument| self.text(argument))
                    .collect::<Outcome<Vec<_>>>()?;
                locale::format(self.app.string(name, self.facts.locale), &arguments)?
                    .as_str()
                    .into()
            }
            Expr::Call(name, arguments) => {
                let arguments = self.eval_all(arguments)?;
                self.spend(arguments.iter().map(|argument| argument.items().len()).sum())?;
                functions::call(self, name, &arguments)
            }
            Expr::List(items) => Value::List(Arc::new(self.eval_all(items)?)),
            Expr::Record(fields) => {
                let fields =
                    fields.iter().map(|(name, value)| Ok((name.clone(), self.eval(value)?)));
                Value::Record(Arc::new(fields.collect::<Outcome<_>>()?))
            }
            Expr::Index(parts) => self.eval(&parts[0])?.get(&self.eval(&parts[1])?),
            Expr::Not(inner) => (!self.eval(inner)?.is_true()).into(),
            Expr::Binary(operator, sides) => self.binary(*operator, sides)?,
            Expr::Choice(parts) => {
                let branch = if self.eval(&parts[0])?.is_true() { 1 } else { 2 };
                self.eval(&parts[branch])?
            }
        })
    }

    /// Evaluates to what a user would read.
    pub fn text(&mut self, expr: &Expr) -> Outcome<String> {
        let value = self.eval(expr)?;
        let text = self.show(&value);
        self.spend(text.len() / 16)?;
        Ok(text)
    }

    /// Evaluates a condition that may be left out.
    pub fn holds(&mut self, condition: &Option<Expr>, default: bool) -> Outcome<bool> {
        condition.as_ref().map_or(Ok(default), |condition| Ok(self.eval(condition)?.is_true()))
    }

    pub fn show(&self, value: &Value) -> String {
        match value {
            Value::Null | Value::List(_) | Value::Record(_) => String::new(),
            Value::Bool(value) => value.to_string(),
            Value::Number(value) => value.to_string(),
            Value::Text(text) => text.to_string(),
            Value::Resource(name) => self.app.string(name, self.facts.locale).to_owned(),
        }
    }

    fn eval_all(&mut self, exprs: &[Expr]) -> Outcome<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn variable(&self, name: &str) -> Value {
        match (name, &self.row, &self.frame) {
            ("item", Some((item, _)), _) => item.clone(),
            ("index", Some((_, index)), _) => (*index as f64).into(),
            ("restored", _, Some(frame)) => frame.restored.into(),
            (_, _, frame) => {
                let own = frame.as_ref().and_then(|frame| frame.vars.get(name));
                own.or(self.globals.get(name)).cloned().unwrap_or_default()
            }
        }
    }

    fn binary(&mut self, operator: Operator, [left, right]: &[Expr; 2]) -> Outcome {
        let left = self.eval(left)?;
        if (operator == Operator::And && !left.is_true())
            || (operator == Operator::Or && left.is_true())
        {
            return Ok(left);
        }
        let right = self.eval(right)?;
        let (a, b) = (left.number(), right.number());
        let is_text = |value: &Value| matches!(value, Value::Text(_) | Value::Resource(_));
        Ok(match operator {
            Operator::And | Operator::Or => right,
            Operator::Equal => (left == right).into(),
            Operator::Unequal => (left != right).into(),
            Operator::AtMost => (a <= b).into(),
            Operator::AtLeast => (a >= b).into(),
            Operator::Less => (a < b).into(),
            Operator::Greater => (a > b).into(),
            Operator::Add if matches!(left, Value::List(_)) => {
                self.spend(left.items().len() + right.items().len())?;
                left.items().iter().chain(right.items()).cloned().collect()
            }
            Operator::Add if is_text(&left) || is_text(&right) => {
                let text = self.show(&left) + &self.show(&right);
                self.spend(text.len() / 16)?;
                text.as_str().into()
            }
            Operator::Add => (a + b).into(),
            Operator::Subtract => (a - b).into(),
            Operator::Multiply => (a * b).into(),
            Operator::Divide | Operator::Remainder if b == 0.0 => {
                return Err(Exception::new("java.lang.ArithmeticException", "divide by zero"));
            }
            Operator::Divide => (a / b).into(),
            Operator::Remainder => a.rem_euclid(b).into(),
        })
    }
}
