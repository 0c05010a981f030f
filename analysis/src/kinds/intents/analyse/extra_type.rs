//! The types that a Bundle can hold.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Written as `int`, `int[]` or `IntegerArrayList`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ExtraType {
    pub element: Element,
    pub shape: Shape,
}

/// The type of an extra, or of its items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Element {
    String,
    CharSequence,
    Boolean,
    Byte,
    Short,
    Char,
    Int,
    Long,
    Float,
    Double,
    Bundle,
    Parcelable,
    Serializable,
}

/// Whether an extra is one value or many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    Single,
    Array,
    ArrayList,
}

const NAMES: [(Element, &str); 13] = [
    (Element::String, "String"),
    (Element::CharSequence, "CharSequence"),
    (Element::Boolean, "boolean"),
    (Element::Byte, "byte"),
    (Element::Short, "short"),
    (Element::Char, "char"),
    (Element::Int, "int"),
    (Element::Long, "long"),
    (Element::Float, "float"),
    (Element::Double, "double"),
    (Element::Bundle, "Bundle"),
    (Element::Parcelable, "Parcelable"),
    (Element::Serializable, "Serializable"),
];

impl ExtraType {
    pub(crate) fn is_whole_number(self) -> bool {
        matches!(self.element, Element::Byte | Element::Short | Element::Int | Element::Long)
    }
}

impl From<Element> for ExtraType {
    fn from(element: Element) -> Self {
        Self { element, shape: Shape::Single }
    }
}

impl fmt::Display for ExtraType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = NAMES[self.element as usize].1;
        match self.shape {
            Shape::Single => f.write_str(name),
            Shape::Array => write!(f, "{name}[]"),
            Shape::ArrayList if self.element == Element::Int => f.write_str("IntegerArrayList"),
            Shape::ArrayList => write!(f, "{name}ArrayList"),
        }
    }
}

/// A name that is no type of extra.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is no type of extra; write one such as int, String, long[] or StringArrayList")]
pub struct UnknownType(String);

impl FromStr for ExtraType {
    type Err = UnknownType;

    /// Also takes the spelling in a getter's name, such as `IntArray`.
    fn from_str(text: &str) -> Result<Self, UnknownType> {
        let shapes =
            [("[]", Shape::Array), ("Array", Shape::Array), ("ArrayList", Shape::ArrayList)];
        let (name, shape) = (shapes.into_iter())
            .find_map(|(suffix, shape)| Some((text.strip_suffix(suffix)?, shape)))
            .unwrap_or((text, Shape::Single));
        let element = match name {
            "Integer" => Some(Element::Int),
            "Character" => Some(Element::Char),
            // ICCBot's spelling.
            "dloat" => Some(Element::Float),
            _ => NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|row| row.0),
        };
        element.map(|element| Self { element, shape }).ok_or_else(|| UnknownType(text.to_owned()))
    }
}

impl From<ExtraType> for String {
    fn from(kind: ExtraType) -> Self {
        kind.to_string()
    }
}

impl TryFrom<String> for ExtraType {
    type Error = UnknownType;

    fn try_from(text: String) -> Result<Self, UnknownType> {
        text.parse()
    }
}
