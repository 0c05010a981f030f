//! The host's side of JVM devices: builds the Java runtime, and runs an APK on it in a sandbox.
//!
//! The Java side is in the repository's `jvm` folder. `ui::hosted` puts what it shows on a display.

mod app;
mod cache;
mod error;
mod jdk;
mod process;
pub(crate) mod protocol;
mod sandbox;
#[cfg(target_os = "linux")]
mod seccomp;
mod setup;
mod translate;
mod watchdog;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use app::JvmApp;
pub use error::JvmError;
pub use jdk::Jdk;
use sandbox::Sandbox;
pub use setup::SENDER;
use tokio::runtime::{Handle, RuntimeFlavor};

/// The level of the Android that JVM devices run.
pub const API: u32 = 34;

/// What the operator of this machine allows. No campaign can change it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// Apps may use the host's network, loopback included.
    pub allow_network: bool,
    /// Apps run with the user's own rights if no sandbox can be made.
    pub trust_apk: bool,
}

/// Where JVM devices keep their files.
#[derive(Clone, Debug)]
pub struct Folders {
    /// Holds the runtime, and may be read-only once that is built.
    pub cache: PathBuf,
    /// Holds translated apps. Left out: they are kept with the runtime.
    pub apps: Option<PathBuf>,
    /// Holds installed apps and their data, which end with their device.
    pub scratch: PathBuf,
}

/// Everything that JVM devices run on, built and checked.
#[derive(Debug)]
pub struct Runtime {
    jdk: Jdk,
    folder: PathBuf,
    apps: PathBuf,
    scratch: PathBuf,
    /// `None` if there can be none and the operator trusts the apps.
    sandbox: Option<Sandbox>,
    allow_network: bool,
}

impl Runtime {
    /// Builds the runtime, unless it is there. This blocks, at first for minutes.
    pub fn prepare(
        Folders { cache, apps, scratch }: Folders,
        policy: Policy,
        progress: &dyn Fn(&str),
    ) -> Result<Arc<Self>, JvmError> {
        let jdk = Jdk::find()?;
        let sandbox = match Sandbox::find(&jdk, policy.allow_network, &scratch) {
            Err(JvmError::NoSandbox(reason)) if policy.trust_apk => {
                progress(&format!("apps run with no sandbox, since {reason}"));
                None
            }
            found => Some(found?),
        };
        let folder = setup::build_once(&cache, &jdk, progress)?;
        let apps = apps.unwrap_or_else(|| folder.join("apps"));
        Ok(Arc::new(Self {
            jdk,
            folder,
            apps,
            scratch,
            sandbox,
            allow_network: policy.allow_network,
        }))
    }

    /// Builds the runtime for later use, which needs no sandbox yet. Gives its folder.
    pub fn build(cache: &Path, progress: &dyn Fn(&str)) -> Result<PathBuf, JvmError> {
        setup::build_once(cache, &Jdk::find()?, progress)
    }

    /// Starts Android's framework with no app, as a device would.
    pub fn self_test(&self) -> Result<(), JvmError> {
        app::start_framework(self)
    }

    /// The JDK that it runs on.
    pub fn jdk(&self) -> &Jdk {
        &self.jdk
    }

    /// Where its files are.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether apps are confined.
    pub fn is_sandboxed(&self) -> bool {
        self.sandbox.is_some()
    }

    /// Whether apps can be online.
    pub fn allows_network(&self) -> bool {
        self.allow_network
    }
}

/// Runs `work`, which may wait for a JVM, while other threads take over this one's tasks.
pub(crate) fn blocking<T>(work: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(work),
        _ => work(),
    }
}
