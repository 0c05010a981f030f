//! What came of playing a step, and of playing several.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tandem_shared::{
    action::Step,
    crash::Crash,
    finding::{Site, Symptom},
    screen::Rect,
    strategy::{Strategy, Topic},
};

use crate::{
    oracle::{Difference, ExpectedDifferences, Pairing},
    screen::Observation,
};

/// The topics of the strategies that a script injects.
pub fn topics(script: &[Step]) -> BTreeSet<Topic> {
    script.iter().filter_map(Step::injected).map(Strategy::topic).collect()
}

/// What the reference and the mutant showed at one moment.
#[derive(Clone)]
pub struct ObservationPair {
    pub reference: Observation,
    pub mutant: Observation,
    pub pairing: Arc<Pairing>,
    pub allowed: ExpectedDifferences,
}

/// What the devices showed.
#[derive(Clone, Default)]
pub enum Seen {
    /// The app has not been opened yet.
    #[default]
    Nothing,
    One(Box<Observation>),
    Pair(Box<ObservationPair>),
}

impl Seen {
    /// One observation, or the reference's and then the mutant's. Pairing widgets is costly, so
    /// the pairing of `earlier` is used again if the screens are the same.
    pub(super) fn of(
        observations: Vec<Observation>,
        earlier: &Self,
        allowed: &ExpectedDifferences,
    ) -> Self {
        let mut observations = observations.into_iter();
        let (reference, mutant) = match (observations.next(), observations.next()) {
            (Some(reference), Some(mutant)) => (reference, mutant),
            (only, _) => return only.map_or(Self::Nothing, |only| Self::One(Box::new(only))),
        };
        let same = earlier.pair().filter(|earlier| {
            earlier.allowed.reflowed == allowed.reflowed
                && Arc::ptr_eq(&earlier.reference.view, &reference.view)
                && Arc::ptr_eq(&earlier.mutant.view, &mutant.view)
        });
        let pairing = match same {
            Some(earlier) => earlier.pairing.clone(),
            None => Arc::new(Pairing::new(&reference.view, &mutant.view, allowed.reflowed)),
        };
        Self::Pair(Box::new(ObservationPair {
            reference,
            mutant,
            pairing,
            allowed: allowed.clone(),
        }))
    }

    pub fn pair(&self) -> Option<&ObservationPair> {
        if let Self::Pair(pair) = self { Some(pair) } else { None }
    }

    /// What the reference showed, or the only device.
    pub fn reference(&self) -> Option<&Observation> {
        match self {
            Self::Nothing => None,
            Self::One(only) => Some(only),
            Self::Pair(pair) => Some(&pair.reference),
        }
    }

    /// Each device's observation, the reference's first.
    pub fn all(&self) -> impl Iterator<Item = &Observation> {
        self.reference().into_iter().chain(self.pair().map(|pair| &pair.mutant))
    }

    pub(super) fn drop_screenshots(&mut self) {
        match self {
            Self::Nothing => {}
            Self::One(only) => only.screenshot = None,
            Self::Pair(pair) => (pair.reference.screenshot, pair.mutant.screenshot) = (None, None),
        }
    }

    /// The mutant's node for one of the reference's, if a step may act on both.
    pub fn usable(&self, node: usize) -> Option<usize> {
        self.reference().filter(|reference| reference.is_usable(node))?;
        let Some(ObservationPair { reference, mutant, pairing, .. }) = self.pair() else {
            return Some(node);
        };
        pairing
            .counterpart(&reference.view, &mutant.view, node)
            .filter(|&other| mutant.is_usable(other))
    }
}

/// A step that was played.
#[derive(Clone)]
pub struct StepResult {
    /// The step, with its widget described as it was found.
    pub step: Step,
    pub seen: Seen,
    /// The widget that was acted on, on the reference and on the mutant.
    pub acted_on: [Option<Rect>; 2],
    /// What a person must also do to get the same result, each as an instruction.
    pub follow_ups: Vec<String>,
    /// What else happened.
    pub notes: Vec<String>,
    pub differences: Vec<Difference>,
    pub crash: Option<Crash>,
    /// The crash came only after the screens had settled.
    pub is_crash_late: bool,
    /// The app asked for a setting or a permission during this step.
    pub was_prompted: bool,
    /// The differences may follow from something that the app told the user it could not do.
    pub excused: bool,
    /// The step is an injection that the device confirmed.
    pub injected: bool,
    /// The strategies that were in force when the step began.
    pub in_force: Vec<Strategy>,
    pub elapsed: Duration,
}

impl StepResult {
    /// The result of a step that is about to be played.
    pub fn begin(step: &Step, in_force: &[Strategy]) -> Self {
        Self {
            step: step.clone(),
            seen: Seen::Nothing,
            acted_on: [None; 2],
            follow_ups: Vec::new(),
            notes: Vec::new(),
            is_crash_late: false,
            was_prompted: false,
            differences: Vec::new(),
            crash: None,
            excused: false,
            injected: false,
            in_force: in_force.to_vec(),
            elapsed: Duration::ZERO,
        }
    }

    /// The step and its follow-ups, for a person to follow.
    pub fn instructions(&self) -> String {
        let mut sentences = vec![self.step.to_string()];
        sentences.extend(self.follow_ups.iter().cloned());
        sentences.dedup();
        sentences.join(", then ")
    }

    /// Whether the app had been opened.
    pub fn is_open(&self) -> bool {
        self.seen.reference().is_some()
    }

    /// Whether a device showed nothing of the app after the step, with no crash to say why.
    pub fn is_blind(&self) -> bool {
        self.crash.is_none() && self.seen.all().any(Observation::is_empty)
    }

    /// Whether the app crashed or the devices differ in more than looks, so that play cannot go on.
    pub fn diverged(&self) -> bool {
        self.differences.iter().any(|difference| !difference.site.symptom.is_cosmetic())
    }

    /// The two screens, if they diverged without a crash.
    pub fn differing_pair(&self) -> Option<&ObservationPair> {
        self.seen.pair().filter(|_| self.diverged() && self.crash.is_none())
    }
}

/// The steps from a reset app, as far as they could be played.
#[derive(Clone, Default)]
pub struct Playback {
    pub steps: Vec<StepResult>,
    /// The strategies whose settings the app asked to have put back.
    pub prompted: Vec<Strategy>,
    /// The last lines that the app logged on the mutant, if they were read.
    pub log: Vec<String>,
}

impl Playback {
    pub fn script(&self) -> Vec<Step> {
        self.steps.iter().map(|played| played.step.clone()).collect()
    }

    /// Whether any setting was changed.
    pub fn has_injection(&self) -> bool {
        self.steps.iter().any(|played| played.injected)
    }

    /// Whether no step showed anything of the app.
    pub fn is_blind(&self) -> bool {
        self.steps.iter().all(|played| !played.is_open() || played.is_blind())
    }

    /// The activity that the last step's defect is in. What is in front after a crash is another.
    pub fn activity_at_fault(steps: &[StepResult]) -> String {
        let Some((last, earlier)) = steps.split_last() else { return String::new() };
        let Some(crash) = &last.crash else {
            return last.seen.reference().map(|it| it.activity.clone()).unwrap_or_default();
        };
        let in_app = |seen: &&Observation| seen.view.in_app() && !seen.activity.is_empty();
        // A device that has not crashed shows where the step leads, and so what was starting.
        let unharmed =
            last.seen.all().filter(in_app).find(|seen| crash.stack.contains(&seen.activity));
        let before = earlier.last().and_then(|step| step.seen.all().filter(in_app).last());
        let shown = unharmed.or(before).or(last.seen.all().find(in_app));
        crash.activity().or(shown.map(|it| it.activity.as_str())).unwrap_or_default().to_owned()
    }

    /// Whether the last step shows a difference at `site`.
    pub fn shows(&self, site: &Site) -> bool {
        self.steps.last().is_some_and(|last| {
            !last.excused && last.differences.iter().any(|found| found.site == *site)
        })
    }

    /// Why the steps say nothing about `site`, if they do not show it and a device may be the reason.
    pub fn blindness(&self, site: &Site) -> Option<&'static str> {
        let last = self.steps.last().filter(|_| !self.shows(site))?;
        // Whatever was played while the app was away did not reach it.
        let was_outside = (self.steps.iter().filter(|played| played.is_blind()))
            .any(|played| played.seen.all().any(|seen| !seen.view.in_app()));
        // An app may have a screen with no widgets, but not where the reference once had these.
        let needs_widgets = site.symptom.is_cosmetic()
            || matches!(
                site.symptom,
                Symptom::MissingWidget
                    | Symptom::LostValue
                    | Symptom::ChangedValue
                    | Symptom::DuplicatedWidget
            );
        if was_outside || last.is_blind() && (last.diverged() || self.is_blind() || needs_widgets) {
            return Some("the app was not on the screen");
        }
        let lacks_screenshot = last.seen.all().any(|seen| seen.no_screenshot.is_some());
        (site.symptom.needs_screenshot() && lacks_screenshot)
            .then_some("a device gave no screenshot")
    }
}
