//! Plays GUI tests on one device.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use tandem_analysis::{transfer::Shown, view::View};
use tandem_shared::{
    action::Action,
    blob::BlobId,
    campaign::{App, Ignore},
    crash::Crash,
    gui_test::{Act, Event, Test},
};

use crate::{
    device::Device,
    exec::{
        ExecError,
        actor::{Sight, Stop},
        job::blame,
        rig::{Play, Rig},
        stage::Pictures,
        subject::Subject,
    },
};

/// How long a step waits for its widget.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often a test is begun again after a passing fault of the device.
const MOST_TRIES: u32 = 3;

/// How a test fared.
#[derive(Debug)]
pub struct Checked {
    /// The events that were played, each with its widget as the screen showed it.
    pub played: Test,
    /// Why the next one failed.
    pub failure: Option<String>,
}

/// Plays `test` from a reset `app`, whose files lie at `files`. The caller restores the device.
pub async fn check_test(
    test: &Test,
    app: &App,
    files: &BTreeMap<BlobId, PathBuf>,
    device: &Arc<Device>,
) -> Result<Checked, ExecError> {
    let subject =
        Subject::install(app, &Ignore::default(), files, std::slice::from_ref(device)).await?;
    let mut player = Player::new(Arc::new(subject), device).await?;
    let failure = Box::pin(player.replay(test)).await?;
    player.rig.finish().await;
    Ok(Checked { played: player.recorded(), failure })
}

/// A device, and how far into a test it is.
pub(super) struct Player {
    rig: Rig,
    pub pictures: Pictures,
    /// The events since the reset, and the screen that each was played on.
    events: Vec<Event>,
    pub sights: Vec<Sight>,
    /// It is as those events left it, so a longer test can go on from here.
    can_go_on: bool,
    /// What the device has done, for the trace. The last is the play in hand.
    plays: Vec<Play>,
}

pub(super) fn shown(sight: &Sight) -> Shown {
    Shown { view: sight.view.clone(), activity: sight.activity.clone() }
}

fn crashed(crash: &Crash) -> Stop {
    Stop::Derailed(format!("the app crashed ({})", crash.exception))
}

impl Player {
    pub async fn new(subject: Arc<Subject>, device: &Arc<Device>) -> Result<Self, ExecError> {
        let (rig, pictures) = (Rig::solo(subject, device).await?, Pictures::None);
        Ok(Self {
            rig,
            pictures,
            events: Vec::new(),
            sights: Vec::new(),
            can_go_on: false,
            plays: Vec::new(),
        })
    }

    /// How many events of `test` it has played already; none if it would have to begin again.
    pub fn head_start(&self, test: &Test) -> Option<usize> {
        (self.can_go_on && test.events.starts_with(&self.events)).then_some(self.events.len())
    }

    /// The first screen and the one after each event, as far as `test` can be played.
    pub async fn walk(&mut self, test: &Test) -> Result<Vec<Shown>, ExecError> {
        let failure = self.play(test).await?;
        let last = self.rig.sight().filter(|_| failure.is_none());
        Ok(self.sights.iter().chain(last).map(shown).collect())
    }

    /// Plays all of `test` from a reset app, and says why it failed.
    pub async fn replay(&mut self, test: &Test) -> Result<Option<String>, ExecError> {
        self.can_go_on = false;
        self.play(test).await
    }

    /// The events that were played, as the screens showed their widgets.
    pub fn recorded(&self) -> Test {
        let played = self.events.iter().zip(&self.sights);
        Test { events: played.map(|(event, sight)| shown(sight).record(event)).collect() }
    }

    /// Takes out the plays that are over, or all of them.
    pub fn take_plays(&mut self, all: bool) -> Vec<Play> {
        let kept = usize::from(!all).min(self.plays.len());
        self.plays.drain(..self.plays.len() - kept).collect()
    }

    async fn play(&mut self, test: &Test) -> Result<Option<String>, ExecError> {
        let mut tries = 1;
        loop {
            let played = Box::pin(self.try_to_play(test)).await;
            self.can_go_on = played.is_ok();
            match played {
                Ok(()) => return Ok(None),
                Err(Stop::Fault(fault)) => return Err(fault),
                Err(Stop::Disturbed(_)) if tries < MOST_TRIES => tries += 1,
                Err(Stop::Derailed(why) | Stop::Disturbed(why) | Stop::Unsupported(_, why)) => {
                    return Ok(Some(why));
                }
            }
        }
    }

    async fn try_to_play(&mut self, test: &Test) -> Result<(), Stop> {
        if self.head_start(test).is_none() {
            (self.events, self.sights) = (Vec::new(), Vec::new());
            self.plays.push(Play::default());
            self.rig.reset().await?;
            self.act(vec![Action::Launch]).await?;
        }
        for event in &test.events[self.events.len()..] {
            let sight = match &event.action {
                Some(Act::Wait(oracle)) => {
                    let sight = self.wait(oracle.timeout, |view| view.satisfies(oracle)).await?;
                    let (verb, seconds) = (
                        if oracle.present { "appear" } else { "go" },
                        oracle.timeout.as_secs_f32(),
                    );
                    sight.ok_or_else(|| {
                        format!("{} did not {verb} within {seconds} s", oracle.selector)
                    })
                }
                _ => {
                    let sight = self.wait(PATIENCE, |view| view.actions(event).is_some()).await?;
                    sight.ok_or_else(|| format!("{} is not on the screen", event.widget()))
                }
            };
            let sight = sight.map_err(Stop::Derailed)?;
            // The screen is kept even if the event fails on it.
            self.sights.push(sight.clone());
            if let Some(Act::Sleep(time)) = event.action {
                self.rest(time).await?;
            }
            self.act(sight.view.actions_after(event, &self.events).unwrap_or_default()).await?;
            self.events.push(event.clone());
        }
        Ok(())
    }

    /// Does `actions`, and then closes the keyboard, which would hide widgets and take a Back.
    async fn act(&mut self, actions: Vec<Action>) -> Result<(), Stop> {
        let mut may_have_opened = false;
        for action in actions {
            may_have_opened = true;
            self.act_once(action).await?;
        }
        if let Some(view) =
            self.rig.sight().filter(|_| may_have_opened).map(|sight| sight.view.clone())
            && self.rig.actors[0].has_keyboard(&view).await?
        {
            self.act_once(Action::Back).await?;
        }
        Ok(())
    }

    async fn act_once(&mut self, action: Action) -> Result<(), Stop> {
        let played = self.rig.act(action, self.pictures).await?;
        let crash = played.crash.as_ref().map(crashed);
        if let Some(play) = self.plays.last_mut() {
            play.steps.push(played);
        }
        crash.map_or(Ok(()), Err)
    }

    async fn rest(&mut self, time: Duration) -> Result<(), Stop> {
        let device = self.rig.actors[0].device.clone();
        device.pause(time).await.map_err(blame(&device))?;
        let sight = self.rig.observe(Duration::ZERO, self.pictures).await?;
        sight.crashes.first().map(crashed).map_or(Ok(()), Err)
    }

    /// The first screen on which `is_ready` holds.
    async fn wait(
        &mut self,
        patience: Duration,
        is_ready: impl Fn(&View) -> bool,
    ) -> Result<Option<Sight>, Stop> {
        let (start, mut paused, mut pause) =
            (Instant::now(), Duration::ZERO, Duration::from_millis(250));
        loop {
            let left = patience.saturating_sub(start.elapsed().max(paused));
            let ready = self.rig.sight().filter(|sight| is_ready(&sight.view));
            if ready.is_some() || left.is_zero() {
                return Ok(ready.cloned());
            }
            self.rest(pause.min(left)).await?;
            paused += pause;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }
}
