//! The values in a flow: variables, numbers, points and selectors.

use std::{collections::BTreeMap, rc::Rc, str::FromStr};

use tandem_shared::{
    action::Direction,
    flow::{Selector, Spot},
};

use super::yaml::{Keys, Node, Problem};

const LONGEST_TEXT: usize = 10_000;

/// What a variable stands for.
#[derive(Clone)]
pub enum Filled {
    Text(Rc<str>),
    /// Nothing defines the variable of this name, so it is a secret.
    Secret(String),
}

/// The variables in force.
#[derive(Clone, Default)]
pub struct Variables(Rc<BTreeMap<String, Filled>>);

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn unquoted(text: &str) -> Option<&str> {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).filter(|it| !it.contains(['"', '\'', '\\']))
}

impl Variables {
    pub fn new(given: &BTreeMap<String, String>) -> Self {
        Self(Rc::new(
            given
                .iter()
                .map(|(name, value)| (name.clone(), Filled::Text(value.as_str().into())))
                .collect(),
        ))
    }

    /// These with the variables of an `env` key, which win, as they do in Maestro.
    pub fn with(&self, env: Option<&Node>) -> Result<Self, Problem> {
        const MAX_VARIABLES: usize = 500;
        let mut all = self.clone();
        for (name, value) in env.map(Node::keys).transpose()?.into_iter().flat_map(Keys::rest) {
            if all.0.len() >= MAX_VARIABLES {
                return name.wrong(format!("there are more than {MAX_VARIABLES} variables"));
            }
            let value = all.fill(value)?;
            Rc::make_mut(&mut all.0).insert(name.text()?.to_owned(), value);
        }
        Ok(all)
    }

    /// `NAME`, or `NAME || "default"`. None for any other JavaScript.
    fn evaluate(&self, expression: &str) -> Option<Filled> {
        let mut value = None;
        for term in expression.split("||").map(str::trim) {
            let next = match unquoted(term) {
                Some(text) => Filled::Text(text.into()),
                None if term.parse::<u64>().is_ok() || ["true", "false"].contains(&term) => {
                    Filled::Text(term.into())
                }
                None if is_name(term) => {
                    self.0.get(term).cloned().unwrap_or(Filled::Secret(term.to_owned()))
                }
                None => return None,
            };
            if !matches!(&value, Some(Filled::Text(text)) if !text.is_empty()) {
                value = Some(next);
            }
        }
        value
    }

    /// The node's text with each `${…}` filled in.
    pub fn fill(&self, node: &Node) -> Result<Filled, Problem> {
        let (whole, mut text) = (node.text()?, String::new());
        let mut rest = whole;
        while let Some((before, after)) = rest.split_once("${")
            && let Some((expression, after)) = after.split_once('}')
        {
            rest = after;
            if let Some(before) = before.strip_suffix('\\') {
                text += &format!("{before}${{{expression}}}");
                continue;
            }
            match self.evaluate(expression) {
                Some(Filled::Text(value)) => text += &format!("{before}{value}"),
                Some(secret) if whole.len() == expression.len() + 3 => return Ok(secret),
                Some(Filled::Secret(name)) => return undefined(node, &name),
                None => {
                    return node
                        .wrong(format!("Tandem runs no JavaScript, such as `{expression:.60}`"));
                }
            }
            if text.len() > LONGEST_TEXT {
                break;
            }
        }
        match text + rest {
            text if text.len() > LONGEST_TEXT => {
                node.wrong(format!("this text is longer than {LONGEST_TEXT} bytes"))
            }
            text => Ok(Filled::Text(text.into())),
        }
    }

    pub fn text(&self, node: &Node) -> Result<String, Problem> {
        match self.fill(node)? {
            Filled::Text(text) => Ok(text.to_string()),
            Filled::Secret(name) => undefined(node, &name),
        }
    }

    /// A number or a truth value, which `what` names.
    pub fn parse<T: FromStr>(&self, node: Option<&Node>, what: &str) -> Result<Option<T>, Problem> {
        let parse = |node: &Node| {
            let text = self.text(node)?.trim().to_lowercase().replace('_', "");
            text.parse().or_else(|_| node.wrong(format!("expected {what}, and not `{text:.60}`")))
        };
        node.map(parse).transpose()
    }

    pub fn flag(&self, node: Option<&Node>) -> Result<Option<bool>, Problem> {
        self.parse(node, "true or false")
    }

    /// `x,y`, in pixels or in percent.
    pub fn point(&self, node: &Node) -> Result<Spot, Problem> {
        let text = self.text(node)?;
        let number = |part: &str| {
            part.trim().trim_end_matches('%').trim().parse::<u16>().ok().map(i32::from)
        };
        match text.split_once(',').and_then(|(x, y)| number(x).zip(number(y))) {
            Some((x, y)) if text.contains('%') => Ok(Spot::Percent(x, y)),
            Some((x, y)) => Ok(Spot::Pixel(x, y)),
            None => node.wrong("expected a point such as `50%,80%`"),
        }
    }

    pub fn direction(&self, node: &Node) -> Result<Direction, Problem> {
        match &*self.text(node)?.to_lowercase() {
            "down" => Ok(Direction::Down),
            "up" => Ok(Direction::Up),
            "left" => Ok(Direction::Left),
            "right" => Ok(Direction::Right),
            _ => node.wrong("expected UP, DOWN, LEFT or RIGHT"),
        }
    }

    pub fn selector(&self, node: &Node) -> Result<Box<Selector>, Problem> {
        let (mut keys, short) = node.keys_or_text()?;
        keys.ignore(&["label", "optional"]);
        let selector = self.take_selector(node, &mut keys, short);
        keys.finish("a selector").and(selector)
    }

    /// Reads a selector's keys from among those of the command at `owner`.
    pub fn take_selector(
        &self,
        owner: &Node,
        keys: &mut Keys<'_>,
        short: Option<&Node>,
    ) -> Result<Box<Selector>, Problem> {
        let text = |node: Option<&Node>| node.map(|it| self.text(it)).transpose();
        let inner = |node: Option<&Node>| node.map(|it| self.selector(it)).transpose();
        let descendants = keys.take("containsDescendants").map(Node::list).transpose()?;
        let selector = Selector {
            text: text(keys.take("text").or(short))?,
            id: text(keys.take("id"))?,
            index: self.parse(keys.take("index"), "a whole number")?,
            enabled: self.flag(keys.take("enabled"))?,
            checked: self.flag(keys.take("checked"))?,
            selected: self.flag(keys.take("selected"))?,
            focused: self.flag(keys.take("focused"))?,
            below: inner(keys.take("below"))?,
            above: inner(keys.take("above"))?,
            left_of: inner(keys.take("leftOf"))?,
            right_of: inner(keys.take("rightOf"))?,
            contains_child: inner(keys.take("containsChild"))?,
            child_of: inner(keys.take("childOf"))?,
            contains_descendants: descendants
                .into_iter()
                .flatten()
                .map(|it| Ok(*self.selector(it)?))
                .collect::<Result<_, _>>()?,
        };
        if selector == Selector::default() {
            owner.wrong("this names no widget; give `text` or `id`")
        } else {
            Ok(Box::new(selector))
        }
    }
}

fn undefined<T>(node: &Node, name: &str) -> Result<T, Problem> {
    node.wrong(format!("`{name}` has no value; give `--flow-env {name}=VALUE`. A secret can only be the whole text of `inputText`"))
}
