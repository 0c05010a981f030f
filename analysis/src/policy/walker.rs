//! Keeps a model up to date, step by step, and asks the guide for the next.

use tandem_shared::campaign::Weights;

use super::{
    AppModel, Situation,
    guide::{Advice, Guide, Terms},
    survey::Survey,
};

/// A model, and where a device is in it.
#[derive(Default)]
pub(crate) struct Walker {
    pub model: AppModel,
    pub guide: Guide,
    /// The last event's state and key.
    pub came_by: Option<(u64, u64)>,
}

impl Walker {
    pub fn start_episode(&mut self) {
        if self.model.is_full() {
            self.model = AppModel::default();
        }
        self.came_by = None;
        self.guide.start_episode();
    }

    /// Takes in the screen, and says whether it is unlike all that was known.
    pub fn arrive(&mut self, situation: &Situation<'_>, weights: Weights) -> (Survey, bool) {
        let survey = Survey::of(situation, weights, &self.model);
        let is_new_screen = self.model.variants(survey.screen) == 0;
        let mut found = self.model.see(survey.id, survey.state());
        let came_by = self.came_by.take();
        if let Some((from, key)) = came_by {
            // Where one activity has many screens, a new title may be all that tells them apart.
            // It is mere content if the offer's like have led to the same layout.
            found |= is_new_screen && !self.model.is_usual_end(from, key, survey.layout);
            self.model.link(from, key, Some(survey.id), found);
        }
        self.guide.arrive(&self.model, survey.id, came_by.map(|(_, key)| key));
        (survey, found)
    }

    pub fn advise(&mut self, here: u64, terms: &Terms<'_>) -> Option<Advice> {
        self.guide.advise(&self.model, here, terms)
    }
}
