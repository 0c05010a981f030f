//! The shortest known way from a reset app to each screen, whichever episodes found its parts.

use tandem_shared::{
    action::{Action, Step},
    ids::StateId,
};

use crate::{
    episode::StepResult,
    policy::{ActionGraph, abstraction::state_of},
};

/// Stands for the app before it is opened.
const RESET: StateId = StateId(0);
/// The map starts afresh after this many steps, so that an app without end cannot fill the memory.
const MAX_STEPS: usize = 20_000;

/// Where each event has led on the reference.
#[derive(Default)]
pub struct Routes {
    graph: ActionGraph,
    steps: usize,
}

fn state(played: &StepResult) -> Option<StateId> {
    played.seen.reference().map(|it| state_of(&it.view, &it.activity))
}

impl Routes {
    /// Takes in the steps of an episode.
    pub fn learn(&mut self, steps: &[StepResult]) {
        if self.steps > MAX_STEPS {
            *self = Self::default();
        }
        self.steps += steps.len();
        let (mut from, mut activity) = (RESET, "");
        for played in steps.iter().filter(|played| played.crash.is_none()) {
            let Some((to, shown)) = state(played).zip(played.seen.reference()) else { continue };
            // Back leads to wherever one came from, so it is a way only within an activity.
            if let Step::Event(action) = &played.step
                && from != to
                && (*action != Action::Back || activity == shown.activity)
            {
                self.graph.record(from, action, to);
            }
            (from, activity) = (to, &shown.activity);
        }
    }

    /// The fewest events that should lead to the screen that `played` ended on.
    pub(super) fn to(&self, played: &StepResult) -> Option<Vec<Step>> {
        let goal = state(played)?;
        let route = self.graph.route(RESET, |state| state == goal)?;
        Some(route.into_iter().map(|(action, _)| Step::Event(action)).collect())
    }
}
