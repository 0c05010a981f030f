//! Reads the outcome of each experiment from its screens, and keeps the plays that matter.

use tandem_shared::{
    finding::{Site, Symptom},
    strategy::Strategy,
};

use super::{
    confirmer::{Confirmer, Next, Sighting},
    experiment::{Experiment, Outcome, Purpose},
    variants::{shortcuts, with_other_rows, without_excuse},
};
use crate::{
    episode::{Knowledge, Playback, StepResult},
    oracle::{Comparison, Difference, Pairing},
};

/// One difference that is being confirmed.
pub struct Inquiry {
    confirmer: Confirmer,
    summary: String,
    /// The latest replay or evidence that showed the difference; at first, the step that did.
    shown: Playback,
    /// A replay that showed another difference, which a passing fault may have hidden at first.
    other: Option<Playback>,
    /// How many masks of noise were known before the experiment in hand.
    learnt: usize,
}

impl Inquiry {
    /// `steps` end with the one that showed `difference`. `prompted` are the strategies that the
    /// app had told the user about, and `usable` those that may stand in for the cause.
    pub fn new(
        difference: &Difference,
        steps: &[StepResult],
        prompted: &[Strategy],
        usable: &[Strategy],
        is_on_jvm: bool,
    ) -> Self {
        let excused = steps.last().filter(|last| last.excused);
        let scripts = match excused {
            Some(last) => without_excuse(shortcuts(steps), &last.in_force, prompted),
            None => shortcuts(steps),
        };
        let sighting = Sighting {
            site: difference.site.clone(),
            scripts,
            is_excused: excused.is_some(),
            usable: usable.to_vec(),
            is_on_jvm,
        };
        Self {
            confirmer: Confirmer::new(sighting),
            summary: difference.summary.clone(),
            shown: Playback { steps: Vec::from_iter(steps.last().cloned()), ..Playback::default() },
            other: None,
            learnt: 0,
        }
    }

    /// The next experiment, or the conclusion.
    pub fn advance(&mut self, knowledge: &Knowledge) -> Next {
        self.learnt = knowledge.learnt();
        self.confirmer.next()
    }

    /// The latest step that showed the difference.
    pub fn witness(&self) -> Option<&StepResult> {
        self.shown.steps.last()
    }

    /// Takes in how `experiment` was played.
    pub fn record(&mut self, experiment: &Experiment, played: Playback, knowledge: &mut Knowledge) {
        let Experiment { purpose, site, script } = experiment;
        if *purpose == Purpose::Swapped && !site.symptom.is_crash() {
            knowledge.learn_across(&self.shown.steps, &played.steps);
        }
        let last = played.steps.last();
        let shown_at = match purpose {
            Purpose::Shorter => last.and_then(|last| self.moved_site(last, site, knowledge)),
            Purpose::OtherRow => {
                let end = played.steps.get(script.len().saturating_sub(1));
                end.filter(|end| self.ends_as_mutant(end, knowledge)).map(|_| site.clone())
            }
            _ => played.shows(site).then(|| site.clone()),
        };
        let is_shown = shown_at.is_some();
        let has_other_rows =
            *purpose == Purpose::Evidence && last.is_some_and(|it| it.differing_pair().is_some());
        self.confirmer.record(Outcome {
            script: played.script(),
            shown_at,
            has_diverged: last.is_some_and(|last| last.differing_pair().is_some()),
            has_learnt: knowledge.learnt() > self.learnt,
            is_noise: matches!(purpose, Purpose::Control | Purpose::Swapped)
                && self.is_noise(site, knowledge),
            other_rows: if has_other_rows { with_other_rows(&played.steps) } else { Vec::new() },
        });
        let shows_other = last.is_some_and(|last| last.diverged() && !last.excused);
        match purpose {
            Purpose::Replay | Purpose::Evidence if is_shown => self.shown = played,
            Purpose::Replay if shows_other => drop(self.other.get_or_insert(played)),
            _ => {}
        }
    }

    /// The evidence, if the difference was confirmed; and any replay that showed another difference.
    pub fn finish(self) -> (Playback, Option<Playback>) {
        (self.shown, self.other)
    }

    /// Whether what has been learnt since explains the latest step that showed the difference.
    fn is_noise(&self, site: &Site, knowledge: &Knowledge) -> bool {
        self.witness().and_then(StepResult::differing_pair).is_some_and(|pair| {
            !knowledge.compare(pair).differences().iter().any(|found| found.site == *site)
        })
    }

    /// Where a step shows the same difference as `site`, in any state of its screen.
    fn moved_site(&self, last: &StepResult, site: &Site, knowledge: &Knowledge) -> Option<Site> {
        let is_same = |found: &&Difference| {
            // In dark mode, text that is not drawn cannot be told from text that has no contrast.
            let is_blank = (site.symptom, found.site.symptom)
                == (Symptom::LowContrast, Symptom::VanishedContent);
            // Without another language, labels are compared again, and one of them may be named first.
            let is_among = || {
                found.site.symptom == Symptom::ChangedValue
                    && last.seen.pair().is_some_and(|pair| knowledge.compare(pair).changes_at(site))
            };
            found.site == *site
                || (is_blank && found.site.screen == site.screen)
                || (found.summary == self.summary && found.site.is_like(site))
                || is_among()
        };
        last.differences
            .iter()
            .filter(|_| !last.excused)
            .find(is_same)
            .map(|found| found.site.clone())
    }

    /// Whether the reference shows after `end` what the mutant showed in the evidence.
    fn ends_as_mutant(&self, end: &StepResult, knowledge: &Knowledge) -> bool {
        let evidence = self.witness().and_then(StepResult::differing_pair);
        let Some((evidence, other)) = evidence.zip(end.seen.reference()) else { return false };
        let pairing = Pairing::new(&other.view, &evidence.mutant.view, evidence.allowed.reflowed);
        other.activity == evidence.reference.activity
            && other.view.place() == evidence.reference.view.place()
            && Comparison {
                reference: &other.view,
                pairing: &pairing,
                ..knowledge.compare(evidence)
            }
            .agrees()
    }
}
