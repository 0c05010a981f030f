//! One device, as the executor uses it.

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use tandem_analysis::view::View;
use tandem_shared::{
    action::Action, campaign::Key, crash::Crash, setting::Setting, strategy::Strategy,
};

pub(super) use super::look::{Extras, Sight};
use super::{
    ExecError,
    job::blame,
    look::Seen,
    secrets::{Secrets, check_secrets},
    subject::Subject,
};
use crate::device::{Applied, Device, DeviceError, Typed, dialogs};

const SWIPE: Duration = Duration::from_millis(600);

/// An action, aimed at one device's screen.
#[derive(Clone)]
pub(super) enum Input {
    Launch,
    /// Goes to the home screen and comes back.
    Home,
    Resume,
    Back,
    Enter,
    Tap((i32, i32)),
    LongTap((i32, i32)),
    Swipe([(i32, i32); 2]),
    Type(Arc<View>, usize, String),
    Rotate(bool),
}

impl Input {
    /// What does `action` to `node`; none if the keyboard covers that.
    pub fn aimed(action: &Action, view: &Arc<View>, node: usize) -> Option<Self> {
        match action {
            Action::LongTap { .. } => view.touch_point(node).map(Self::LongTap),
            Action::Scroll { direction, .. } => view.swipe(node, *direction).map(Self::Swipe),
            Action::Type { text, .. } => Some(Self::Type(view.clone(), node, text.clone())),
            _ => view.touch_point(node).map(Self::Tap),
        }
    }
}

/// Why a play cannot go on.
#[derive(Debug)]
pub(super) enum Stop {
    /// The devices can no longer be compared, and nothing is known to be wrong with the app.
    Derailed(String),
    /// The same, because of a passing fault of a device. Another try may work.
    Disturbed(String),
    /// The device turned out not to support a strategy.
    Unsupported(Strategy, String),
    Fault(ExecError),
}

impl From<ExecError> for Stop {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Device {
                source: source @ (DeviceError::Interrupted | DeviceError::NeverIdle),
                ..
            } => Self::Disturbed(source.to_string()),
            ExecError::NotSupported(_) => Self::Derailed(error.to_string()),
            error => Self::Fault(error),
        }
    }
}

/// A device with the app on it.
pub(super) struct Actor {
    pub device: Arc<Device>,
    pub subject: Arc<Subject>,
    pub secrets: Arc<Secrets>,
    /// How often the set-up's steps have been played.
    pub set_ups: u64,
    pub set_up_activities: BTreeSet<String>,
    /// The strategies whose settings are not at their normal values.
    changed: Vec<Strategy>,
    rotated: bool,
    pub seen: Seen,
}

impl Actor {
    pub async fn new(device: Arc<Device>, subject: Arc<Subject>) -> Result<Self, ExecError> {
        check_secrets(&subject.app, device.serial())?;
        let secrets = Secrets::all()?;
        device.prepare().await.map_err(blame(&device))?;
        Ok(Self {
            device,
            subject,
            secrets,
            set_ups: 0,
            set_up_activities: BTreeSet::new(),
            changed: Vec::new(),
            rotated: false,
            seen: Seen::default(),
        })
    }

    /// Puts every setting back to normal, and leaves the app stopped and as after its set-up.
    pub async fn reset(&mut self) -> Result<(), ExecError> {
        let (device, subject) = (self.device.clone(), self.subject.clone());
        let fault = blame(&device);
        device.force_stop(&subject.package).await.map_err(&fault)?;
        let mut normal: Vec<_> = self.changed.iter().rev().flat_map(Strategy::normal).collect();
        normal.extend(device.is_turned().then_some(Setting::Rotated(false)));
        normal.retain(|setting| !matches!(setting, Setting::Permissions { .. }));
        for setting in &normal {
            if let Applied::Unsupported(reason) = self.set(setting).await? {
                return Err(fault(DeviceError::NotRestored {
                    what: format!("a setting ({setting}: {reason})"),
                }));
            }
        }
        (self.changed, self.rotated) = (Vec::new(), false);
        if !subject.app.keep_data {
            device.clear_data(&subject.package).await.map_err(&fault)?;
        }
        if !subject.runtime_permissions.is_empty() {
            self.set(&Setting::Permissions { only: None, granted: true }).await?;
        }
        // What the last play left in the log is not the next one's.
        device.new_crashes().await.map_err(&fault)?;
        if subject.app.setup.is_some() {
            device.launch(&subject.component).await.map_err(&fault)?;
            self.set_up_after_reset().await?;
        }
        Ok(())
    }

    pub async fn set(&self, setting: &Setting) -> Result<Applied, ExecError> {
        self.device.set(setting, &self.subject.package).await.map_err(blame(&self.device))
    }

    /// Brings a strategy's settings to their changed or their normal values. Gives the most
    /// telling answer of the device.
    pub async fn apply(&mut self, strategy: &Strategy, change: bool) -> Result<Applied, Stop> {
        if change {
            self.changed.push(strategy.clone());
        }
        let mut outcome = Applied::Done;
        for setting in if change { strategy.changes() } else { strategy.normal() } {
            let applied = match setting {
                Setting::Rotated(turn) => self.turn(turn).await?,
                other => self.set(&other).await?,
            };
            match applied {
                Applied::Unsupported(reason) => {
                    return Err(Stop::Unsupported(strategy.clone(), reason));
                }
                Applied::Done => {}
                telling => outcome = telling,
            }
        }
        if !change {
            self.changed.retain(|other| other != strategy);
        }
        Ok(outcome)
    }

    /// Turns the device away from how the play holds it, or back.
    async fn turn(&self, away: bool) -> Result<Applied, ExecError> {
        let is_upright = self.seen.view().is_some_and(|view| view.screen().rotation == 0);
        if self.rotated && away && is_upright {
            return Ok(Applied::NotApplicable("this screen has a fixed orientation".to_owned()));
        }
        let applied = self.set(&Setting::Rotated(away != self.rotated)).await?;
        // The other device is still locked sideways, even under a screen that cannot turn.
        if self.rotated && !away && !self.device.is_turned() {
            self.device.keep_turned().await.map_err(blame(&self.device))?;
        }
        Ok(applied)
    }

    /// Fails if a crash would go unseen.
    pub async fn check_log(&self) -> Result<(), ExecError> {
        self.device.check_log().await.map_err(blame(&self.device))
    }

    pub async fn kill(&self) -> Result<Applied, ExecError> {
        self.device.kill_in_background(&self.subject.package).await.map_err(blame(&self.device))
    }

    pub async fn act(&mut self, input: Input) -> Result<(), Stop> {
        let opens = matches!(input, Input::Launch);
        self.touch(input).await?;
        if opens { self.set_up_again().await } else { Ok(()) }
    }

    /// Whether the keyboard is open. Only the UI server's dumps show it.
    pub async fn has_keyboard(&self, view: &View) -> Result<bool, ExecError> {
        if self.device.has_ui_server() {
            return Ok(view.keyboard().is_some());
        }
        self.device.shows_keyboard().await.map_err(blame(&self.device))
    }

    /// Gives the input alone, with no set-up after a launch.
    pub async fn touch(&mut self, input: Input) -> Result<(), Stop> {
        let (device, subject) = (self.device.clone(), self.subject.clone());
        let done = match input {
            Input::Launch => device.launch(&subject.component).await,
            Input::Home => match device.leave_app(&subject.package).await {
                Ok(()) => device.resume(&subject.component).await,
                failed => failed,
            },
            Input::Resume => device.resume(&subject.component).await,
            Input::Back => device.key(Key::Back).await,
            Input::Enter => device.key(Key::Enter).await,
            Input::Tap(at) => device.tap(at).await,
            Input::LongTap(at) => device.long_tap(at).await,
            Input::Swipe([from, to]) => device.swipe(from, to, SWIPE).await,
            Input::Type(view, node, text) => {
                match device.set_text(view.screen(), node, &text).await {
                    Ok(Typed::Failed(reason)) => {
                        return Err(Stop::Disturbed(format!("typing failed: {reason}")));
                    }
                    typed => typed.map(drop),
                }
            }
            Input::Rotate(rotated) => {
                let applied = self.set(&Setting::Rotated(rotated)).await?;
                self.rotated = device.is_turned();
                return match applied {
                    Applied::Unsupported(reason) => Err(Stop::Derailed(reason)),
                    _ => Ok(()),
                };
            }
        };
        Ok(done.map_err(blame(&device))?)
    }

    /// Those of the app, without secrets. A crash of Android itself is a fault.
    pub fn own_crashes(&self, mut crashes: Vec<Crash>) -> Result<Vec<Crash>, ExecError> {
        if crashes.iter().any(|crash| crash.process == "system_server" && crash.exception != "ANR")
        {
            return Err(blame(&self.device)(DeviceError::NotBooted));
        }
        crashes.retain(|crash| crash.belongs_to(&self.subject.package));
        for crash in &mut crashes {
            crash.message = self.secrets.blank_text(&crash.message);
            crash.stack = self.secrets.blank_text(&crash.stack);
        }
        Ok(crashes)
    }

    /// Lets the app answer a change that is about to be undone: until it has drawn something new
    /// twice, or for `longest`. Gives the outline of what it then shows.
    pub async fn rest(&mut self, longest: Duration) -> Result<Option<u64>, ExecError> {
        let before = self.seen.view().map(|view| view.outline());
        let (start, mut paused, mut pause) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        let mut last = before;
        while start.elapsed().max(paused) < longest {
            let view = self.look(pause, Extras::default()).await?.view;
            let now = Some(view.outline());
            if now == last && now != before && !view.is_blank() {
                break;
            }
            paused += pause;
            pause = if now == last || view.is_blank() {
                longest / 4
            } else {
                Duration::from_millis(20)
            };
            last = now;
        }
        Ok(last)
    }

    /// Answers a dialog of the system's or closes its shade, if need be, and says what was done.
    pub async fn answer_dialog(&self, view: &View) -> Result<Option<Dialog>, ExecError> {
        let Some((dialog, button)) = Dialog::on(view) else { return Ok(None) };
        let answered = match button {
            Some(button) => self.device.tap(view.node(button).bounds.centre()).await,
            None => self.device.key(Key::Back).await,
        };
        answered.map(|()| Some(dialog)).map_err(blame(&self.device))
    }
}

/// A window of the system's that is in the app's way.
pub(super) enum Dialog {
    /// With its title.
    Error(String),
    Permission,
    Notice,
    Shade,
}

impl Dialog {
    /// The one on the screen, with the button to press. Back closes one that has none.
    pub fn on(view: &View) -> Option<(Self, Option<usize>)> {
        let screen = view.screen();
        if let Some(error) = dialogs::error_dialog(screen) {
            // Whose it is does not matter here: the app's crashes and ANRs are read from the log.
            Some((Self::Error(error.title), Some(error.wait.unwrap_or(error.close))))
        } else if let Some(prompt) = dialogs::permission_prompt(screen) {
            Some((Self::Permission, Some(prompt.allow)))
        } else if let Some(button) = dialogs::notice(screen) {
            Some((Self::Notice, Some(button)))
        } else {
            (!view.in_app() && dialogs::is_shade_open(screen)).then_some((Self::Shade, None))
        }
    }
}
