//! Strategies: a setting, how it is changed and restored, and what the app may do about it.

mod table;

use std::{fmt, str::FromStr};

use icu_locale_core::LanguageIdentifier;
use serde::{Deserialize, Serialize};

use crate::{setting::Setting, suggest};
use table::{Argument, Entry, SETDROID_COUNT, TABLE};

/// When the setting is put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// At once.
    Immediate,
    /// When the app asks for it.
    Lazy,
    /// Not until told to; meanwhile the app may look different in one way.
    Held(Appearance),
    /// No setting changes: the app's process is killed in the background.
    Kill,
}

/// The one difference that a held setting is meant to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appearance {
    Same,
    Translated,
    Hours24,
    TimesShifted,
    Recoloured,
    Resized,
    /// The user declines each request for a permission, so whatever needs one may be left undone.
    Declined,
}

/// What about the app a strategy puts to the test. One symptom under one topic is one defect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Surviving the recreation of an activity or process.
    Lifecycle,
    Network,
    Location,
    Sound,
    Battery,
    Permission,
    Time,
}

impl Topic {
    /// The topic's name in finding ids. Users keep ids, so a name never changes.
    pub(crate) fn id_name(self) -> &'static str {
        match self {
            Self::Lifecycle => "Lifecycle",
            Self::Network => "Network",
            Self::Location => "Location",
            Self::Sound => "Sound",
            Self::Battery => "Battery",
            Self::Permission => "Permission",
            Self::Time => "Time",
        }
    }
}

/// What an app must use for a strategy to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Nothing,
    Network,
    Location,
    Permissions,
}

/// One strategy, with its argument if it has one: `language:ar`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Strategy {
    index: usize,
    argument: Option<String>,
}

/// A strategy as a user names it: one, or two that are injected together, `a+b`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Combination(Vec<Strategy>);

/// Why a name is not a strategy.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum StrategyError {
    #[error("unknown strategy `{name}`; {hint}")]
    Unknown { name: String, hint: String },
    #[error("strategy `{name}` takes {expected} after a colon, not `{found}`")]
    Argument { name: &'static str, expected: &'static str, found: String },
    #[error("`{0}` is not a pair: join two strategies that change different settings with `+`")]
    Pair(String),
}

impl Strategy {
    /// Every strategy, without arguments.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..TABLE.len()).map(|index| Self { index, argument: None })
    }

    fn entry(&self) -> &'static Entry {
        &TABLE[self.index]
    }

    /// The readable name with any argument, for messages and pages: `rotate`, `language:ar`.
    pub fn label(&self) -> String {
        [self.entry().label].into_iter().chain(self.argument()).collect::<Vec<_>>().join(":")
    }

    /// The strategies that do only part of what this one does to an app, mildest first.
    pub fn milder(&self) -> Vec<Self> {
        table::milder(self.entry()).filter_map(|label| label.parse().ok()).collect()
    }

    /// The language that the strategy sets, if it sets one.
    pub fn language(&self) -> Option<String> {
        self.changes().into_iter().find_map(|setting| match setting {
            Setting::Locale(tag) => Some(tag),
            _ => None,
        })
    }

    /// Whether the setting stays changed after the injection.
    pub fn stays(&self) -> bool {
        matches!(self.timing(), Timing::Lazy | Timing::Held(_))
    }

    /// Whether it can be injected before the app is opened.
    pub fn can_precede_launch(&self) -> bool {
        self.stays() && !self.changes().contains(&Setting::SplitScreen(true))
    }

    /// Whether it leaves the app less room for as long as it is in force.
    pub fn resizes(&self) -> bool {
        self.timing() == Timing::Held(Appearance::Resized)
    }

    /// Whether Android's requests for permissions are declined while it is in force.
    pub fn declines(&self) -> bool {
        self.timing() == Timing::Held(Appearance::Declined)
    }

    /// The name that files hold, without the argument.
    pub fn name(&self) -> &'static str {
        self.entry().name
    }

    /// What follows the colon.
    pub fn argument(&self) -> Option<&str> {
        self.argument.as_deref()
    }

    /// One line for a list of strategies.
    pub fn summary(&self) -> &'static str {
        self.entry().summary
    }

    /// Whether it is one of SetDroid's 14.
    pub fn is_setdroids(&self) -> bool {
        self.index < SETDROID_COUNT
    }

    pub fn topic(&self) -> Topic {
        self.entry().topic
    }

    pub fn timing(&self) -> Timing {
        self.entry().timing
    }

    pub fn need(&self) -> Need {
        self.entry().need
    }

    /// The values that the mutant gets, in order.
    pub fn changes(&self) -> Vec<Setting> {
        (self.entry().settings)(self.argument()).into_iter().map(|(changed, _)| changed).collect()
    }

    /// The values that both devices start with and the mutant returns to, in order.
    pub fn normal(&self) -> Vec<Setting> {
        (self.entry().settings)(self.argument())
            .into_iter()
            .rev()
            .map(|(_, normal)| normal)
            .collect()
    }

    /// When a defect that needs it happens, for a title: `after a rotation`.
    pub fn circumstance(&self) -> String {
        match (self.timing(), self.changes().last()) {
            (Timing::Immediate, Some(Setting::Airplane(_))) => "after a short time offline".into(),
            (Timing::Held(Appearance::Declined), _) => "when a permission is declined".into(),
            (Timing::Held(_), Some(Setting::SplitScreen(_))) => "in split screen".into(),
            (_, Some(setting)) => setting.circumstance(),
            (_, None) => "after the app is killed in the background".into(),
        }
    }

    /// Whether the two cannot be in force together, as they change one setting.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let theirs: Vec<_> = other.changes().iter().map(std::mem::discriminant).collect();
        self.index == other.index
            || self.changes().iter().any(|ours| theirs.contains(&std::mem::discriminant(ours)))
    }

    /// Itself; or, if it names no argument and `arguments` gives some, one strategy for each.
    fn expanded(&self, arguments: &impl Fn(&Setting) -> Vec<String>) -> Vec<Self> {
        let is_open = self.entry().argument.is_some() && self.argument.is_none();
        let with = |argument: String| {
            let named = Self { index: self.index, argument: Some(argument) };
            // The plain name stays wherever it means the same.
            if named.changes() == self.changes() { self.clone() } else { named }
        };
        match self.changes().first().filter(|_| is_open).map(arguments).unwrap_or_default() {
            given if given.is_empty() => vec![self.clone()],
            given => given.into_iter().map(with).collect(),
        }
    }

    /// Whether a user who named `self` asked for `other`, as `permission_single` asks for each permission.
    pub fn covers(&self, other: &Self) -> bool {
        self == other || (self.argument.is_none() && self.index == other.index)
    }
}

/// The argument in its usual spelling, or what was expected.
fn check_argument(kind: Option<Argument>, text: &str) -> Result<String, &'static str> {
    let made_of = |extra: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    match kind {
        None => Err("nothing"),
        Some(Argument::Locale) => match text.replace('_', "-").parse::<LanguageIdentifier>() {
            Ok(tag) if tag.variants.is_empty() => Ok(tag.to_string()),
            _ => Err("a language tag such as `ar` or `pt-BR`"),
        },
        Some(Argument::Permission) if !made_of("._") => Err("a permission such as `CAMERA`"),
        Some(Argument::Permission) if text.contains('.') => Ok(text.to_owned()),
        Some(Argument::Permission) => Ok(format!("android.permission.{}", text.to_uppercase())),
        Some(Argument::Percent) => match text.trim_end_matches('%').parse::<u16>() {
            Ok(percent @ 50..=200) if percent != 100 => Ok(percent.to_string()),
            _ => Err("a percentage from 50 to 200, other than 100,"),
        },
        Some(Argument::TimeZone) if made_of("/_-") => Ok(text.to_owned()),
        Some(Argument::TimeZone) => Err("a time zone such as `Europe/Berlin`"),
    }
}

impl FromStr for Strategy {
    type Err = StrategyError;

    fn from_str(text: &str) -> Result<Self, StrategyError> {
        let (name, argument) =
            text.split_once(':').map_or((text, None), |(n, a)| (n, Some(a.trim())));
        // SetDroid's own spelling is accepted too.
        let wanted =
            name.trim().to_ascii_lowercase().replace('-', "_").replace("permssion", "permission");
        let names = || TABLE.iter().map(|entry| entry.label);
        let index = TABLE.iter().position(|entry| [entry.label, entry.name].contains(&&*wanted));
        let index = index.ok_or_else(|| {
            let hint = match suggest::closest(
                &wanted,
                names().chain(TABLE.iter().map(|entry| entry.name)),
            ) {
                Some(known) => format!("did you mean `{known}`?"),
                None => format!("the strategies are {}", names().collect::<Vec<_>>().join(", ")),
            };
            StrategyError::Unknown { name: name.to_owned(), hint }
        })?;
        let Entry { label: name, argument: kind, .. } = TABLE[index];
        let check = |found: &str| {
            check_argument(kind, found).map_err(|expected| StrategyError::Argument {
                name,
                expected,
                found: found.to_owned(),
            })
        };
        Ok(Self { index, argument: argument.map(check).transpose()? })
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.argument.iter().try_for_each(|argument| write!(f, ":{argument}"))
    }
}

impl fmt::Debug for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Combination {
    /// The readable form of a name from a report, or the name itself if it is no strategy's.
    pub fn label_of(name: &str) -> String {
        let labels =
            |named: Self| named.0.iter().map(Strategy::label).collect::<Vec<_>>().join("+");
        name.parse().map_or_else(|_| name.to_owned(), labels)
    }

    /// The one or two strategies.
    pub fn parts(&self) -> &[Strategy] {
        &self.0
    }

    /// Itself; or, if a part leaves its argument open, one for each of the `arguments` for its setting.
    pub fn expanded(&self, arguments: impl Fn(&Setting) -> Vec<String>) -> Vec<Self> {
        self.0.iter().fold(vec![Self(Vec::new())], |begun, part| {
            let next = part.expanded(&arguments);
            let longer = |start: &Self, last: &Strategy| {
                Self(start.0.iter().chain([last]).cloned().collect())
            };
            begun
                .iter()
                .flat_map(|start| next.iter().map(move |last| longer(start, last)))
                .collect()
        })
    }
}

impl From<Strategy> for Combination {
    fn from(strategy: Strategy) -> Self {
        Self(vec![strategy])
    }
}

impl FromStr for Combination {
    type Err = StrategyError;

    fn from_str(text: &str) -> Result<Self, StrategyError> {
        let parts = text.split('+').map(str::parse).collect::<Result<Vec<Strategy>, _>>()?;
        match parts.as_slice() {
            [_] => Ok(Self(parts)),
            [first, second] if !first.clashes_with(second) => Ok(Self(parts)),
            _ => Err(StrategyError::Pair(text.to_owned())),
        }
    }
}

impl fmt::Display for Combination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Strategy::to_string).collect::<Vec<_>>().join("+"))
    }
}

macro_rules! stored_as_its_name {
    ($($name:ty),*) => {$(
        impl TryFrom<String> for $name {
            type Error = StrategyError;

            fn try_from(text: String) -> Result<Self, StrategyError> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> String {
                value.to_string()
            }
        }
    )*};
}
stored_as_its_name!(Strategy, Combination);
