//! An Intent that `am start` can send, and what it takes for one to crash an app.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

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
}

/// An extra, with its value as `am` reads it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SentExtra {
    pub key: String,
    #[serde(rename = "type")]
    pub kind: SentType,
    pub value: String,
}

/// The types of extra that `am` has a flag for.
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
}

impl SentType {
    fn flag(self) -> &'static str {
        match self {
            Self::Null => "--esn",
            Self::String => "--es",
            Self::Boolean => "--ez",
            Self::Int => "--ei",
            Self::Long => "--el",
            Self::Float => "--ef",
            Self::Double => "--ed",
            Self::Uri => "--eu",
            Self::ComponentName => "--ecn",
            Self::StringArray => "--esa",
            Self::IntArray => "--eia",
            Self::LongArray => "--ela",
            Self::FloatArray => "--efa",
            Self::DoubleArray => "--eda",
            Self::StringList => "--esal",
            Self::IntList => "--eial",
            Self::LongList => "--elal",
            Self::FloatList => "--efal",
            Self::DoubleList => "--edal",
        }
    }

    /// The first API level whose `am` has the flag.
    pub fn lowest_api(self) -> u32 {
        if matches!(self, Self::Double | Self::DoubleArray | Self::DoubleList) { 33 } else { 0 }
    }
}

impl Intent {
    /// The arguments of `am start` that describe it, not yet quoted for any shell.
    pub fn arguments(&self, package: &str) -> Vec<String> {
        let mut words = vec!["-n".to_owned(), format!("{package}/{}", self.activity)];
        let fields = [("-a", &self.action), ("-d", &self.data), ("-t", &self.mime_type)];
        let fields = fields.into_iter().filter_map(|(flag, value)| Some((flag, value.as_ref()?)));
        for (flag, value) in fields.chain(self.categories.iter().map(|name| ("-c", name))) {
            words.extend([flag.to_owned(), value.clone()]);
        }
        for SentExtra { key, kind, value } in &self.extras {
            words.extend([kind.flag().to_owned(), key.clone()]);
            words.extend((*kind != SentType::Null).then(|| value.clone()));
        }
        words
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
