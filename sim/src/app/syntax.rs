//! The parser of the expressions and scripts in an app file.

use std::sync::Arc;

use serde::Deserialize;

use super::value::Value;

const MAX_DEPTH: usize = 48;

/// Binary operators, loosest first. Within a level, a longer one precedes its prefix.
const LEVELS: [&[(&str, Operator)]; 5] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Expr {
    Literal(Value),
    Variable(String),
    /// `bug.NAME`
    Bug(String),
    /// `device.NAME`
    Device(String),
    /// `@name(arguments)`
    Format(String, Vec<Expr>),
    Call(String, Vec<Expr>),
    List(Vec<Expr>),
    Record(Vec<(String, Expr)>),
    /// `a[b]`, and `a.b` with the name as text.
    Index(Arc<[Expr; 2]>),
    Not(Arc<Expr>),
    Binary(Operator, Arc<[Expr; 2]>),
    /// `a ? b : c`
    Choice(Arc<[Expr; 3]>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Statement {
    Assign(Expr, Expr),
    If(Expr, Script, Script),
    Call { name: String, arguments: Vec<Expr>, then: Option<Script>, otherwise: Option<Script> },
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Script(pub Arc<[Statement]>);

impl Expr {
    /// The variable that assigning to this would change, if it can be assigned to.
    pub fn root(&self) -> Option<&str> {
        match self {
            Self::Variable(name) => Some(name),
            Self::Index(parts) => parts[0].root(),
            _ => None,
        }
    }
}

impl TryFrom<String> for Expr {
    type Error = String;

    fn try_from(source: String) -> Parsed<Self> {
        Parser::whole(&source, Parser::expression)
    }
}

impl TryFrom<String> for Script {
    type Error = String;

    fn try_from(source: String) -> Parsed<Self> {
        Parser::whole(&source, Parser::statements)
    }
}

type Parsed<T> = Result<T, String>;

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn whole<T>(source: &'a str, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let mut parser = Self { rest: source.trim_start(), depth: 0 };
        let parsed = rule(&mut parser)?;
        if parser.rest.is_empty() {
            Ok(parsed)
        } else {
            parser.expected("the end (literal text needs 'quotes')")
        }
    }

    fn expected<T>(&self, what: &str) -> Parsed<T> {
        match self.rest.lines().next() {
            None => Err(format!("expected {what} at the end")),
            Some(line) => {
                Err(format!("expected {what} at `{}`", line.chars().take(30).collect::<String>()))
            }
        }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.rest.starts_with(symbol);
        if found {
            self.take(symbol.len());
        }
        found
    }

    fn require(&mut self, symbol: &str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    fn peek_word(&self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    fn name(&mut self) -> Parsed<String> {
        match self.peek_word().len() {
            0 => self.expected("a name or a value"),
            length => Ok(self.take(length).to_owned()),
        }
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(format!("nested or chained more than {MAX_DEPTH} deep"))
        } else {
            Ok(())
        }
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = rule(self);
        self.depth = depth;
        parsed
    }

    fn statements(&mut self) -> Parsed<Script> {
        let mut statements = Vec::new();
        while !self.rest.is_empty() && !self.rest.starts_with('}') {
            statements.push(self.nested(Self::statement)?);
            self.eat(";");
        }
        Ok(Script(statements.into()))
    }

    fn block(&mut self) -> Parsed<Script> {
        self.require("{")?;
        let script = self.statements()?;
        self.require("}")?;
        Ok(script)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.keyword("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = match self.keyword("else") {
                true if self.peek_word() == "if" => {
                    Script(Arc::new([self.nested(Self::statement)?]))
                }
                true => self.block()?,
                false => Script::default(),
            };
            return Ok(Statement::If(condition, then, otherwise));
        }
        let target = match self.postfix()? {
            Expr::Call(name, arguments) => {
                let then = self.rest.starts_with('{').then(|| self.block()).transpose()?;
                let otherwise =
                    (then.is_some() && self.keyword("else")).then(|| self.block()).transpose()?;
                return Ok(Statement::Call { name, arguments, then, otherwise });
            }
            target if target.root().is_some() => target,
            _ => return self.expected("an assignment, an action or `if` before what is"),
        };
        for (symbol, operator) in [("+=", Operator::Add), ("-=", Operator::Subtract)] {
            if self.eat(symbol) {
                let value = Expr::Binary(operator, Arc::new([target.clone(), self.expression()?]));
                return Ok(Statement::Assign(target, value));
            }
        }
        self.require("=")?;
        Ok(Statement::Assign(target, self.expression()?))
    }

    fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = parser.expression()?;
            parser.require(":")?;
            Ok(Expr::Choice(Arc::new([condition, then, parser.expression()?])))
        })
    }

    fn binary(&mut self, level: usize) -> Parsed<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.nested(Self::unary) };
        let mut left = self.binary(level + 1)?;
        while let Some((_, operator)) = operators.iter().find(|(symbol, _)| self.eat(symbol)) {
            self.deepen()?;
            left = Expr::Binary(*operator, Arc::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        if self.eat("!") {
            Ok(Expr::Not(Arc::new(self.nested(Self::unary)?)))
        } else if self.eat("-") {
            Ok(match self.nested(Self::unary)? {
                // As in Java, a negative number is a constant of the compiled code.
                Expr::Literal(Value::Number(number)) => Expr::Literal((0.0 - number).into()),
                other => {
                    Expr::Binary(Operator::Subtract, Arc::new([Expr::Literal(0.0.into()), other]))
                }
            })
        } else {
            self.postfix()
        }
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let mut value = self.primary()?;
        loop {
            let key = if self.eat(".") {
                Expr::Literal(self.name()?.as_str().into())
            } else if self.eat("[") {
                let key = self.expression()?;
                self.require("]")?;
                key
            } else {
                return Ok(value);
            };
            self.deepen()?;
            value = Expr::Index(Arc::new([value, key]));
        }
    }

    fn separated<T>(&mut self, close: &str, rule: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(rule(self)?);
            if !self.eat(",") {
                self.require(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn field(&mut self) -> Parsed<(String, Expr)> {
        let name = self.name()?;
        self.require(":")?;
        Ok((name, self.expression()?))
    }

    fn primary(&mut self) -> Parsed<Expr> {
        if let Some(quote) = self.rest.chars().next().filter(|c| matches!(c, '\'' | '"')) {
            let Some(length) = self.rest[1..].find(quote) else {
                return self.expected("a closing quote for the text");
            };
            return Ok(Expr::Literal(self.take(length + 2)[1..=length].into()));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            let length = self
                .rest
                .find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(self.rest.len());
            let Ok(number) = self.rest[..length].parse::<f64>() else {
                return self.expected("a number");
            };
            self.take(length);
            return Ok(Expr::Literal(number.into()));
        }
        if self.eat("(") {
            let inner = self.expression()?;
            return self.require(")").map(|()| inner);
        }
        if self.eat("[") {
            return self.separated("]", Self::expression).map(Expr::List);
        }
        if self.eat("{") {
            return self.separated("}", Self::field).map(Expr::Record);
        }
        let resource = self.eat("@");
        let name = self.name()?;
        if self.eat("(") {
            let arguments = self.separated(")", Self::expression)?;
            return Ok(if resource {
                Expr::Format(name, arguments)
            } else {
                Expr::Call(name, arguments)
            });
        }
        Ok(match name.as_str() {
            _ if resource => Expr::Literal(Value::Resource(name.into())),
            "true" | "false" => Expr::Literal((name == "true").into()),
            "null" => Expr::Literal(Value::Null),
            "bug" if self.eat(".") => Expr::Bug(self.name()?),
            "device" if self.eat(".") => Expr::Device(self.name()?),
            _ => Expr::Variable(name),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expr(source: &str) -> Parsed<Expr> {
        Expr::try_from(source.to_owned())
    }

    #[test]
    fn operators_bind_as_in_java() {
        assert_eq!(
            expr("a || b && c == 1 + 2 * -d"),
            expr("a || (b && (c == (1 + (2 * (0 - d)))))")
        );
        assert_eq!(expr("-3"), Ok(Expr::Literal((-3.0).into())));
        assert_eq!(expr("a - b - c"), expr("(a - b) - c"));
        assert_eq!(expr("a ? b : c ? d : e"), expr("a ? b : (c ? d : e)"));
    }

    #[test]
    fn errors_say_where() {
        assert_eq!(
            expr("Hello world").unwrap_err(),
            "expected the end (literal text needs 'quotes') at `world`"
        );
        assert_eq!(
            Script::try_from("if a { b = 1".to_owned()).unwrap_err(),
            "expected `}` at the end"
        );
    }

    #[test]
    fn deep_nesting_and_long_chains_are_refused() {
        for source in [
            "(".repeat(9999),
            "!".repeat(9999),
            "1+".repeat(9999),
            format!("a{}", ".b".repeat(9999)),
        ] {
            assert!(expr(&source).unwrap_err().contains("deep"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn brackets_never_change_an_expression(source in r#"[ab1@.,?:!<=+'é ()\[\]-]{0,8}"#) {
            if let Ok(parsed) = expr(&source) {
                prop_assert_eq!(expr(&format!("({source})")), Ok(parsed));
            }
        }
    }
}
