//! An Intent to send, and what it takes for one to crash an app.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MAX_TRIGGERS: usize = 20;

/// An explicit Intent for one of an app's activities.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Intent {
    /// The class.
    pub activity: String,
    pub action: Option<String>,
    pub categories: Vec<String>,
    pub data: Option<String>,
    #[serde(rename = "type")]
    pub mime_type: Option<String>,
    pub extras: Vec<SentExtra>,
    /// Whether it has a Bundle of extras with nothing in it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub empty_extras: bool,
}

/// An extra, with its value as `am` reads it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SentExtra {
    pub key: String,
    #[serde(rename = "type")]
    pub kind: SentType,
    pub value: String,
    /// What a Bundle holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<SentExtra>,
}

/// The types of extra that can be sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SentType {
    Null,
    String,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Uri,
    ComponentName,
    StringArray,
    IntArray,
    LongArray,
    FloatArray,
    DoubleArray,
    StringList,
    IntList,
    LongList,
    FloatList,
    DoubleList,
    Byte,
    Short,
    Char,
    Bundle,
    ParcelUuid,
    BooleanArray,
    ByteArray,
    ShortArray,
    CharArray,
    UriArray,
    UriList,
    ParcelUuidArray,
    ParcelUuidList,
    /// An `ArrayList` whose one item is null.
    NullList,
}

impl SentType {
    /// Its name for Tandem's sender, and its flag if `am` has one.
    fn names(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Null => ("String", Some("--esn")),
            Self::String => ("String", Some("--es")),
            Self::Boolean => ("boolean", Some("--ez")),
            Self::Int => ("int", Some("--ei")),
            Self::Long => ("long", Some("--el")),
            Self::Float => ("float", Some("--ef")),
            Self::Double => ("double", Some("--ed")),
            Self::Uri => ("Uri", Some("--eu")),
            Self::ComponentName => ("ComponentName", Some("--ecn")),
            Self::StringArray => ("String[]", Some("--esa")),
            Self::IntArray => ("int[]", Some("--eia")),
            Self::LongArray => ("long[]", Some("--ela")),
            Self::FloatArray => ("float[]", Some("--efa")),
            Self::DoubleArray => ("double[]", Some("--eda")),
            Self::StringList => ("String list", Some("--esal")),
            Self::IntList => ("int list", Some("--eial")),
            Self::LongList => ("long list", Some("--elal")),
            Self::FloatList => ("float list", Some("--efal")),
            Self::DoubleList => ("double list", Some("--edal")),
            Self::Byte => ("byte", None),
            Self::Short => ("short", None),
            Self::Char => ("char", None),
            Self::Bundle => ("Bundle", None),
            Self::ParcelUuid => ("ParcelUuid", None),
            Self::BooleanArray => ("boolean[]", None),
            Self::ByteArray => ("byte[]", None),
            Self::ShortArray => ("short[]", None),
            Self::CharArray => ("char[]", None),
            Self::UriArray => ("Uri[]", None),
            Self::UriList => ("Uri list", None),
            Self::ParcelUuidArray => ("ParcelUuid[]", None),
            Self::ParcelUuidList => ("ParcelUuid list", None),
            Self::NullList => ("String list", None),
        }
    }

    /// Its flag for `am` at an API level, if there is one.
    pub fn flag(self, api: u32) -> Option<&'static str> {
        let is_double = matches!(self, Self::Double | Self::DoubleArray | Self::DoubleList);
        self.names().1.filter(|_| !is_double || api >= 33)
    }
}

impl SentExtra {
    pub fn new(key: &str, kind: SentType, value: String) -> Self {
        Self { key: key.to_owned(), kind, value, extras: Vec::new() }
    }

    fn described(&self) -> Value {
        let (name, _) = self.kind.names();
        let value = match (self.kind, self.value.as_str()) {
            (SentType::Null, _) => Value::Null,
            (SentType::NullList, _) => json!([null]),
            (SentType::Bundle, _) => self.extras.iter().map(Self::described).collect(),
            (_, single) if !name.contains(['[', ' ']) => single.into(),
            (_, ",") => json!([]),
            (_, items) => items.split(',').collect(),
        };
        json!({"key": self.key, "type": name, "value": value})
    }
}

impl Intent {
    /// The arguments of `am start` that describe it, not yet quoted for any shell. None if `am`
    /// cannot send it at this API level.
    pub fn arguments(&self, package: &str, api: u32) -> Option<Vec<String>> {
        let mut words = vec!["-n".to_owned(), format!("{package}/{}", self.activity)];
        let fields = [("-a", &self.action), ("-d", &self.data), ("-t", &self.mime_type)];
        let fields = fields.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        for (flag, value) in fields.chain(self.categories.iter().map(|name| ("-c", name))) {
            words.extend([flag.to_owned(), value.clone()]);
        }
        for SentExtra { key, kind, value, .. } in &self.extras {
            words.extend([kind.flag(api)?.to_owned(), key.clone()]);
            words.extend((*kind != SentType::Null).then(|| value.clone()));
        }
        (!self.empty_extras).then_some(words)
    }

    /// The JSON that Tandem's sender takes.
    pub fn described(&self, package: &str) -> String {
        let Self { activity, action, categories, data, mime_type, extras, empty_extras } = self;
        let extras = (*empty_extras || !extras.is_empty())
            .then(|| Value::from_iter(extras.iter().map(SentExtra::described)));
        let mut all = json!({
            "package": package, "activity": activity, "action": action, "data": data,
            "mime_type": mime_type, "extras": extras,
            "categories": (!categories.is_empty()).then_some(categories),
        });
        all.as_object_mut().into_iter().for_each(|all| all.retain(|_, value| !value.is_null()));
        all.to_string()
    }
}

/// One way to bring on a crash: a failure-inducing combination, and the smallest Intent with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trigger {
    pub intent: Intent,
    /// All must hold; none if every Intent crashes the activity. Null for a suspicion.
    pub combination: Option<Vec<Condition>>,
    /// The inputs that the Intent has only because another crash would come first without them.
    pub incidental: Vec<String>,
    /// Sends the Intent when it is pasted into a POSIX shell.
    pub command: String,
}

/// What one input must be.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Condition {
    /// Such as `action`, `host`, `query:NAME` or `extra:KEY`.
    pub input: String,
    /// Each a text in double quotes, a number, or words such as `absent`.
    pub values: BTreeSet<String>,
    /// The same as a clause: `the extra "id" is absent or null`.
    pub text: String,
}

impl Trigger {
    /// Whether it says what `other` says from more evidence. Every condition rests on an Intent
    /// that passed, and every value on one that crashed.
    fn corrects(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.combination, &other.combination) else {
            return self.combination.is_some() && other.combination.is_none();
        };
        let has_more = ours.len() > theirs.len();
        let agrees = |their: &Condition| {
            ours.iter().filter(|our| our.input == their.input).any(|our| match has_more {
                true => our.values.is_subset(&their.values),
                false => our.values.is_superset(&their.values),
            })
        };
        self.intent.activity == other.intent.activity && theirs.iter().all(agrees)
    }

    /// The triggers that no other corrects, the simplest first.
    pub(crate) fn distinct(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by_cached_key(|trigger| {
            (trigger.combination.as_ref().map(Vec::len), trigger.command.len(), trigger.clone())
        });
        let mut kept: Vec<Self> = Vec::new();
        for trigger in all {
            if !kept.iter().any(|other| other == &trigger || other.corrects(&trigger)) {
                kept.retain(|other| !trigger.corrects(other));
                kept.push(trigger);
            }
        }
        kept.truncate(MAX_TRIGGERS);
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trigger(activity: &str, conditions: &[(&str, &[&str])]) -> Trigger {
        let condition = |(input, values): &(&str, &[&str])| Condition {
            input: input.to_string(),
            values: values.iter().map(ToString::to_string).collect(),
            text: String::new(),
        };
        Trigger {
            intent: Intent { activity: activity.into(), ..Intent::default() },
            combination: Some(conditions.iter().map(condition).collect()),
            incidental: Vec::new(),
            command: String::new(),
        }
    }

    #[test]
    fn shards_that_saw_less_are_corrected_in_any_order() {
        let whole = trigger("A", &[("action", &["x"]), ("extra:id", &["absent", "null"])]);
        let other_way = trigger("A", &[("action", &["y"])]);
        let elsewhere = trigger("B", &[("action", &["x"])]);
        let mut all = [
            trigger("A", &[("action", &["x"])]),
            trigger("A", &[("action", &["x"]), ("extra:id", &["absent"])]),
            whole.clone(),
            whole.clone(),
            other_way.clone(),
            elsewhere.clone(),
        ];
        for _ in 0..all.len() {
            all.rotate_left(1);
            let merge = |kept: Vec<_>, next: &Trigger| {
                Trigger::distinct([kept, vec![next.clone()]].concat())
            };
            let kept = all.iter().fold(Vec::new(), merge);
            assert_eq!(kept, [other_way.clone(), elsewhere.clone(), whole.clone()]);
        }
    }
}
