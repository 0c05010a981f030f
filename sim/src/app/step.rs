//! The steps that reproduce a defect, and the symptom they end in.

use serde::Deserialize;

use crate::ui::Intent;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Step {
    Tap(String),
    LongTap(String),
    Type { field: String, text: String },
    Swipe(String),
    Enter,
    Wait(u64),
    Back,
    Home,
    Launch,
    Start(Box<Intent>),
    Restart,
    Kill,
    Rotate,
    Split,
    Grant(String),
    Revoke(String),
    Set(Setting),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setting {
    Network(NetworkSetting),
    Location(LocationSetting),
    Landscape(bool),
    DoNotDisturb(bool),
    BatterySaver(bool),
    BatteryExempt(bool),
    AlwaysFinish(bool),
    Night(bool),
    Hour24(bool),
    Locale(String),
    TimeZone(String),
    FontScale(f32),
    Density(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NetworkSetting {
    Off,
    Mobile,
    Wifi,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LocationSetting {
    Off,
    Gps,
    On,
}

impl TryFrom<String> for Step {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let (verb, rest) = split_word(&source);
        let pair = rest.split_once('=').map(|(left, right)| (left.trim(), right.trim()));
        Ok(match (verb, rest, pair) {
            ("back", "", _) => Self::Back,
            ("home", "", _) => Self::Home,
            ("launch", "", _) => Self::Launch,
            ("start", arguments, _) => {
                let words: Vec<_> =
                    arguments.split_whitespace().map(|word| word.trim_matches('\'')).collect();
                Self::Start(crate::commands::intent::parse(&words, u32::MAX)?.intent.into())
            }
            ("restart", "", _) => Self::Restart,
            ("kill", "", _) => Self::Kill,
            ("rotate", "", _) => Self::Rotate,
            ("split", "", _) => Self::Split,
            ("tap", label, _) if !label.is_empty() => Self::Tap(label.into()),
            ("long_tap", label, _) if !label.is_empty() => Self::LongTap(label.into()),
            ("swipe", label, _) if !label.is_empty() => Self::Swipe(label.into()),
            ("enter", "", _) => Self::Enter,
            ("grant", name, _) => Self::Grant(super::permission_name(name)),
            ("revoke", name, _) => Self::Revoke(super::permission_name(name)),
            ("wait", ms, _) => Self::Wait(
                ms.parse::<u16>().map_err(|_| "wait takes 0 to 65535 milliseconds")?.into(),
            ),
            ("type", _, Some((field, text))) => {
                Self::Type { field: field.into(), text: text.into() }
            }
            ("set", _, Some((name, value))) => {
                let value = value.parse().unwrap_or_else(|_| toml::Value::from(value));
                let table = toml::Value::Table(toml::Table::from_iter([(name.to_owned(), value)]));
                Self::Set(
                    table
                        .try_into()
                        .map_err(|error: toml::de::Error| error.message().to_owned())?,
                )
            }
            _ => {
                return Err("a step is `tap LABEL`, `long_tap LABEL`, `swipe LABEL`, `type FIELD = TEXT`, `set NAME = VALUE`, \
                    `grant NAME`, `revoke NAME`, `start ARGUMENTS`, `wait MS`, enter, back, home, launch, restart, kill, rotate or split"
                    .into());
            }
        })
    }
}

/// What a defect looks like. A label is a widget's text, description or id, or `@name` for a string resource.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Symptom {
    /// The app crashes.
    Crash,
    /// The app stops responding.
    NotResponding,
    /// Two labels lie on top of each other.
    Overlap,
    /// A label is there that should not be.
    Shows(String),
    /// A label is missing.
    Lacks(String),
    /// A label is there more than once.
    Repeats(String),
    /// A label is in the hierarchy but cannot be made out in the picture.
    Unreadable(String),
}

impl TryFrom<String> for Symptom {
    type Error = &'static str;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        Ok(match split_word(&source) {
            ("crash", "") => Self::Crash,
            ("anr", "") => Self::NotResponding,
            ("overlap", "") => Self::Overlap,
            ("shows", label) if !label.is_empty() => Self::Shows(label.into()),
            ("lacks", label) if !label.is_empty() => Self::Lacks(label.into()),
            ("repeats", label) if !label.is_empty() => Self::Repeats(label.into()),
            ("unreadable", label) if !label.is_empty() => Self::Unreadable(label.into()),
            _ => {
                return Err(
                    "a symptom is crash, anr, overlap, or shows, lacks, repeats or unreadable and a label",
                );
            }
        })
    }
}

fn split_word(source: &str) -> (&str, &str) {
    let source = source.trim();
    source.split_once(' ').map_or((source, ""), |(word, rest)| (word, rest.trim_start()))
}
