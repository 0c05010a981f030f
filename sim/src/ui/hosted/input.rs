//! Passes touches, keys and text on to the hosted app in front.

use crate::jvm::protocol::{Command, Outcome};
use crate::ui::Display;
use crate::ui::input::{KEY_DELETE, KEY_HOME};

/// Longer than any wait that a view has for a long press.
const LONGEST_TOUCH_MS: u64 = 10_000;

impl Display {
    /// Whether input goes to a hosted app, and not to a window of the system above it.
    pub(in crate::ui) fn hosted_has_focus(&mut self, now: u64) -> bool {
        self.advance(now);
        self.hosted_in_front().is_some()
            && self.error.is_none()
            && self.overlay.is_none()
            && self.top().request.is_none()
    }

    fn give(&mut self, command: &Command) -> Option<Outcome> {
        self.change(self.now, false, |display| {
            let package = display.tasks[0].package.clone();
            display.hosted_mut(&package)?.all_selected = false;
            let outcome = display.tell(&package, command);
            display.close_settled_request(&package);
            outcome
        })
    }

    pub(in crate::ui) fn touch_hosted(
        &mut self,
        from: (i32, i32),
        to: (i32, i32),
        millis: u64,
        rest_millis: u64,
    ) {
        let within = |(x, y): (i32, i32)| (x.clamp(-10_000, 10_000), y.clamp(-10_000, 10_000));
        let [millis, rest_millis] = [millis, rest_millis].map(|it| it.min(LONGEST_TOUCH_MS));
        self.give(&Command::Touch { from: within(from), to: within(to), millis, rest_millis });
    }

    /// False if the key is the system's.
    pub(in crate::ui) fn press_hosted(&mut self, code: u32) -> bool {
        if code == KEY_DELETE && self.hosted_in_front().is_some_and(|it| it.all_selected) {
            self.type_hosted("", true);
        } else if code != KEY_HOME {
            self.give(&Command::Key { code });
        }
        code != KEY_HOME
    }

    pub(in crate::ui) fn select_all_hosted(&mut self) {
        let package = self.tasks[0].package.clone();
        self.hosted_mut(&package).into_iter().for_each(|hosted| hosted.all_selected = true);
    }

    /// False if no field has the focus.
    pub(in crate::ui) fn type_hosted(&mut self, text: &str, replace: bool) -> bool {
        let replace = replace || self.hosted_in_front().is_some_and(|it| it.all_selected);
        self.give(&Command::Type { text: text.to_owned(), replace }) == Some(Outcome::Typed)
    }
}
