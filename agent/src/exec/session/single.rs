//! Plays steps on one device, where nothing but a crash can be wrong.

use std::time::{Duration, Instant};

use tandem_analysis::{
    episode::{Knowledge, Look, ObserveOptions, Settled, StepResult},
    oracle::Difference,
    policy::Situation,
    screen::{Observation, View},
};
use tandem_shared::action::{Action, Step};

use super::{
    driver::{AppDriver, Input},
    setup,
    wait::{Cause, QUIET_AFTER_CHANGE, Source, Watcher, until_found},
};
use crate::exec::error::{Aborted, Stop};

/// Plays the steps of an episode: a [`Session`] on one device, or a pair.
#[async_trait::async_trait]
pub trait Player<'a>: Send {
    /// Where the screens are read, the reference's first.
    fn sources(&mut self) -> Result<Vec<Source<'_>>, Stop>;

    fn watcher(&mut self) -> &mut Watcher<'a>;

    /// Plays a step and judges the screens. Unless `until_loaded`, it ends as soon as they agree.
    async fn step(&mut self, step: &Step, until_loaded: bool) -> Result<StepResult, Stop>;

    /// Waits until the app has loaded and has been quiet for `quiet`, and judges the last step again.
    async fn judge_again(&mut self, result: &mut StepResult, quiet: Duration) -> Result<(), Stop>;

    /// Sleeps, and then waits up to `timeout` until `is_ready` holds of the reference's screen.
    async fn wait(
        &mut self,
        sleep: Duration,
        timeout: Duration,
        is_ready: &(dyn for<'v> Fn(&'v View) -> bool + Sync),
    ) -> Result<(), Stop> {
        let window = |view: &View| view.screen().roots().next().filter(|_| is_ready(view));
        let look = Look { pause: sleep, ..Look::default() };
        Ok(until_found(&mut self.sources()?, look, timeout, window).await.map(drop)?)
    }

    /// What `policy` makes of the reference's screen; the default if the app is not open.
    fn show<T: Default>(&mut self, policy: impl FnOnce(&Situation<'_>) -> T) -> T {
        let Watcher { seen, conditions, .. } = self.watcher();
        let Some(reference) = seen.reference() else { return T::default() };
        policy(&Situation {
            view: &reference.view,
            activity: &reference.activity,
            is_usable: &|node| seen.usable(node).is_some(),
            in_force: conditions.in_force(),
            rotated: conditions.is_rotated(),
        })
    }
}

/// An episode on one device. An injection changes nothing here, as on the reference of a pair.
pub struct Session<'a> {
    driver: &'a mut AppDriver,
    watcher: Watcher<'a>,
    /// What the device showed after each of its inputs, if that is wanted.
    recording: Option<Vec<Observation>>,
    inputs: usize,
}

#[async_trait::async_trait]
impl<'a> Player<'a> for Session<'a> {
    fn sources(&mut self) -> Result<Vec<Source<'_>>, Stop> {
        Ok(vec![Source::Device(self.driver)])
    }

    fn watcher(&mut self) -> &mut Watcher<'a> {
        &mut self.watcher
    }

    async fn step(&mut self, step: &Step, until_loaded: bool) -> Result<StepResult, Stop> {
        let (start, is_open) = (Instant::now(), self.watcher.is_open());
        let conditions = &mut self.watcher.conditions;
        let mut result = StepResult::begin(step, conditions.in_force());
        conditions.begin_step();
        let mut cause = Cause::Other(QUIET_AFTER_CHANGE);
        match step {
            Step::Event(action) => {
                let (action, input) = self.aim(action, &mut result).await?;
                self.watcher.conditions.note_action(&action, None);
                (cause, result.step) = (Cause::of(&action), Step::Event(action));
                self.act(input).await?;
            }
            Step::Inject { strategy } | Step::Interrupt { strategy } => {
                result.injected = conditions.may_inject(strategy, is_open);
                if result.injected {
                    conditions.note_injection(strategy);
                }
            }
            Step::Restore { strategy } => drop(conditions.note_restore(strategy)),
        }
        if is_open || matches!(step, Step::Event(_)) {
            self.finish_step(&mut result, cause, until_loaded).await?;
        }
        Ok(StepResult { elapsed: start.elapsed(), ..result })
    }

    async fn judge_again(&mut self, result: &mut StepResult, quiet: Duration) -> Result<(), Stop> {
        self.finish_step(result, Cause::Other(quiet), true).await
    }
}

impl<'a> Session<'a> {
    /// Resets the app and plays its set-up.
    pub async fn start(
        driver: &'a mut AppDriver,
        knowledge: &'a mut Knowledge,
        options: ObserveOptions,
    ) -> Result<Self, Stop> {
        Box::pin(setup::reset(driver)).await?;
        Ok(Self { driver, watcher: Watcher::new(knowledge, options), recording: None, inputs: 0 })
    }

    /// Goes on with an episode whose last step was `last`.
    pub fn after(
        last: &StepResult,
        driver: &'a mut AppDriver,
        knowledge: &'a mut Knowledge,
        options: ObserveOptions,
    ) -> Self {
        Self {
            driver,
            watcher: Watcher { seen: last.seen.clone(), ..Watcher::new(knowledge, options) },
            recording: None,
            inputs: 0,
        }
    }

    /// Keeps what the device shows, so that it can be the reference for a later play.
    pub fn recording(self) -> Self {
        Self { recording: Some(Vec::new()), ..self }
    }

    pub fn into_recording(self) -> Vec<Observation> {
        self.recording.unwrap_or_default()
    }

    pub fn driver(&mut self) -> &mut AppDriver {
        self.driver
    }

    /// Finds the action's widget, and describes it as it is on this screen.
    async fn aim(
        &mut self,
        action: &Action,
        result: &mut StepResult,
    ) -> Result<(Action, Input), Stop> {
        if *action != Action::Launch && !self.watcher.is_open() {
            return Err(Aborted::NotOpen.into());
        }
        if let Some(input) = Input::without_widget(action) {
            return Ok((action.clone(), input));
        }
        if self.watcher.find(action).is_none() {
            // The widget may be late, with no spinner to say so.
            self.settle(Cause::Other(self.watcher.options.patience / 3), true, result).await?;
        }
        let found = self.watcher.find(action).zip(self.watcher.seen.reference());
        let aimed = found.and_then(|((node, _), Observation { view, .. })| {
            let action = self.driver.typable(action.clone()).aimed_at(view.describe(node));
            result.acted_on[0] = Some(view.node(node).bounds);
            Input::aimed(&action, view, node).map(|input| (action, input))
        });
        Ok(aimed.ok_or_else(|| self.watcher.unusable(action))?)
    }

    async fn act(&mut self, input: Input) -> Result<(), Stop> {
        self.inputs += 1;
        setup::act(self.driver, input).await
    }

    async fn settle(
        &mut self,
        cause: Cause,
        until_loaded: bool,
        result: &mut StepResult,
    ) -> Result<Settled, Stop> {
        let sources = &mut [Source::Device(self.driver)];
        let settled = Box::pin(self.watcher.settle(sources, cause, until_loaded, result)).await?;
        if let Some((recording, now)) = self.recording.as_mut().zip(self.watcher.seen.reference()) {
            let earlier = (recording.len() >= self.inputs).then(|| recording.pop()).flatten();
            let same = earlier.filter(|earlier| earlier.view.content_id() == now.view.content_id());
            let screenshot = now.screenshot.clone().or(same.and_then(|earlier| earlier.screenshot));
            recording.push(Observation {
                screenshot,
                crashes: Vec::from_iter(result.crash.clone()),
                ..now.clone()
            });
        }
        Ok(settled)
    }

    /// Waits for the screen, and comes back to the app if the step has left it.
    async fn finish_step(
        &mut self,
        result: &mut StepResult,
        cause: Cause,
        until_loaded: bool,
    ) -> Result<(), Stop> {
        let mut settled = self.settle(cause, until_loaded, result).await?;
        let mut ways = Input::WAYS_BACK.into_iter();
        while let Some(way) = self.watcher.way_back(&mut ways, &settled, result)? {
            self.act(way).await?;
            settled = self.settle(Cause::Other(QUIET_AFTER_CHANGE), until_loaded, result).await?;
        }
        result.differences = result.crash.iter().map(Difference::of_crash).collect();
        result.seen = self.watcher.seen.clone();
        result.notes.dedup();
        Ok(())
    }
}
