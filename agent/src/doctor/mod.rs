//! Checks a host, and runs the device test suite: everything the driver does, on a live device.

mod basics;
mod host;
mod scrub;
mod strategies;

use serde::Serialize;
use tandem_shared::device::DeviceInfo;
use tokio_util::sync::CancellationToken;

pub use host::examine_host;

use crate::{
    adb::{Adb, Listed},
    device::{Device, DeviceError, Exchange, Package},
    pool::{self, Claims},
};

/// Every Android has it, it rotates and resizes, and it holds nothing of the user's.
const DEFAULT_APP: &str = "com.android.settings";

const JVM_LIMITS: [(&str, &str); 3] = [
    ("drawing", "a WebView, SurfaceView or TextureView stays empty"),
    ("native code", "an app that needs its own cannot be tested"),
    ("keyboard", "text is typed, but no keyboard covers the screen"),
];

/// How a check ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    /// Known not to be possible here.
    Unavailable,
    /// Could not be tried.
    Skipped,
    /// Should have worked.
    Failed,
}

/// One thing that was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    pub name: String,
    pub status: Status,
    /// What was seen, or else the reason and the fix.
    pub detail: String,
}

/// A check's status and detail.
type Verdict = (Status, String);

impl Check {
    pub fn new(name: &str, (status, detail): (Status, String)) -> Self {
        Self { name: name.to_owned(), status, detail }
    }

    fn of(name: &str, verdict: Result<Verdict, DeviceError>) -> Self {
        Self::new(name, verdict.unwrap_or_else(|error| (Status::Failed, error.to_string())))
    }
}

/// What was learnt of one device.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Examination {
    pub serial: String,
    pub device: Option<DeviceInfo>,
    pub warnings: Vec<String>,
    pub checks: Vec<Check>,
    pub strategies: Vec<Check>,
    /// The results, and every command with its answer, without what could identify a person.
    #[serde(skip)]
    pub exchange: String,
}

impl Examination {
    pub fn has_failures(&self) -> bool {
        self.checks.iter().chain(&self.strategies).any(|check| check.status == Status::Failed)
    }

    /// Whether the suite ran on it.
    pub fn was_tested(&self) -> bool {
        !self.strategies.is_empty()
    }
}

/// What to examine devices with.
pub struct Doctor {
    pub adb: Adb,
    /// A physical device is touched only if it is among the serials.
    pub config: pool::Config,
    /// The app to try the recipes on, if not Settings.
    pub package: Option<String>,
    /// Its APK, to install first.
    pub apk: Option<std::path::PathBuf>,
}

impl Doctor {
    /// Runs the suite on a device, and leaves its settings as they were, even if cancelled.
    pub async fn examine(&self, listed: &Listed, cancel: &CancellationToken) -> Examination {
        let mut found = Examination { serial: listed.serial.clone(), ..Examination::default() };
        let exchanges = self.visit(listed, cancel, &mut found).await.unwrap_or_else(|verdict| {
            found.checks.push(Check::new("connection", verdict));
            Vec::new()
        });
        found.exchange = scrub::transcript(&found, &exchanges, self.package());
        found
    }

    async fn visit(
        &self,
        listed: &Listed,
        cancel: &CancellationToken,
        found: &mut Examination,
    ) -> Result<Vec<Exchange>, Verdict> {
        if let Some(problem) = listed.problem() {
            return Err((Status::Failed, problem));
        }
        let claims = Claims::new(&self.config.lock_dir, self.adb.address());
        let _ours = claims.claim(&listed.serial, true).map_err(|why| (Status::Skipped, why))?;
        let device = Device::open(&self.adb, &listed.serial, &self.config.options).await;
        let device = device.map_err(|error| (Status::Failed, error.to_string()))?;
        found.device = Some(device.info().clone());
        found.warnings = device.warnings();
        if !device.info().emulator && !self.config.serials.contains(&listed.serial) {
            let reason = "a physical device is touched only when named with --device";
            return Err((Status::Skipped, reason.to_owned()));
        }

        device.record();
        if cancel.run_until_cancelled(self.suite(&device, found)).await.is_none() {
            found.checks.push(Check::new("suite", (Status::Failed, "interrupted".to_owned())));
        }
        let restored = device.restore_all().await;
        let restored = restored.map(|()| (Status::Ok, "every setting is as it was".to_owned()));
        found.checks.push(Check::of("restore", restored));
        Ok(device.take_exchanges())
    }

    fn package(&self) -> &str {
        self.package.as_deref().unwrap_or(DEFAULT_APP)
    }

    async fn suite(&self, device: &Device, found: &mut Examination) {
        let app = match self.ready(device).await {
            Ok(app) => app,
            Err(problem) => {
                return found.checks.push(Check::new("prepare", (Status::Failed, problem)));
            }
        };
        let ready = format!("awake and unlocked; testing with {}", app.package.name);
        found.checks.push(Check::new("prepare", (Status::Ok, ready)));
        basics::check(&self.adb, &app, &mut found.checks).await;
        if device.info().jvm {
            let absent =
                JVM_LIMITS.map(|(name, why)| Check::new(name, (Status::Unavailable, why.into())));
            found.checks.extend(absent);
        }
        strategies::check(&app, &mut found.strategies).await;
        found.checks.push(Check::of("crash log", basics::crash(&app).await));
    }

    async fn ready<'a>(&self, device: &'a Device) -> Result<App<'a>, String> {
        let name = self.package();
        if let Some(apk) = &self.apk {
            let installed = device.install(name, std::slice::from_ref(apk)).await;
            installed.map_err(|error| error.to_string())?;
        }
        let package = device.package(name).await.map_err(|error| error.to_string())?;
        let Some((launcher, package)) = package.and_then(|p| Some((p.launcher.clone()?, p))) else {
            return Err(format!(
                "{name} is not installed, or has no icon; name another with --package"
            ));
        };
        device.prepare().await.map_err(|error| error.to_string())?;
        Ok(App { device, package, launcher, is_default: self.package.is_none() })
    }
}

/// The app that the suite works with, on its device.
struct App<'a> {
    device: &'a Device,
    package: Package,
    launcher: String,
    is_default: bool,
}
