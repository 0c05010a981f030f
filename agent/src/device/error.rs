//! Why a call to a device failed.

use std::{io, path::PathBuf};

use crate::adb::AdbError;

/// Unless [`Self::is_permanent`], a fault of the farm.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error(transparent)]
    Adb(#[from] AdbError),
    #[error("Android has not finished booting, or its system server is down")]
    NotBooted,
    #[error("it runs API level {api}; Tandem needs 25 (Android 7.1) or later")]
    TooOld { api: u32 },
    #[error("its screen is locked; unlock it, and set its screen lock to None or Swipe")]
    Locked,
    #[error(
        "user {0} is in front, and Tandem would change another user's apps; switch to the owner with `adb shell am switch-user 0`"
    )]
    OtherUser(u32),
    #[error(
        "its log is off, so crashes would go unseen; give the logger a buffer in Developer options"
    )]
    NoLog,
    #[error(
        "{serial} is a physical device, and Tandem did not put {what} there, so it will not {harm}; \
         {other_way}, or allow it with --clear-data (on a farm, that is the agent's option)"
    )]
    Owners { serial: String, what: String, harm: &'static str, other_way: &'static str },
    #[error("{what} failed: {answer}")]
    Failed { what: &'static str, answer: String },
    #[error("the UI server does not work: {0}")]
    UiServer(String),
    #[error(
        "another tool holds its UI Automator connection; stop Appium, Maestro or the running \
         instrumentation test"
    )]
    UiAutomatorTaken,
    /// The input may or may not have happened. The device can still be used.
    #[error("the UI server died while it was sending input")]
    Interrupted,
    /// Says something about the screen, and nothing about the device's health.
    #[error(
        "the screen never stands still, so `uiautomator dump` cannot read it; run `tandem setup`, and for a phone give --expose-ui-server"
    )]
    NeverIdle,
    #[error("its network did not come back; check its Wi-Fi or mobile data")]
    NetworkDown,
    #[error("cannot install the app: {code}{advice}")]
    Install { code: String, advice: &'static str, permanent: bool },
    #[error("cannot start {component}: {reason}")]
    CannotStart { component: String, reason: String },
    #[error("cannot write {path} on the device: {reason}")]
    Push { path: String, reason: String },
    #[error("cannot read {}: {source}", .path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", .path.display())]
    Save { path: PathBuf, source: io::Error },
    #[error("cannot use the journal of original settings, {}: {source}", .path.display())]
    Journal { path: PathBuf, source: io::Error },
    #[error("could not put back {what}; it will be tried again when the device is next used")]
    NotRestored { what: String },
}

impl DeviceError {
    /// Whether the device is healthy, and would refuse the same again.
    pub fn is_permanent(&self) -> bool {
        matches!(
            self,
            Self::Install { permanent: true, .. }
                | Self::CannotStart { .. }
                | Self::File { .. }
                | Self::Owners { .. }
        )
    }

    /// Whether the campaign fails here for what this device is or holds, so that another may do.
    pub(crate) fn is_mismatch(&self) -> bool {
        match self {
            Self::Install { code, permanent, .. } => *permanent && !is_faulty_apk(code),
            Self::Owners { .. } => true,
            _ => false,
        }
    }

    /// Whether the fault is this host's: its disk, or its adb server.
    pub(crate) fn is_hosts(&self) -> bool {
        matches!(
            self,
            Self::Adb(AdbError::NoServer { .. }) | Self::Save { .. } | Self::Journal { .. }
        )
    }

    pub(super) fn failed(what: &'static str, answer: &str) -> Self {
        Self::Failed { what, answer: gist(answer) }
    }
}

/// Whether Android refused an APK for what is in it alone.
fn is_faulty_apk(code: &str) -> bool {
    ["PARSE_FAILED", "INVALID_APK", "MISSING_SPLIT"].iter().any(|part| code.contains(part))
}

/// The line of a tool's answer that says most about what went wrong.
pub(super) fn gist(answer: &str) -> String {
    let lines = || answer.lines().map(str::trim).filter(|line| !line.is_empty());
    let telling = lines().find(|line| line.contains("Exception:") || line.starts_with("Error:"));
    telling.or(lines().next()).unwrap_or("no answer").chars().take(300).collect()
}
