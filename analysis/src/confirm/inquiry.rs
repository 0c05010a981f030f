//! Reads the outcome of each experiment from its screens, and keeps the plays that matter.

use tandem_shared::{
    action::Step,
    finding::{Site, Symptom},
    screen::Rect,
    strategy::{Strategy, Topic},
};

use super::{
    confirmer::{Confirmer, Next, Sighting},
    experiment::{Experiment, Outcome, Purpose},
    foresight::Foresight,
    routes::Routes,
    variants::{shortcuts, with_other_rows, without_excuse},
};
use crate::{
    episode::{Knowledge, Playback, StepResult, topics},
    oracle::{Comparison, Difference, Pairing, reads_as_english},
};

/// What an inquiry needs to know beside the steps that showed its difference.
pub struct Context<'a> {
    /// The strategies that the app had told the user about.
    pub prompted: &'a [Strategy],
    /// The strategies that may stand in for the cause.
    pub usable: &'a [Strategy],
    pub routes: &'a Routes,
    pub is_on_jvm: bool,
}

/// One difference that is being confirmed.
pub struct Inquiry {
    confirmer: Confirmer,
    foresight: Foresight,
    summary: String,
    /// Where the difference was marked on the reference.
    marks: Vec<Rect>,
    /// The latest replay or evidence that showed the difference; at first, the step that did.
    shown: Playback,
    /// A replay that showed another difference, which a passing fault may have hidden at first.
    other: Option<Playback>,
    /// How many masks of noise were known before the experiment in hand.
    learnt: usize,
}

impl Inquiry {
    /// `steps` end with the one that showed `difference`.
    pub fn new(difference: &Difference, steps: &[StepResult], context: &Context<'_>) -> Self {
        let Context { prompted, usable, routes, is_on_jvm } = *context;
        let is_excused = steps.last().is_some_and(|last| last.excused);
        let scripts = match is_excused {
            true => without_excuse(steps, prompted, routes),
            false => shortcuts(steps, difference.site.symptom, routes),
        };
        let site = difference.site.clone();
        let sighting = Sighting { site, scripts, is_excused, usable: usable.to_vec(), is_on_jvm };
        Self {
            confirmer: Confirmer::new(sighting),
            foresight: Foresight::new(difference, steps),
            summary: difference.summary.clone(),
            marks: difference.marks[0].clone(),
            shown: Playback { steps: Vec::from_iter(steps.last().cloned()), ..Playback::default() },
            other: None,
            learnt: 0,
        }
    }

    /// The next experiment that needs a device, or the conclusion.
    pub fn advance(&mut self, knowledge: &Knowledge) -> Next {
        self.learnt = knowledge.learnt();
        loop {
            match self.confirmer.next() {
                Next::Run(Experiment { purpose: Purpose::Shorter, script, .. })
                    if self.foresight.rules_out(&script) =>
                {
                    self.confirmer.record(Outcome::default())
                }
                next => return next,
            }
        }
    }

    /// Takes the try at shorter steps that [`Self::advance`] gave to have failed.
    pub fn skip(&mut self) {
        self.confirmer.record(Outcome::default());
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
        self.foresight.learn(&played.steps);
        let last = played.steps.last();
        let shown_at = match purpose {
            Purpose::Shorter => last.and_then(|last| self.moved_site(last, experiment, knowledge)),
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
            has_varied: last.is_none_or(|last| self.has_varied(last, *purpose)),
            has_foreign_message: *purpose == Purpose::Evidence
                && has_foreign_message(&played, knowledge),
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

    /// Whether a device ended on another screen than it should, going by the latest witness.
    fn has_varied(&self, last: &StepResult, purpose: Purpose) -> bool {
        let Some((now, then)) = last.seen.pair().zip(self.witness().and_then(|it| it.seen.pair()))
        else {
            return true;
        };
        let second = if purpose == Purpose::Control { &then.reference } else { &then.mutant };
        now.reference.view.content_id() != then.reference.view.content_id()
            || now.mutant.view.content_id() != second.view.content_id()
    }

    /// Whether what has been learnt since explains the latest step that showed the difference.
    fn is_noise(&self, site: &Site, knowledge: &Knowledge) -> bool {
        let is_gone = |found: Vec<Difference>| found.iter().all(|found| found.site != *site);
        match self.witness() {
            Some(witness) if site.symptom.is_arrangement() => witness
                .seen
                .pair()
                .is_some_and(|pair| is_gone(knowledge.compare(pair).arrangement())),
            witness => (witness.and_then(StepResult::differing_pair))
                .is_some_and(|pair| is_gone(knowledge.compare(pair).differences())),
        }
    }

    /// Where a step shows the same difference as the experiment's site, in any state of its screen.
    fn moved_site(
        &self,
        last: &StepResult,
        experiment: &Experiment,
        knowledge: &Knowledge,
    ) -> Option<Site> {
        let site = &experiment.site;
        let injections = |script: &[Step]| script.iter().filter_map(Step::injected).count();
        let has_fewer_settings = injections(&experiment.script) < injections(&self.shown.script());
        let layout = |step: &StepResult| step.seen.reference().map(|it| it.view.layout());
        let is_same = |found: &&Difference| {
            // In dark mode, text that is not drawn cannot be told from text that has no contrast.
            let is_blank = (site.symptom, found.site.symptom)
                == (Symptom::LowContrast, Symptom::VanishedContent);
            // Without another language, labels are compared again, and one of them may be named first.
            let is_among = || {
                found.site.symptom == Symptom::ChangedValue
                    && last.seen.pair().is_some_and(|pair| knowledge.compare(pair).changes_at(site))
            };
            // A setting that excuses some labels changes what the rest of the damage is called.
            let is_renamed = has_fewer_settings
                && !(site.symptom.is_cosmetic() || found.site.symptom.is_cosmetic())
                && layout(last) == self.witness().and_then(layout)
                && found.marks[0].iter().any(|mark| self.marks.contains(mark));
            found.site == *site
                || is_renamed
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

/// Whether an app that is not in English says something that may be about the missing setting.
fn has_foreign_message(played: &Playback, knowledge: &Knowledge) -> bool {
    let Some(last) = played.steps.last() else { return false };
    let Some(pair) = last.differing_pair() else { return false };
    let may_prompt =
        topics(&played.script()).iter().any(|it| !matches!(it, Topic::Lifecycle | Topic::Time));
    let views = played.steps.iter().flat_map(|step| step.seen.all()).map(|it| &it.view);
    let labels =
        views.flat_map(|view| view.widgets.iter().map(|&widget| view.node(widget).label()));
    let has_toast = pair.mutant.toast.is_some() && pair.mutant.toast != pair.reference.toast;
    may_prompt
        && !last.differences.iter().any(|it| it.site.symptom == Symptom::StuckLoading)
        && (has_toast || knowledge.compare(pair).has_new_message())
        && !reads_as_english(labels)
}
