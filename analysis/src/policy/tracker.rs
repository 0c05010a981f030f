//! Keeps a model up to date, step by step, and asks the planner for the next.

use tandem_shared::campaign::Weights;

use super::{
    abstraction::AbstractState,
    api::Situation,
    model::AppModel,
    planner::{Advice, Planner, Terms},
};
use tandem_shared::ids::{ActionId, StateId};

/// A model, and where a device is in it.
#[derive(Default)]
pub(crate) struct ModelTracker {
    pub model: AppModel,
    pub planner: Planner,
    /// The last event's state and key.
    pub came_by: Option<(StateId, ActionId)>,
    /// Whether that event ran code that had never run, if the device can tell.
    pub ran_new_code: Option<bool>,
}

impl ModelTracker {
    pub fn start_episode(&mut self) {
        if self.model.is_full() {
            self.model = AppModel::default();
        }
        self.came_by = None;
        self.planner.start_episode();
    }

    /// Takes in the screen, and says whether it is unlike all that was known.
    pub(crate) fn arrive(
        &mut self,
        situation: &Situation<'_>,
        weights: Weights,
    ) -> (AbstractState, bool) {
        let here = AbstractState::of(situation, weights, &self.model);
        let is_new_screen = self.model.variants(here.screen) == 0;
        let mut found = self.model.see(here.id, here.state());
        let came_by = self.came_by.take();
        if let Some((from, key)) = came_by {
            // Where one activity has many screens, a new title may be all that tells them apart.
            // It is mere content if like actions have led to the same layout.
            found |= is_new_screen && !self.model.is_usual_end(from, key, here.layout);
            // A screen that looks new and runs nothing new only has other content.
            found = self.ran_new_code.unwrap_or(found);
            self.model.link(from, key, Some(here.id), found);
            if let Some(has_run) = self.ran_new_code {
                self.model.note_code(from, key, has_run);
            }
        }
        self.planner.arrive(&self.model, here.id, came_by.map(|(_, key)| key));
        (here, found)
    }

    pub(crate) fn advise(&mut self, here: StateId, terms: &Terms<'_>) -> Option<Advice> {
        self.planner.advise(&self.model, here, terms)
    }
}
