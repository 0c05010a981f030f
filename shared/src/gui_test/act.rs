//! The `action` array of an event.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{action::quoted, suggest};

const LONGEST_WAIT: f64 = 600.0;
const PLAIN: [(&str, Act); 6] = [
    ("click", Act::Click),
    ("long_press", Act::LongPress),
    ("swipe_right", Act::SwipeRight),
    ("swipe_up", Act::SwipeUp),
    ("KEY_BACK", Act::Back),
    ("restart_app", Act::RestartApp),
];
/// With whether the field is cleared first.
const TYPING: [(&str, bool, AfterTyping); 5] = [
    ("send_keys", false, AfterTyping::Nothing),
    ("clear_and_send_keys", true, AfterTyping::Nothing),
    ("send_keys_and_hide_keyboard", false, AfterTyping::HideKeyboard),
    ("clear_and_send_keys_and_hide_keyboard", true, AfterTyping::HideKeyboard),
    // It has no twin that clears, and CraftDroid's tests use it on address bars that are full.
    ("send_keys_and_enter", true, AfterTyping::Enter),
];
/// With whether it waits for presence.
const WAITS: [(&str, bool); 4] = [
    ("wait_until_element_presence", true),
    ("wait_until_element_invisible", false),
    ("wait_until_text_presence", true),
    ("wait_until_text_invisible", false),
];

/// What an event does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Value>", into = "Value")]
pub enum Act {
    Click,
    LongPress,
    SwipeRight,
    /// Scrolls a list on. CraftDroid does not have it.
    SwipeUp,
    Type {
        text: String,
        clear: bool,
        then: AfterTyping,
    },
    Back,
    Sleep(Duration),
    /// Only brings the app to the front.
    RestartApp,
    Wait(Oracle),
}

/// What follows typing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterTyping {
    Nothing,
    Enter,
    HideKeyboard,
}

/// An assertion that something comes, or goes, in time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Oracle {
    pub selector: Selector,
    pub present: bool,
    pub timeout: Duration,
}

/// Picks out the widgets that an oracle is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    /// With or without its package.
    Id(String),
    Description(String),
    /// A part of any widget's text.
    Text(String),
    /// An XPath. `class` may be `*`; unless `whole`, `value` is a part of the attribute.
    Path {
        class: String,
        attribute: Attribute,
        value: String,
        whole: bool,
    },
}

/// The label that an XPath tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    Text,
    Description,
}

impl Act {
    /// Whether it is done to the device, and not to a widget.
    pub fn is_system(&self) -> bool {
        matches!(self, Self::Back | Self::Sleep(_) | Self::RestartApp)
    }
}

impl Selector {
    /// The label that it looks for; none if it goes by id.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Id(_) => None,
            Self::Description(value) | Self::Text(value) | Self::Path { value, .. } => Some(value),
        }
    }

    fn from_xpath(xpath: &str) -> Option<Self> {
        let (class, test) = xpath.trim().strip_prefix("//")?.strip_suffix(']')?.split_once('[')?;
        let part = test.trim().strip_prefix("contains(").and_then(|rest| rest.strip_suffix(')'));
        let (name, value) = part.map_or(test.split_once('='), |part| part.split_once(','))?;
        let attribute = match name.trim() {
            "@text" => Attribute::Text,
            "@content-desc" => Attribute::Description,
            _ => return None,
        };
        let value = ['"', '\''].into_iter().find_map(|quote| {
            let inside = value.trim().strip_prefix(quote)?.strip_suffix(quote)?;
            (!inside.contains(quote)).then_some(inside)
        })?;
        let (class, value, whole) = (class.to_owned(), value.to_owned(), part.is_none());
        (!class.contains('/')).then_some(Self::Path { class, attribute, value, whole })
    }

    /// Its kind and its value, as a file has them.
    fn to_pair(&self) -> (&str, String) {
        match self {
            Self::Id(id) => ("id", id.clone()),
            Self::Description(description) => ("content-desc", description.clone()),
            Self::Text(text) => ("text", text.clone()),
            Self::Path { class, attribute, value, whole } => {
                let name = if *attribute == Attribute::Text { "@text" } else { "@content-desc" };
                let quote = if value.contains('"') { '\'' } else { '"' };
                let test = match whole {
                    true => format!("{name}={quote}{value}{quote}"),
                    false => format!("contains({name}, {quote}{value}{quote})"),
                };
                ("xpath", format!("//{class}[{test}]"))
            }
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "`{}`", id.rsplit('/').next().unwrap_or_default()),
            Self::Path { class, value, .. } if class != "*" => {
                write!(f, "the {} {}", class.rsplit('.').next().unwrap_or_default(), quoted(value))
            }
            other => f.write_str(&quoted(other.label().unwrap_or_default())),
        }
    }
}

fn seconds(value: Option<&Value>) -> Result<Duration, String> {
    let number = value.and_then(|value| value.as_f64().or_else(|| value.as_str()?.parse().ok()));
    let number = number.filter(|number| (0.0..=LONGEST_WAIT).contains(number));
    number.map(Duration::from_secs_f64).ok_or(format!("give from 0 to {LONGEST_WAIT} seconds"))
}

fn oracle(name: &str, present: bool, arguments: &[Value]) -> Result<Oracle, String> {
    let [timeout, Value::String(kind), Value::String(value)] = arguments else {
        return Err(format!("`{name}` takes seconds, a kind of selector and a selector"));
    };
    let selector = match (kind.as_str(), value.clone()) {
        ("id", id) => Selector::Id(id),
        ("content-desc", description) => Selector::Description(description),
        ("text", text) => Selector::Text(text),
        ("xpath", _) => Selector::from_xpath(value).ok_or(
            "an XPath must be //CLASS[@text=\"…\"] or //CLASS[contains(@text, \"…\")], or the same with @content-desc",
        )?,
        _ => return Err(format!("the selector `{kind}` is not id, xpath, content-desc or text")),
    };
    // Every text contains the empty one, but only a blank widget's is equal to it.
    let is_exact = matches!(selector, Selector::Path { whole: true, .. });
    if !is_exact && selector.label().unwrap_or(value).is_empty() {
        return Err("the selector is empty".to_owned());
    }
    Ok(Oracle { selector, present, timeout: seconds(Some(timeout))? })
}

impl TryFrom<Vec<Value>> for Act {
    type Error = String;

    fn try_from(action: Vec<Value>) -> Result<Self, String> {
        let [Value::String(name), arguments @ ..] = &action[..] else {
            return Err("`action` must start with the action's name".to_owned());
        };
        if let Some((_, act)) = PLAIN.into_iter().find(|(plain, _)| plain == name) {
            return Ok(act);
        }
        if let Some((_, clear, then)) = TYPING.into_iter().find(|(typing, ..)| typing == name) {
            let [Value::String(text)] = arguments else {
                return Err(format!("`{name}` takes the text to type, as a string"));
            };
            return Ok(Self::Type { text: text.clone(), clear, then });
        }
        if let Some((_, present)) = WAITS.into_iter().find(|(wait, _)| wait == name) {
            return oracle(name, present, arguments).map(Self::Wait);
        }
        if name == "sleep" {
            return seconds(arguments.first()).map(Self::Sleep);
        }
        let names = PLAIN.map(|(name, _)| name).into_iter().chain(TYPING.map(|(name, ..)| name));
        let names = names.chain(WAITS.map(|(name, _)| name)).chain(["sleep"]);
        let hint = suggest::closest(name, names).map(|close| format!("; did you mean `{close}`?"));
        Err(format!("there is no action `{name}`{}", hint.unwrap_or_default()))
    }
}

impl From<Act> for Value {
    fn from(act: Act) -> Self {
        let seconds = |time: Duration| match time.subsec_nanos() {
            0 => json!(time.as_secs()),
            _ => json!(time.as_secs_f64()),
        };
        match act {
            Act::Type { text, clear, then } => {
                let fits = |(_, clears, after): &(_, bool, _)| {
                    *after == then && (*clears == clear || then == AfterTyping::Enter)
                };
                json!([TYPING.into_iter().find(fits).map(|(name, ..)| name), text])
            }
            Act::Sleep(time) => json!(["sleep", seconds(time)]),
            Act::Wait(Oracle { selector, present, timeout }) => {
                let (kind, value) = selector.to_pair();
                let (name, _) = WAITS[2 * usize::from(kind == "text") + usize::from(!present)];
                json!([name, seconds(timeout), kind, value])
            }
            plain => {
                json!([PLAIN.into_iter().find(|(_, act)| *act == plain).map(|(name, _)| name)])
            }
        }
    }
}
