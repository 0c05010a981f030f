//! Gets a form filled in with what it accepts, and then saved.

use fnv::FnvHashSet;
use rand::Rng;
use tandem_shared::{
    action::{Action, Target},
    ids::ActionId,
    strategy::{Appearance, Timing},
};

use super::{
    api::Situation,
    choices::{Choice, Gesture},
    input,
};
use crate::{
    screen::View,
    text::{COMMIT, DATE_WORD, MOMENT},
};

/// What has been learnt about the app's fields, and whether something waits to be saved.
#[derive(Default)]
pub(crate) struct Forms {
    /// The paths of the fields that have refused letters.
    numeric: FnvHashSet<String>,
    /// The last event, if it typed letters.
    typed: Option<Target>,
    has_unsaved: bool,
}

fn is_time(label: &str) -> bool {
    MOMENT.is_in(label) || DATE_WORD.is_in(label)
}

/// Whether the screen shows a date or a time of day.
pub(super) fn shows_time(view: &View) -> bool {
    view.widgets.iter().any(|&widget| is_time(view.node(widget).label()))
}

fn commits(view: &View, node: usize) -> bool {
    COMMIT.is_in(view.caption(node)) || view.node(node).resource_id == "android:id/button1"
}

impl Forms {
    pub fn start_episode(&mut self) {
        (self.typed, self.has_unsaved) = (None, false);
    }

    /// Whether the last event typed letters, and its field turns out to take none.
    pub fn was_refused(&mut self, view: &View) -> bool {
        let Some(target) = self.typed.take() else { return false };
        let field = view.resolve(&target).map(|node| view.node(node)).filter(|it| !it.password);
        field.is_some_and(|it| it.text == it.hint || !it.text.contains(char::is_alphabetic))
            && self.numeric.insert(target.path)
    }

    /// The event for `gesture`.
    pub fn act(
        &mut self,
        gesture: Gesture,
        situation: &Situation<'_>,
        rng: &mut impl Rng,
    ) -> Action {
        let (mut action, view) = (gesture.action(situation, rng), situation.view);
        if let Action::Type { target, text } = &mut action {
            if self.numeric.contains(&target.path) && text.contains(char::is_alphabetic) {
                *text = input::number(rng);
            }
            self.typed = text.contains(char::is_alphabetic).then(|| target.clone());
        }
        self.has_unsaved = match gesture {
            Gesture::Type(_) => true,
            Gesture::Tap(node) if commits(view, node) => false,
            Gesture::Tap(node) => self.has_unsaved || is_time(view.caption(node)),
            Gesture::Launch => false,
            _ => self.has_unsaved,
        };
        action
    }

    /// The further gain of saving what was entered, and of touching a time while times are shifted.
    pub fn urges(&self, situation: &Situation<'_>, choices: &[Choice]) -> Vec<(ActionId, f32)> {
        let view = situation.view;
        let shifted = Timing::Held(Appearance::TimesShifted);
        let is_shifted =
            situation.in_force.iter().any(|held| held.timing() == shifted) && shows_time(view);
        let urge = |Choice { gesture, candidate }: &Choice| {
            let Gesture::Tap(node) = *gesture else { return None };
            let has_time =
                || view.screen().subtree(node).iter().any(|inner| is_time(inner.label()));
            // The prior of a button is low for as long as its form is only partly filled in.
            let gain = match commits(view, node) {
                true if self.has_unsaved => 2.0 * candidate.prior,
                true if is_shifted => 0.3,
                false if is_shifted && has_time() && !self.has_unsaved => 0.6,
                _ => return None,
            };
            Some((candidate.key, gain))
        };
        choices.iter().filter_map(urge).collect()
    }
}
