//! One device, as the executor uses it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use tandem_analysis::view::View;
use tandem_shared::{
    action::Action, campaign::Key, crash::Crash, setting::Setting, strategy::Strategy,
};

use super::{ExecError, job::blame, secrets::Secrets, subject::Subject};
use crate::device::{Applied, Device, DeviceError, Typed, dialogs};

/// Slow enough not to fling a list, which would stop at a different row on each device.
const SWIPE: Duration = Duration::from_millis(600);

/// What a device showed at one moment.
#[derive(Clone)]
pub(super) struct Sight {
    pub view: Arc<View>,
    /// Empty unless it was asked for.
    pub activity: String,
    pub screenshot: Option<Bytes>,
    /// The app's, since the last look that asked for them.
    pub crashes: Vec<Crash>,
    pub toast: Option<String>,
}

/// What to read beside the hierarchy.
#[derive(Clone, Copy, Default)]
pub(super) struct Extras {
    /// The activity and the crashes.
    pub log: bool,
    pub screenshot: bool,
    pub toast: bool,
}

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
    pub secrets: Secrets,
    /// How often the set-up's steps have been played.
    pub set_ups: u64,
    /// The strategies whose settings are not at their normal values.
    changed: Vec<Strategy>,
    rotated: bool,
    last_view: Option<Arc<View>>,
}

impl Actor {
    pub async fn new(device: Arc<Device>, subject: Arc<Subject>) -> Result<Self, ExecError> {
        let secrets =
            Secrets::read(&subject.app, device.serial(), |name| std::env::var(name).ok())?;
        device.prepare().await.map_err(blame(&device))?;
        Ok(Self {
            device,
            subject,
            secrets,
            set_ups: 0,
            changed: Vec::new(),
            rotated: false,
            last_view: None,
        })
    }

    /// Puts every setting back to normal, and leaves the app stopped and as after its set-up.
    pub async fn reset(&mut self) -> Result<(), ExecError> {
        let (device, subject) = (self.device.clone(), self.subject.clone());
        let fault = blame(&device);
        device.force_stop(&subject.package).await.map_err(&fault)?;
        let mut normal: Vec<_> = self.changed.iter().rev().flat_map(Strategy::normal).collect();
        normal.extend(self.rotated.then_some(Setting::Rotated(false)));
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
            self.set_up().await?;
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
            let setting = match setting {
                Setting::Rotated(turn) => Setting::Rotated(turn != self.rotated),
                other => other,
            };
            match self.set(&setting).await? {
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
                self.rotated = rotated;
                return match self.set(&Setting::Rotated(rotated)).await? {
                    Applied::Unsupported(reason) => Err(Stop::Derailed(reason)),
                    _ => Ok(()),
                };
            }
        };
        Ok(done.map_err(blame(&device))?)
    }

    pub async fn view(&mut self) -> Result<Arc<View>, ExecError> {
        Ok(self.look(Duration::ZERO, Extras::default()).await?.view)
    }

    /// Waits for `pause`, and then reads the screen and the extras all at once.
    pub async fn look(&mut self, pause: Duration, extras: Extras) -> Result<Sight, ExecError> {
        let (device, package) = (&self.device, &self.subject.package);
        let read = async {
            if !pause.is_zero() {
                device.pause(pause).await?;
            }
            let dump = async {
                // A screenshot outlasts one dump, and what changed meanwhile must show in the last.
                if extras.screenshot {
                    device.dump().await?;
                }
                device.dump().await
            };
            // Each is read to its end, since a crash that was read and dropped is lost.
            let (screen, glance, screenshot, toast) = tokio::join!(
                dump,
                async { if extras.log { device.glance().await } else { Ok(Default::default()) } },
                async { if extras.screenshot { device.screenshot().await } else { Ok(None) } },
                async { if extras.toast { device.last_toast().await } else { Ok(None) } },
            );
            Ok((screen?, glance?, screenshot?, toast?))
        };
        let (screen, glance, screenshot, toast) = read.await.map_err(blame(device))?;
        if let Some(what) = glance.unsupported {
            return Err(ExecError::NotSupported(self.secrets.blank_text(&what)));
        }
        let screen = self.secrets.blank_screen(screen);
        let view = match self.last_view.take() {
            Some(view) if Arc::ptr_eq(view.screen(), &screen) => view,
            _ => Arc::new(View::new(screen, package)),
        };
        self.last_view = Some(view.clone());
        let crashes = self.own_crashes(glance.crashes)?;
        Ok(Sight {
            activity: glance.foreground.map(|activity| activity.class).unwrap_or_default(),
            screenshot: screenshot
                .and_then(|png| self.secrets.blank_screenshot(png, view.screen())),
            toast: toast.map(|toast| self.secrets.blank_text(&toast)),
            crashes,
            view,
        })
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
        let before = self.last_view.as_ref().map(|view| view.outline());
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

    /// Answers a system dialog, if there is one, and says what was done.
    pub async fn answer_dialog(&self, view: &View) -> Result<Option<Dialog>, ExecError> {
        let screen = view.screen();
        let (button, dialog) = if let Some(error) = dialogs::error_dialog(screen) {
            // Whose it is does not matter here: the app's crashes and ANRs are read from the log.
            (error.wait.unwrap_or(error.close), Dialog::Error(error.title))
        } else if let Some(prompt) = dialogs::permission_prompt(screen) {
            (prompt.allow, Dialog::Permission)
        } else {
            return Ok(None);
        };
        self.device.tap(screen.nodes[button].bounds.centre()).await.map_err(blame(&self.device))?;
        Ok(Some(dialog))
    }
}

/// A system dialog that was answered.
pub(super) enum Dialog {
    /// With its title.
    Error(String),
    Permission,
}
