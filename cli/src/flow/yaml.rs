//! YAML as a tree in which every node knows its line.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

const MAX_DEPTH: usize = 40;
/// Counts what aliases repeat too, since a small file can hold millions of nodes by them.
const MAX_WEIGHT: usize = 2 << 20;

/// What is wrong, and on which line.
#[derive(Debug)]
pub struct Problem(pub usize, pub String);

#[derive(Clone, Debug)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Clone, Debug)]
pub enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

/// The keys of a map that have not been read yet.
pub struct Keys<'a>(Vec<(&'a Node, &'a Node)>);

impl Node {
    pub fn wrong<T>(&self, problem: impl Into<String>) -> Result<T, Problem> {
        Err(Problem(self.line, problem.into()))
    }

    pub fn text(&self) -> Result<&str, Problem> {
        match &self.value {
            Value::Text(text) => Ok(text),
            _ => self.wrong("expected a text or a number here"),
        }
    }

    pub fn list(&self) -> Result<&[Self], Problem> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ => self.wrong("expected a list here, with `-` before each item"),
        }
    }

    /// A text stands for a map that has only the key `short`, which is given back with it.
    pub fn keys_or_text(&self) -> Result<(Keys<'_>, Option<&Self>), Problem> {
        match &self.value {
            Value::Null => Ok((Keys(Vec::new()), None)),
            Value::Text(_) => Ok((Keys(Vec::new()), Some(self))),
            Value::Map(items) => Ok((
                Keys(items.iter().step_by(2).zip(items.iter().skip(1).step_by(2)).collect()),
                None,
            )),
            Value::List(_) => self.wrong("expected keys here, and not a list"),
        }
    }

    pub fn keys(&self) -> Result<Keys<'_>, Problem> {
        match self.keys_or_text()? {
            (keys, None) => Ok(keys),
            _ => self.wrong("expected keys with values here"),
        }
    }

    /// How deep it is, and about how many bytes it takes.
    fn size(&self) -> (usize, usize) {
        match &self.value {
            Value::Null => (1, 32),
            Value::Text(text) => (1, 32 + text.len()),
            Value::List(items) | Value::Map(items) => items
                .iter()
                .map(Self::size)
                .fold((1, 32), |all, one| (all.0.max(one.0 + 1), all.1 + one.1)),
        }
    }
}

impl<'a> Keys<'a> {
    pub fn take(&mut self, name: &str) -> Option<&'a Node> {
        let position =
            self.0.iter().position(|(key, _)| key.text().is_ok_and(|key| key == name))?;
        Some(self.0.remove(position).1)
    }

    pub fn ignore(&mut self, names: &[&str]) {
        self.0.retain(|(key, _)| !key.text().is_ok_and(|key| names.contains(&key)));
    }

    pub fn rest(self) -> Vec<(&'a Node, &'a Node)> {
        self.0
    }

    /// Refuses any key that has not been read. `owner` names what they belong to.
    pub fn finish(self, owner: &str) -> Result<(), Problem> {
        match self.0.first() {
            Some((key, _)) => {
                key.wrong(format!("Tandem does not support `{}` in {owner}", key.text()?))
            }
            None => Ok(()),
        }
    }
}

/// The documents of a file.
pub fn parse(text: &str) -> Result<Vec<Node>, Problem> {
    // Each open collection with its anchor. The first holds the documents.
    let mut open = vec![(0, Node { line: 1, value: Value::List(Vec::new()) })];
    let (mut anchors, mut weight) = (HashMap::<usize, Node>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|error| Problem(error.marker().line(), error.info().to_owned()))?;
        let node = |value| Node { line: span.start.line(), value };
        let is_copy = matches!(event, Event::Alias(_));
        let whole = match event {
            Event::SequenceStart(anchor, ..) => {
                open.push((anchor, node(Value::List(Vec::new()))));
                None
            }
            Event::MappingStart(anchor, ..) => {
                open.push((anchor, node(Value::Map(Vec::new()))));
                None
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop(),
            Event::Scalar(text, style, anchor, ..) => {
                let is_null = style == ScalarStyle::Plain && ["", "~", "null"].contains(&&*text);
                Some((anchor, node(if is_null { Value::Null } else { Value::Text(text.into()) })))
            }
            Event::Alias(anchor) => match anchors.get(&anchor) {
                Some(known) => Some((0, known.clone())),
                None => return node(Value::Null).wrong("this alias is inside its own anchor"),
            },
            _ => None,
        };
        let copied = whole.as_ref().filter(|(anchor, _)| is_copy || *anchor > 0);
        let (depth, bytes) = copied.map_or((0, 0), |(_, node)| node.size());
        weight += bytes;
        if open.len() + depth > MAX_DEPTH {
            return node(Value::Null).wrong(format!("it is nested more than {MAX_DEPTH} deep"));
        } else if weight > MAX_WEIGHT {
            return node(Value::Null).wrong("its aliases make it too large");
        }
        if let Some((anchor, node)) = whole
            && let Some((_, Node { value: Value::List(items) | Value::Map(items), .. })) =
                open.last_mut()
        {
            anchors.extend((anchor > 0).then(|| (anchor, node.clone())));
            items.push(node);
        }
    }
    open.pop().map_or(Ok(Vec::new()), |(_, all)| Ok(all.list()?.to_vec()))
}
