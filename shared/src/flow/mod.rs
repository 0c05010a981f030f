//! Maestro flows, with their sub-flows and variables filled in.

pub mod write;

use std::{fmt, path::Path, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    action::{Direction, quoted},
    gui_test::{Test, TestError},
    stored::Stored,
};

/// How long Maestro waits for a widget.
pub const TIMEOUT: Duration = Duration::from_secs(17);
/// How long it waits for one that need not come.
pub const OPTIONAL_TIMEOUT: Duration = Duration::from_secs(7);
/// The largest loaded flow.
pub const MAX_BYTES: usize = 4 << 20;

/// Commands to play from a freshly opened app.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    /// The name of the file that it was loaded from.
    pub file: String,
    pub instructions: Vec<Instruction>,
}

impl Stored for Flow {
    const WHAT: &'static str = "flow";
    const FORMAT: u32 = 1;
}

/// A command, and where it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    /// As `FILE:LINE`.
    pub place: String,
    pub command: Command,
    /// If it fails, the flow goes on after this many further instructions.
    pub on_failure: Option<usize>,
}

/// What a flow can do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Restart,
    /// Goes to the home screen, and comes back.
    Leave,
    Open(String),
    Tap(Spot),
    LongTap(Spot),
    /// Adds to the field that has the focus.
    Type(String),
    /// The same with the secret of this name.
    TypeSecret(String),
    Erase(usize),
    Back,
    Enter,
    HideKeyboard,
    Rotate(bool),
    Scroll(Spot, Direction),
    ScrollUntil(Box<Selector>, Direction),
    /// Waits until a widget is shown, or until none is.
    Check {
        selector: Box<Selector>,
        shown: bool,
        timeout: Duration,
    },
    /// Goes back by this many instructions.
    Again(usize),
}

/// Where a gesture goes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spot {
    Widget(Box<Selector>),
    /// In percent of the display.
    Percent(i32, i32),
    Pixel(i32, i32),
}

/// Picks out a widget, with the keys and the meaning that Maestro gives them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub text: Option<String>,
    pub id: Option<String>,
    pub index: Option<i64>,
    pub enabled: Option<bool>,
    pub checked: Option<bool>,
    pub selected: Option<bool>,
    pub focused: Option<bool>,
    pub below: Option<Box<Self>>,
    pub above: Option<Box<Self>>,
    pub left_of: Option<Box<Self>>,
    pub right_of: Option<Box<Self>>,
    pub contains_child: Option<Box<Self>>,
    pub child_of: Option<Box<Self>>,
    pub contains_descendants: Vec<Self>,
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.text, &self.id) {
            (Some(text), _) => f.write_str(&quoted(text)),
            (None, Some(id)) => write!(f, "the widget with the id {}", quoted(id)),
            (None, None) => f.write_str("the widget"),
        }
    }
}

impl Command {
    /// The widget that it needs, if it names one.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Tap(Spot::Widget(selector))
            | Self::LongTap(Spot::Widget(selector))
            | Self::Scroll(Spot::Widget(selector), _)
            | Self::ScrollUntil(selector, _)
            | Self::Check { selector, shown: true, .. } => Some(selector),
            _ => None,
        }
    }
}

impl Flow {
    /// The names of the secrets that it types.
    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.instructions.iter().filter_map(|it| match &it.command {
            Command::TypeSecret(name) => Some(name),
            _ => None,
        })
    }
}

/// A test of the user's, in either format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GivenTest {
    Events(Test),
    Flow(Flow),
}

impl GivenTest {
    /// Reads a test in CraftDroid's format, or a flow as it is uploaded.
    pub fn open(path: &Path) -> Result<Self, TestError> {
        let text = crate::text::read_file(path, MAX_BYTES)?;
        match text.starts_with("{\"format\"") {
            true => Ok(Self::Flow(Flow::decode(text.as_bytes())?)),
            false => Test::read(text.as_bytes()).map(Self::Events),
        }
    }

    /// How many events or instructions it has.
    pub fn steps(&self) -> usize {
        match self {
            Self::Events(test) => test.events.len(),
            Self::Flow(flow) => flow.instructions.len(),
        }
    }
}
