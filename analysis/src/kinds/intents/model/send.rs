//! From a row to an Intent. Values are written by the rules of `Intent.parseCommandArgs` in Android's source.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use tandem_shared::kinds::intents::{Intent, SentExtra, SentType};

use super::cell::is_text;
use super::{
    cell::{Part, Value},
    inputs::IntentModel,
};
use crate::kinds::intents::analyse::{Element, ExtraType, Shape};

const OTHER_TEXT: &str = "TestString";
const OTHER_SCHEME: &str = "tandem";
/// Reserved, so that an app that fetches the URI reaches nobody.
pub(super) const OTHER_HOST: &str = "tandem.invalid";
const OTHER_TYPE: &str = "application/x-tandem";
const OTHER_UUID: &str = "00000000-0000-4000-8000-000000000001";
pub(super) const UNRELATED: &str = "tandem.UNRELATED";
/// adb gives the length of a request in four hex digits, and quoting can make a text longer.
const LONGEST_COMMAND: usize = 15_000;
const IN_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');
const IN_AUTHORITY: &AsciiSet = &IN_PATH.add(b'/').add(b'@').add(b'\\');
const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

/// Why something cannot be sent.
type Sent<T> = Result<T, String>;

/// What values of this type are sent as. None if a Bundle cannot hold it.
pub(super) fn sent_type(kind: ExtraType) -> Option<SentType> {
    use SentType as S;
    let by_shape: &[_] = match kind.element {
        Element::String | Element::CharSequence => &[S::String, S::StringArray, S::StringList],
        Element::Int => &[S::Int, S::IntArray, S::IntList],
        Element::Long => &[S::Long, S::LongArray, S::LongList],
        Element::Float => &[S::Float, S::FloatArray, S::FloatList],
        Element::Double => &[S::Double, S::DoubleArray, S::DoubleList],
        Element::Boolean => &[S::Boolean, S::BooleanArray],
        Element::Byte => &[S::Byte, S::ByteArray],
        Element::Short => &[S::Short, S::ShortArray],
        Element::Char => &[S::Char, S::CharArray],
        Element::Parcelable => &[S::ParcelUuid, S::ParcelUuidArray, S::ParcelUuidList],
        Element::Serializable => &[S::String],
        Element::Bundle => &[S::Bundle],
    };
    by_shape.get(kind.shape as usize).copied()
}

/// A value, or one item of a list, as `am` must be given it.
pub(super) fn literal(kind: ExtraType, text: &str) -> Sent<String> {
    // Numbers are written anew, since `am` takes 010 for octal.
    let literal = match kind.element {
        Element::Boolean => text.to_lowercase().parse::<bool>().ok().map(|it| it.to_string()),
        Element::Byte => text.parse::<i8>().ok().map(|it| it.to_string()),
        Element::Short => text.parse::<i16>().ok().map(|it| it.to_string()),
        Element::Char => text.parse::<u16>().ok().map(|it| it.to_string()),
        // No text says what such an object is.
        Element::Parcelable => Some(OTHER_UUID.to_owned()),
        Element::Bundle => Some(String::new()),
        Element::Int => text.parse::<i32>().ok().map(|it| it.to_string()),
        Element::Long => text.parse::<i64>().ok().map(|it| it.to_string()),
        Element::Float => {
            text.parse().ok().filter(|it| f32::is_finite(*it)).map(|it| format!("{it:?}"))
        }
        Element::Double => {
            text.parse().ok().filter(|it| f64::is_finite(*it)).map(|it| format!("{it:?}"))
        }
        _ if kind.shape != Shape::Single && text.contains(',') => {
            return Err("an item of a list cannot hold a comma".into());
        }
        _ => Some(text.to_owned()),
    };
    literal.ok_or_else(|| format!("{text:?} is no {}", ExtraType::from(kind.element)))
}

fn extra(kind: Option<ExtraType>, value: &Value) -> Sent<(SentType, String)> {
    let is_boolean = kind.is_some_and(|kind| kind.element == Element::Boolean);
    let kind = match (value, kind) {
        (Value::As(kind, value), _) => return extra(Some(*kind), value),
        (Value::Null, _) => return Ok((SentType::Null, String::new())),
        (Value::WrongType, _) if is_boolean => return Ok((SentType::String, OTHER_TEXT.into())),
        (Value::WrongType, _) => return Ok((SentType::Boolean, "true".into())),
        (Value::Uri, _) => {
            let by_shape = [SentType::Uri, SentType::UriArray, SentType::UriList];
            let sent = by_shape[kind.map_or(0, |kind| kind.shape as usize)];
            return Ok((sent, format!("content://{OTHER_HOST}/{OTHER_TEXT}")));
        }
        (Value::ComponentName, _) => {
            return Ok((SentType::ComponentName, format!("{OTHER_HOST}/.{OTHER_TEXT}")));
        }
        (_, None) => return Err("an extra has a type that Android lacks".into()),
        (_, Some(kind)) => kind,
    };
    let sent = sent_type(kind).ok_or_else(|| format!("a Bundle cannot hold a {kind}"))?;
    let is_list = kind.shape != Shape::Single;
    let text = match value {
        // Java's `split` drops empty items at the end, and so leaves none of these.
        Value::Empty if is_list => ",".to_owned(),
        Value::Empty | Value::OneEmpty if is_text(kind) => String::new(),
        Value::Empty | Value::OneEmpty => literal(kind, if is_boolean { "false" } else { "0" })?,
        Value::Other | Value::OneOther if is_text(kind) => OTHER_TEXT.to_owned(),
        Value::Other | Value::OneOther => literal(kind, if is_boolean { "true" } else { "1" })?,
        Value::Text(text) => literal(kind, text)?,
        Value::OneNull if kind.shape == Shape::ArrayList => {
            return Ok((SentType::NullList, String::new()));
        }
        other => return Err(format!("{other} is no value for the type {kind}")),
    };
    Ok((sent, text))
}

fn field<'a>(value: &'a Value, other: &'a str) -> Sent<Option<&'a str>> {
    match value {
        Value::Null | Value::Absent => Ok(None),
        Value::Empty => Ok(Some("")),
        Value::Other | Value::Present => Ok(Some(other)),
        Value::Text(text) => Ok(Some(text)),
        token => Err(format!("{token} is a value for extras only")),
    }
}

impl IntentModel {
    /// The row's Intent, or why it cannot be sent.
    pub fn intent(&self, row: &[u16]) -> Sent<Intent> {
        let mut intent = Intent { activity: self.activity.clone(), ..Intent::default() };
        let owned = |text: Option<&str>| text.map(str::to_owned);
        let mut needs_category = false;
        for (at, column) in self.columns.iter().enumerate() {
            match (&column.part, self.value(row, at)) {
                (Part::Action, value) => intent.action = owned(field(value, OTHER_TEXT)?),
                (Part::Type, value) => intent.mime_type = owned(field(value, OTHER_TYPE)?),
                (Part::Data, value) if value.opens_gate() => intent.data = Some(self.uri(row)?),
                (Part::Data, value) => intent.data = owned(field(value, "")?),
                (Part::Categories, Value::Other) => {}
                (Part::Categories, Value::Present) => needs_category = true,
                (Part::Categories, value) => intent.categories.extend(owned(field(value, "")?)),
                (Part::Category(name), value) => {
                    let is_set = extra(Some(Element::Boolean.into()), value)?.1 == "true";
                    intent.categories.extend(is_set.then(|| name.clone()));
                }
                (Part::Extras, value) if value.opens_gate() => {
                    intent.extras = self.extras(row, &[])?;
                }
                (Part::Extras, Value::Null | Value::Absent) => {}
                (Part::Extras, _) => intent.empty_extras = true,
                (
                    Part::Scheme | Part::Authority | Part::Path | Part::Query(_) | Part::Extra(..),
                    _,
                ) => {}
            }
        }
        if needs_category && intent.categories.is_empty() {
            intent.categories.push(UNRELATED.into());
        }
        let words = intent.arguments("", 0).unwrap_or_else(|| vec![intent.described("")]);
        if words.iter().any(|word| word.contains('\0')) {
            return Err("a command line cannot hold a NUL character".into());
        }
        match words.iter().map(|word| word.len() + 1).sum::<usize>() {
            0..=LONGEST_COMMAND => Ok(intent),
            _ => Err(format!("the command is longer than {LONGEST_COMMAND} bytes")),
        }
    }

    /// What the row puts in the Bundle at these keys. It is never nothing.
    fn extras(&self, row: &[u16], bundle: &[String]) -> Sent<Vec<SentExtra>> {
        let mut extras = Vec::new();
        for (at, column) in self.columns.iter().enumerate() {
            let (Part::Extra(keys, kind), value) = (&column.part, self.value(row, at)) else {
                continue;
            };
            if let Some([key]) = keys.strip_prefix(bundle).filter(|_| *value != Value::Absent) {
                let (kind, text) = extra(*kind, value)?;
                let mut sent = SentExtra::new(key, kind, text);
                if kind == SentType::Bundle && value.opens_gate() {
                    sent.extras = self.extras(row, keys)?;
                }
                extras.push(sent);
            }
        }
        if extras.is_empty() {
            extras.push(SentExtra::new(UNRELATED, SentType::Boolean, "true".into()));
        }
        Ok(extras)
    }

    fn uri(&self, row: &[u16]) -> Sent<String> {
        let of = |part| self.position(&part).map_or(&Value::Other, |at| self.value(row, at));
        let scheme = field(of(Part::Scheme), OTHER_SCHEME)?;
        let authority = field(of(Part::Authority), OTHER_HOST)?;
        let mut query = Vec::new();
        for (at, column) in self.columns.iter().enumerate() {
            if let Part::Query(name) = &column.part
                && let Some(value) = field(self.value(row, at), OTHER_TEXT)?
            {
                let encoded = |text| utf8_percent_encode(text, IN_QUERY);
                query.push(format!("{}={}", encoded(name), encoded(value)));
            }
        }
        if *of(Part::Path) == Value::Opaque {
            return match (scheme, authority, query.is_empty()) {
                (Some(scheme), None, true) => Ok(format!("{scheme}:{OTHER_TEXT}")),
                _ => Err("an opaque URI needs a scheme, and has no host or query".into()),
            };
        }
        let path = field(of(Part::Path), OTHER_TEXT)?.unwrap_or_default();
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        let pieces = [
            scheme.map(|scheme| format!("{scheme}:")),
            authority.map(|host| format!("//{}", utf8_percent_encode(host, IN_AUTHORITY))),
            Some(format!("{slash}{}", utf8_percent_encode(path, IN_PATH))),
            (!query.is_empty()).then(|| format!("?{}", query.join("&"))),
        ];
        Ok(pieces.into_iter().flatten().collect())
    }
}
