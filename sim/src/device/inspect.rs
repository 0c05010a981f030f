//! The truth about a device, whatever it tells adb.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Device;
use crate::android::files::resolve;
use crate::shell::Shell;
use crate::ui::{Environment, Window};
use crate::{Operation, locked};

/// Everything that a campaign may change and must put back.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// What apps experience. Its `network` is the one that will be up once the radios have settled.
    pub in_force: Environment,
    /// What `settings get` would print, by `NAMESPACE/KEY`.
    pub stored: BTreeMap<String, String>,
    /// Whether airplane mode is really on.
    pub airplane: bool,
    /// Whether `dumpsys battery unplug` holds.
    pub battery_unplugged: bool,
    /// Whether a task is in split screen.
    pub split_screen: bool,
}

/// What a command line printed, and how it ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellOutput {
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// The exit status.
    pub status: u8,
}

impl Device {
    /// The settings as they really are.
    pub fn settings(&self) -> Settings {
        let android = self.android();
        Settings {
            in_force: Environment {
                network: android.radios.network(u64::MAX),
                ..android.environment().clone()
            },
            stored: android.settings.clone(),
            airplane: android.radios.airplane,
            battery_unplugged: android.unplugged,
            split_screen: android.display.tasks().iter().any(|task| task.split),
        }
    }

    /// Runs a command line as the shell user. It takes device time, but meets no scripted or random fault.
    pub async fn shell(self: &Arc<Self>, command: &str) -> ShellOutput {
        let (stdout, stderr, status) = Shell::capture(self, command).await;
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        ShellOutput { stdout: text(stdout), stderr: text(stderr), status }
    }

    /// The package and full class of the resumed activity.
    pub fn resumed(&self) -> (String, String) {
        self.android().display.resumed()
    }

    /// The name that the screen in front has in its app's file.
    pub fn screen(&self) -> String {
        self.android().display.screen()
    }

    /// The windows on screen.
    pub fn windows(&self) -> Arc<[Window]> {
        let android = &mut *self.android();
        android.display.windows(android.now)
    }

    /// The windows, with the PNG that a screenshot of them is.
    pub fn picture(&self) -> (Arc<[Window]>, Bytes) {
        let android = &mut *self.android();
        (android.display.windows(android.now), android.display.png(android.now))
    }

    /// Whether a package is installed.
    pub fn has_package(&self, package: &str) -> bool {
        self.android().packages.contains_key(package)
    }

    /// The content of a file.
    pub fn file(&self, path: &str) -> Option<Bytes> {
        self.android().files.read(&resolve("/", path), true).ok()
    }

    /// How often each operation has been done.
    pub fn operations(&self) -> BTreeMap<Operation, u64> {
        self.clock.counts()
    }

    /// The sum of what calls have cost under the `emulator` profile, `sleep` and other waits included.
    pub fn busy_time(&self) -> Duration {
        self.clock.spent()
    }

    /// The last 1,024 command lines and u2 request bodies, oldest first, each cut at 1,024 bytes.
    pub fn calls(&self) -> Vec<String> {
        locked(&self.calls).iter().cloned().collect()
    }

    /// The last 1,024 requests that were refused because they are not simulated.
    pub fn refusals(&self) -> Vec<String> {
        locked(&self.refusals).iter().cloned().collect()
    }
}
