//! Reads a model in the input format of NIST's ACTS.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::constraint::{Parameter, shown};
use super::{
    MAX_STRENGTH,
    constraint::{self, Expr, Kind, Names},
};

/// The largest model that is read.
const MAX_MODEL_BYTES: usize = 4 << 20;
const MAX_PARAMETERS: usize = 1000;
const MAX_VALUES: usize = 1000;

/// Parameters, the groups of them that need a strength of their own, and constraints.
#[derive(Clone, Debug)]
pub struct Model {
    pub(super) parameters: Vec<Parameter>,
    /// Each a group of parameters, in order, and its strength.
    pub(super) relations: Vec<(Vec<usize>, usize)>,
    /// Each with its line.
    pub(super) constraints: Vec<(usize, Expr)>,
}

/// What is wrong with a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model is larger than {} MiB", MAX_MODEL_BYTES >> 20)]
    TooLarge,
    #[error("the model has no parameters; list them under [Parameter]")]
    Empty,
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Parameter,
    Relation,
    Constraint,
    Unused,
}

impl Model {
    /// Reads the text of a model.
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        if text.len() > MAX_MODEL_BYTES {
            return Err(ModelError::TooLarge);
        }
        let mut model =
            Self { parameters: Vec::new(), relations: Vec::new(), constraints: Vec::new() };
        let mut names = Names::default();
        for (section, line, text) in sections(text)? {
            let read = match section {
                Section::Parameter => model.add_parameter(text, &mut names),
                Section::Relation => relation(text, &names).map(|read| model.relations.push(read)),
                Section::Constraint => constraint::parse(text, &model.parameters, &names)
                    .map(|rule| model.constraints.push((line, rule))),
                Section::Unused => Ok(()),
            };
            read.map_err(|problem| ModelError::Line { line, problem })?;
        }
        if model.parameters.is_empty() { Err(ModelError::Empty) } else { Ok(model) }
    }

    /// How many values each parameter has.
    pub(super) fn levels(&self) -> Vec<u16> {
        self.parameters.iter().map(|parameter| parameter.values.len() as u16).collect()
    }

    fn add_parameter(&mut self, text: &str, names: &mut Names) -> Result<(), String> {
        const EXPECTED: &str = "expected a parameter, such as `size (enum) : small, large`";
        let (head, list) = text.split_once(':').ok_or(EXPECTED)?;
        let (name, kind) = match head.split_once('(') {
            Some((name, kind)) => (name.trim(), kind.trim_end().strip_suffix(')').ok_or(EXPECTED)?),
            None => (head.trim(), "enum"),
        };
        if name.is_empty() || !name.chars().all(constraint::is_word) {
            return Err(format!("the name {} may hold only letters, digits and `_`", shown(name)));
        }
        let kind = match kind.trim().to_lowercase().as_str() {
            "enum" => Kind::Text,
            "int" | "number" => Kind::Number,
            "boolean" | "bool" => Kind::Truth,
            other => return Err(format!("{} is no type; use enum, int or boolean", shown(other))),
        };
        if self.parameters.len() == MAX_PARAMETERS {
            return Err(format!("a model may have at most {MAX_PARAMETERS} parameters"));
        }
        if names.parameters.insert(name.to_owned(), self.parameters.len()).is_some() {
            return Err(format!("there is already a parameter {}", shown(name)));
        }
        let values = values(list)?;
        let mut seen = HashSet::new();
        let numbers = values.iter().map(|value| match number(kind, value, &mut names.texts) {
            Some(number) if seen.insert(number) => Ok(number),
            Some(_) => Err(format!("the value {} is there twice", shown(value))),
            None => Err(format!("the value {} is not {kind}", shown(value))),
        });
        let numbers = numbers.collect::<Result<_, _>>()?;
        self.parameters.push(Parameter { name: name.to_owned(), values, kind, numbers });
        Ok(())
    }
}

/// The lines that say something, with their numbers, the parameters first.
fn sections(text: &str) -> Result<Vec<(Section, usize, &str)>, ModelError> {
    let mut lines = Vec::new();
    let mut section = None;
    let all = text.lines().flat_map(|line| line.split('\r'));
    for (line, text) in (1..).zip(all.map(without_comment)) {
        let wrong = |problem| ModelError::Line { line, problem };
        if text.is_empty() {
            continue;
        }
        let Some(title) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else {
            let outside = || wrong("expected a section, such as [System] or [Parameter]".into());
            lines.push((section.ok_or_else(outside)?, line, text));
            continue;
        };
        section = Some(match title.trim().to_lowercase().as_str() {
            "parameter" => Section::Parameter,
            "relation" => Section::Relation,
            "constraint" => Section::Constraint,
            "system" | "test set" => Section::Unused,
            _ => {
                let known = "[System], [Parameter], [Relation] or [Constraint]";
                return Err(wrong(format!("{} is no section; use {known}", shown(text))));
            }
        });
    }
    lines.sort_by_key(|(section, ..)| *section);
    Ok(lines)
}

/// A comment fills its line, or begins with ` -- ` outside double quotes.
fn without_comment(line: &str) -> &str {
    let line = line.trim();
    let mut is_quoted = false;
    let begins_comment = |&(at, c): &(usize, char)| {
        is_quoted ^= c == '"';
        let ends_word = |rest: &str| rest.chars().next().is_none_or(char::is_whitespace);
        let follows_value = c.is_whitespace() && !line[..at].ends_with([',', ':']);
        !is_quoted
            && follows_value
            && line[at + c.len_utf8()..].strip_prefix("--").is_some_and(ends_word)
    };
    let end = if line.starts_with("--") {
        Some((0, '-'))
    } else {
        line.char_indices().find(begins_comment)
    };
    line[..end.map_or(line.len(), |(at, _)| at)].trim_end()
}

/// Splits at commas. In double quotes a comma is text, and `""` is a quote.
fn values(list: &str) -> Result<Vec<String>, String> {
    let mut values = Vec::new();
    let mut rest = list.trim_start();
    if list.contains(';') && !list.contains([',', '"']) {
        return Err("separate values by commas, or put this one in double quotes".into());
    }
    while values.len() < MAX_VALUES {
        let (value, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted).ok_or("a quote is not closed")?,
            None => match rest.split_at(rest.find(',').unwrap_or(rest.len())) {
                ("", _) => return Err("a value is missing; write the empty one as \"\"".into()),
                (value, after) => (value.to_owned(), after),
            },
        };
        values.push(value.trim().to_owned());
        match after.trim_start() {
            "" => return Ok(values),
            more => rest = more.strip_prefix(',').ok_or("expected a comma after a quote")?,
        }
        rest = rest.trim_start();
    }
    Err(format!("a parameter may have at most {MAX_VALUES} values"))
}

/// The text up to the closing quote, and what follows that.
fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        let (piece, after) = rest.split_once('"')?;
        value.push_str(piece);
        let Some(more) = after.strip_prefix('"') else { return Some((value, after)) };
        value.push('"');
        rest = more;
    }
}

fn number(kind: Kind, value: &str, texts: &mut HashMap<String, i64>) -> Option<i64> {
    let next = texts.len() as i64;
    match kind {
        Kind::Text => Some(*texts.entry(value.to_owned()).or_insert(next)),
        Kind::Number => value.parse().ok(),
        Kind::Truth => value.to_lowercase().parse::<bool>().ok().map(i64::from),
    }
}

fn relation(text: &str, names: &Names) -> Result<(Vec<usize>, usize), String> {
    let parts = text.split_once(':').and_then(|(_, rest)| {
        let (group, strength) =
            rest.trim().strip_prefix('(')?.strip_suffix(')')?.rsplit_once(',')?;
        Some((group, strength.trim().parse::<usize>().ok()?))
    });
    let (group, strength) =
        parts.ok_or("expected a relation that ends with its strength: `R1 : (a, b, c, 3)`")?;
    let group = group.split(',').map(|name| names.position(name.trim()));
    let group = group.collect::<Result<BTreeSet<_>, _>>()?;
    match strength.min(group.len()) {
        strength @ 1..=MAX_STRENGTH => Ok((group.into_iter().collect(), strength)),
        _ => Err(format!("the strength is {strength}; it must be from 1 to {MAX_STRENGTH}")),
    }
}
