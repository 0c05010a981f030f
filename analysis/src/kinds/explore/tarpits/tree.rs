//! One step of a trace in VET's format: a window's tree of views, just before an action.

use std::{borrow::Cow, fmt};

use md5::{Digest, Md5};
use serde::{Deserialize, Deserializer, Serialize, de::Visitor};
use tandem_shared::screen::Rect;

/// Why a step's file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error("it is not a tree of views, at most 63 deep: {0}")]
    Json(#[from] serde_json::Error),
    #[error("its root has no `act_id`")]
    NoActivity,
    #[error("a visible view has no `class`")]
    NoClass,
    #[error("a `bound` is not of the form [left,top][right,bottom]")]
    Bounds,
}

/// A string that Java wrote, which may hold half a surrogate pair.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(super) struct Text<'a>(pub Cow<'a, str>);

/// A resource's name or, in old traces, its number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(super) enum Id<'a> {
    Name(Cow<'a, str>),
    Number(i64),
}

/// A view, with the fields of TOLLER's agent.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "a view")]
pub(super) struct Tree<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub act_id: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focus: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ua_type: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Id<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idn: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<Text<'a>>,
    #[serde(skip_serializing)]
    pub vis: Option<i32>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub en: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdesc: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_source: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ch: Vec<Tree<'a>>,
}

/// A view that is part of the abstract screen.
pub(super) struct Kept<'t> {
    pub view: &'t Tree<'t>,
    pub depth: u16,
    pub bounds: Rect,
}

/// VET's abstract screen: the visible views, without their text, position and state.
pub(super) struct Abstract<'t> {
    pub activity: &'t str,
    pub digest: [u8; 16],
    /// Each before its descendants.
    pub views: Vec<Kept<'t>>,
}

pub(super) fn text<'t>(field: &'t Option<Text<'_>>) -> &'t str {
    field.as_ref().map_or("", |text| &text.0)
}

impl<'a> Tree<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, StepError> {
        Ok(serde_json::from_slice(bytes)?)
    }

    /// None for a faulty capture, which VET skips.
    pub(crate) fn abstracted(&self) -> Result<Option<Abstract<'_>>, StepError> {
        let Some(window) = self.bounds()? else { return Ok(None) };
        let activity = &*self.act_id.as_ref().ok_or(StepError::NoActivity)?.0;
        if activity == "unknown" && self.focus != Some(true) {
            return Ok(None);
        }
        let mut written = String::with_capacity(8192) + activity;
        let mut views = vec![Kept { view: self, depth: 0, bounds: window }];
        self.write(0, window, &mut written, &mut views)?;
        Ok(Some(Abstract { activity, digest: Md5::digest(written).into(), views }))
    }

    fn write<'t>(
        &'t self,
        depth: u16,
        window: Rect,
        written: &mut String,
        views: &mut Vec<Kept<'t>>,
    ) -> Result<(), StepError> {
        written.push('[');
        written.push_str(&self.id_or_none());
        written.push_str(&self.class.as_ref().ok_or(StepError::NoClass)?.0);
        for child in self.ch.iter().filter(|child| child.vis.unwrap_or(0) == 0) {
            let Some(bounds) = child.bounds()? else { continue };
            let misses = bounds.top >= window.bottom
                || bounds.left >= window.right
                || bounds.bottom <= window.top
                || bounds.right <= window.left;
            if !misses || window.area() == 0 {
                views.push(Kept { view: child, depth: depth + 1, bounds });
                child.write(depth + 1, window, written, views)?;
            }
        }
        written.push(']');
        Ok(())
    }

    /// The id as VET writes it.
    pub(crate) fn id_or_none(&self) -> Cow<'_, str> {
        match &self.id {
            Some(Id::Name(name)) => Cow::Borrowed(name),
            Some(Id::Number(number)) => number.to_string().into(),
            None => "-1".into(),
        }
    }

    /// The text, or else the description.
    pub fn label(&self) -> &str {
        Some(text(&self.text)).filter(|text| !text.is_empty()).unwrap_or(text(&self.cdesc))
    }

    fn bounds(&self) -> Result<Option<Rect>, StepError> {
        let parse = |bound: &Text<'_>| Rect::parse(&bound.0).ok_or(StepError::Bounds);
        self.bound.as_ref().map(parse).transpose()
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
        Ok(Text(String::from_utf8_lossy(bytes)))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
        Ok(Text(String::from_utf8_lossy(bytes).into_owned().into()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(TextVisitor)
    }
}

struct IdVisitor;

impl<'de> Visitor<'de> for IdVisitor {
    type Value = Id<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a resource's name or number")
    }

    fn visit_borrowed_str<E>(self, name: &'de str) -> Result<Id<'de>, E> {
        Ok(Id::Name(name.into()))
    }

    fn visit_str<E>(self, name: &str) -> Result<Id<'de>, E> {
        Ok(Id::Name(name.to_owned().into()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Id<'de>, E> {
        Ok(Id::Number(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Id<'de>, E> {
        Ok(Id::Number(number.cast_signed()))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Id<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(IdVisitor)
    }
}
