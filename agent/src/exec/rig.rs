//! A shard's devices, and whole plays on them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::try_join_all;
use tandem_analysis::oracle::Noise;
use tandem_shared::{
    action::{Action, Step},
    device::Operations,
    finding::{Site, Symptom},
    strategy::{Need, Strategy, Timing},
};

use super::{
    ExecError,
    actor::{Actor, Extras, Stop},
    knowledge::Knowledge,
    part::{Part, Tape},
    solo::Pose,
    stage::{Manner, Pictures, Played, Stage, both, is_in_pixels},
    subject::Subject,
};
use crate::device::{Applied, Device};

const LINGERING: Duration = Duration::from_secs(6);
const MOST_TRIES: u32 = 4;
/// Long enough for a clock or a countdown to move.
const WATCHING: Duration = Duration::from_millis(2500);

/// One or two devices with the app on them.
pub(super) struct Rig {
    pub subject: Arc<Subject>,
    pub actors: Vec<Actor>,
    pub knowledge: Knowledge,
    /// Events played from scripts.
    pub replayed: u64,
    /// Plays that could not show whether what was sought is there, however often they were tried.
    pub spoilt: u64,
    pub warnings: BTreeSet<String>,
    /// The only device plays alone, so nothing but a crash can be wrong.
    pub is_solo: bool,
    pub pose: Pose,
    started_at: Vec<Operations>,
}

/// A script, as far as it could be played.
#[derive(Default)]
pub(super) struct Play {
    pub steps: Vec<Played>,
    /// Why it ended early, if no difference ended it.
    pub stop: Option<Stop>,
    /// The strategies that the app asked to have put back.
    pub asked: Vec<Strategy>,
}

impl Play {
    /// Whether its last step shows a difference at `site`.
    pub fn shows(&self, site: &Site) -> bool {
        self.steps.last().is_some_and(|last| {
            !last.excused && last.differences.iter().any(|found| found.site == *site)
        })
    }

    /// Why it says nothing about `site`, if it does not show it and the device may be the reason.
    pub fn blindness(&self, site: &Site) -> Option<&'static str> {
        let last = self.steps.last().filter(|_| !self.shows(site))?;
        let was_never_seen =
            self.steps.iter().all(|played| played.scene.is_none() || played.is_blind());
        // Whatever was played while the app was away did not reach it.
        let was_outside = (self.steps.iter().filter(|played| played.is_blind()))
            .any(|played| played.sights().any(|sight| !sight.view.in_app()));
        // An app may have a screen with no widgets, but not where the reference once had these.
        let needs_widgets = site.symptom.is_cosmetic()
            || matches!(
                site.symptom,
                Symptom::MissingWidget
                    | Symptom::LostValue
                    | Symptom::ChangedValue
                    | Symptom::DuplicatedWidget
            );
        if was_outside || last.is_blind() && (last.diverged() || was_never_seen || needs_widgets) {
            return Some("the app was not on the screen");
        }
        let lacks_picture =
            is_in_pixels(site) && last.sights().any(|sight| sight.no_screenshot.is_some());
        lacks_picture.then_some("a device gave no screenshot")
    }

    pub fn script(&self) -> Vec<Step> {
        self.steps.iter().map(|played| played.step.clone()).collect()
    }
}

/// What a play is for.
#[derive(Clone, Copy)]
pub(super) struct Purpose<'a> {
    pub manner: Manner,
    /// The play ends at the first step that shows it.
    pub sought: Option<&'a Site>,
    /// The second device is the reference.
    pub swapped: bool,
}

impl Rig {
    pub async fn new(
        subject: impl Into<Arc<Subject>>,
        devices: &[Arc<Device>],
        knowledge: Knowledge,
        started_at: Vec<Operations>,
    ) -> Result<Self, ExecError> {
        let subject = subject.into();
        let actors =
            try_join_all(devices.iter().map(|device| Actor::new(device.clone(), subject.clone())))
                .await?;
        let warnings = devices.iter().flat_map(|device| device.warnings()).collect();
        Ok(Self {
            subject,
            actors,
            knowledge,
            replayed: 0,
            spoilt: 0,
            warnings,
            is_solo: false,
            pose: Pose::default(),
            started_at,
        })
    }

    /// Gives every device the strategy's normal values, or the reason why one cannot do it.
    pub async fn normalise(&self, strategy: &Strategy) -> Result<Option<String>, ExecError> {
        let settings = [strategy.changes(), strategy.normal()].concat();
        let refusal = self
            .actors
            .iter()
            .find_map(|actor| settings.iter().find_map(|one| actor.device.unsupported(one)));
        // An immediate strategy's normal values are a prepared device's, but for the network's.
        if refusal.is_some()
            || (strategy.timing() == Timing::Immediate && strategy.need() == Need::Nothing)
        {
            return Ok(refusal);
        }
        for setting in strategy.normal() {
            for applied in try_join_all(self.actors.iter().map(|actor| actor.set(&setting))).await?
            {
                if let Applied::Unsupported(reason) = applied {
                    return Ok(Some(reason));
                }
            }
        }
        Ok(None)
    }

    /// What the mutant's device was asked to do since the shard began. It does all that the
    /// reference's does, at the same time, and changes the settings besides.
    pub fn operations(&self) -> Operations {
        let mut done = self
            .actors
            .iter()
            .zip(&self.started_at)
            .map(|(actor, &start)| actor.device.operations().since(start));
        done.next_back().unwrap_or_default()
    }

    /// A reset app on both devices; or on the only one, which records the reference onto `tape`.
    pub async fn stage<'a>(
        &'a mut self,
        manner: Manner,
        swapped: bool,
        tape: &'a mut Tape,
    ) -> Result<Stage<'a>, Stop> {
        let parts = match &mut self.actors[..] {
            [first, second, ..] => {
                if swapped { [second, first] } else { [first, second] }.map(Part::Live)
            }
            [actor] => match self.is_solo {
                true => [Part::Live(actor), Part::Absent],
                false => [Part::Recording { actor, tape, is_new: true }, Part::Absent],
            },
            [] => return Err(ExecError::Input("there is no device to run on".to_owned()).into()),
        };
        Stage::open(parts, &self.subject, &mut self.knowledge, manner).await
    }

    /// Plays a script from a reset app; again, if a passing fault spoils it.
    pub async fn play(&mut self, script: &[Step], purpose: Purpose<'_>) -> Result<Play, ExecError> {
        let mut tries = 1;
        loop {
            let play = Box::pin(self.play_once(script, purpose)).await?;
            let is_disturbed = matches!(play.stop, Some(Stop::Disturbed(_)));
            let is_blind = purpose.sought.is_some_and(|site| play.blindness(site).is_some());
            // The app's own steps can also take it off the screen, so that gets fewer tries.
            if tries >= if is_disturbed { MOST_TRIES } else { 1 + u32::from(is_blind) } {
                self.spoilt += u64::from(is_disturbed || is_blind);
                return Ok(play);
            }
            tries += 1;
        }
    }

    async fn play_once(
        &mut self,
        script: &[Step],
        purpose: Purpose<'_>,
    ) -> Result<Play, ExecError> {
        let mut tape = Tape::new();
        let is_single = self.actors.len() == 1 && !self.is_solo;
        let sought = purpose.sought.filter(|_| !is_single);
        let first = match self.stage(purpose.manner, purpose.swapped, &mut tape).await {
            Ok(stage) => follow(stage, script, sought).await,
            Err(stop) => ended(Play::default(), stop),
        };
        let play = match first? {
            recorded if is_single => {
                let play = self.play_against(&tape, &recorded.script(), purpose).await?;
                Play { stop: play.stop.or(recorded.stop), ..play }
            }
            play => play,
        };
        self.replayed +=
            play.steps.iter().filter(|played| matches!(played.step, Step::Event(_))).count() as u64;
        Ok(play)
    }

    /// Plays the mutant on the only device.
    pub async fn play_against(
        &mut self,
        tape: &Tape,
        script: &[Step],
        purpose: Purpose<'_>,
    ) -> Result<Play, ExecError> {
        let Some(actor) = self.actors.first_mut() else { return Ok(Play::default()) };
        let parts = [Part::Recorded { tape, played: 0 }, Part::Live(actor)];
        match Stage::open(parts, &self.subject, &mut self.knowledge, purpose.manner).await {
            Ok(stage) => follow(stage, script, purpose.sought).await,
            Err(stop) => ended(Play::default(), stop),
        }
    }

    /// Learns which labels move on by themselves on the screen where the last play ended.
    pub async fn watch(&mut self) -> Result<(), ExecError> {
        let Some(actor) = self.actors.first_mut() else { return Ok(()) };
        let watched = async {
            Ok([actor.view().await?, actor.look(WATCHING, Extras::default()).await?.view])
        };
        match watched.await.map_err(|error: ExecError| Stop::from(error)) {
            Ok([earlier, later]) => drop(self.knowledge.learn(Noise::over_time(&earlier, &later))),
            Err(Stop::Fault(fault)) => return Err(fault),
            Err(_) => {}
        }
        Ok(())
    }

    /// Leaves the app stopped, so that it does nothing while its settings are put back.
    pub async fn finish(&self) {
        let stop = |side: usize| async move {
            let Some(actor) = self.actors.get(side) else { return Ok(()) };
            actor
                .device
                .force_stop(&self.subject.package)
                .await
                .map_err(|error| Stop::Derailed(error.to_string()))
        };
        if let Err(Stop::Derailed(problem)) = both(stop(0), stop(1)).await {
            tracing::debug!(problem, "the app was left running");
        }
    }
}

async fn follow(
    mut stage: Stage<'_>,
    script: &[Step],
    sought: Option<&Site>,
) -> Result<Play, ExecError> {
    let mut play = Play::default();
    for (position, step) in script.iter().enumerate() {
        let until_loaded = !matches!(script.get(position + 1), Some(Step::Interrupt { .. }));
        if stage.manner.pictures == Pictures::Last && position + 1 == script.len() {
            stage.manner.pictures = Pictures::All;
        }
        let mut played = match stage.step(step, until_loaded).await {
            Ok(played) => played,
            Err(stop) => return ended(play, stop),
        };
        // A worker thread can die, and an ANR is declared, well after the screen has settled.
        let is_late =
            sought.is_some_and(|site| site.symptom.is_crash()) && position + 1 == script.len();
        if is_late
            && played.scene.is_some()
            && !played.diverged()
            && let Err(stop) = stage.conclude(&mut played, LINGERING, true, None).await
        {
            return ended(play, stop);
        }
        if let Step::Interrupt { strategy } = step
            && !play.steps.last().is_some_and(was_loading)
        {
            played.step = Step::Inject { strategy: strategy.clone() };
        }
        let is_untouched = !play.steps.iter().chain([&played]).any(|played| played.injected);
        if is_untouched {
            learn_noise(&mut stage, &mut played);
        }
        play.asked.clone_from(&stage.asked);
        let diverged = played.diverged();
        play.steps.push(played);
        if diverged || sought.is_some_and(|site| play.shows(site)) {
            break;
        }
    }
    Ok(play)
}

fn was_loading(played: &Played) -> bool {
    played.scene.as_ref().is_some_and(|scene| scene.sights[0].view.spinners().next().is_some())
}

/// What differs between two devices that no setting has touched is noise, unless it is a crash.
pub(super) fn learn_noise(stage: &mut Stage<'_>, played: &mut Played) {
    let Some(scene) = played.scene.as_ref().filter(|_| played.diverged() && played.crash.is_none())
    else {
        return;
    };
    stage.knowledge.learn(Noise::between(&scene.sights[0].view, &scene.sights[1].view));
    played.differences = scene.compare(stage.subject, stage.knowledge).differences();
    played.excused = played.diverged();
}

fn ended(play: Play, stop: Stop) -> Result<Play, ExecError> {
    match stop {
        Stop::Fault(fault) => Err(fault),
        stop => Ok(Play { stop: Some(stop), ..play }),
    }
}

/// Whether a script could show anything: it opens the app before it does anything else in it.
pub(super) fn is_playable(script: &[Step]) -> bool {
    script.iter().find(|step| matches!(step, Step::Event(_))) == Some(&Step::Event(Action::Launch))
}
