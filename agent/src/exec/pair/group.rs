//! A shard's devices, and whole scripts played on them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::future::{join_all, try_join_all};
use tandem_analysis::{
    confirm::events,
    episode::{Extras, Knowledge, ObserveOptions, Playback, Screenshots, StepResult},
    oracle::Noise,
    screen::Observation,
};
use tandem_shared::{
    action::Step,
    finding::{Site, Symptom},
    strategy::{Need, Strategy, Timing},
};

use super::step::PairSession;
use crate::{
    device::{Applied, Device},
    exec::{
        error::{ExecError, InputError, Stop},
        session::{AppDriver, InstalledApp, Player, Reset, Session},
    },
};

/// How long the last step of a script is watched for a crash. A worker thread can die, and an ANR
/// is declared, well after the screen has settled.
const LATE_CRASH: Duration = Duration::from_secs(6);
/// How often a script is played if passing faults spoil it.
const MAX_TRIES: u32 = 4;
/// Long enough for a clock or a countdown to move.
const TICKING: Duration = Duration::from_millis(2500);

/// Whether a group has a mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The first device plays alone.
    Alone,
    /// The second device is the mutant. With no second one, the first plays both parts in turn.
    Compared,
}

/// How a script is played.
#[derive(Clone, Copy)]
pub struct ReplayOptions<'a> {
    pub observe: ObserveOptions,
    /// The play ends at the first step that shows a difference here.
    pub sought: Option<&'a Site>,
    /// The second device is the reference.
    pub swapped: bool,
    /// How long the last step is watched for a crash that is sought.
    pub crash_wait: Duration,
    pub reset: Reset,
}

impl<'a> ReplayOptions<'a> {
    /// With all the care that a verdict needs.
    pub fn new(observe: ObserveOptions, sought: Option<&'a Site>) -> Self {
        Self { observe, sought, swapped: false, crash_wait: LATE_CRASH, reset: Reset::Full }
    }
}

/// One or two devices with the app on them.
pub struct DeviceGroup {
    pub first: AppDriver,
    pub second: Option<AppDriver>,
    pub knowledge: Knowledge,
    /// How many events have been played from scripts.
    pub replayed: u64,
    /// How many scripts could not show whether what was sought is there, however often they were tried.
    pub spoilt: u64,
    pub warnings: BTreeSet<String>,
    mode: Mode,
}

impl DeviceGroup {
    /// Prepares devices that have the app.
    pub async fn new(
        app: Arc<InstalledApp>,
        devices: &[Arc<Device>],
        mode: Mode,
        mut knowledge: Knowledge,
    ) -> Result<Self, ExecError> {
        knowledge.strings.clone_from(&app.strings);
        let devices = devices.iter().take(if mode == Mode::Alone { 1 } else { 2 });
        let warnings = devices.clone().flat_map(|device| device.warnings()).collect();
        let preparing: Vec<_> =
            devices.map(|device| AppDriver::new(device.clone(), app.clone())).collect();
        let mut drivers = try_join_all(preparing).await?.into_iter();
        let first = drivers.next().ok_or(InputError::NoDevice)?;
        Ok(Self {
            first,
            second: drivers.next(),
            knowledge,
            replayed: 0,
            spoilt: 0,
            warnings,
            mode,
        })
    }

    pub fn app(&self) -> &Arc<InstalledApp> {
        &self.first.app
    }

    pub fn drivers(&self) -> Vec<&AppDriver> {
        [&self.first].into_iter().chain(&self.second).collect()
    }

    /// The mutant's device, or the only one. It does all that the reference does, and more.
    pub fn busiest(&self) -> &Arc<Device> {
        &self.second.as_ref().unwrap_or(&self.first).device
    }

    /// Gives the devices the normal values of a strategy's settings. Returns why they cannot do the
    /// strategy, if they cannot.
    pub async fn normalise(&self, strategy: &Strategy) -> Result<Option<String>, ExecError> {
        let (drivers, settings) =
            (self.drivers(), [strategy.changes(), strategy.normal()].concat());
        let refusal = drivers
            .iter()
            .find_map(|it| settings.iter().find_map(|one| it.device.unsupported(one)));
        // An immediate strategy's normal values are a prepared device's, but for the network's.
        if refusal.is_some()
            || (strategy.timing() == Timing::Immediate && strategy.need() == Need::Nothing)
        {
            return Ok(refusal);
        }
        for setting in strategy.normal() {
            let setting: Vec<_> = drivers.iter().map(|driver| driver.set(&setting)).collect();
            for applied in try_join_all(setting).await? {
                if let Applied::Unsupported(reason) = applied {
                    return Ok(Some(reason));
                }
            }
        }
        Ok(None)
    }

    /// Plays a script from a reset app, and again if a passing fault spoils it. Also gives why it
    /// ended early, if no difference ended it.
    pub async fn replay(
        &mut self,
        script: &[Step],
        options: ReplayOptions<'_>,
    ) -> Result<(Playback, Option<Stop>), ExecError> {
        let mut tries = 1;
        loop {
            let mut playback = Playback::default();
            let stop = Stop::of(Box::pin(self.replay_once(script, options, &mut playback)).await)?;
            self.replayed +=
                playback.steps.iter().filter(|it| matches!(it.step, Step::Event(_))).count() as u64;
            let is_spoilt = matches!(stop, Some(Stop::Transient(_)));
            let is_blind = options.sought.is_some_and(|site| playback.blindness(site).is_some());
            // The app's own steps can also take it off the screen, so that gets fewer tries.
            if tries >= if is_spoilt { MAX_TRIES } else { 1 + u32::from(is_blind) } {
                self.spoilt += u64::from(is_spoilt || is_blind);
                return Ok((playback, stop));
            }
            tries += 1;
        }
    }

    async fn replay_once(
        &mut self,
        script: &[Step],
        options: ReplayOptions<'_>,
        playback: &mut Playback,
    ) -> Result<(), Stop> {
        let ReplayOptions { observe, swapped, reset, .. } = options;
        let Self { first, knowledge, .. } = self;
        if let Some(second) = &mut self.second {
            let (reference, mutant) = if swapped { (second, first) } else { (first, second) };
            let mut pair = PairSession::start(reference, mutant, knowledge, observe, reset).await?;
            return follow(&mut pair, script, options, playback).await;
        }
        let mut session = Session::start(first, knowledge, observe).await?;
        if self.mode == Mode::Alone {
            return follow(&mut session, script, options, playback).await;
        }
        let (mut session, mut recorded) = (session.recording(), Playback::default());
        let stop = Stop::of(
            follow(&mut session, script, ReplayOptions { sought: None, ..options }, &mut recorded)
                .await,
        )
        .map_err(Stop::Fault)?;
        let recording = session.into_recording();
        self.play_against(&recording, &recorded.script(), options, playback).await?;
        stop.map_or(Ok(()), Err)
    }

    /// Plays the mutant on the only device, against what that showed as the reference.
    pub async fn play_against(
        &mut self,
        recording: &[Observation],
        script: &[Step],
        options: ReplayOptions<'_>,
        playback: &mut Playback,
    ) -> Result<(), Stop> {
        let mut pair =
            PairSession::against(recording, &mut self.first, &mut self.knowledge, options.observe)
                .await?;
        follow(&mut pair, script, options, playback).await
    }

    /// Plays a script's events alone, and learns what varies even so. `witness` is a step that
    /// showed the difference at `site`.
    pub async fn control(
        &mut self,
        script: &[Step],
        witness: Option<&StepResult>,
        site: &Site,
    ) -> Result<Playback, ExecError> {
        let (events, observe) = (events(script), ObserveOptions::usual(Screenshots::None));
        let (control, _) = self.replay(&events, ReplayOptions::new(observe, Some(site))).await?;
        if control.steps.len() == events.len() && !site.symptom.is_crash() {
            self.knowledge.learn_across(witness.map_or(&[], std::slice::from_ref), &control.steps);
            if site.symptom == Symptom::ChangedValue {
                Stop::of(self.learn_ticking_labels().await)?;
            }
        }
        Ok(control)
    }

    /// Learns which labels move on by themselves, on the screen where the last script ended.
    async fn learn_ticking_labels(&mut self) -> Result<(), Stop> {
        let earlier = self.first.observer.observe(Duration::ZERO, Extras::default()).await?;
        let later = self.first.observer.observe(TICKING, Extras::default()).await?;
        self.knowledge.learn(Noise::over_time(&earlier.view, &later.view));
        Ok(())
    }

    /// Leaves the app stopped on every device.
    pub async fn finish(&self) {
        let stopping: Vec<_> = self.drivers().into_iter().map(AppDriver::stop_app).collect();
        join_all(stopping).await;
    }
}

/// Plays `script` until the devices diverge or show a difference at `sought`.
async fn follow<'a>(
    player: &mut impl Player<'a>,
    script: &[Step],
    ReplayOptions { sought, crash_wait, reset, .. }: ReplayOptions<'_>,
    playback: &mut Playback,
) -> Result<(), Stop> {
    for (position, step) in script.iter().enumerate() {
        let next = script.get(position + 1);
        let screenshots = &mut player.watcher().options.screenshots;
        if *screenshots == Screenshots::Last && next.is_none() {
            *screenshots = Screenshots::All;
        }
        let mut result = player.step(step, !matches!(next, Some(Step::Interrupt { .. }))).await?;
        let seeks_crash = sought.is_some_and(|site| site.symptom.is_crash());
        if seeks_crash && next.is_none() && result.is_open() && !result.diverged() {
            player.judge_again(&mut result, crash_wait).await?;
            result.is_crash_late = result.crash.is_some();
        }
        let before = playback.steps.last().and_then(|last| last.seen.reference());
        if let Step::Interrupt { strategy } = step
            && before.is_none_or(|before| before.view.spinners().next().is_none())
        {
            // Nothing was loading, so there was nothing to interrupt.
            result.step = Step::Inject { strategy: strategy.clone() };
        }
        // Data that was kept may differ between the devices, and that is no noise.
        if !result.injected && !playback.has_injection() && reset == Reset::Full {
            player.watcher().knowledge.learn_from_untouched(&mut result);
        }
        playback.prompted = player.watcher().conditions.prompted().to_vec();
        let diverged = result.diverged();
        playback.steps.push(result);
        if diverged || sought.is_some_and(|site| playback.shows(site)) {
            break;
        }
    }
    Ok(())
}
