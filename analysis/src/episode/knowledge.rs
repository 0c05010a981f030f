//! What a shard knows about the app, and passes on to later shards.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tandem_apk::Strings;
use tandem_shared::{
    action::Step, blob::fingerprint, campaign::Ignore, finding::Site, ids::WidgetId,
    result::Lesson, strategy::Topic, work::PictureUse,
};

use super::{
    conditions::PictureKey,
    step::{ObservationPair, Seen, StepResult},
    timer::TransitionEstimate,
};
use crate::{
    oracle::{Comparison, Mask, Noise},
    screen::NoScreenshot,
};

/// The body of a [`Lesson`]. One that this release cannot read only costs the time to learn it again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fact {
    Noise(Vec<Mask>),
    /// A difference at `site`, with strategies of all of `topics` in play, is the finding `id`.
    Explained {
        site: Site,
        topics: BTreeSet<Topic>,
        id: String,
    },
}

/// What is known about the app beyond the episode in hand.
#[derive(Default)]
pub struct Knowledge {
    /// The app's strings, if its APK was given.
    pub strings: Option<Arc<Strings>>,
    ignore: Ignore,
    noise: Noise,
    /// Progress bars that never go, and so are not waited for.
    idle_spinners: BTreeSet<WidgetId>,
    /// Each screen that the picture oracles wanted, with why it could not be judged, if it could not.
    pictures: BTreeMap<PictureKey, Option<NoScreenshot>>,
    pub(super) transitions: TransitionEstimate,
    explained: BTreeMap<Site, Vec<(BTreeSet<Topic>, String)>>,
    new_masks: Vec<Mask>,
    new_facts: Vec<Fact>,
}

fn spinners(seen: &Seen) -> impl Iterator<Item = WidgetId> {
    seen.all().flat_map(|it| it.view.spinners().map(|spinner| it.view.widget_id(spinner)))
}

impl Knowledge {
    /// The two screens, with all that is needed to judge them.
    pub fn compare<'a>(&'a self, pair: &'a ObservationPair) -> Comparison<'a> {
        Comparison {
            reference: &pair.reference.view,
            mutant: &pair.mutant.view,
            pairing: &pair.pairing,
            activities: [&pair.reference.activity, &pair.mutant.activity],
            allowed: &pair.allowed,
            noise: &self.noise,
            ignore: &self.ignore,
            strings: self.strings.as_deref(),
        }
    }

    /// Whether the app is loading something that can be waited for.
    pub fn is_loading(&self, seen: &Seen) -> bool {
        spinners(seen).any(|spinner| !self.idle_spinners.contains(&spinner))
    }

    /// The spinners on these screens have outlasted a whole wait, so they are taken never to end.
    pub(super) fn stop_waiting_for_spinners(&mut self, seen: &Seen) {
        self.idle_spinners.extend(spinners(seen));
    }

    pub(super) fn has_judged(&self, picture: &PictureKey) -> bool {
        self.pictures.get(picture) == Some(&None)
    }

    /// Notes that a screen's pictures were judged, or why they could not be. Once is enough.
    pub fn note_picture(&mut self, picture: PictureKey, problem: Option<NoScreenshot>) {
        let known = self.pictures.entry(picture).or_insert(problem);
        if problem.is_none() || *known == Some(NoScreenshot::Secure) {
            *known = problem;
        }
    }

    pub fn picture_use(&self) -> PictureUse {
        let count = |problem| self.pictures.values().filter(|&&it| it == problem).count() as u64;
        PictureUse {
            judged: count(None),
            secure: count(Some(NoScreenshot::Secure)),
            lost: count(Some(NoScreenshot::Lost)),
        }
    }

    /// What differs between two devices that no setting has touched is noise, unless it is a crash.
    pub fn learn_from_untouched(&mut self, result: &mut StepResult) {
        if let Some(ObservationPair { reference, mutant, pairing, .. }) = result.seen.pair() {
            self.learn(Noise::between_lists(&reference.view, &mutant.view, pairing));
            result.differences.retain(|difference| !difference.site.symptom.is_arrangement());
        }
        let Some(pair) = result.differing_pair() else { return };
        self.learn(Noise::between(&pair.reference.view, &pair.mutant.view));
        result.differences = self.compare(pair).differences();
        result.excused = result.diverged();
    }

    /// Learns what the reference showed differently at the end of two plays of the same events.
    pub fn learn_across(&mut self, first: &[StepResult], second: &[StepResult]) {
        let last_event = |steps: &[StepResult]| {
            steps
                .iter()
                .rev()
                .map(|played| played.step.clone())
                .find(|step| matches!(step, Step::Event(_)))
        };
        let comparable = first.len() == 1
            || (first.len() == second.len() && last_event(first) == last_event(second));
        if let [Some(first), Some(second)] =
            [first, second].map(|steps| steps.last()?.seen.reference())
            && comparable
            && first.activity == second.activity
        {
            self.learn(Noise::across_plays(&first.view, &second.view));
        }
    }

    pub fn new(lessons: &[Lesson], ignore: Ignore) -> Self {
        let mut knowledge = Self { ignore, ..Self::default() };
        for fact in lessons.iter().filter_map(|lesson| serde_json::from_str(&lesson.body).ok()) {
            match fact {
                Fact::Noise(masks) => drop(knowledge.learn(masks)),
                Fact::Explained { site, topics, id } => knowledge.explain(site, topics, id),
            }
        }
        (knowledge.new_masks, knowledge.new_facts) = Default::default();
        knowledge
    }

    /// Says whether any of the masks is new.
    pub fn learn(&mut self, masks: Vec<Mask>) -> bool {
        let known = self.new_masks.len();
        self.new_masks.extend(masks.into_iter().filter(|&mask| self.noise.add(mask)));
        self.new_masks.len() > known
    }

    /// How many masks this shard has learnt.
    pub fn learnt(&self) -> usize {
        self.new_masks.len()
    }

    pub fn explain(&mut self, site: Site, topics: BTreeSet<Topic>, id: String) {
        if self.explanation(&site, &topics).is_none() {
            self.explained.entry(site.clone()).or_default().push((topics.clone(), id.clone()));
            self.new_facts.push(Fact::Explained { site, topics, id });
        }
    }

    /// The id of the finding that explains a difference at `site`, given the topics in play.
    pub fn explanation(&self, site: &Site, in_play: &BTreeSet<Topic>) -> Option<&str> {
        let mut known = self.explained.get(site)?.iter();
        known.find(|(topics, _)| topics.is_subset(in_play)).map(|(_, id)| id.as_str())
    }

    /// What was learnt beyond the lessons it began with.
    pub fn lessons(&self) -> Vec<Lesson> {
        const MASKS_PER_LESSON: usize = 50;
        let noise =
            self.new_masks.chunks(MASKS_PER_LESSON).map(|masks| Fact::Noise(masks.to_vec()));
        let bodies = self
            .new_facts
            .iter()
            .cloned()
            .chain(noise)
            .filter_map(|fact| serde_json::to_string(&fact).ok());
        bodies.map(|body| Lesson { key: fingerprint([&body]), body }).collect()
    }
}

#[cfg(test)]
mod tests {
    use tandem_shared::finding::Symptom;

    use super::*;

    #[test]
    fn a_later_shard_knows_a_difference_only_when_its_cause_is_in_play() {
        let site =
            Site { symptom: Symptom::MissingWidget, screen: "Main".into(), widget: "list".into() };
        let mut first = Knowledge::default();
        first.explain(site.clone(), [Topic::Network].into(), "a".into());
        assert!(first.learn(vec![Mask::Digits(u64::MAX)]));

        let mut later = Knowledge::new(&first.lessons(), Ignore::default());
        assert_eq!(later.explanation(&site, &[Topic::Lifecycle, Topic::Network].into()), Some("a"));
        assert_eq!(later.explanation(&site, &[Topic::Lifecycle].into()), None);
        assert!(!later.learn(vec![Mask::Digits(u64::MAX)]));
        assert_eq!(later.lessons(), []);
    }
}
