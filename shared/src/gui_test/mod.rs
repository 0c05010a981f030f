//! GUI tests with oracles, in the file format of CraftDroid.

mod act;

use std::{collections::BTreeMap, fmt, io::Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::action::{Target, quoted};
pub use act::{Act, AfterTyping, Attribute, Oracle, Selector};

/// The largest test file that is read.
const MAX_BYTES: usize = 1 << 20;
const MAX_EVENTS: usize = 500;
const EMPTY: &str = "EMPTY_EVENT";

/// Why a file is not a usable test.
#[derive(Debug, thiserror::Error)]
pub enum TestError {
    #[error(transparent)]
    Read(#[from] crate::text::TextError),
    #[error(transparent)]
    Flow(#[from] crate::stored::FormatError),
    #[error("it is not a JSON array of events: {0}")]
    Syntax(serde_json::Error),
    #[error("it has {0} events; a test has from 1 to {MAX_EVENTS}")]
    Length(usize),
    #[error("step {step}: {problem}")]
    Event { step: usize, problem: String },
}

/// Events to play in order, from a freshly opened app.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Test {
    pub events: Vec<Event>,
}

/// What an event is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    Gui,
    Oracle,
    /// Added by a transfer, to get to the next event.
    Stepping,
    #[serde(rename = "SYS_EVENT")]
    System,
}

/// One step of a test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub event_type: EventType,
    /// None for a step that has no counterpart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<Act>,
    /// The widget's keys and all others, so that a file is written back as it was read.
    #[serde(flatten)]
    pub keys: BTreeMap<String, Value>,
}

impl Test {
    /// Reads the test at `path`.
    pub fn open(path: &std::path::Path) -> Result<Self, TestError> {
        Self::read(std::fs::File::open(path).map_err(crate::text::TextError::Read)?)
    }

    /// Reads a test file.
    pub fn read(file: impl Read) -> Result<Self, TestError> {
        let text = crate::text::read(file, MAX_BYTES)?;
        let events: Vec<Value> = serde_json::from_str(&text).map_err(TestError::Syntax)?;
        if !(1..=MAX_EVENTS).contains(&events.len()) {
            return Err(TestError::Length(events.len()));
        }
        let read = |(event, step): (Value, usize)| {
            let event = Event::deserialize(event).map_err(|error| error.to_string());
            event.and_then(Event::checked).map_err(|problem| TestError::Event { step, problem })
        };
        Ok(Self { events: events.into_iter().zip(1..).map(read).collect::<Result<_, _>>()? })
    }

    /// The test as a file.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// The package of the app that it was written for, if it says.
    pub fn package(&self) -> Option<&str> {
        self.events.iter().map(|event| event.get("package")).find(|package| !package.is_empty())
    }
}

impl Event {
    /// An event with no widget yet.
    pub fn new(event_type: EventType, action: Act) -> Self {
        let class = if action.is_system() { "SYS_EVENT" } else { "" };
        Self { event_type, action: Some(action), keys: [("class".into(), class.into())].into() }
    }

    /// Stands for a step of `event_type` that has no counterpart.
    pub fn empty(event_type: EventType) -> Self {
        let keys = [("class".into(), EMPTY.into()), ("score".into(), 0.into())].into();
        Self { event_type, action: None, keys }
    }

    /// The text under `key`; empty if there is none.
    pub fn get(&self, key: &str) -> &str {
        self.keys.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// The resource id, with its package if the event has that.
    pub fn resource_id(&self) -> String {
        format!("{}{}", self.get("id-prefix"), self.get("resource-id"))
    }

    /// What it asserts, if it is an oracle.
    pub fn oracle(&self) -> Option<&Oracle> {
        match &self.action {
            Some(Act::Wait(oracle)) => Some(oracle),
            _ => None,
        }
    }

    /// Whether it does something to the app, and does not only wait.
    pub fn is_action(&self) -> bool {
        !matches!(self.action, None | Some(Act::Wait(_) | Act::Sleep(_)))
    }

    /// What it types, if anything.
    pub fn typed(&self) -> Option<&str> {
        match &self.action {
            Some(Act::Type { text, .. }) => Some(text),
            _ => None,
        }
    }

    /// Whether it says anything of a widget.
    pub fn has_widget(&self) -> bool {
        let keys = ["class", "resource-id", "text", "content-desc", "hint"];
        keys.iter().any(|key| !self.get(key).is_empty())
    }

    /// Its widget in a few words.
    pub fn widget(&self) -> String {
        let keys = match self.typed() {
            Some(_) => ["hint", "content-desc", "parent_text", "text"],
            None => ["text", "content-desc", "hint", "parent_text"],
        };
        // A field's number is its content, and no name for it.
        let is_name = |label: &&str| match self.typed() {
            Some(_) => label.contains(char::is_alphabetic),
            None => !label.is_empty(),
        };
        let label = keys.iter().map(|key| self.get(key)).find(is_name).unwrap_or_default();
        let class = Some(self.get("class")).filter(|class| !class.is_empty()).unwrap_or("widget");
        let (class, label, resource_id) = (class.into(), label.into(), self.resource_id());
        Target { class, label, resource_id, ..Target::default() }.to_string()
    }

    fn checked(mut self) -> Result<Self, String> {
        if self.get("class") == EMPTY {
            self.action = None;
            return Ok(self);
        }
        let texts = ["class", "resource-id", "id-prefix", "text", "content-desc", "hint"];
        let is_no_text = |key: &&str| self.keys.get(*key).is_some_and(|value| !value.is_string());
        match (&self.action, texts.into_iter().find(is_no_text)) {
            (_, Some(key)) => Err(format!("`{key}` must be a string")),
            (None, _) => Err("it has no `action`".to_owned()),
            (Some(act), _) if !act.is_system() && self.oracle().is_none() && !self.has_widget() => {
                Err("it names no widget; give `resource-id`, `text` or `content-desc`".to_owned())
            }
            _ => Ok(self),
        }
    }
}

/// An instruction that a person could follow.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widget = self.widget();
        match &self.action {
            None => f.write_str("No counterpart"),
            Some(Act::Click) => write!(f, "Tap {widget}"),
            Some(Act::LongPress) => write!(f, "Touch and hold {widget}"),
            Some(Act::SwipeRight) => write!(f, "Swipe {widget} to the right"),
            Some(Act::SwipeUp) => f.write_str("Scroll down"),
            Some(Act::Type { text, then: AfterTyping::Enter, .. }) => {
                write!(f, "Type {} into {widget}, then press Enter", quoted(text))
            }
            Some(Act::Type { text, .. }) => write!(f, "Type {} into {widget}", quoted(text)),
            Some(Act::Back) => f.write_str("Press Back"),
            Some(Act::Sleep(time)) => write!(f, "Wait {} s", time.as_secs_f32()),
            Some(Act::RestartApp) => f.write_str("Bring the app to the front"),
            Some(Act::Wait(Oracle { selector, present: true, .. })) => {
                write!(f, "Check that {selector} is shown")
            }
            Some(Act::Wait(Oracle { selector, .. })) => write!(f, "Check that {selector} is gone"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(events: Value) -> Result<Test, TestError> {
        Test::read(events.to_string().as_bytes())
    }

    #[test]
    fn every_action_is_written_back_as_it_was_read() {
        let actions = json!([
            ["click"],
            ["long_press"],
            ["swipe_right"],
            ["swipe_up"],
            ["KEY_BACK"],
            ["restart_app"],
            ["sleep", 2],
            ["sleep", 0.5],
            ["send_keys", "a"],
            ["clear_and_send_keys", "b"],
            ["send_keys_and_enter", "c"],
            ["send_keys_and_hide_keyboard", "d"],
            ["clear_and_send_keys_and_hide_keyboard", ""],
            ["wait_until_element_presence", 10, "id", "total"],
            ["wait_until_element_presence", 15, "content-desc", "Up"],
            ["wait_until_element_presence", 10, "xpath", "//a.B[@text=\"it's [1]\"]"],
            ["wait_until_element_presence", 10, "xpath", "//*[@content-desc='say \"hi\"']"],
            ["wait_until_element_invisible", 20, "xpath", "//*[contains(@text, \"a, b\")]"],
            ["wait_until_text_presence", 10, "text", "65.09"],
            ["wait_until_text_invisible", 10, "text", "Milk"]
        ]);
        let event = |action| json!({"event_type": "gui", "text": "A", "tid": 7, "action": action});
        let mut events: Vec<_> = actions.as_array().unwrap().iter().map(event).collect();
        events.push(json!({"event_type": "oracle", "class": "EMPTY_EVENT", "score": 0}));
        let file = format!("\u{feff}{:#}", json!(events)).replace('\n', "\r\n");
        let written = Test::read(file.as_bytes()).unwrap().to_json();
        assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), json!(events));
    }

    #[test]
    fn a_bad_event_is_named_by_its_step() {
        let good = json!({"event_type": "gui", "text": "A", "action": ["click"]});
        for (action, problem) in [
            (json!(["clik"]), "did you mean `click`"),
            (json!(["send_keys"]), "takes the text"),
            (json!(["sleep", -1]), "seconds"),
            (json!(["wait_until_text_presence", 10, "text", ""]), "is empty"),
            (json!(["wait_until_element_presence", 10, "xpath", "//a/b[2]"]), "XPath"),
            (json!(["click"]), "names no widget"),
        ] {
            let error = parse(json!([good, {"event_type": "gui", "action": action}])).unwrap_err();
            let error = error.to_string();
            assert!(error.starts_with("step 2: ") && error.contains(problem), "{error}");
        }
        assert!(matches!(parse(json!([])), Err(TestError::Length(0))));
    }
}
