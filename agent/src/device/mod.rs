//! The driver of one Android device.
//!
//! Exit status 0 proves nothing on Android, so whatever is changed is read back. `parse` and
//! `settings::knob` hold the decisions, as plain functions; `link` is the only way to the device.

mod apps;
pub mod dialogs;
mod error;
mod guest;
mod install;
mod intents;
mod link;
mod log;
mod ownership;
mod parse;
mod settings;
mod trace;
mod ui;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tandem_shared::device::{DeviceInfo, Operations};

pub use error::DeviceError;
pub(crate) use guest::Inventory;
pub(crate) use intents::{Delivery, adb_command};
pub(crate) use link::Exchange;
pub use log::Glance;
pub use parse::{Activity, Package};
pub use settings::Applied;
pub(crate) use ui::Shot;
pub use ui::Typed;

use crate::{
    Tools,
    adb::Adb,
    helpers::{Helper, Helpers},
};
use link::Link;
use parse::Properties;
use settings::{Platform, Settings};

/// The oldest Android that Tandem drives: 7.1.
pub const OLDEST_API: u32 = 25;

type Result<T, E = DeviceError> = std::result::Result<T, E>;

/// How devices are opened.
#[derive(Clone, Debug)]
pub struct Options {
    /// Holds the journal of each device's original settings.
    pub data_dir: PathBuf,
    pub helpers: Helpers,
    pub labels: BTreeMap<String, String>,
    /// What benchmarks may run. Each adds a label.
    pub tools: Tools,
    /// The owner of physical devices lets their apps be cleared, replaced and uninstalled.
    pub clear_data: bool,
    /// Their owner accepts the UI server, which gives a shell to anyone on a device's network.
    pub expose_ui_server: bool,
    /// The deadline of an ordinary call. Launches and transfers get multiples of it.
    pub call_timeout: Duration,
}

impl Options {
    /// No helpers and no labels.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        Self {
            data_dir: data_dir.into(),
            helpers: Helpers::default(),
            labels: BTreeMap::new(),
            tools: Tools::default(),
            clear_data: false,
            expose_ui_server: false,
            call_timeout: Duration::from_secs(30),
        }
    }
}

/// A booted device. Its methods may run concurrently; each has a deadline and may be cancelled.
pub struct Device {
    info: DeviceInfo,
    link: Link,
    helpers: Helpers,
    tools: Tools,
    data_dir: PathBuf,
    settings: Settings,
    ui: ui::Ui,
    log: tokio::sync::Mutex<log::Cursor>,
    /// The component that each package was last started with.
    launched: Mutex<BTreeMap<String, String>>,
    may_clear_data: bool,
    /// Whether the clock is held; none unless the device is a simulated one that can hold it.
    held_clock: Option<AtomicBool>,
    /// The packages that were found to be Tandem's own since the device was last restored.
    clearable: Mutex<BTreeSet<String>>,
}

impl Device {
    /// Learns what the device is. Changes nothing, but to undo what a killed agent left changed.
    #[tracing::instrument(level = "debug", skip_all, fields(serial))]
    pub async fn open(adb: &Adb, serial: &str, options: &Options) -> Result<Arc<Self>> {
        let mut link = Link::new(adb.clone(), serial, options.call_timeout);
        let properties = Properties::parse(&link.text("`getprop`", "getprop").await?);
        if !properties.booted() {
            return Err(DeviceError::NotBooted);
        }
        let api = properties.get("ro.build.version.sdk").parse().unwrap_or(0);
        if api < OLDEST_API {
            return Err(DeviceError::TooOld { api });
        }
        let jvm = properties.get("ro.tandem.jvm") == "1";
        if jvm {
            // An app that hangs holds up the call, until the device gives up on it.
            link.timeout *= 4;
        }
        let survey = [
            "wm size",
            "wm density",
            "pm path android",
            &format!("md5sum {}", ui::JAR),
            &format!("pm path {}", settings::SETTINGS_APP),
            // On a phone, `su` would ask its owner for leave.
            if properties.get("ro.debuggable") == "1" { "su 0 id -u" } else { "true" },
        ];
        let answers = link.texts("a survey of the device", &survey).await?;
        let [size, density, framework, jar, settings_app, root] = &answers[..] else {
            return Err(DeviceError::NotBooted);
        };
        let (Some((width, height)), Some(density), true) =
            (parse::size(size), parse::density(density), framework.contains("package:"))
        else {
            return Err(DeviceError::NotBooted);
        };
        let info = DeviceInfo {
            serial: serial.to_owned(),
            api,
            abi: properties.get("ro.product.cpu.abi").to_owned(),
            model: properties.get("ro.product.model").to_owned(),
            width,
            height,
            density: density.physical,
            emulator: properties.is_virtual(),
            simulated: !jvm && properties.get("ro.product.manufacturer") == "Tandem",
            jvm,
            labels: options.labels.clone().into_iter().chain(options.tools.labels()).collect(),
        };
        let host_has = |helper| options.helpers.path(helper).is_some();
        let platform = Platform {
            api,
            density: density.physical,
            root: root.trim() == "0",
            adb_over_radio: parse::is_network_serial(serial) && !properties.is_virtual(),
            offline: jvm && properties.get("ro.tandem.network") != "1",
            settings_app: settings_app.contains("package:") || host_has(Helper::SettingsApp),
        };
        // Two adb servers can each have an `emulator-5554`.
        let place = format!("{serial} {}", crate::pool::server_name(adb.address()));
        let journal = options.data_dir.join("journals").join(properties.journal_name(&place));
        // It cannot be told to listen on loopback alone.
        let may_serve = info.emulator || options.expose_ui_server;
        let device = Self {
            info,
            link,
            helpers: options.helpers.clone(),
            tools: options.tools.clone(),
            data_dir: options.data_dir.clone(),
            settings: Settings::load(platform, journal)?,
            ui: ui::Ui::new(may_serve && (jar.contains(ui::JAR) || host_has(Helper::UiServer))),
            log: tokio::sync::Mutex::default(),
            launched: Mutex::default(),
            may_clear_data: options.clear_data,
            held_clock: (properties.get("ro.tandem.clock") == "holdable")
                .then(|| AtomicBool::new(properties.get(HOLD_CLOCK) == "1")),
            clearable: Mutex::default(),
        };
        device.probe().await?;
        if device.settings.are_changed() {
            device.kill_monkeys().await?;
        }
        match device.restore_all().await {
            // It stays in the journal, and is no reason to refuse the device for ever.
            Err(error @ DeviceError::NotRestored { .. }) => tracing::warn!(serial, %error),
            other => other?,
        }
        Ok(Arc::new(device))
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    pub fn serial(&self) -> &str {
        &self.info.serial
    }

    /// Everything the device has been asked since it was opened.
    pub fn operations(&self) -> Operations {
        self.link.operations()
    }

    /// What is slower or missing on this device for want of a helper.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.has_ui_server() {
            warnings.push(format!(
                "without the UI server, reading a screen takes seconds, animated screens and toasts \
                 cannot be read, and only ASCII can be typed; {}", self.how_to_get_ui_server()
            ));
        }
        if self.info.api >= 26 && !self.settings.platform.can_change_language() {
            warnings.push(
                "without the settings app, the language cannot be changed before Android 13; run \
                 `tandem setup`"
                    .to_owned(),
            );
        }
        warnings
    }

    fn how_to_get_ui_server(&self) -> &'static str {
        match self.info.emulator {
            true => "run `tandem setup`",
            false => {
                "run `tandem setup`, and give --expose-ui-server if you trust the phone's network"
            }
        }
    }

    /// Succeeds if Android is up and answers in time, with its owner as the user in front.
    pub async fn probe(&self) -> Result<()> {
        // The property outlives a system server that has died; the package manager does not.
        let asked = ["getprop sys.boot_completed", "pm path android", "am get-current-user"];
        match &self.link.texts("a health check", &asked).await?[..] {
            [booted, path, user] if booted.trim() == "1" && path.contains("package:") => {
                // `pm` changes user 0's apps, while `am` starts those of the user in front.
                let other = user.trim().parse().ok().filter(|user| *user != 0);
                other.map_or(Ok(()), |user| Err(DeviceError::OtherUser(user)))
            }
            _ => Err(DeviceError::NotBooted),
        }
    }

    /// Leaves `token` on the device until it restarts, and gives the one that was there.
    pub(crate) async fn swap_token(&self, token: &str) -> Result<String> {
        const PROPERTY: &str = "debug.tandem.token";
        let command = format!("getprop {PROPERTY}; setprop {PROPERTY} {token}");
        Ok(self.link.text("`setprop`", &command).await?.trim().to_owned())
    }

    /// Has a simulated device count only the cost of its calls and no real time, or count both again.
    /// One seed then gives one result, however busy the host is.
    pub(crate) async fn hold_clock(&self, hold: bool) -> Result<()> {
        if let Some(held) = self.held_clock.as_ref().filter(|held| held.load(Relaxed) != hold) {
            self.link
                .text("`setprop`", &format!("setprop {HOLD_CLOCK} {}", u8::from(hold)))
                .await?;
            held.store(hold, Relaxed);
        }
        Ok(())
    }

    pub(crate) fn is_clock_held(&self) -> bool {
        self.held_clock.as_ref().is_some_and(|held| held.load(Relaxed))
    }

    /// A JVM device's clock moves only while the device is busy. This has the one that is behind
    /// wait for the other, as two real devices would.
    pub(crate) async fn align_clock_with(&self, other: &Self) -> Result<()> {
        if !(self.info.jvm && other.info.jvm) {
            return Ok(());
        }
        let uptime = async |device: &Self| {
            let answer = device.link.text("reading the uptime", "cat /proc/uptime").await?;
            let seconds = answer.split_whitespace().next().and_then(|it| it.parse().ok());
            (seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()))
                .ok_or_else(|| DeviceError::failed("reading the uptime", &answer))
        };
        let (ours, theirs) = (uptime(self).await?, uptime(other).await?);
        (if ours < theirs { self } else { other }).pause(ours.abs_diff(theirs)).await
    }

    /// Waits, by the device's clock.
    pub async fn pause(&self, duration: Duration) -> Result<()> {
        self.link.after(duration, "a pause", None).await.map(drop)
    }

    /// What a command printed, on either stream.
    pub(crate) async fn shell(&self, command: &str) -> Result<String> {
        Ok(self.link.run(link::Call::new("a shell command"), command).await?.all())
    }

    /// From now on, keeps every command and its answer for [`Self::take_exchanges`].
    pub(crate) fn record(&self) {
        self.link.record();
    }

    pub(crate) fn take_exchanges(&self) -> Vec<Exchange> {
        self.link.take_exchanges()
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Device").field(&self.serial()).finish()
    }
}

/// No update made under these locks can be left half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The property that stops a simulated device from counting real time.
const HOLD_CLOCK: &str = "debug.tandem.hold_clock";
