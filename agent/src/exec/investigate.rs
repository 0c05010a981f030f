//! Turns a difference into a finding, or explains it away: confirm, control, minimise.

use std::{collections::BTreeSet, time::Duration};

use tandem_analysis::{
    minimise::Minimiser,
    oracle::{Comparison, Difference, Noise, Pairing},
};
use tandem_shared::{
    action::{Action, Step},
    finding::{Site, Symptom},
    strategy::{Strategy, Topic},
};

use super::{
    ExecError,
    rig::{Play, Purpose, Rig, is_playable},
    stage::{Manner, Pictures, Played},
    variants::{
        events, milder, shortcuts, with_late_injection, with_one_setting, with_other_rows,
        with_rotation_injected, with_stand_in,
    },
};

/// How long a difference must last while fuzzing, to be confirmed, and once it is known to last.
pub(super) const USUAL_PATIENCE: Duration = Duration::from_secs(3);
pub(super) const LONG_PATIENCE: Duration = Duration::from_secs(8);
const SHORT_PATIENCE: Duration = Duration::from_millis(1500);
/// Bounds the time that one finding can take.
const MOST_TRIALS: usize = 200;
/// Bounds the plays that rule out a tap on another row.
const MOST_OTHER_ROWS: usize = 24;
/// After this many inquiries, a difference that the app has announced is taken at its word.
const MOST_EXCUSES: u8 = 3;

pub(super) const UNATTRIBUTED: &str = "It needs no change of a setting or an Intent, so the JVM \
    device may be its cause. Replay it on an emulator.";

/// What a difference turned out to be.
pub(super) enum Conclusion {
    /// With the play that is its evidence, and the topics that were found to cause it.
    Confirmed(Play, BTreeSet<Topic>),
    /// A crash that recurs on a JVM device whatever the settings, with its minimal play.
    Unattributed(Play),
    Doubted(&'static str),
    /// It varies without any setting, or the app had announced it.
    Harmless,
}

/// The topics of the strategies that a script injects.
pub(super) fn topics(script: &[Step]) -> BTreeSet<Topic> {
    script.iter().filter_map(Step::injected).map(Strategy::topic).collect()
}

/// One difference under investigation.
pub(super) struct Inquiry<'a> {
    pub rig: &'a mut Rig,
    /// It may move to a plainer state of the same screen while the steps are minimised.
    pub site: Site,
    pub summary: &'a str,
    /// The strategies that may stand in for a guilty one.
    pub usable: &'a [Strategy],
    /// A replay that showed another difference, which a passing fault may have hidden at first.
    pub other: Option<Play>,
}

impl Inquiry<'_> {
    /// `seen` is the play that showed the difference, up to that step.
    #[tracing::instrument(level = "debug", skip_all, fields(symptom = ?self.site.symptom))]
    pub async fn run(
        &mut self,
        seen: &[Played],
        asked: &[Strategy],
    ) -> Result<Conclusion, ExecError> {
        let Some(last) = seen.last() else { return Ok(Conclusion::Harmless) };
        let mut scripts = shortcuts(seen);
        if last.excused {
            let inquiries = self.rig.knowledge.excuses.entry(self.site.clone()).or_default();
            if *inquiries == MOST_EXCUSES {
                return Ok(Conclusion::Harmless);
            }
            *inquiries += 1;
            // What the app said on one screen is no excuse for failing in silence on another.
            let held = last.in_force.iter().filter(|strategy| asked.contains(strategy));
            let late: Vec<_> = held
                .zip(scripts.iter().take(1).cycle())
                .map(|(strategy, script)| with_late_injection(script, strategy))
                .collect();
            for script in &mut scripts {
                script.retain(|step| {
                    step.injected().is_none_or(|strategy| !asked.contains(strategy))
                });
            }
            scripts.splice(..0, late);
        }
        scripts.retain(|script| self.could_show(script));
        scripts.dedup();
        let doubt =
            |reason| if last.excused { Conclusion::Harmless } else { Conclusion::Doubted(reason) };

        let mut replay = None;
        for script in &scripts {
            let play = self.play(script, self.patience(LONG_PATIENCE), false).await?;
            if play.shows(&self.site) {
                replay = Some(play);
                break;
            } else if play.steps.last().is_some_and(|end| end.diverged() && !end.excused) {
                self.other.get_or_insert(play);
            }
        }
        if last.excused && replay.is_none() {
            return Ok(Conclusion::Harmless);
        }
        let script = replay.as_ref().map(Play::script).or(scripts.pop()).unwrap_or_default();
        let witness = replay.as_ref().and_then(|replay| replay.steps.last()).unwrap_or(last);
        let learnt = self.rig.knowledge.learnt();
        let control = self.control(&script, witness).await?;
        if !self.still_shows(witness) {
            return Ok(Conclusion::Harmless);
        }
        if replay.is_none() && self.rig.knowledge.learnt() > learnt {
            // Noise on the way may have ended the replay before it got there.
            replay = Some(self.play(&script, self.patience(LONG_PATIENCE), false).await?)
                .filter(|play| play.shows(&self.site));
        }
        let Some(replay) = replay else {
            return Ok(doubt("It did not recur when its steps were played again."));
        };
        let script = match control {
            // Only a crash can be the same on two untouched devices and still be wrong.
            control if control.shows(&self.site) => control.script(),
            control
                if control
                    .steps
                    .last()
                    .is_some_and(|last| last.diverged() && last.crash.is_none()) =>
            {
                return Ok(doubt(
                    "The devices part ways on these steps without any setting change.",
                ));
            }
            _ => replay.script(),
        };
        let swapped = self.play(&script, self.patience(USUAL_PATIENCE), true).await?;
        self.learn_across(&replay.steps, &swapped.steps);
        if !replay.steps.last().is_some_and(|last| self.still_shows(last)) {
            return Ok(Conclusion::Harmless);
        }
        if !swapped.shows(&self.site) {
            return Ok(doubt("It did not recur with the devices' roles swapped."));
        }

        let minimal = self.minimise(script.clone()).await?;
        let minimal = self.reduce_settings(minimal).await?;
        let causes = topics(&minimal);
        let plainest = self.simplify(&minimal).await?;
        // Minimising has shown that the crash needs whichever changes are left.
        let is_change = |step: &Step| {
            step.injected().is_some() || matches!(step, Step::Event(Action::Rotate { .. }))
        };
        let is_unattributed = !plainest.iter().any(is_change)
            && self.rig.actors.iter().any(|actor| actor.device.info().jvm);
        let mut candidates = vec![plainest, minimal, script];
        candidates.dedup();
        for script in candidates {
            let manner = Manner { patience: LONG_PATIENCE, pictures: Pictures::All };
            let evidence = self.play(&script, manner, false).await?;
            let Some(witness) = evidence.steps.last().filter(|_| evidence.shows(&self.site)) else {
                continue;
            };
            let control = if topics(&script).is_empty() {
                Play::default()
            } else {
                self.control(&script, witness).await?
            };
            if !self.still_shows(witness) {
                return Ok(Conclusion::Harmless);
            }
            if self.follows_from_another_row(&evidence).await? {
                return Ok(doubt("The mutant shows what a tap on another row leads to."));
            }
            if is_unattributed {
                return Ok(Conclusion::Unattributed(evidence));
            } else if !control.shows(&self.site) {
                return Ok(Conclusion::Confirmed(evidence, causes));
            }
        }
        Ok(doubt("It recurs only some of the time."))
    }

    fn patience(&self, patience: Duration) -> Manner {
        Manner::seeking(&self.site, patience)
    }

    async fn play(
        &mut self,
        script: &[Step],
        manner: Manner,
        swapped: bool,
    ) -> Result<Play, ExecError> {
        let play =
            self.rig.play(script, Purpose { manner, sought: Some(&self.site), swapped }).await?;
        tracing::trace!(
            shows = play.shows(&self.site),
            played = play.steps.len(),
            stop = ?play.stop,
            script = ?script.iter().map(Step::to_string).collect::<Vec<_>>(),
            "played a script"
        );
        Ok(play)
    }

    fn could_show(&self, script: &[Step]) -> bool {
        is_playable(script) && (self.site.symptom.is_crash() || !topics(script).is_empty())
    }

    /// Plays the events alone, and learns what varies even so.
    pub async fn control(&mut self, script: &[Step], witness: &Played) -> Result<Play, ExecError> {
        let events = events(script);
        let control = self
            .play(&events, Manner { patience: USUAL_PATIENCE, pictures: Pictures::None }, false)
            .await?;
        if control.steps.len() == events.len() {
            self.learn_across(std::slice::from_ref(witness), &control.steps);
            if self.site.symptom == Symptom::ChangedValue {
                self.rig.watch().await?;
            }
        }
        Ok(control)
    }

    /// Whether an untouched device ends up as the mutant did, if it taps another row on the way.
    async fn follows_from_another_row(&mut self, evidence: &Play) -> Result<bool, ExecError> {
        let last = evidence.steps.last().filter(|last| last.diverged() && last.crash.is_none());
        let Some(seen) = last.and_then(|last| last.scene.as_ref()) else { return Ok(false) };
        let [ours, theirs] = &seen.sights;
        for script in with_other_rows(&evidence.steps).iter().take(MOST_OTHER_ROWS) {
            let manner = Manner { patience: USUAL_PATIENCE, pictures: Pictures::None };
            let play = self.play(script, manner, false).await?;
            let Some(end) = play.steps.get(script.len() - 1).and_then(|end| end.scene.as_ref())
            else {
                continue;
            };
            let other = &end.sights[0];
            let comparison = Comparison {
                reference: &other.view,
                pairing: &Pairing::new(&other.view, &theirs.view, seen.lens.reflowed),
                ..seen.compare(&self.rig.subject, &self.rig.knowledge)
            };
            let is_same_screen =
                other.activity == ours.activity && other.view.place() == ours.view.place();
            if is_same_screen && comparison.agrees() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Learns what the reference showed differently at the end of two plays of the same events.
    fn learn_across(&mut self, first: &[Played], second: &[Played]) {
        let last_event = |steps: &[Played]| {
            steps
                .iter()
                .rev()
                .find(|played| matches!(played.step, Step::Event(_)))
                .map(|played| played.step.clone())
        };
        let comparable = first.len() == 1
            || (first.len() == second.len() && last_event(first) == last_event(second));
        let [Some(first), Some(second)] = [first, second].map(|steps| steps.last()?.scene.as_ref())
        else {
            return;
        };
        let [first, second] = [&first.sights[0], &second.sights[0]];
        if comparable && !self.site.symptom.is_crash() && first.activity == second.activity {
            self.rig.knowledge.learn(Noise::between(&first.view, &second.view));
        }
    }

    /// Whether a step's difference outlasts what has been learnt since.
    fn still_shows(&self, played: &Played) -> bool {
        let Some(scene) =
            played.scene.as_ref().filter(|_| played.diverged() && played.crash.is_none())
        else {
            return true;
        };
        let differences = scene.compare(&self.rig.subject, &self.rig.knowledge).differences();
        differences.iter().any(|found| found.site == self.site)
    }

    async fn minimise(&mut self, mut script: Vec<Step>) -> Result<Vec<Step>, ExecError> {
        // A crash may be noticed some steps after its cause.
        while let [earlier @ .., _] = &script[..]
            && self.site.symptom.is_crash()
            && self.could_show(earlier)
            && self.play(earlier, self.patience(SHORT_PATIENCE), false).await?.shows(&self.site)
        {
            script.pop();
        }
        let mut minimiser = Minimiser::new(self.single_out(script).await?);
        let mut trials = 0;
        while let Some(candidate) = minimiser.propose().filter(|_| trials < MOST_TRIALS) {
            if self.could_show(&candidate) {
                trials += 1;
                if let Some(shorter) = self.try_shorter(&candidate).await? {
                    minimiser.accept(shorter);
                }
            }
        }
        let mut best = minimiser.best().to_vec();
        // The last step may only have changed what a flawed screen is known by.
        while let [earlier @ .., _] = &best[..]
            && self.site.symptom.is_cosmetic()
            && self.could_show(earlier)
            && let Some(shorter) = self.try_shorter(earlier).await?
        {
            best = shorter;
        }
        Ok(best)
    }

    /// As much of `script` as shows the difference, if it does. The site follows the difference.
    async fn try_shorter(&mut self, script: &[Step]) -> Result<Option<Vec<Step>>, ExecError> {
        let play = self.play(script, self.patience(SHORT_PATIENCE), false).await?;
        let Some(last) = play.steps.last().filter(|last| !last.excused) else { return Ok(None) };
        // Without another language, labels are compared again, and one of them may be named first.
        let is_among = |found: &&Difference| {
            found.site.symptom == Symptom::ChangedValue
                && last.scene.as_ref().is_some_and(|scene| {
                    scene.compare(&self.rig.subject, &self.rig.knowledge).changes_at(&self.site)
                })
        };
        let same = last.differences.iter().find(|found| self.is_same(found) || is_among(found));
        Ok(same.map(|same| {
            self.site = same.site.clone();
            play.script()
        }))
    }

    /// The same words about the same widget are the same difference, in any state of its screen.
    fn is_same(&self, found: &Difference) -> bool {
        // In dark mode, text that is not drawn cannot be told from text that has no contrast.
        let is_blank = (self.site.symptom, found.site.symptom)
            == (Symptom::LowContrast, Symptom::VanishedContent);
        found.site == self.site
            || (is_blank && found.site.screen == self.site.screen)
            || (found.summary == self.summary && found.site.is_like(&self.site))
    }

    /// Nearly every defect needs one setting, so the latest few injections are each tried alone.
    async fn single_out(&mut self, script: Vec<Step>) -> Result<Vec<Step>, ExecError> {
        let injections: Vec<_> =
            (0..script.len()).filter(|&at| script[at].injected().is_some()).collect();
        for &suspect in injections.iter().rev().take(if injections.len() > 2 { 4 } else { 0 }) {
            let stays = |&(at, step): &(usize, &Step)| match step {
                Step::Event(_) => true,
                Step::Restore { strategy } => script[suspect].injected() == Some(strategy),
                Step::Inject { .. } | Step::Interrupt { .. } => at == suspect,
            };
            let alone: Vec<_> =
                script.iter().enumerate().filter(stays).map(|(_, step)| step.clone()).collect();
            let play = self.play(&alone, self.patience(SHORT_PATIENCE), false).await?;
            if play.shows(&self.site) {
                return Ok(play.script());
            }
        }
        Ok(script)
    }

    async fn reduce_settings(&mut self, script: Vec<Step>) -> Result<Vec<Step>, ExecError> {
        for candidate in with_one_setting(&script).into_iter().filter(|one| is_playable(one)) {
            let play = self.play(&candidate, self.patience(SHORT_PATIENCE), false).await?;
            if play.shows(&self.site) {
                return self.minimise(play.script()).await;
            }
        }
        Ok(script)
    }

    /// If a milder strategy does as well as the guilty one, the report names that, and the defect is
    /// one finding whichever of them met it first.
    async fn simplify(&mut self, script: &[Step]) -> Result<Vec<Step>, ExecError> {
        let injections: Vec<_> = script.iter().filter_map(Step::injected).collect();
        if let Some(turned) =
            with_rotation_injected(script, self.usable).filter(|_| injections.is_empty())
        {
            let play = self.play(&turned, self.patience(SHORT_PATIENCE), false).await?;
            return if play.shows(&self.site) {
                self.minimise(play.script()).await
            } else {
                Ok(script.to_vec())
            };
        }
        let [guilty] = injections[..] else { return Ok(script.to_vec()) };
        if self.site.symptom.is_cosmetic() && self.site.symptom != Symptom::VanishedContent {
            return Ok(script.to_vec());
        }
        for strategy in milder(guilty).into_iter().filter(|milder| self.usable.contains(milder)) {
            for candidate in with_stand_in(script, &strategy) {
                let play = self.play(&candidate, self.patience(SHORT_PATIENCE), false).await?;
                if play.shows(&self.site) {
                    return self.minimise(play.script()).await;
                }
            }
        }
        Ok(script.to_vec())
    }
}
