//! Everything on a simulated device's screen.

mod activity;
mod compose;
mod dialect;
mod effect;
mod element;
mod environment;
mod font;
mod frames;
mod hosted;
mod inflate;
mod input;
mod intent;
mod layout;
mod lifecycle;
mod node;
mod overlay;
mod paint;
mod permission;
mod runtime;
mod scaffold;
mod scene;
mod system;
#[cfg(test)]
mod tests;
pub(crate) mod theme;
mod trace;
mod walkthrough;
mod widgets;
mod words;
pub(crate) mod xml;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use activity::{Installed, Task};
pub use effect::{Death, Effect, EffectKind, Shortfall};
pub use environment::{Environment, Location, Network, Timing};
pub(crate) use hosted::Trace;
pub use intent::{Extra, Intent, LaunchState, StartError, Started};
use jiff::tz::TimeZone;
pub use node::{Node, Rect, Window};
pub(crate) use overlay::Overlay;
use scene::Scene;
use system::ErrorDialog;
pub use walkthrough::{Walkthrough, WalkthroughError};

use crate::app::App;
use crate::app::format::Orientation;
use crate::app::full_class;
use crate::app::machine::Exception;
use crate::app::value::Value;

/// The package of the Settings app.
pub const SETTINGS: &str = "com.android.settings";
/// The package of the launcher.
pub const LAUNCHER: &str = "com.google.android.apps.nexuslauncher";

static SYSTEM_APPS: LazyLock<[App; 2]> = LazyLock::new(|| {
    [
        include_str!("../../apps/system/launcher.toml"),
        include_str!("../../apps/system/settings.toml"),
    ]
    .map(App::embedded)
});

/// The display's width in pixels when upright.
pub const WIDTH: u32 = 720;
/// The display's height in pixels when upright.
pub const HEIGHT: u32 = 1280;
/// The display's physical density.
pub const DENSITY: u32 = 320;

/// A task, as `dumpsys activity` lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskInfo {
    /// The task id.
    pub id: u32,
    /// The package of its activities.
    pub package: String,
    /// Their full class names, top first.
    pub activities: Vec<String>,
    /// Whether it fills half of a split screen.
    pub split: bool,
}

/// The screen of one device. It has no clock: every call says what time it is, in milliseconds since boot.
/// A time earlier than the last one counts as the last one.
pub struct Display {
    env: Environment,
    zone: TimeZone,
    now: u64,
    installed: BTreeMap<String, Installed>,
    /// What `device.apps` evaluates to.
    catalogue: Value,
    /// Front first. The launcher's is always among them.
    tasks: Vec<Task>,
    split: Option<u32>,
    /// The app that was in front when the screen was split.
    split_partner: Option<String>,
    overlay: Option<Overlay>,
    /// The apps whose notice has had its OK.
    noticed: std::collections::BTreeSet<String>,
    /// The activity whose `on_resume` has run.
    resumed: Option<u32>,
    error: Option<ErrorDialog>,
    toast: Option<(String, u64)>,
    /// By due time, then in the order they were set.
    timers: BTreeMap<(u64, u64), runtime::Timer>,
    effects: Vec<Effect>,
    /// The last id given to an activity or task.
    serial: u32,
    timer_serial: u64,
    last_pid: u32,
    draws: u64,
    /// How many scripts are waiting for the one that is running.
    nesting: usize,
    /// The screen once it has settled.
    scene: Arc<Scene>,
    /// How long the change being made keeps the front activity from drawing.
    rebuilding: Option<u64>,
    transition: Option<frames::Transition>,
    last_event: u64,
    /// The shared storage, by the path within it.
    shared_files: BTreeMap<String, bytes::Bytes>,
    pub(crate) trace: Trace,
    last_dump: Option<(Arc<Scene>, xml::Dumper, Arc<str>)>,
}

impl Display {
    /// A device that has just booted to its launcher, with Settings installed.
    pub fn new(env: Environment) -> Self {
        let mut display = Self {
            zone: time_zone(&env),
            env,
            now: 0,
            installed: SYSTEM_APPS
                .iter()
                .map(|app| (app.package().into(), Installed::new(app.clone())))
                .collect(),
            catalogue: Value::Null,
            tasks: Vec::new(),
            split: None,
            split_partner: None,
            overlay: None,
            noticed: Default::default(),
            resumed: None,
            error: None,
            toast: None,
            timers: BTreeMap::new(),
            effects: Vec::new(),
            serial: 0,
            timer_serial: 0,
            last_pid: 0,
            draws: 0,
            nesting: 0,
            scene: Arc::default(),
            rebuilding: None,
            transition: None,
            last_event: 0,
            shared_files: BTreeMap::new(),
            trace: Trace::default(),
            last_dump: None,
        };
        display.list_apps();
        display.launch(LAUNCHER);
        display.reconcile();
        display.rebuilding = None;
        display
    }

    /// The environment, with changes made on screen.
    pub fn environment(&self) -> &Environment {
        &self.env
    }

    /// Applies changed settings: recreates activities, kills a process that lost a permission, and so on.
    pub fn set_environment(&mut self, now: u64, env: Environment) {
        if env == self.env {
            return self.advance(now);
        }
        self.change(now, false, |display| {
            let old = std::mem::replace(&mut display.env, env);
            display.zone = time_zone(&display.env);
            for (package, held) in &old.granted {
                if !held.iter().all(|name| {
                    display.env.granted.get(package).is_some_and(|still| still.contains(name))
                }) {
                    display.kill(package, Death::PermissionRevoked);
                }
            }
            if old.network != Network::None && display.env.network == Network::None {
                display.break_connections();
            }
            display.reconcile();
            for app in display
                .installed
                .values()
                .map(|installed| installed.app.clone())
                .collect::<Vec<_>>()
            {
                display.run(app.package(), None, &app.file.on_change, None);
                if display.tasks[0].package == app.package() {
                    let screen = &app.file.screens[&display.top().screen];
                    display.run(app.package(), Some(display.top().id), &screen.on_change, None);
                }
            }
        });
    }

    /// Hands over what has happened since the last call, oldest first.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// Ends every process and task; installed apps and their files stay.
    pub fn reboot(&mut self, now: u64) {
        self.change(now, false, |display| {
            display
                .installed
                .keys()
                .cloned()
                .collect::<Vec<_>>()
                .iter()
                .for_each(|package| display.stop(package));
            (display.error, display.toast, display.overlay) = (None, None, None);
        });
    }

    /// Installs an app, or replaces it and keeps its files. The launcher and Settings cannot be replaced.
    pub fn install(&mut self, now: u64, app: App) {
        self.change_package(now, app.package(), |old| {
            let mut installed = Installed::new(app.clone());
            let files = old.into_iter().flat_map(|old| old.globals);
            installed
                .globals
                .extend(files.filter(|(name, _)| installed.app.file.disk.contains_key(name)));
            Some(installed)
        });
    }

    /// Removes an app and its files.
    pub fn uninstall(&mut self, now: u64, package: &str) {
        self.change_package(now, package, |_| None);
    }

    /// Stops an app and deletes its files.
    pub fn clear_data(&mut self, now: u64, package: &str) {
        self.noticed.remove(package);
        if self.hosted(package).is_some() {
            return self.change(now, false, |display| display.clear_hosted(package));
        }
        self.change_package(now, package, |old| Some(Installed::new(old?.app)));
    }

    fn change_package(
        &mut self,
        now: u64,
        package: &str,
        new: impl FnOnce(Option<Installed>) -> Option<Installed>,
    ) {
        self.change(now, false, |display| {
            display.stop(package);
            if package != LAUNCHER && package != SETTINGS {
                let installed = new(display.installed.remove(package));
                display
                    .installed
                    .extend(installed.map(|installed| (package.to_owned(), installed)));
                display.list_apps();
            }
        });
    }

    fn list_apps(&mut self) {
        let apps = self
            .installed
            .values()
            .map(|installed| &installed.app)
            .filter(|app| app.package() != LAUNCHER);
        self.catalogue = apps.map(catalogue_entry).collect();
    }

    /// Starts an activity as the shell user.
    pub fn start(&mut self, now: u64, intent: &Intent) -> Result<Started, StartError> {
        self.advance(now);
        if let Some(package) = self.hosted_for(intent) {
            return self.change(now, false, |display| display.start_hosted(&package, intent));
        }
        let (package, screen) = self.find_screen(intent)?;
        let (pid, crashed_at) = (self.pid(&package), self.installed[&package].crashed_at);
        let (brought_to_front, was_alive) = self.change(now, true, |display| {
            display.deliver(intent).map(|reused| (reused, display.top().instance.is_some()))
        })?;
        let in_front = self.tasks[0].package == package;
        let state = match pid {
            _ if !in_front
                && (self.pid(&package).is_none()
                    || self.installed[&package].crashed_at != crashed_at) =>
            {
                LaunchState::Died
            }
            None => LaunchState::Cold,
            Some(_) if was_alive => LaunchState::Hot,
            Some(_) => LaunchState::Warm,
        };
        let activity = self.class_of(&package, if in_front { &self.top().screen } else { &screen });
        let drawn_at =
            self.transition.as_ref().map_or(0, |transition| transition.until).max(self.now);
        Ok(Started { package, activity, state, brought_to_front, drawn_at })
    }

    /// The package and full class that `intent` would start.
    pub fn resolve(&self, intent: &Intent) -> Result<(String, String), StartError> {
        let is_launch = intent.activity.is_none() && intent.is_main();
        // Only its JVM knows the rest of a hosted app's manifest, and says so when it is started.
        if let Some(package) = self.hosted_for(intent).filter(|_| !is_launch) {
            let class = full_class(&package, intent.activity.as_deref().unwrap_or_default());
            return Ok((package, class));
        }
        let (package, screen) = self.find_screen(intent)?;
        let class = self.installed[&package].app.class(&screen);
        Ok((package, class))
    }

    /// Ends an app's process and removes its task.
    pub fn force_stop(&mut self, now: u64, package: &str) {
        self.change(now, false, |display| {
            display.overlay.take_if(|overlay| *overlay != Overlay::Shade);
            display.split.take_if(|_| display.split_partner.as_deref() == Some(package));
            display.stop(package)
        });
    }

    /// Ends an app's process if it is not on screen. Its task stays.
    pub fn kill_background(&mut self, now: u64, package: &str) {
        self.change(now, false, |display| {
            if display.tasks[0].package != package {
                display.kill(package, Death::KilledInBackground);
            }
        });
    }

    /// Crashes an app's process, if it has one, as `am crash` does.
    pub fn induce_crash(&mut self, now: u64, package: &str) {
        self.change(now, false, |display| {
            if display.hosted(package).is_some() {
                display.crash_hosted(package);
            } else if display.pid(package).is_some() && package != LAUNCHER {
                let class = "android.app.RemoteServiceException";
                display.crash(package, None, Exception::new(class, "shell-induced crash"));
            }
        });
    }

    /// Puts a task in the first half of a split screen; false if there is no such task.
    pub fn enter_split_screen(&mut self, now: u64, task: u32) -> bool {
        self.change(now, true, |display| {
            let position = display.tasks.iter().position(|other| {
                let hosted = display.hosted(&other.package);
                other.id == task
                    && other.package != LAUNCHER
                    && hosted.is_none_or(|hosted| hosted.is_resizable())
            });
            let Some(position) = position else { return false };
            display.split_partner = (position > 0).then(|| display.tasks[0].package.clone());
            display.tasks[..=position].rotate_right(1);
            display.split = Some(task);
            true
        })
    }

    /// Gives the split task the whole screen again.
    pub fn leave_split_screen(&mut self, now: u64) {
        self.change(now, true, |display| display.split = None);
    }

    /// Shows the dialog that says a system process, named by `label`, isn't responding.
    pub fn show_system_anr(&mut self, now: u64, label: &str) {
        let dialog = ErrorDialog { package: "system".into(), label: label.into(), crashed: false };
        self.change(now, true, |display| display.error = Some(dialog));
    }

    /// The display's real rotation, in quarter turns.
    pub fn rotation(&self) -> u8 {
        if let Some(hosted) = self.hosted_in_front() {
            return hosted.rotation();
        }
        match self.fixed_orientation() {
            Some(Orientation::Portrait) => 0,
            Some(Orientation::Landscape) => 1,
            None => self.env.rotation % 4,
        }
    }

    /// The package and full class of the resumed activity.
    pub fn resumed(&self) -> (String, String) {
        if let Some((package, class)) = self.overlay.as_ref().and_then(Overlay::activity) {
            return (package.to_owned(), class.to_owned());
        }
        if self.top().request.is_some() {
            let (package, classes) = system::permission_controller(self.env.api);
            return (package.into(), format!("{classes}.permission.ui.GrantPermissionsActivity"));
        }
        if self.hosted_in_front().is_some_and(|hosted| hosted.shows_other_app()) {
            return (system::OTHER_APP.into(), format!("{}.OtherActivity", system::OTHER_APP));
        }
        let package = &self.tasks[0].package;
        (package.clone(), self.class_of(package, &self.top().screen))
    }

    /// The name that the screen in front has in its app's file.
    pub fn screen(&self) -> String {
        self.top().screen.clone()
    }

    /// The title of the focused window, as in `mCurrentFocus`.
    pub fn focus(&self) -> String {
        let (package, class) = self.resumed();
        match &self.error {
            Some(dialog) if dialog.crashed => format!("Application Error: {}", dialog.package),
            Some(dialog) => format!("Application Not Responding: {}", dialog.package),
            None if self.top().window.menu => {
                format!("PopupWindow:{:07x}", chance(self.env.seed, class) >> 36)
            }
            None => format!("{package}/{class}"),
        }
    }

    /// Whether a toast is on the screen.
    pub fn shows_toast(&self) -> bool {
        self.toast.as_ref().is_some_and(|(_, until)| *until > self.now)
    }

    /// Whether the soft keyboard is up.
    pub fn keyboard_shown(&self) -> bool {
        self.scene.keyboard
    }

    /// The tasks, front first, the launcher's included.
    pub fn tasks(&self) -> Vec<TaskInfo> {
        let info = |task: &Task| TaskInfo {
            id: task.id,
            package: task.package.clone(),
            activities: match self.hosted(&task.package).map(|hosted| hosted.activities()) {
                Some(real @ [_, ..]) => real.to_vec(),
                _ => (task.activities.iter().rev())
                    .map(|it| self.class_of(&task.package, &it.screen))
                    .collect(),
            },
            split: self.split == Some(task.id),
        };
        self.tasks.iter().map(info).collect()
    }

    /// The process of a package, if it is running.
    pub fn pid(&self, package: &str) -> Option<u32> {
        Some(self.installed.get(package)?.process.as_ref()?.pid)
    }
}

/// A number that looks random and depends only on its arguments.
pub(crate) fn chance(seed: u64, key: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, key).hash(&mut hasher);
    hasher.finish()
}

fn time_zone(env: &Environment) -> TimeZone {
    TimeZone::get(&env.time_zone).unwrap_or(TimeZone::UTC)
}

/// What the launcher and Settings know of an app.
fn catalogue_entry(app: &App) -> Value {
    let mut groups: Vec<_> = app
        .permissions()
        .iter()
        .filter_map(|name| Some((permission::group_of(name)?.label, name.as_str())))
        .collect();
    groups.sort_unstable();
    groups.dedup_by_key(|(label, _)| *label);
    let groups = groups
        .into_iter()
        .map(|(label, name)| Value::record([("label", label.into()), ("name", name.into())]));
    Value::record([
        ("package", app.package().into()),
        ("uri", format!("package:{}", app.package()).as_str().into()),
        ("label", app.label().into()),
        ("icon", app.file.icon.as_deref().unwrap_or("android").into()),
        ("launchable", app.file.launcher.is_some().into()),
        ("permissions", groups.collect()),
    ])
}
