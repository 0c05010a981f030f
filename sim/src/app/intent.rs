//! How an app declares the Intents it takes, and reads the one it got.

use serde::Deserialize;

use super::format::Screen;
use super::machine::Machine;
use super::uri::Uri;
use super::value::Value;
use crate::ui::xml::Escaped;
use crate::ui::{Extra, Intent};

/// One of `Intent`'s getters of extras.
pub(super) struct Getter {
    /// The type's name in an app file.
    pub kind: &'static str,
    /// What stands between `get` and `Extra`.
    pub name: &'static str,
    /// The descriptor of what it returns.
    pub returns: &'static str,
}

const fn getter(kind: &'static str, name: &'static str, returns: &'static str) -> Getter {
    Getter { kind, name, returns }
}

pub(super) const GETTERS: [Getter; 18] = [
    getter("boolean", "Boolean", "Z"),
    getter("int", "Int", "I"),
    getter("long", "Long", "J"),
    getter("float", "Float", "F"),
    getter("double", "Double", "D"),
    getter("String", "String", "Ljava/lang/String;"),
    getter("CharSequence", "CharSequence", "Ljava/lang/CharSequence;"),
    getter("Uri", "Parcelable", "Landroid/os/Parcelable;"),
    getter("ComponentName", "Parcelable", "Landroid/os/Parcelable;"),
    getter("Parcelable", "Parcelable", "Landroid/os/Parcelable;"),
    getter("Serializable", "Serializable", "Ljava/io/Serializable;"),
    getter("int[]", "IntArray", "[I"),
    getter("long[]", "LongArray", "[J"),
    getter("float[]", "FloatArray", "[F"),
    getter("double[]", "DoubleArray", "[D"),
    getter("String[]", "StringArray", "[Ljava/lang/String;"),
    getter("int list", "IntegerArrayList", "Ljava/util/ArrayList;"),
    getter("String list", "StringArrayList", "Ljava/util/ArrayList;"),
];

/// A `<data>` element of an intent filter.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IntentData {
    scheme: Option<String>,
    host: Option<String>,
    path_prefix: Option<String>,
    mime_type: Option<String>,
}

impl IntentData {
    pub fn element(&self) -> String {
        let parts = [&self.scheme, &self.host, &self.path_prefix, &self.mime_type];
        let attributes = (["scheme", "host", "pathPrefix", "mimeType"].into_iter().zip(parts))
            .filter_map(|(name, value)| {
                Some(format!(" android:{name}=\"{}\"", Escaped(value.as_ref()?)))
            });
        format!("        <data{} />\n", attributes.collect::<String>())
    }
}

impl Screen {
    /// Whether one of its filters takes an Intent that names no class. A filter's `<data>` elements
    /// are pooled, part by part.
    pub fn accepts(&self, intent: &Intent) -> bool {
        let uri = intent.data.as_deref().map(Uri::parse).unwrap_or_default();
        let takes = |part: fn(&IntentData) -> &Option<String>, matches: &dyn Fn(&str) -> bool| {
            let mut declared = self.intent_data.iter().filter_map(|data| part(data).as_deref());
            declared.clone().next().is_none() || declared.any(matches)
        };
        let has_type = |pattern: &str| {
            intent.mime_type.as_ref().is_some_and(|given| match pattern.strip_suffix('*') {
                Some(family) => family == "*/" || given.starts_with(family),
                None => given == pattern,
            })
        };
        intent.action.as_ref().is_some_and(|action| self.intent_actions.contains(action))
            && takes(|data| &data.scheme, &|scheme| uri.scheme == Some(scheme))
            && takes(|data| &data.host, &|host| uri.host.as_deref() == Some(host))
            && takes(|data| &data.path_prefix, &|prefix| {
                uri.path.as_ref().is_some_and(|path| path.starts_with(prefix))
            })
            && takes(|data| &data.mime_type, &has_type)
    }
}

fn received<'a>(machine: &'a Machine) -> Option<&'a Intent> {
    machine.frame.as_ref().map(|frame| frame.intent)
}

pub(super) fn text(machine: &Machine, part: impl FnOnce(&Intent) -> Option<String>) -> Value {
    received(machine).and_then(part).as_deref().map(Value::from).unwrap_or_default()
}

pub(super) fn uri_part(machine: &Machine, part: impl FnOnce(Uri) -> Option<String>) -> Value {
    text(machine, |intent| part(Uri::parse(intent.data.as_ref()?)))
}

pub(super) fn port(machine: &Machine) -> f64 {
    let port = received(machine).and_then(|intent| Uri::parse(intent.data.as_ref()?).port);
    port.map_or(-1.0, f64::from)
}

pub(super) fn categories<'a>(machine: &'a Machine) -> impl Iterator<Item = &'a str> {
    received(machine).into_iter().flat_map(|intent| &intent.categories).map(String::as_str)
}

/// An extra and its type, which is empty if it is null.
pub(super) fn find<'a>(machine: &'a Machine, key: &Value) -> Option<(&'a Extra, &'a str)> {
    let (intent, key) = (received(machine)?, machine.show(key));
    let value = intent.extras.get(&key)?;
    let kind = intent.extra_types.get(&key).filter(|_| *value != Extra::Null);
    Some((value, kind.map_or("", String::as_str)))
}

pub(super) fn extra_type(machine: &Machine, key: &Value) -> Value {
    let kind = find(machine, key).map(|(_, kind)| kind).filter(|kind| !kind.is_empty());
    kind.map(Value::from).unwrap_or_default()
}

/// The arguments are the key, then perhaps the type and the default.
pub(super) fn extra(machine: &Machine, arguments: &[Value]) -> Value {
    let wanted = arguments.get(1).map(|kind| machine.show(kind));
    let found = find(machine, &arguments[0])
        .filter(|(_, kind)| wanted.as_ref().is_none_or(|wanted| can_be_cast(kind, wanted)));
    found.map(|(value, _)| plain(value)).or(arguments.get(2).cloned()).unwrap_or(
        match wanted.as_deref() {
            Some("boolean") => false.into(),
            Some("int" | "long" | "float" | "double") => 0.0.into(),
            _ => Value::Null,
        },
    )
}

fn can_be_cast(kind: &str, wanted: &str) -> bool {
    let parcelable = matches!(kind, "Uri" | "ComponentName");
    match wanted {
        "CharSequence" => kind == "String",
        "Parcelable" => parcelable,
        "Serializable" => !parcelable && !kind.is_empty(),
        // A list's type is erased.
        _ => kind == wanted || (kind.ends_with(" list") && wanted.ends_with(" list")),
    }
}

fn plain(value: &Extra) -> Value {
    match value {
        Extra::Null => Value::Null,
        Extra::Bool(value) => (*value).into(),
        Extra::Number(value) => (*value).into(),
        Extra::Text(text) => text.as_str().into(),
        Extra::List(items) => items.iter().map(plain).collect(),
    }
}
