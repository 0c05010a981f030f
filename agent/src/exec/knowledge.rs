//! What a shard knows about the app, and passes on to later shards.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use tandem_analysis::oracle::{Mask, Noise};
use tandem_shared::{
    blob::fingerprint, finding::Site, result::Lesson, strategy::Topic, work::PictureUse,
};

use super::patience::Tempo;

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

#[derive(Default)]
pub(super) struct Knowledge {
    pub noise: Noise,
    /// Progress bars that never go, and so are not waited for.
    pub idle_spinners: HashSet<u64>,
    /// The screens, each under the settings it had, whose pictures have been judged.
    pub pictured: HashSet<u64>,
    /// Those that a device gave no picture of: true if it failed to, and false if they are secure.
    pub unpictured: BTreeMap<u64, bool>,
    pub tempo: Tempo,
    /// How often a difference that the app had announced was looked into.
    pub excuses: BTreeMap<Site, u8>,
    explained: BTreeMap<Site, Vec<(BTreeSet<Topic>, String)>>,
    new_masks: Vec<Mask>,
    new_facts: Vec<Fact>,
}

impl Knowledge {
    pub fn picture_use(&self) -> PictureUse {
        let never = self.unpictured.iter().filter(|(screen, _)| !self.pictured.contains(screen));
        let count = |is_lost| never.clone().filter(|it| *it.1 == is_lost).count() as u64;
        PictureUse { judged: self.pictured.len() as u64, secure: count(false), lost: count(true) }
    }

    pub fn new(lessons: &[Lesson]) -> Self {
        let mut knowledge = Self::default();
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

        let mut later = Knowledge::new(&first.lessons());
        assert_eq!(later.explanation(&site, &[Topic::Lifecycle, Topic::Network].into()), Some("a"));
        assert_eq!(later.explanation(&site, &[Topic::Lifecycle].into()), None);
        assert!(!later.learn(vec![Mask::Digits(u64::MAX)]));
        assert_eq!(later.lessons(), []);
    }
}
