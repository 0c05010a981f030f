//! The state of Android behind the screen. It knows no socket and no clock: the device tells it the time.

pub(crate) mod apk;
pub(crate) mod automation;
pub(crate) mod files;
pub(crate) mod hosting;
pub(crate) mod log;
pub(crate) mod packages;
pub(crate) mod properties;
pub(crate) mod radios;
mod reports;
mod settings;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::clock::Clock;
use crate::ui::{Display, Environment, HEIGHT, Timing, WIDTH};
use crate::{App, DeviceConfig, Fault, Operation};

pub(crate) const SYSTEM_SERVER_PID: u32 = 571;
pub(crate) const SYSTEM_UI_PID: u32 = 812;
/// How long after a boot the shell works while the services do not yet.
const BOOT_MS: u64 = 1_000;

pub(crate) struct Android {
    pub api: u32,
    /// Milliseconds since the device was made.
    pub now: u64,
    pub display: Display,
    pub files: files::Files,
    pub log: log::Log,
    /// The settings provider's rows, by `NAMESPACE/KEY`.
    pub settings: BTreeMap<String, String>,
    pub properties: BTreeMap<String, String>,
    pub packages: BTreeMap<String, packages::Package>,
    pub install_sessions: BTreeMap<u32, packages::Session>,
    pub radios: radios::Radios,
    pub automation: Option<automation::Automation>,
    /// The pids of the `monkey` commands that run.
    pub monkeys: BTreeSet<u32>,
    pub unplugged: bool,
    /// Do Not Disturb: 0 off, 1 priority, 2 none, 3 alarms.
    pub zen_mode: u8,
    pub awake: bool,
    pub keyguard: bool,
    /// Where and when `input motionevent` put a finger down.
    pub finger: Option<((i32, i32), u64)>,
    pub clipboard: Option<String>,
    pub last_toast: Option<String>,
    pub adbd_is_root: bool,
    pub stuck_booting: bool,
    pub lasting_faults: BTreeSet<Fault>,
    /// The user in front. Only user 0's apps and settings are simulated.
    pub user: u32,
    /// The user's own choice, which battery saver overrides.
    pub night_mode: bool,
    /// Settings shows Developer options only once it has seen the stored row.
    pub has_developer_page: bool,
    /// The rotation, and whether the keyguard was up, when a process last did not respond.
    pub last_anr: Option<(u8, bool)>,
    /// What the u2 server still shows on a janky device, and until when.
    pub stale_dump: Option<(std::sync::Arc<str>, u64)>,
    pub stopping: Option<tasks::Stopping>,
    /// As System UI last saw it.
    shown_rotation: u8,
    /// When the system services are up; `None` after `stop`.
    services_up_at: Option<u64>,
    /// The apps that an APK can bring up.
    catalog: Vec<App>,
    last_id: u32,
}

impl Android {
    pub fn new(config: &DeviceConfig, serial: &str, clock: &Clock, seed: u64) -> Self {
        let millis = |operation| clock.cost(operation).as_millis() as u64;
        let timing = Timing {
            transition: millis(Operation::Transition),
            recreation: millis(Operation::Recreation),
            launch: millis(Operation::Launch),
        };
        let mut environment = Environment { timing, ..Environment::new(config.api, seed) };
        let is_online = config.jvm.as_ref().map(|runtime| runtime.allows_network());
        if is_online.is_some() {
            // An app that really runs makes its own transitions.
            environment.timing = Timing { transition: 0, recreation: 0, launch: 0 };
        }
        if is_online == Some(true) {
            // Servers' certificates are valid only around today's date.
            environment.boot_time_ms = Timestamp::now().as_millisecond();
        }
        let mut android = Self {
            api: config.api,
            now: 0,
            files: files::Files::new(environment.boot_time_ms / 1000),
            log: log::Log::default(),
            settings: settings::defaults(config.api),
            properties: properties::defaults(config, serial, &environment),
            packages: BTreeMap::new(),
            install_sessions: BTreeMap::new(),
            radios: radios::Radios::new(millis(Operation::NetworkReturn)),
            automation: None,
            monkeys: BTreeSet::new(),
            unplugged: false,
            zen_mode: 0,
            awake: true,
            keyguard: false,
            finger: None,
            clipboard: None,
            last_toast: None,
            adbd_is_root: false,
            stuck_booting: false,
            lasting_faults: BTreeSet::new(),
            user: 0,
            night_mode: false,
            has_developer_page: !(28..=34).contains(&config.api),
            last_anr: None,
            stale_dump: None,
            stopping: None,
            shown_rotation: 0,
            services_up_at: Some(0),
            catalog: config
                .apps
                .iter()
                .map(|app| if config.fixed { app.fixed() } else { app.clone() })
                .collect(),
            last_id: 0,
            display: Display::new(environment),
        };
        android.log_boot();
        android.preinstall(config);
        if is_online == Some(false) {
            android.set_wifi(false);
            android.set_mobile_data(false);
        }
        android
    }

    /// Runs whatever was due by `now`.
    pub fn advance(&mut self, now: u64) {
        for connected_at in self.radios.connections_between(self.now, now) {
            self.now = connected_at;
            self.apply_network();
        }
        self.now = self.now.max(now);
        self.files.time = self.wall_time(self.now) / 1000;
        if let Some(files) = self.files.take_shared() {
            self.display.share(files);
        }
        self.display.advance(self.now);
        self.record_effects();
    }

    pub fn suffers(&self, fault: Fault) -> bool {
        self.lasting_faults.contains(&fault)
    }

    /// Call it before anything that may change the screen.
    pub fn lag(&mut self) {
        const LAG_MS: u64 = 3_000;
        if self.suffers(Fault::Janky) && self.stale_dump.as_ref().is_none_or(|it| it.1 <= self.now)
        {
            self.stale_dump = Some((self.display.u2_xml(self.now, 200, false), self.now + LAG_MS));
        }
    }

    pub fn environment(&self) -> &Environment {
        self.display.environment()
    }

    /// Changes what apps experience.
    pub fn change(&mut self, edit: impl FnOnce(&mut Environment)) {
        let mut environment = self.environment().clone();
        edit(&mut environment);
        if environment != *self.environment() {
            self.display.set_environment(self.now, environment);
        }
    }

    /// The Unix time in milliseconds at a reading of the device's clock.
    pub fn wall_time(&self, at: u64) -> i64 {
        self.environment().boot_time_ms + at as i64
    }

    pub fn time_zone(&self) -> TimeZone {
        TimeZone::get(&self.property("persist.sys.timezone")).unwrap_or(TimeZone::UTC)
    }

    pub fn local_time(&self) -> Zoned {
        Timestamp::from_millisecond(self.wall_time(self.now))
            .unwrap_or_default()
            .to_zoned(self.time_zone())
    }

    /// A number for a process or a session, apart from those that the display gives its apps.
    pub fn new_id(&mut self) -> u32 {
        self.last_id = (self.last_id + 1) % 2_000;
        30_000 + self.last_id
    }

    pub fn booted(&self) -> bool {
        !self.stuck_booting && self.services_up_at.is_some_and(|at| at <= self.now)
    }

    /// The display's width and height as it is turned now.
    pub fn screen_size(&self) -> (u32, u32) {
        if self.display.rotation() % 2 == 1 { (HEIGHT, WIDTH) } else { (WIDTH, HEIGHT) }
    }

    /// Whether touches and keys reach the apps.
    pub fn takes_input(&self) -> bool {
        self.awake && !self.keyguard
    }

    pub fn press_key(&mut self, code: u32) {
        const POWER: u32 = 26;
        const MENU: u32 = 82;
        const SLEEP: u32 = 223;
        const WAKEUP: u32 = 224;
        match code {
            POWER | SLEEP if self.awake => (self.awake, self.keyguard) = (false, true),
            POWER | WAKEUP => self.awake = true,
            MENU if self.awake && self.keyguard => self.keyguard = false,
            _ if self.takes_input() => self.display.key(self.now, code),
            _ => {}
        }
    }

    pub fn reboot(&mut self) {
        self.stop_framework();
        self.adbd_is_root = false;
        self.log.clear_all();
        self.start_framework();
    }

    pub fn stop_framework(&mut self) {
        self.end_automation();
        self.monkeys.clear();
        self.display.reboot(self.now);
        self.install_sessions.clear();
        self.services_up_at = None;
    }

    /// Starts the system server, which reads what was only stored until now.
    pub fn start_framework(&mut self) {
        if self.services_up_at.is_some() {
            return;
        }
        self.services_up_at = Some(self.now + BOOT_MS);
        (self.awake, self.keyguard) = (true, false);
        self.set_unplugged(false);
        self.set_airplane(self.is_on("global/airplane_mode_on"));
        let always_finish = self.is_on("global/always_finish_activities");
        let locale = self.property("persist.sys.locale");
        self.change(|environment| {
            environment.always_finish = always_finish;
            if !locale.is_empty() {
                environment.locale = locale;
            }
        });
    }
}

/// A stable number for a name, standing in for an object's identity hash in a dump.
pub(crate) fn identity(name: &str) -> u32 {
    name.bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        >> 4
}

/// `PKG/.Class` where the class lies in the package, and `PKG/CLASS` otherwise.
pub(crate) fn short_component(package: &str, class: &str) -> String {
    format!(
        "{package}/{}",
        class.strip_prefix(package).filter(|rest| rest.starts_with('.')).unwrap_or(class)
    )
}
