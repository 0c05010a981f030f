//! The names of parameters and values in a suite: ExaDroid's, and some more.
//!
//! They say all that is needed to send a row, so a suite needs no model beside it.

use std::fmt;

use data_encoding::BASE32_NOPAD;

use crate::kinds::intents::analyse::{Element, ExtraType};

/// What a column's cell holds while its gate is closed.
pub(super) const NOT_APPLICABLE: &str = "$#NA#$";
const ENCODED: &str = "$#B32#$";

/// The part of an Intent that a column stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Action,
    Type,
    /// The gate of the URI's parts.
    Data,
    Scheme,
    Authority,
    Path,
    Query(String),
    /// The gate of the categories.
    Categories,
    Category(String),
    /// The gate of the extras.
    Extras,
    /// The keys of the Bundles around it, then its own. With no type if the suite names one that
    /// Android lacks.
    Extra(Vec<String>, Option<ExtraType>),
}

const FIELDS: [(Part, &str); 8] = [
    (Part::Action, "action"),
    (Part::Type, "type"),
    (Part::Data, "data"),
    (Part::Scheme, "scheme"),
    (Part::Authority, "authority"),
    (Part::Path, "path"),
    (Part::Categories, "category"),
    (Part::Extras, "extra"),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Absent,
    Null,
    Empty,
    /// Something ordinary that the code does not compare with. It opens a gate.
    Other,
    /// Opens a gate, with an unrelated item if the row names none.
    Present,
    /// The path of a URI such as `mailto:x`.
    Opaque,
    WrongType,
    /// The two Parcelables that `am` can send.
    Uri,
    ComponentName,
    /// Lists of one item.
    OneNull,
    OneEmpty,
    OneOther,
    Text(String),
    /// For a key that is read as a second type.
    As(ExtraType, Box<Value>),
}

/// Each with its cell, and its words in a report.
const TOKENS: [(Value, &str, &str); 12] = [
    (Value::Absent, "$#ABSENT#$", "absent"),
    (Value::Null, "$#NULL#$", "null"),
    (Value::Empty, "$#EMPTY#$", "empty"),
    (Value::Other, "$#NOTEMPTY#$", "any other value"),
    (Value::Present, "$#PRESENT#$", "present"),
    (Value::Opaque, "$#OPAQUE#$", "opaque"),
    (Value::WrongType, "$#WRONG_TYPE#$", "of the wrong type"),
    (Value::Uri, "$#URI#$", "a Uri"),
    (Value::ComponentName, "$#COMPONENT_NAME#$", "a ComponentName"),
    (Value::OneNull, "$#NOTEMPTY_NULL#$", "a list of one null"),
    (Value::OneEmpty, "$#NOTEMPTY_EMPTY#$", "a list of one empty text"),
    (Value::OneOther, "$#NOTEMPTY_NOTEMPTY#$", "a list of one item"),
];

fn encode(text: &str) -> String {
    BASE32_NOPAD.encode(text.as_bytes())
}

fn decode(code: &str) -> Option<String> {
    String::from_utf8(BASE32_NOPAD.decode(code.to_uppercase().as_bytes()).ok()?).ok()
}

impl Part {
    /// `id` tells the extras apart, and `parent` is that of the Bundle around it, or 0.
    pub fn name(&self, parent: usize, id: usize) -> String {
        match self {
            Self::Query(name) => format!("query_{}", encode(name)),
            Self::Category(name) => format!("category_{}", encode(name)),
            Self::Extra(keys, kind) => {
                let key = keys.last().map_or("", String::as_str);
                let kind = kind.map(|kind| kind.to_string().replace("[]", "Array"));
                format!("extra_{parent}_{id}_{}_{}", encode(key), encode(&kind.unwrap_or_default()))
            }
            field => FIELDS.iter().filter(|(part, _)| part == field).map(|row| row.1).collect(),
        }
    }

    /// An extra comes without the keys around it, which [`Self::ids`] leads to.
    pub fn parse(name: &str) -> Option<Self> {
        match name.to_lowercase().split('_').collect::<Vec<_>>()[..] {
            [field] => FIELDS.into_iter().find(|(_, name)| *name == field).map(|row| row.0),
            ["query", name] => decode(name).map(Self::Query),
            ["category", name] => decode(name).map(Self::Category),
            ["extra", _, _, key, kind] => {
                Some(Self::Extra(vec![decode(key)?], decode(kind)?.parse().ok()))
            }
            _ => None,
        }
    }

    /// The parent's id and its own, in the name of an extra.
    pub fn ids(name: &str) -> Option<(&str, &str)> {
        let mut pieces = name.split('_').skip(1);
        pieces.next().zip(pieces.next())
    }

    /// The part without which this one cannot be there.
    pub fn gate(&self) -> Option<Self> {
        match self {
            Self::Scheme | Self::Authority | Self::Path | Self::Query(_) => Some(Self::Data),
            Self::Category(_) => Some(Self::Categories),
            Self::Extra(keys, _) => Some(match &keys[..] {
                [around @ .., _] if !around.is_empty() => {
                    Self::Extra(around.to_vec(), Some(Element::Bundle.into()))
                }
                _ => Self::Extras,
            }),
            _ => None,
        }
    }

    /// What it is in the smallest Intent; for a part of the URI, in the most ordinary one.
    pub fn plain(&self) -> Value {
        match self {
            Self::Scheme | Self::Authority | Self::Path => Value::Other,
            Self::Query(_) | Self::Extra(..) => Value::Absent,
            Self::Category(_) => Value::Text("false".into()),
            _ => Value::Null,
        }
    }

    /// Its name in `report.json`, and in a sentence.
    pub fn words(&self) -> (String, String) {
        let named = |kind, noun, name| (format!("{kind}:{name}"), format!("the {noun} {name:?}"));
        let (input, noun) = match self {
            Self::Query(name) => return named("query", "query parameter", name),
            Self::Category(name) => return named("category", "category", name),
            Self::Extra(keys, _) => {
                let outwards: Vec<_> = keys.iter().rev().map(|key| format!("{key:?}")).collect();
                let noun = format!("the extra {}", outwards.join(" in the Bundle "));
                return (format!("extra:{}", keys.join("/")), noun);
            }
            Self::Action => ("action", "the action"),
            Self::Type => ("type", "the MIME type"),
            Self::Data => ("data", "the data URI"),
            Self::Scheme => ("scheme", "the URI's scheme"),
            Self::Authority => ("host", "the URI's host"),
            Self::Path => ("path", "the URI's path"),
            Self::Categories => ("categories", "the set of categories"),
            Self::Extras => ("extras", "the Bundle of extras"),
        };
        (input.to_owned(), noun.to_owned())
    }
}

impl Value {
    pub fn text(text: &str) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.to_owned()) }
    }

    pub fn parse(cell: &str) -> Self {
        let simple = |cell: &str| match TOKENS.iter().find(|row| row.1.eq_ignore_ascii_case(cell)) {
            Some((value, ..)) => value.clone(),
            None => Self::text(&cell.strip_prefix(ENCODED).and_then(decode).unwrap_or(cell.into())),
        };
        let typed = cell.strip_prefix("$#AS_").and_then(|rest| {
            let (kind, value) = rest.split_once("#$")?;
            Some(Self::As(kind.parse().ok()?, Box::new(simple(value))))
        });
        typed.unwrap_or_else(|| simple(cell))
    }

    pub(crate) fn opens_gate(&self) -> bool {
        matches!(self, Self::Other | Self::Present)
    }

    /// As a value of `part`, in a report.
    pub fn words(&self, part: &Part) -> String {
        let is_field = !matches!(part, Part::Extra(..));
        match (self, part) {
            (Self::Text(flag), Part::Category(_)) if flag == "true" => "present".into(),
            (Self::Text(_), Part::Category(_)) => "absent".into(),
            (Self::Other, Part::Data | Part::Categories | Part::Extras) => "present".into(),
            (Self::Other, Part::Extra(_, Some(kind))) if *kind == Element::Bundle.into() => {
                "present".into()
            }
            (Self::Null, _) if is_field => "absent".into(),
            (Self::Text(text), Part::Extra(_, Some(kind))) if !is_text(*kind) => text.clone(),
            (Self::Text(text), _) => format!("{text:?}"),
            (Self::As(kind, value), _) => {
                format!("{} as {kind}", value.words(&Part::Extra(Vec::new(), Some(*kind))))
            }
            (token, _) => TOKENS.iter().filter(|row| row.0 == *token).map(|row| row.2).collect(),
        }
    }
}

/// The cell. A text that a model or a CSV file would not give back as it is gets encoded.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_odd = |c: char| matches!(c, '"' | ',' | '#') || c.is_control() || c.is_whitespace();
        match self {
            Self::Text(text) if text.parse::<f64>().is_ok() => f.write_str(text),
            // A spreadsheet would take these first characters for a formula.
            Self::Text(text)
                if text.contains(is_odd)
                    || text == "*"
                    || text.starts_with(['=', '+', '-', '@']) =>
            {
                write!(f, "{ENCODED}{}", encode(text))
            }
            Self::Text(text) => f.write_str(text),
            Self::As(kind, value) => write!(f, "$#AS_{kind}#${value}"),
            token => TOKENS.iter().filter(|row| row.0 == *token).try_for_each(|r| f.write_str(r.1)),
        }
    }
}

pub(super) fn is_text(kind: ExtraType) -> bool {
    matches!(kind.element, Element::String | Element::CharSequence | Element::Serializable)
}
