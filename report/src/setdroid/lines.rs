//! SetDroid's `::`-separated lines.

use std::fmt::{Display, Write};

use tandem_shared::action::{Action, Direction, Step};

use crate::summary::one_line;

pub(super) const RESTORE: &str = "check_setting_request";
/// Stands as the text of an injection made while the app was loading, which SetDroid has no word for.
pub(super) const INTERRUPT: &str = "interrupt";
pub(super) const ABSENT: &str = "None";

/// One action, as SetDroid logs it.
#[derive(Default)]
pub(super) struct Entry {
    pub action: String,
    pub mutant_only: bool,
    pub text: Option<String>,
    pub widget: Option<Widget>,
}

/// The widget that an action is aimed at.
pub(super) struct Widget {
    /// Its line in the reference's dump.
    pub line: String,
    pub text: String,
    pub description: String,
}

/// Scripts written for SetDroid look for its misspelling.
pub(super) fn spelling(strategy: &impl Display) -> String {
    strategy.to_string().replace("permission_lazy_1", "permssion_lazy_1")
}

pub(super) fn action_name(step: &Step) -> String {
    let name = match step {
        Step::Inject { strategy } | Step::Interrupt { strategy } => return spelling(strategy),
        Step::Restore { .. } => RESTORE,
        Step::Event(action) => match action {
            Action::Launch => "start",
            Action::Tap { .. } => "click",
            Action::LongTap { .. } => "longclick",
            Action::Type { .. } | Action::TypeSecret { .. } => "edit",
            Action::Open { .. } => "open",
            Action::Scroll { direction: Direction::Down, .. } => "scroll_forward",
            Action::Scroll { direction: Direction::Up, .. } => "scroll_backward",
            Action::Scroll { direction: Direction::Left, .. } => "scroll_left",
            Action::Scroll { direction: Direction::Right, .. } => "scroll_right",
            Action::Back => "back",
            Action::Enter => "enter",
            Action::Home => "home",
            Action::Rotate { rotated: true } => "leftscreen",
            Action::Rotate { rotated: false } => "naturalscreen",
        },
    };
    name.to_owned()
}

pub(super) fn block(number: u64, round: u64, lines: &str) -> String {
    format!("Start::{number}::run_count::{round}\n{lines}End::\n\n")
}

impl Entry {
    pub fn shared(action: &str) -> Self {
        Self { action: action.to_owned(), ..Self::default() }
    }

    fn text(&self) -> String {
        self.text.as_deref().map_or(ABSENT.to_owned(), one_line)
    }

    fn lines(&self, step: usize, devices: [u8; 2], no_widget: &str) -> String {
        let widget = self.widget.as_ref().map_or(no_widget, |widget| &widget.line);
        let mut lines = String::new();
        for device in devices.into_iter().filter(|device| *device == 1 || !self.mutant_only) {
            let _ = writeln!(
                lines,
                "{step}.0::{}::device{device}::{}::{widget}",
                self.action,
                self.text()
            );
        }
        lines
    }

    /// For `trace.txt`.
    pub(crate) fn trace_lines(&self, step: usize) -> String {
        self.lines(step, [1, 0], ABSENT)
    }

    /// For `error_realtime.txt` and its like.
    pub(crate) fn block_lines(&self, step: usize) -> String {
        self.lines(step, [0, 1], "None::")
    }

    /// For `read_trace.txt`.
    pub(crate) fn readable_line(&self, step: usize, different: bool) -> String {
        let scope = if different { "different" } else { "all device" };
        let (text, description) = match &self.widget {
            Some(widget) => (one_line(&widget.text), one_line(&widget.description)),
            None => (ABSENT.to_owned(), ABSENT.to_owned()),
        };
        format!("{step}.0::{}::{scope}::{}::{text}::{description}\n", self.action, self.text())
    }
}
