//! The rules that make a difference a finding.
//!
//! The procedure is written from start to end, and is run again from the start after each outcome.
//! It stops at the first experiment whose outcome it does not have yet.

use std::collections::BTreeSet;

use tandem_shared::{
    action::{Action, Step},
    finding::Site,
    strategy::{Strategy, Topic},
};

use super::{
    experiment::{Experiment, Outcome, Purpose},
    minimise::Minimiser,
    variants::{
        events, is_playable, with_one_setting, with_only, with_rotation_injected, with_stand_in,
    },
};
use crate::episode::topics;

/// Bounds the time that minimising one script can take.
const MAX_TRIALS: usize = 300;
/// Bounds the plays that rule out a tap on another row.
const MAX_OTHER_ROWS: usize = 24;
/// How many of a script's latest injections are each tried alone.
const MAX_SINGLED_OUT: usize = 4;

/// Why a difference is only a suspicion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("It did not recur when its steps were played again.")]
    NotAgain,
    #[error("The devices part ways on these steps without any setting change.")]
    ControlDiverges,
    #[error("It did not recur with the devices' roles swapped.")]
    NotSwapped,
    #[error("The mutant shows what a tap on another row leads to.")]
    OtherRow,
    #[error("The app shows a message that may explain it, in a language that Tandem cannot read.")]
    ForeignMessage,
    #[error("It recurs only some of the time.")]
    Flaky,
    #[error(
        "It needs no change of a setting or an Intent, so the JVM device may be its cause. Replay it on an emulator."
    )]
    Unattributed,
    #[error("Its steps could not be played again undisturbed.")]
    Unchecked,
    #[error("The campaign's time ran out before it could be checked.")]
    OutOfTime,
    #[error("It was not played again, since `explore.confirm` is off.")]
    NotAsked,
}

/// What a difference turned out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Conclusion {
    /// The last evidence shows it at `site`, and strategies of the topics `causes` bring it on.
    Confirmed {
        site: Site,
        causes: BTreeSet<Topic>,
    },
    /// The last evidence shows a crash at `site` that needs no setting, on a JVM device.
    Unattributed {
        site: Site,
    },
    Doubted(Doubt),
    /// It varies without any setting, or the app had announced it.
    Harmless,
}

/// What the confirmer needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Run(Experiment),
    Done(Conclusion),
}

/// A difference as it was first seen.
pub(super) struct Sighting {
    pub site: Site,
    /// Scripts that may lead to it, the shortest first.
    pub scripts: Vec<Vec<Step>>,
    /// The app had announced that it could not do something.
    pub is_excused: bool,
    /// The strategies that may stand in for the one that causes it.
    pub usable: Vec<Strategy>,
    pub is_on_jvm: bool,
}

/// Gives the next experiment, and takes its outcome.
pub(super) struct Confirmer {
    sighting: Sighting,
    outcomes: Vec<Outcome>,
}

impl Confirmer {
    pub fn new(sighting: Sighting) -> Self {
        Self { sighting, outcomes: Vec::new() }
    }

    pub fn next(&self) -> Next {
        let Self { sighting, outcomes } = self;
        let mut procedure = Procedure {
            sighting,
            site: sighting.site.clone(),
            outcomes: outcomes.iter(),
            controlled: None,
        };
        procedure.confirm().map_or_else(|halt| *halt, Next::Done)
    }

    /// Takes the outcome of the experiment that [`Self::next`] gave.
    pub fn record(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
    }
}

/// The error stops the procedure, for want of an outcome or with an early conclusion.
type Partial<T> = Result<T, Box<Next>>;

fn conclude<T>(conclusion: Conclusion) -> Partial<T> {
    Err(Box::new(Next::Done(conclusion)))
}

struct Procedure<'a> {
    sighting: &'a Sighting,
    /// The site moves to a plainer state of the same screen while the steps are minimised.
    site: Site,
    outcomes: std::slice::Iter<'a, Outcome>,
    /// The events of a control, for as long as every play has shown the same screens.
    controlled: Option<Vec<Step>>,
}

impl<'a> Procedure<'a> {
    fn confirm(&mut self) -> Partial<Conclusion> {
        let script = self.reproduce()?;
        let swapped = self.run_unless_noise(Purpose::Swapped, &script)?;
        if swapped.shown_at.is_none() {
            return self.doubt(Doubt::NotSwapped);
        }
        self.controlled.take_if(|_| swapped.has_varied);
        let minimal = self.minimise(script.clone())?;
        let minimal = self.reduce_settings(minimal)?;
        let plainest = self.with_mildest_strategy(&minimal)?;
        // Minimising has shown that a crash needs whichever changes are left.
        let is_change = |step: &Step| {
            step.injected().is_some() || matches!(step, Step::Event(Action::Rotate { .. }))
        };
        let is_unattributed = self.sighting.is_on_jvm && !plainest.iter().any(is_change);
        let causes = topics(&minimal);
        let mut scripts = vec![plainest, minimal, script];
        scripts.dedup();
        for script in &scripts {
            if self.is_evidence(script)? {
                let site = self.site.clone();
                return Ok(match is_unattributed {
                    true => Conclusion::Unattributed { site },
                    false => Conclusion::Confirmed { site, causes },
                });
            }
        }
        self.doubt(Doubt::Flaky)
    }

    fn run(&mut self, purpose: Purpose, script: &[Step]) -> Partial<&'a Outcome> {
        self.outcomes.next().ok_or_else(|| {
            Box::new(Next::Run(Experiment {
                purpose,
                script: script.to_vec(),
                site: self.site.clone(),
            }))
        })
    }

    /// Runs an experiment that can show the difference to be noise, which ends the procedure.
    fn run_unless_noise(&mut self, purpose: Purpose, script: &[Step]) -> Partial<&'a Outcome> {
        let outcome = self.run(purpose, script)?;
        if outcome.is_noise { conclude(Conclusion::Harmless) } else { Ok(outcome) }
    }

    /// As much as is needed of the first of `scripts` that shows the difference.
    fn first_showing(
        &mut self,
        purpose: Purpose,
        scripts: impl IntoIterator<Item = Vec<Step>>,
    ) -> Partial<Option<Vec<Step>>> {
        for script in scripts {
            let outcome = self.run(purpose, &script)?;
            if let Some(site) = &outcome.shown_at {
                self.site = site.clone();
                return Ok(Some(outcome.script.clone()));
            }
        }
        Ok(None)
    }

    fn doubt<T>(&self, doubt: Doubt) -> Partial<T> {
        conclude(if self.sighting.is_excused {
            Conclusion::Harmless
        } else {
            Conclusion::Doubted(doubt)
        })
    }

    /// Only a crash can show on two devices that no setting has touched.
    fn could_show(&self, script: &[Step]) -> bool {
        is_playable(script) && (self.site.symptom.is_crash() || !topics(script).is_empty())
    }

    /// Gives a script that shows the difference again, whose events alone do not.
    fn reproduce(&mut self) -> Partial<Vec<Step>> {
        let mut scripts = self.sighting.scripts.clone();
        scripts.retain(|script| self.could_show(script));
        scripts.dedup();
        let mut replay = self.first_showing(Purpose::Replay, scripts.clone())?;
        if self.sighting.is_excused && replay.is_none() {
            return conclude(Conclusion::Harmless);
        }
        let script = replay.clone().or(scripts.pop()).unwrap_or_default();
        let control = self.run_unless_noise(Purpose::Control, &events(&script))?;
        self.controlled = (!control.has_varied && !control.has_learnt).then(|| events(&script));
        if replay.is_none() && control.has_learnt {
            // Noise on the way may have ended the replay before it got there.
            replay = self.first_showing(Purpose::Replay, [script])?;
        }
        match replay {
            None => self.doubt(Doubt::NotAgain),
            // The crash needs no setting.
            Some(_) if control.shown_at.is_some() => Ok(control.script.clone()),
            Some(_) if control.has_diverged => self.doubt(Doubt::ControlDiverges),
            Some(script) => Ok(script),
        }
    }

    /// Whether the script shows the difference once more, and its events alone do not.
    fn is_evidence(&mut self, script: &[Step]) -> Partial<bool> {
        let evidence = self.run(Purpose::Evidence, script)?;
        if evidence.shown_at.is_none() {
            return Ok(false);
        }
        if evidence.has_foreign_message {
            return self.doubt(Doubt::ForeignMessage);
        }
        // A crash leaves no screens to show that the plays went alike.
        let is_controlled = self.controlled == Some(events(script))
            && !evidence.has_varied
            && !self.site.symptom.is_crash();
        let needs_no_setting = !topics(script).is_empty()
            && !is_controlled
            && self.run_unless_noise(Purpose::Control, &events(script))?.shown_at.is_some();
        let other_rows = evidence.other_rows.iter().take(MAX_OTHER_ROWS).cloned();
        match self.first_showing(Purpose::OtherRow, other_rows)? {
            Some(_) => self.doubt(Doubt::OtherRow),
            None => Ok(!needs_no_setting),
        }
    }

    fn minimise(&mut self, mut script: Vec<Step>) -> Partial<Vec<Step>> {
        // A crash may be noticed some steps after its cause.
        while let [earlier @ .., _] = &script[..]
            && self.site.symptom.is_crash()
            && self.could_show(earlier)
            && self.run(Purpose::Variant, earlier)?.shown_at.is_some()
        {
            script.pop();
        }
        let mut minimiser = Minimiser::new(self.single_out(script)?);
        let mut trials = 0;
        while let Some(candidate) = minimiser.propose().filter(|_| trials < MAX_TRIALS) {
            if self.could_show(&candidate) {
                trials += 1;
                if let Some(shorter) = self.first_showing(Purpose::Shorter, [candidate])? {
                    minimiser.accept(shorter);
                }
            }
        }
        let mut best = minimiser.best().to_vec();
        // The last step may only have changed what a flawed screen is known by.
        while let [earlier @ .., _] = &best[..]
            && self.site.symptom.is_cosmetic()
            && self.could_show(earlier)
            && let Some(shorter) = self.first_showing(Purpose::Shorter, [earlier.to_vec()])?
        {
            best = shorter;
        }
        Ok(best)
    }

    /// Nearly every defect needs one setting, so the latest few injections are each tried alone.
    fn single_out(&mut self, script: Vec<Step>) -> Partial<Vec<Step>> {
        let injections: Vec<_> =
            (0..script.len()).filter(|&at| script[at].injected().is_some()).collect();
        let tried = if injections.len() > 2 { MAX_SINGLED_OUT } else { 0 };
        let alone = injections.iter().rev().take(tried).map(|&at| with_only(&script, at));
        Ok(self.first_showing(Purpose::Variant, alone)?.unwrap_or(script))
    }

    fn reduce_settings(&mut self, script: Vec<Step>) -> Partial<Vec<Step>> {
        let fewer = with_one_setting(&script).into_iter().filter(|one| is_playable(one));
        self.minimal_of_first(fewer.collect(), script)
    }

    /// If a milder strategy does as well as the one that was used, the finding names that, and the
    /// defect is one finding whichever of them met it first.
    fn with_mildest_strategy(&mut self, script: &[Step]) -> Partial<Vec<Step>> {
        let (usable, symptom) = (&self.sighting.usable, self.site.symptom);
        let variants = match script.iter().filter_map(Step::injected).collect::<Vec<_>>()[..] {
            [] => Vec::from_iter(with_rotation_injected(script, usable)),
            [only] if !symptom.is_of_appearance() => {
                let milder = only.milder().into_iter().filter(|milder| usable.contains(milder));
                milder.flat_map(|milder| with_stand_in(script, &milder)).collect()
            }
            _ => Vec::new(),
        };
        self.minimal_of_first(variants, script.to_vec())
    }

    /// The first of `variants` that shows the difference, minimised; or else `script`.
    fn minimal_of_first(
        &mut self,
        variants: Vec<Vec<Step>>,
        script: Vec<Step>,
    ) -> Partial<Vec<Step>> {
        match self.first_showing(Purpose::Variant, variants)? {
            Some(variant) => self.minimise(variant),
            None => Ok(script),
        }
    }
}
