//! Lets one play serve several differences, such as two that one step showed.

use std::collections::VecDeque;

use tandem_shared::finding::{Site, Symptom};

use super::experiment::{Experiment, Purpose};
use crate::episode::Playback;

/// A play holds its screenshots, so few are kept.
const KEPT: usize = 12;

struct Play {
    experiment: Experiment,
    played: Playback,
    /// The differences that have had it. A check that is repeated must be played again.
    served: Vec<Site>,
}

/// The latest experiments that were played to their end.
#[derive(Default)]
pub struct RecentPlays(VecDeque<Play>);

impl RecentPlays {
    pub fn keep(&mut self, experiment: &Experiment, played: &Playback) {
        let is_trial = matches!(experiment.purpose, Purpose::Shorter | Purpose::Variant);
        if !is_trial && played.steps.len() == experiment.script.len() {
            self.0.truncate(KEPT - 1);
            let (experiment, served) = (experiment.clone(), vec![experiment.site.clone()]);
            self.0.push_front(Play { experiment, played: played.clone(), served });
        }
    }

    /// An earlier play that was watched as closely as `wanted` asks for.
    pub fn reuse(&mut self, wanted: &Experiment) -> Option<Playback> {
        let Experiment { purpose, script, site } = wanted;
        // These two are watched for longer than the script lasts.
        if site.symptom.is_crash()
            || (*purpose, site.symptom) == (Purpose::Control, Symptom::ChangedValue)
        {
            return None;
        }
        let play = self.0.iter_mut().find(|Play { experiment, served, .. }| {
            (experiment.purpose, &experiment.script) == (*purpose, script)
                && experiment.options().screenshots == wanted.options().screenshots
                && !served.iter().any(|other| other.is_like(site))
        })?;
        play.served.push(site.clone());
        Some(play.played.clone())
    }
}
