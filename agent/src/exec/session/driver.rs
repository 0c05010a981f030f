//! Resets the app on one device, gives it input, and changes its settings.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tandem_analysis::screen::View;
use tandem_shared::{
    action::Action, campaign::Key, crash::Crash, setting::Setting, strategy::Strategy,
};

use super::{
    app::InstalledApp,
    dialog::SystemDialog,
    observer::Observer,
    secrets::{Secrets, check_secrets},
};
use crate::{
    device::{Applied, Device, DeviceError, Typed},
    exec::error::{Aborted, ExecError, InputError, Stop, Transient, blame},
};

const SWIPE: Duration = Duration::from_millis(600);

/// An action, aimed at one device's screen.
#[derive(Clone)]
pub enum Input {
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
    /// Types the secret of this name.
    Secret(Arc<View>, usize, String),
    Open(String),
    Rotate(bool),
}

impl Input {
    /// The ways back into an app that was left, the gentlest first.
    pub const WAYS_BACK: [Self; 3] = [Self::Back, Self::Resume, Self::Launch];

    /// The input for an action that has no widget.
    pub fn without_widget(action: &Action) -> Option<Self> {
        match action {
            Action::Launch => Some(Self::Launch),
            Action::Open { link } => Some(Self::Open(link.clone())),
            Action::Back => Some(Self::Back),
            Action::Enter => Some(Self::Enter),
            Action::Home => Some(Self::Home),
            Action::Rotate { rotated } => Some(Self::Rotate(*rotated)),
            Action::Tap { .. }
            | Action::LongTap { .. }
            | Action::Scroll { .. }
            | Action::Type { .. }
            | Action::TypeSecret { .. } => None,
        }
    }

    /// The input that does `action` to `node`; none if the keyboard covers that.
    pub fn aimed(action: &Action, view: &Arc<View>, node: usize) -> Option<Self> {
        match action {
            Action::LongTap { .. } => view.touch_point(node).map(Self::LongTap),
            Action::Scroll { direction, .. } => view.swipe(node, *direction).map(Self::Swipe),
            Action::Type { text, .. } => Some(Self::Type(view.clone(), node, text.clone())),
            Action::TypeSecret { name, .. } => Some(Self::Secret(view.clone(), node, name.clone())),
            _ => view.touch_point(node).map(Self::Tap),
        }
    }
}

/// How much of the app a reset takes back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reset {
    Full,
    /// Its data stays, so that it need not be set up again.
    KeepingData,
}

/// A device with the app on it.
pub struct AppDriver {
    pub device: Arc<Device>,
    pub app: Arc<InstalledApp>,
    pub observer: Observer,
    /// How often the set-up's steps have been played.
    pub set_ups: u64,
    pub secrets_typed: u64,
    /// The activities that the set-up went through.
    pub set_up_activities: BTreeSet<String>,
    /// The strategies whose settings are not at their normal values.
    changed: Vec<Strategy>,
    rotated: bool,
}

impl AppDriver {
    /// Prepares a device that has the app.
    pub async fn new(device: Arc<Device>, app: Arc<InstalledApp>) -> Result<Self, ExecError> {
        check_secrets(&app.config, device.serial())?;
        let observer = Observer::new(device.clone(), app.clone(), Secrets::all()?);
        device.prepare().await.map_err(blame(&device))?;
        device.hold_clock(true).await.map_err(blame(&device))?;
        Ok(Self {
            device,
            app,
            observer,
            set_ups: 0,
            secrets_typed: 0,
            set_up_activities: BTreeSet::new(),
            changed: Vec::new(),
            rotated: false,
        })
    }

    /// Puts every setting back to normal, and leaves the app stopped.
    pub async fn reset(&mut self, reset: Reset) -> Result<(), ExecError> {
        let (device, app) = (self.device.clone(), self.app.clone());
        let fault = blame(&device);
        device.force_stop(&app.package).await.map_err(&fault)?;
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
        if !app.config.keep_data && reset == Reset::Full {
            device.clear_data(&app.package).await.map_err(&fault)?;
        }
        if !app.runtime_permissions.is_empty() {
            self.set(&Setting::Permissions { only: None, granted: true }).await?;
        }
        // What the last play left in the log is not the next one's.
        device.new_crashes().await.map_err(&fault)?;
        Ok(())
    }

    pub async fn set(&self, setting: &Setting) -> Result<Applied, ExecError> {
        self.device.set(setting, &self.app.package).await.map_err(blame(&self.device))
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

    /// Turns the device away from how the episode's events have left it, or back.
    async fn turn(&self, away: bool) -> Result<Applied, ExecError> {
        let is_upright = self.observer.last_view().is_some_and(|view| view.screen().rotation == 0);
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
        self.device.kill_in_background(&self.app.package).await.map_err(blame(&self.device))
    }

    /// Whether the keyboard is open. Only the UI server's dumps show it.
    pub async fn has_keyboard(&self, view: &View) -> Result<bool, ExecError> {
        if self.device.has_ui_server() {
            return Ok(view.keyboard().is_some());
        }
        self.device.shows_keyboard().await.map_err(blame(&self.device))
    }

    /// Gives the input, and does not wait for its effect.
    pub async fn act(&mut self, input: Input) -> Result<(), Stop> {
        let (device, app) = (self.device.clone(), self.app.clone());
        let done = match input {
            Input::Launch => device.launch(&app.component).await,
            Input::Home => match device.leave_app(&app.package).await {
                Ok(()) => device.resume(&app.component).await,
                failed => failed,
            },
            Input::Resume => device.resume(&app.component).await,
            Input::Back => device.key(Key::Back).await,
            Input::Enter => device.key(Key::Enter).await,
            Input::Tap(at) => device.tap(at).await,
            Input::LongTap(at) => device.long_tap(at).await,
            Input::Swipe([from, to]) => device.swipe(from, to, SWIPE).await,
            Input::Type(view, node, text) => {
                match device.set_text(view.screen(), node, &text).await {
                    Ok(Typed::Failed(reason)) => {
                        return Err(Transient::Typing(reason).into());
                    }
                    typed => typed.map(drop),
                }
            }
            Input::Secret(view, node, name) => {
                return match self.type_secret(&view, node, &name).await? {
                    Typed::Failed(reason) => Err(Transient::Typing(reason).into()),
                    _ => Ok(()),
                };
            }
            Input::Open(link) => match device.open_link(&app.package, &link).await {
                Ok(Some(_)) => return Err(Aborted::NoLink(link).into()),
                opened => opened.map(drop),
            },
            Input::Rotate(rotated) => {
                let applied = self.set(&Setting::Rotated(rotated)).await?;
                self.rotated = device.is_turned();
                return match applied {
                    Applied::Unsupported(reason) => Err(Aborted::CannotTurn(reason).into()),
                    _ => Ok(()),
                };
            }
        };
        Ok(done.map_err(blame(&device))?)
    }

    pub async fn type_secret(
        &mut self,
        view: &View,
        field: usize,
        name: &str,
    ) -> Result<Typed, ExecError> {
        // A farm checks its grants against that list, and does not look inside a flow.
        if !self.app.config.secret_names().any(|listed| listed == name) {
            return Err(InputError::UnlistedSecret(name.to_owned()).into());
        }
        let (device, fault) = (&self.device, blame(&self.device));
        if !self.app.config.keep_data {
            device.note_sign_in(&self.app.package).map_err(&fault)?;
        }
        self.secrets_typed += 1;
        let secret = self.observer.secrets.get(name, device.serial())?;
        device.set_secret(view.screen(), field, secret).await.map_err(fault)
    }

    /// The last lines that the app has logged, without secrets. `crash` names its process if that has died.
    pub async fn recent_log(&self, crash: Option<&Crash>) -> Result<Vec<String>, ExecError> {
        const LONGEST_LINE: usize = 300;
        let log = self.device.log_of(&self.app.package, crash.and_then(|crash| crash.pid)).await;
        let log = self.observer.secrets.blank_text(&log.map_err(blame(&self.device))?);
        let lines = log.lines().filter(|line| !line.starts_with("---"));
        Ok(lines.map(|line| line.chars().take(LONGEST_LINE).collect()).collect())
    }

    /// `action`, with `x` for each character that this device cannot type.
    pub fn typable(&self, mut action: Action) -> Action {
        if let Action::Type { text, .. } = &mut action
            && !self.device.can_type(text)
        {
            *text = text.replace(|c: char| !c.is_ascii_graphic() && c != ' ', "x");
        }
        action
    }

    /// Answers a dialog of the system's or closes its shade, if `view` shows one.
    pub async fn answer_dialog(&self, view: &View) -> Result<(), ExecError> {
        let answered = match SystemDialog::on(view, self.changed.iter().any(Strategy::declines)) {
            Some((_, Some(button))) => self.device.tap(view.node(button).bounds.centre()).await,
            Some((_, None)) => self.device.key(Key::Back).await,
            None => Ok(()),
        };
        answered.map_err(blame(&self.device))
    }

    /// Leaves the app stopped, so that it does nothing while its settings are put back.
    pub async fn stop_app(&self) {
        if let Err(error) = self.device.force_stop(&self.app.package).await {
            tracing::debug!(%error, "the app was left running");
        }
    }
}
