//! Why an attempt fails, and why an episode ends early.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tandem_analysis::screen::TestFailure;
use tandem_shared::{action::Target, strategy::Strategy};

use crate::device::{Device, DeviceError};

/// Why a [`Sink`](super::Sink) can take no more.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Why an attempt ended without a result.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    /// The campaign is wrong. Another attempt would fail alike, and no device is to blame.
    #[error(transparent)]
    Input(#[from] InputError),
    /// One of the campaign's set-up steps failed.
    #[error("set-up failed on {}: {}", .0.serial, .0.problem)]
    Step(Arc<FailedStep>),
    /// The device is healthy, and cannot take the app. Another may.
    #[error("{problem}")]
    Unfit { serial: String, problem: Mismatch },
    /// The app could not be made ready. Another attempt may work, and no device is to blame.
    #[error("set-up failed on {serial}: {problem}")]
    Setup { serial: String, problem: NotReady },
    /// The app's process ended for want of something that is no fault of the app or the device.
    #[error("JVM devices do not support {0}")]
    NotSupported(String),
    /// A device failed. Another pair may do.
    #[error("device {serial} failed: {source}")]
    Device { serial: String, source: DeviceError },
    /// The artifacts could not be stored.
    #[error("cannot store artifacts: {0}")]
    Sink(SinkError),
}

/// Where set-up steps stopped. No secret is in it.
#[derive(Debug)]
pub struct FailedStep {
    pub serial: String,
    pub package: String,
    pub problem: String,
    /// A secret had been typed, so each further try may count against an account.
    pub is_login: bool,
    pub activity: String,
    pub hierarchy: Arc<str>,
    pub screenshot: Option<Bytes>,
}

/// What is wrong with a campaign.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the campaign has no cell {0}")]
    NoCell(usize),
    #[error("there is no device to run on")]
    NoDevice,
    #[error("the file `{0}` was not uploaded")]
    NotUploaded(String),
    #[error("cannot use {what}: {cause}")]
    Unusable { what: String, cause: SinkError },
    #[error("`app.package` is {named}, but the APK holds {found}; leave the key out")]
    OtherPackage { named: String, found: String },
    #[error("`explore.model` is of {found}, not of {package}")]
    OtherModel { package: String, found: String },
    #[error("{0} has no launcher icon; name one of its activities in `app.activity`")]
    NoLauncher(String),
    #[error("a flow types the secret `{0}`, which `app.secrets` does not list")]
    UnlistedSecret(String),
    #[error(
        "the events of {0} are methods, which only JVM devices can log; give its APK and --jvm"
    )]
    MethodEvents(String),
    #[error("a benchmark needs a bug, a tool and a device")]
    NoBenchmark,
    #[error("a run of {tool} needs `{{{name}}}`; give the app's `apk`")]
    NoPlaceholder { tool: String, name: String },
    #[error("these devices cannot do {}: {reason}", strategy.label())]
    Unsupported { strategy: Strategy, reason: String },
    /// Any device would refuse alike.
    #[error(transparent)]
    Refused(DeviceError),
}

/// Why a healthy device cannot take an app.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("{package} is not installed on {serial}; give its APK")]
    NotInstalled { package: String, serial: String },
    #[error("the devices have different versions of {0}; give the APK to test")]
    Versions(String),
    #[error(
        "{package} on {serial} holds a login of {holder}'s; leave out `keep_data`, which clears it"
    )]
    OthersLogin { package: String, serial: String, holder: String },
    /// This process lacks a secret, as this text says.
    #[error("{0}")]
    NoSecret(String),
    #[error(transparent)]
    Refused(DeviceError),
}

impl Mismatch {
    pub(super) fn on(self, serial: &str) -> ExecError {
        ExecError::Unfit { serial: serial.to_owned(), problem: self }
    }
}

/// The error for a file of the campaign that cannot be used.
pub(super) fn unusable(what: impl Into<String>, cause: impl Into<SinkError>) -> ExecError {
    InputError::Unusable { what: what.into(), cause: cause.into() }.into()
}

/// Why the app could not be made ready.
#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error(
        "{0} was never tested, since a simulated device does not run an APK's code; use --jvm or an emulator"
    )]
    Placeholder(String),
    #[error("Android said that it had installed {0}, but does not have it")]
    NotKept(String),
    #[error("the app cannot be tested: {0}")]
    Untestable(String),
    /// A benchmark's tool or login script failed, as this text says.
    #[error("{0}")]
    Tool(String),
}

/// Makes a failed call the device's fault, or the campaign's if any device would fail alike.
pub(super) fn blame(device: &Device) -> impl Fn(DeviceError) -> ExecError {
    |source| match source.is_permanent() {
        true if source.is_mismatch() => Mismatch::Refused(source).on(device.serial()),
        true => InputError::Refused(source).into(),
        false => ExecError::Device { serial: device.serial().to_owned(), source },
    }
}

/// Why an episode cannot go on.
#[derive(Debug, thiserror::Error)]
pub(super) enum Stop {
    /// The next step cannot be played, and nothing is known to be wrong with the app.
    #[error(transparent)]
    Aborted(#[from] Aborted),
    /// A passing fault of a device spoilt the step. Another try may work.
    #[error(transparent)]
    Transient(#[from] Transient),
    /// The device turned out not to support a strategy, for the given reason.
    #[error("{1}")]
    Unsupported(Strategy, String),
    /// The whole attempt fails.
    #[error(transparent)]
    Fault(ExecError),
}

impl Stop {
    /// Separates a fault, which ends the attempt, from a stop that ends only the episode.
    pub fn of(ended: Result<(), Self>) -> Result<Option<Self>, ExecError> {
        match ended {
            Err(Self::Fault(fault)) => Err(fault),
            other => Ok(other.err()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Aborted {
    #[error("the app is not open")]
    NotOpen,
    #[error("the app did not stay open")]
    Closed,
    #[error("the app crashed ({0})")]
    Crashed(String),
    #[error("{0} is not on the screen")]
    NoWidget(Box<Target>),
    #[error("{0} is blocked by `never_tap`")]
    Blocked(Box<Target>),
    #[error("no screen of the app takes the link {0}")]
    NoLink(String),
    #[error("the screens never stood still")]
    Restless,
    #[error("system dialogs keep coming")]
    EndlessDialogs,
    #[error("the keyboard was open in only one of the plays")]
    UnevenKeyboards,
    #[error("the reference did not get this far")]
    RecordingEnded,
    #[error("an action had not ended after {}", humantime::format_duration(*.0))]
    Stalled(Duration),
    #[error("{0}")]
    CannotTurn(String),
    #[error(transparent)]
    Test(TestFailure),
    /// The set-up failed in mid-episode, or a JVM device lacks what the app needs.
    #[error(transparent)]
    App(ExecError),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Transient {
    #[error(transparent)]
    Device(DeviceError),
    #[error("typing failed: {0}")]
    Typing(String),
    #[error("{0} got in the way")]
    Obstacle(String),
    #[error("another app came to the front")]
    OtherApp,
}

impl From<ExecError> for Stop {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Device {
                source: source @ (DeviceError::Interrupted | DeviceError::NeverIdle),
                ..
            } => Transient::Device(source).into(),
            ExecError::NotSupported(_) => Aborted::App(error).into(),
            error => Self::Fault(error),
        }
    }
}
