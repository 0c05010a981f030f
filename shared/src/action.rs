//! What is done to a pair of devices, in a form that replays on other devices.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    setting::Setting,
    strategy::{Strategy, Timing},
};

/// A widget, described so that it can be found again wherever it has moved to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    pub class: String,
    pub resource_id: String,
    /// Its own label, or the first one inside it; for a field, its hint.
    pub label: String,
    /// A fingerprint of the classes and ids of the widget and its ancestors.
    pub path: String,
    /// Its place among the widgets with that path.
    pub ordinal: usize,
}

/// The way a list's content is moved through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Down,
    Up,
    Left,
    Right,
}

/// Something a user does. Both devices get it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// Starts the app afresh, keeping its data.
    Launch,
    Tap {
        target: Target,
    },
    LongTap {
        target: Target,
    },
    Scroll {
        target: Target,
        direction: Direction,
    },
    /// Replaces a field's content.
    Type {
        target: Target,
        text: String,
    },
    /// Replaces a field's content with the secret of this name.
    TypeSecret {
        target: Target,
        name: String,
    },
    /// Opens a deep link in the app.
    Open {
        link: String,
    },
    Back,
    /// Presses the Enter key in the field that has the focus.
    Enter,
    /// Goes to the home screen and returns to the app.
    Home,
    /// Turns both devices a quarter from their natural orientation, or back to it.
    Rotate {
        rotated: bool,
    },
}

/// One step of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// An action on both devices.
    Event(Action),
    /// Changes the mutant's setting; an immediate strategy also puts it back.
    Inject { strategy: Strategy },
    /// The same, without waiting for the app to finish loading.
    Interrupt { strategy: Strategy },
    /// Puts back a setting that is still changed.
    Restore { strategy: Strategy },
}

impl Action {
    /// The same action on another widget. One that needs no widget stays as it is.
    pub fn aimed_at(self, target: Target) -> Self {
        match self {
            Self::Tap { .. } => Self::Tap { target },
            Self::LongTap { .. } => Self::LongTap { target },
            Self::Scroll { direction, .. } => Self::Scroll { target, direction },
            Self::Type { text, .. } => Self::Type { target, text },
            Self::TypeSecret { name, .. } => Self::TypeSecret { target, name },
            other => other,
        }
    }

    /// The widget that is acted on.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Tap { target }
            | Self::LongTap { target }
            | Self::Scroll { target, .. }
            | Self::Type { target, .. }
            | Self::TypeSecret { target, .. } => Some(target),
            Self::Launch
            | Self::Open { .. }
            | Self::Back
            | Self::Enter
            | Self::Home
            | Self::Rotate { .. } => None,
        }
    }
}

impl Step {
    /// The strategy that this step injects.
    pub fn injected(&self) -> Option<&Strategy> {
        match self {
            Self::Inject { strategy } | Self::Interrupt { strategy } => Some(strategy),
            Self::Event(_) | Self::Restore { .. } => None,
        }
    }
}

/// `text` on one line, in quotes, cut to a length that fits a sentence.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("\"{}…\"", &line[..cut]),
        None => format!("\"{line}\""),
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.resource_id.rsplit('/').next().unwrap_or_default();
        let class = self.class.rsplit('.').next().unwrap_or_default();
        match (self.label.as_str(), id) {
            ("", "") => write!(f, "{class} number {}", self.ordinal + 1),
            ("", id) => write!(f, "the {class} `{id}`"),
            (label, _) => f.write_str(&quoted(label)),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launch => f.write_str("Open the app"),
            Self::Tap { target } => write!(f, "Tap {target}"),
            Self::LongTap { target } => write!(f, "Touch and hold {target}"),
            Self::Scroll { direction, .. } => {
                write!(f, "Scroll {}", format!("{direction:?}").to_lowercase())
            }
            Self::Type { target, text } if text.is_empty() => write!(f, "Clear {target}"),
            Self::Type { target, text } => write!(f, "Type {} into {target}", quoted(text)),
            Self::TypeSecret { target, name } => write!(f, "Type the secret {name} into {target}"),
            Self::Open { link } => write!(f, "Open the link {link}"),
            Self::Back => f.write_str("Press Back"),
            Self::Enter => f.write_str("Press Enter"),
            Self::Home => f.write_str("Press Home, then return to the app"),
            Self::Rotate { rotated: true } => f.write_str("Turn the device sideways"),
            Self::Rotate { rotated: false } => f.write_str("Turn the device upright"),
        }
    }
}

/// An instruction that a person could follow.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |settings: Vec<Setting>| {
            settings.iter().map(Setting::to_string).collect::<Vec<_>>().join(" and ")
        };
        let mut words = match self {
            Self::Event(action) => return action.fmt(f),
            Self::Restore { strategy } => all(strategy.normal()),
            Self::Inject { strategy } | Self::Interrupt { strategy } => match strategy.timing() {
                Timing::Immediate => {
                    format!("{}, then {}", all(strategy.changes()), all(strategy.normal()))
                }
                _ if strategy.declines() => {
                    format!("{}, and decline each request for one", all(strategy.changes()))
                }
                Timing::Lazy | Timing::Held(_) => all(strategy.changes()),
                Timing::Kill => {
                    "press Home, let Android kill the app, then return to it".to_owned()
                }
            },
        };
        if matches!(self, Self::Interrupt { .. }) {
            words.insert_str(0, "while it is loading, ");
        }
        if let Some(first) = words.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        f.write_str(&words)
    }
}
