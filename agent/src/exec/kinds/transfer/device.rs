//! Plays GUI tests on one device, going on from where the last one ended if it can.

use std::{sync::Arc, time::Duration};

use tandem_analysis::{
    episode::{Knowledge, ObserveOptions, Playback, Screenshots, StepResult},
    screen::{Cue, Observation, TestPlayer},
};
use tandem_shared::{
    action::{Action, Step},
    campaign::App,
    gui_test::Test,
};

use crate::{
    device::Device,
    exec::{
        error::{Aborted, ExecError, Stop},
        job::Files,
        session::{AppDriver, InstalledApp, Player, Session},
    },
};

/// How often a test is begun again after a passing fault of the device.
const MAX_TRIES: u32 = 3;

/// How a test fared.
#[derive(Debug)]
pub struct Checked {
    /// The events that were played, each with its widget as the screen showed it.
    pub played: Test,
    /// Why the next event failed.
    pub failure: Option<String>,
}

/// Plays `test` from a reset `app`, whose files lie at `files`. The caller restores the device.
pub async fn check_test(
    test: &Test,
    app: &App,
    files: &Files,
    device: &Arc<Device>,
) -> Result<Checked, ExecError> {
    let mut device = TestDevice::install(app, files, device).await?;
    let failure = Box::pin(device.replay(test)).await?;
    device.driver.stop_app().await;
    Ok(Checked { played: device.recorded(), failure })
}

/// A device, and how far into a test it is.
pub struct TestDevice {
    driver: AppDriver,
    knowledge: Knowledge,
    pub screenshots: Screenshots,
    player: TestPlayer,
    /// The screen that each event since the reset was played on.
    screens: Vec<Observation>,
    /// How many of those events went well.
    completed: usize,
    /// The device is as those events left it, so a longer test can go on from here.
    can_go_on: bool,
    /// The episode in hand.
    episode: Playback,
    /// The episodes that are over and have not been taken for the trace.
    earlier: Vec<Playback>,
}

impl TestDevice {
    /// Installs `app`, whose files lie at `files`.
    pub async fn install(
        app: &App,
        files: &Files,
        device: &Arc<Device>,
    ) -> Result<Self, ExecError> {
        let app = InstalledApp::install(app, files, std::slice::from_ref(device)).await?;
        Self::new(Arc::new(app), device).await
    }

    pub(super) async fn new(
        app: Arc<InstalledApp>,
        device: &Arc<Device>,
    ) -> Result<Self, ExecError> {
        Ok(Self {
            driver: AppDriver::new(device.clone(), app).await?,
            knowledge: Knowledge::default(),
            screenshots: Screenshots::None,
            player: TestPlayer::default(),
            screens: Vec::new(),
            completed: 0,
            can_go_on: false,
            episode: Playback::default(),
            earlier: Vec::new(),
        })
    }

    /// How many events of `test` the device has played already; none if it would have to begin again.
    pub fn head_start(&self, test: &Test) -> Option<usize> {
        (self.can_go_on && test.events.starts_with(self.player.played())).then_some(self.completed)
    }

    /// The first screen and the one after each event, as far as `test` can be played.
    pub async fn walk(&mut self, test: &Test) -> Result<Vec<Observation>, ExecError> {
        let failure = self.play(test).await?;
        let last = self.episode.steps.last().and_then(|last| last.seen.reference());
        Ok(self.screens.iter().chain(last.filter(|_| failure.is_none())).cloned().collect())
    }

    /// Plays all of `test` from a reset app, and says why it failed.
    pub async fn replay(&mut self, test: &Test) -> Result<Option<String>, ExecError> {
        self.can_go_on = false;
        self.play(test).await
    }

    /// The screen that each event was played on, even if the last failed on it.
    pub fn screens(&self) -> &[Observation] {
        &self.screens
    }

    /// The events that were played, as the screens showed their widgets.
    pub fn recorded(&self) -> Test {
        let played = self.player.played().iter().zip(&self.screens).take(self.completed);
        Test { events: played.map(|(event, seen)| seen.record(event)).collect() }
    }

    /// Takes out the episodes that are over, or all of them.
    pub fn take_episodes(&mut self, all: bool) -> Vec<Playback> {
        self.earlier.extend(all.then(|| std::mem::take(&mut self.episode)));
        std::mem::take(&mut self.earlier)
    }

    async fn play(&mut self, test: &Test) -> Result<Option<String>, ExecError> {
        let mut tries = 1;
        loop {
            let stop = Stop::of(Box::pin(self.try_to_play(test)).await)?;
            self.can_go_on = stop.is_none();
            match stop {
                Some(Stop::Transient(_)) if tries < MAX_TRIES => tries += 1,
                stop => return Ok(stop.map(|stop| stop.to_string())),
            }
        }
    }

    async fn try_to_play(&mut self, test: &Test) -> Result<(), Stop> {
        let goes_on = self.head_start(test).is_some();
        let Self { driver, knowledge, player, screens, completed, episode, .. } = self;
        let (options, events) = (ObserveOptions::usual(self.screenshots), &test.events);
        let mut session = match episode.steps.last().filter(|_| goes_on) {
            Some(last) => Session::after(last, driver, knowledge, options),
            None => {
                (*player, *screens, *completed) = Default::default();
                self.earlier.push(std::mem::take(episode));
                let mut session = Session::start(driver, knowledge, options).await?;
                act(&mut session, Action::Launch, episode).await?;
                session
            }
        };
        loop {
            let seen = session.watcher().seen.reference().cloned().ok_or(Aborted::NotOpen)?;
            match player.next(events, &seen.view, session.driver().has_keyboard(&seen.view).await?)
            {
                Cue::Done => return Ok(()),
                Cue::CloseKeyboard => act(&mut session, Action::Back, episode).await?,
                Cue::Wait(timeout) => {
                    session
                        .wait(Duration::ZERO, timeout, &|view| player.is_ready(events, view))
                        .await?;
                    look_again(&mut session, episode).await?;
                    if !session.watcher().seen.all().any(|it| player.is_ready(events, &it.view)) {
                        return player
                            .give_up(events)
                            .map_or(Ok(()), |failure| Err(Aborted::Test(failure).into()));
                    }
                }
                Cue::Play { sleep, actions } => {
                    screens.push(seen);
                    if !sleep.is_zero() {
                        session.wait(sleep, Duration::ZERO, &|_| true).await?;
                        look_again(&mut session, episode).await?;
                    }
                    for action in actions {
                        act(&mut session, action, episode).await?;
                    }
                    *completed += 1;
                }
            }
        }
    }
}

fn survived(last: Option<&StepResult>) -> Result<(), Stop> {
    let crash = last.and_then(|last| last.crash.as_ref());
    crash.map_or(Ok(()), |crash| Err(Aborted::Crashed(crash.exception.clone()).into()))
}

async fn act(
    session: &mut Session<'_>,
    action: Action,
    episode: &mut Playback,
) -> Result<(), Stop> {
    episode.steps.push(Box::pin(session.step(&Step::Event(action), true)).await?);
    survived(episode.steps.last())
}

/// Brings the last step's screen up to date after a wait.
async fn look_again(session: &mut Session<'_>, episode: &mut Playback) -> Result<(), Stop> {
    if let Some(last) = episode.steps.last_mut() {
        Box::pin(session.judge_again(last, Duration::ZERO)).await?;
    }
    survived(episode.steps.last())
}
