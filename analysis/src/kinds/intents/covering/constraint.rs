//! A constraint: how it is written, and what it says of a row.

use std::{collections::HashMap, fmt};

use tandem_shared::suggest;

/// Keeps the recursion of everything that walks an expression within any thread's stack.
const DEEPEST: usize = 100;
/// The result of a division by zero or an overflow. Every comparison with it is false.
const UNDEFINED: i64 = i64::MIN;

/// The type of a parameter or an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    Truth,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Number => "a whole number",
            Self::Truth => "true or false",
        })
    }
}

/// Everything is a number: truth is 0 or 1, and each text has one of its own.
#[derive(Clone, Debug)]
pub(super) enum Expr {
    Constant(i64),
    Parameter(usize),
    /// Whether a parameter has one of the marked values.
    Among(usize, Vec<bool>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Apply(fn(i64, i64) -> Option<i64>, Kind, Box<[Expr; 2]>),
}

impl Expr {
    /// None if it depends on a parameter that has no value yet. `numbers` is by parameter and value.
    pub fn value(&self, numbers: &[Vec<i64>], cell: &impl Fn(usize) -> Option<u16>) -> Option<i64> {
        let decide = |parts: &[Self], decisive: i64| {
            let mut result = Some(1 - decisive);
            for part in parts {
                match part.value(numbers, cell) {
                    Some(value) if value == decisive => return Some(decisive),
                    Some(_) => {}
                    None => result = None,
                }
            }
            result
        };
        match self {
            Self::Constant(value) => Some(*value),
            Self::Parameter(column) => Some(numbers[*column][usize::from(cell(*column)?)]),
            Self::Among(column, marked) => Some(marked[usize::from(cell(*column)?)].into()),
            Self::Not(inner) => Some(1 - inner.value(numbers, cell)?),
            Self::All(parts) => decide(parts, 0),
            Self::Any(parts) => decide(parts, 1),
            Self::Apply(operation, kind, sides) => {
                let (left, right) =
                    (sides[0].value(numbers, cell)?, sides[1].value(numbers, cell)?);
                let result = operation(left, right).filter(|_| left.min(right) != UNDEFINED);
                Some(result.unwrap_or(if *kind == Kind::Truth { 0 } else { UNDEFINED }))
            }
        }
    }

    /// Adds its parameters to `found`, each as often as it occurs.
    pub fn parameters(&self, found: &mut Vec<usize>) {
        let parts = match self {
            Self::Constant(_) => return,
            Self::Parameter(column) | Self::Among(column, _) => return found.push(*column),
            Self::Not(inner) => std::slice::from_ref(&**inner),
            Self::All(parts) | Self::Any(parts) => parts,
            Self::Apply(.., sides) => &sides[..],
        };
        parts.iter().for_each(|part| part.parameters(found));
    }
}

/// What the words of a constraint can stand for.
#[derive(Default)]
pub(super) struct Names {
    pub parameters: HashMap<String, usize>,
    pub texts: HashMap<String, i64>,
}

impl Names {
    pub fn position(&self, name: &str) -> Result<usize, String> {
        self.parameters.get(name).copied().ok_or_else(|| {
            let mut known: Vec<_> = self.parameters.keys().map(String::as_str).collect();
            known.sort_unstable();
            known.retain(|other| other.len().max(name.len()) <= 200);
            let hint = match suggest::closest(name, known) {
                _ if self.texts.contains_key(name) => "; put a value in double quotes".to_owned(),
                Some(close) => format!("; did you mean `{close}`?"),
                None => String::new(),
            };
            format!("there is no parameter {}{hint}", shown(name))
        })
    }
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Reads one line under `[Constraint]`.
pub(super) fn parse(text: &str, parameters: &[Parameter], names: &Names) -> Result<Expr, String> {
    let mut parser = Parser { rest: text, parameters, names, depth: 0 };
    let expr = parser.implication()?.truth("a constraint")?;
    match parser.token() {
        "" => Ok(expr),
        token => Err(format!("expected an operator before {}", shown(token))),
    }
}

type Operation = fn(i64, i64) -> Option<i64>;

/// The operators that bind tighter than `!`, loosest first.
const LEVELS: [&[(&str, Operation)]; 3] = [
    &[
        ("=", |a, b| Some((a == b).into())),
        ("==", |a, b| Some((a == b).into())),
        ("!=", |a, b| Some((a != b).into())),
        ("<", |a, b| Some((a < b).into())),
        ("<=", |a, b| Some((a <= b).into())),
        (">", |a, b| Some((a > b).into())),
        (">=", |a, b| Some((a >= b).into())),
    ],
    &[("+", i64::checked_add), ("-", i64::checked_sub)],
    &[("*", i64::checked_mul), ("/", i64::checked_div), ("%", i64::checked_rem)],
];

struct Typed<'a> {
    expr: Expr,
    kind: Kind,
    /// Of a text in quotes.
    text: Option<&'a str>,
}

impl Typed<'_> {
    fn new(expr: Expr, kind: Kind) -> Self {
        Self { expr, kind, text: None }
    }

    fn truth(self, place: &str) -> Result<Expr, String> {
        match self.kind {
            Kind::Truth => Ok(self.expr),
            other => Err(format!("{place} must be true or false, and this is {other}")),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    parameters: &'a [Parameter],
    names: &'a Names,
    depth: usize,
}

type Parsed<'a> = Result<Typed<'a>, String>;

impl<'a> Parser<'a> {
    /// The next token; empty at the end.
    fn token(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let rest = self.rest;
        let length = match rest.chars().next() {
            None => 0,
            Some('"') => rest[1..].find('"').map_or(1, |end| end + 2),
            Some(c) if is_word(c) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ if ["=>", "||", "&&", "==", "!=", "<=", ">="].iter().any(|o| rest.starts_with(o)) => {
                2
            }
            Some(c) => c.len_utf8(),
        };
        &rest[..length]
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.token() == token;
        if found {
            self.rest = &self.rest[token.len()..];
        }
        found
    }

    fn descend(&mut self) -> Result<(), String> {
        self.depth += 1;
        match self.depth > DEEPEST {
            true => Err(format!("the constraint nests deeper than {DEEPEST} levels; split it")),
            false => Ok(()),
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Parsed<'a>) -> Parsed<'a> {
        self.descend()?;
        let inner = read(self);
        self.depth -= 1;
        inner
    }

    fn implication(&mut self) -> Parsed<'a> {
        let left = self.list("||", Expr::Any, |all| all.list("&&", Expr::All, Self::negation))?;
        if !self.take("=>") {
            return Ok(left);
        }
        let condition = Expr::Not(Box::new(left.truth("each side of `=>`")?));
        let result = self.nested(Self::implication)?.truth("each side of `=>`")?;
        Ok(Typed::new(Expr::Any(vec![condition, result]), Kind::Truth))
    }

    fn list(
        &mut self,
        operator: &str,
        join: fn(Vec<Expr>) -> Expr,
        part: fn(&mut Self) -> Parsed<'a>,
    ) -> Parsed<'a> {
        let first = part(self)?;
        if self.token() != operator {
            return Ok(first);
        }
        let place = format!("each side of `{operator}`");
        let mut parts = vec![first.truth(&place)?];
        while self.take(operator) {
            parts.push(part(self)?.truth(&place)?);
        }
        Ok(Typed::new(join(parts), Kind::Truth))
    }

    fn negation(&mut self) -> Parsed<'a> {
        if !self.take("!") {
            return self.chain(0);
        }
        let inner = self.nested(Self::negation)?.truth("what follows `!`")?;
        Ok(Typed::new(Expr::Not(Box::new(inner)), Kind::Truth))
    }

    fn chain(&mut self, level: usize) -> Parsed<'a> {
        let Some(operators) = LEVELS.get(level) else { return self.atom() };
        let (mut left, depth) = (self.chain(level + 1)?, self.depth);
        while let Some(&(name, operation)) = operators.iter().find(|(name, _)| self.take(name)) {
            self.descend()?;
            let right = self.chain(level + 1)?;
            let needed = if matches!(name, "=" | "==" | "!=") { left.kind } else { Kind::Number };
            if left.kind != needed || right.kind != needed {
                return Err(format!("`{name}` cannot join {} and {}", left.kind, right.kind));
            }
            self.check_value(&left, &right).and(self.check_value(&right, &left))?;
            let kind = if level == 0 { Kind::Truth } else { Kind::Number };
            left = Typed::new(Expr::Apply(operation, kind, [left.expr, right.expr].into()), kind);
        }
        self.depth = depth;
        Ok(left)
    }

    /// A misspelt value would make a constraint that never applies.
    fn check_value(&self, one: &Typed<'_>, other: &Typed<'_>) -> Result<(), String> {
        match (&one.expr, &other.expr, other.text) {
            (Expr::Parameter(column), Expr::Constant(number), Some(text))
                if !self.parameters[*column].numbers.contains(number) =>
            {
                Err(format!(
                    "{} has no value {}",
                    shown(&self.parameters[*column].name),
                    shown(text)
                ))
            }
            (Expr::Constant(_), _, Some(_)) => Err("two texts are compared with each other".into()),
            _ => Ok(()),
        }
    }

    fn atom(&mut self) -> Parsed<'a> {
        let token = self.token();
        self.take(token);
        let constant = |value, kind| Ok(Typed::new(Expr::Constant(value), kind));
        match token {
            "" => Err("the constraint ends too early; write each on one line".into()),
            "\"" => Err("a quote is not closed".into()),
            "(" => {
                let inner = self.nested(Self::implication)?;
                if self.take(")") { Ok(inner) } else { Err("a `)` is missing".into()) }
            }
            "-" => match self.nested(Self::atom)? {
                Typed { expr, kind: kind @ Kind::Number, .. } => {
                    let sides = [Expr::Constant(0), expr].into();
                    Ok(Typed::new(Expr::Apply(i64::checked_sub, kind, sides), kind))
                }
                _ => Err("a number must follow `-`".into()),
            },
            _ if token.starts_with('"') => {
                let text = &token[1..token.len() - 1];
                let number = self.names.texts.get(text).copied().unwrap_or(-1);
                Ok(Typed { expr: Expr::Constant(number), kind: Kind::Text, text: Some(text) })
            }
            _ if token.bytes().all(|byte| byte.is_ascii_digit()) => {
                let number = token.parse().map_err(|_| format!("{} is too large", shown(token)))?;
                constant(number, Kind::Number)
            }
            _ if token.eq_ignore_ascii_case("true") => constant(1, Kind::Truth),
            _ if token.eq_ignore_ascii_case("false") => constant(0, Kind::Truth),
            _ if token.starts_with(is_word) => {
                let column = self.names.position(token)?;
                Ok(Typed::new(Expr::Parameter(column), self.parameters[column].kind))
            }
            _ => Err(format!("did not expect {}", shown(token))),
        }
    }
}

/// One column of a suite.
#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub name: String,
    pub values: Vec<String>,
    pub kind: Kind,
    /// What each value is in a constraint. Equal texts have equal numbers.
    pub numbers: Vec<i64>,
}

/// A piece of the model, short and plain enough for a message.
pub(super) fn shown(text: &str) -> String {
    let cut = &text[..text.floor_char_boundary(80)];
    format!("`{}{}`", cut.replace(char::is_control, " "), if cut == text { "" } else { "…" })
}
