//! Decides how a GUI test is played. Set-up, a `settings` campaign and a transfer all ask here.

use std::time::Duration;

use tandem_shared::{
    action::Action,
    gui_test::{Act, Event},
};

use super::view::View;

/// How long an event waits for its widget.
const WIDGET_TIMEOUT: Duration = Duration::from_secs(10);

/// What a test needs next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cue {
    /// Press Back, since the keyboard would hide widgets and take the test's own Back.
    CloseKeyboard,
    /// Wait up to this long for [`TestPlayer::is_ready`]. If it never holds, the test has failed.
    Wait(Duration),
    /// Sleep, and then do the actions. That plays one event.
    Play {
        sleep: Duration,
        actions: Vec<Action>,
    },
    Done,
}

/// Why an event of a test could not be played.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TestFailure {
    #[error("{widget} is not on the screen")]
    NoWidget { widget: String },
    #[error("{selector} did not {} within {} s", if *present { "appear" } else { "go" }, timeout.as_secs_f32())]
    Oracle { selector: String, present: bool, timeout: Duration },
    #[error("the loop at {place} never ends")]
    Endless { place: String },
}

/// A position in a test.
#[derive(Clone, Debug, Default)]
pub struct TestPlayer {
    played: Vec<Event>,
    has_closed_keyboard: bool,
}

impl TestPlayer {
    /// The events that have been played.
    pub fn played(&self) -> &[Event] {
        &self.played
    }

    /// What `events` need next on this screen. They must begin with those that have been played.
    pub fn next(&mut self, events: &[Event], view: &View, has_keyboard: bool) -> Cue {
        if has_keyboard && !std::mem::replace(&mut self.has_closed_keyboard, true) {
            return Cue::CloseKeyboard;
        }
        let Some(event) = events.get(self.played.len()) else { return Cue::Done };
        if !self.is_ready(events, view) {
            return Cue::Wait(event.oracle().map_or(WIDGET_TIMEOUT, |oracle| oracle.timeout));
        }
        let actions = view.actions_after(event, &self.played).unwrap_or_default();
        self.has_closed_keyboard &= actions.is_empty();
        self.played.push(event.clone());
        let sleep = if let Some(Act::Sleep(time)) = event.action { time } else { Duration::ZERO };
        Cue::Play { sleep, actions }
    }

    /// Whether the next event can be played on this screen.
    pub fn is_ready(&self, events: &[Event], view: &View) -> bool {
        events.get(self.played.len()).is_none_or(|event| match event.oracle() {
            Some(oracle) => view.satisfies(oracle),
            None => view.actions(event).is_some(),
        })
    }

    /// Gives up the next event after its wait, and says why.
    pub fn give_up(&mut self, events: &[Event]) -> Option<TestFailure> {
        let event = events.get(self.played.len())?;
        self.played.push(event.clone());
        Some(match event.oracle() {
            Some(oracle) => TestFailure::Oracle {
                selector: oracle.selector.to_string(),
                present: oracle.present,
                timeout: oracle.timeout,
            },
            None => TestFailure::NoWidget { widget: event.widget().to_string() },
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use tandem_shared::{gui_test::Test, screen::Screen};

    use super::*;

    fn field(text: &str) -> View {
        let xml = format!(
            r#"<hierarchy><node package="a" class="android.widget.EditText" resource-id="a:id/name"
            text="{text}" clickable="true" bounds="[0,0][9,9]"/></hierarchy>"#
        );
        View::new(Arc::new(Screen::parse(xml).unwrap()), "a")
    }

    #[test]
    fn typed_text_is_added_to_and_an_oracle_is_waited_for() {
        let typing =
            r#"{"event_type": "gui", "resource-id": "name", "action": ["send_keys", "ab"]}"#;
        let oracle = r#"{"event_type": "oracle", "action": ["wait_until_text_presence", 3, "text", "abab"]}"#;
        let events =
            Test::read(format!("[{typing}, {typing}, {oracle}]").as_bytes()).unwrap().events;
        let typed = |cue| match cue {
            Cue::Play { actions, .. } => {
                matches!(&actions[..], [Action::Type { text, .. }] if text == "abab")
            }
            other => panic!("{other:?}"),
        };
        let mut player = TestPlayer::default();
        assert!(!typed(player.next(&events, &field("Name"), false)));
        assert_eq!(player.next(&events, &field("ab"), true), Cue::CloseKeyboard);
        assert!(typed(player.next(&events, &field("ab"), true)));
        assert_eq!(player.next(&events, &field("ab"), false), Cue::Wait(Duration::from_secs(3)));
        assert!(player.clone().give_up(&events).unwrap().to_string().ends_with("within 3 s"));
        assert!(matches!(player.next(&events, &field("abab"), false), Cue::Play { .. }));
        assert_eq!(player.next(&events, &field("abab"), false), Cue::Done);
    }
}
