//! The activity manager: processes, tasks, and the creation and destruction of activities.

use super::activity::{Activity, Configuration, Process, Task};
use super::system::ErrorDialog;
use super::{Death, Display, Effect, EffectKind, Intent, LAUNCHER, Rect, StartError, chance};
use crate::app::format::{Orientation, Scope};
use crate::app::full_class;
use crate::app::machine::Exception;
use crate::app::value::Vars;

const MAX_ACTIVITIES: usize = 100;
/// How many lifecycle steps may follow from one change before the app counts as looping.
const MAX_LIFECYCLE_STEPS: usize = 200;
const REPEATED_CRASH_MS: u64 = 60_000;
const MAX_EFFECTS: usize = 10_000;

impl Display {
    /// The package and id of the activity in front.
    pub(super) fn front(&self) -> (String, u32) {
        (self.tasks[0].package.clone(), self.top().id)
    }

    pub(super) fn top(&self) -> &Activity {
        let activities = &self.tasks[0].activities;
        &activities[activities.len() - 1]
    }

    pub(super) fn activity_mut(&mut self, id: u32) -> Option<&mut Activity> {
        self.tasks
            .iter_mut()
            .flat_map(|task| &mut task.activities)
            .find(|activity| activity.id == id)
    }

    pub(super) fn record(&mut self, package: &str, kind: EffectKind) {
        if self.effects.len() >= MAX_EFFECTS {
            self.effects.drain(..MAX_EFFECTS / 2);
        }
        let pid = self.pid(package).unwrap_or(0);
        self.effects.push(Effect { at: self.now, package: package.to_owned(), pid, kind });
    }

    pub(super) fn class_of(&self, package: &str, screen: &str) -> String {
        let real = self.hosted(package).and_then(|hosted| hosted.activities().first().cloned());
        real.or_else(|| Some(self.installed.get(package)?.app.class(screen))).unwrap_or_default()
    }

    /// The package and screen that accept an intent.
    pub(super) fn find_screen(&self, intent: &Intent) -> Result<(String, String), StartError> {
        let named = |package: &str| intent.package.as_ref().is_none_or(|wanted| wanted == package);
        let wants_home =
            intent.categories.iter().any(|category| category == "android.intent.category.HOME");
        for (package, app) in
            self.installed.iter().filter(|(package, _)| named(package)).map(|(p, i)| (p, &i.app))
        {
            for (name, screen) in &app.file.screens {
                let accepts = match &intent.activity {
                    Some(class) => full_class(package, class) == app.class(name),
                    None if wants_home => package == LAUNCHER,
                    None if intent.is_main() => {
                        intent.package.is_some() && app.file.launcher.as_ref() == Some(name)
                    }
                    None => screen.accepts(intent),
                };
                if accepts {
                    if let Some(permission) = &screen.permission {
                        return Err(StartError::Requires(permission.clone()));
                    }
                    return app
                        .is_exported(name)
                        .then(|| (package.clone(), name.clone()))
                        .ok_or(StartError::NotExported);
                }
            }
        }
        Err(if intent.activity.is_some() {
            StartError::NoSuchActivity
        } else {
            StartError::Unresolved
        })
    }

    /// Starts an activity from outside its app. Returns whether its task only had to come to the front.
    pub(super) fn deliver(&mut self, intent: &Intent) -> Result<bool, StartError> {
        if let Some(package) = self.hosted_for(intent) {
            return self.start_hosted(&package, intent).map(|started| started.brought_to_front);
        }
        let (package, screen) = self.find_screen(intent)?;
        let is_launcher = self.installed[&package].app.file.launcher.as_ref() == Some(&screen);
        let task = self.tasks.iter().position(|task| task.package == package);
        let reusable = task.filter(|task| {
            let root = &self.tasks[*task].activities[0];
            // `Intent.filterEquals` does not look at extras.
            let old = &root.intent;
            let same_request = (&old.data, &old.mime_type) == (&intent.data, &intent.mime_type)
                && ((is_launcher && intent.is_main())
                    || (&old.action, &old.categories) == (&intent.action, &intent.categories));
            same_request
                && (is_launcher
                    || (root.screen == screen && self.tasks[*task].activities.len() == 1))
        });
        match reusable {
            Some(task) => self.tasks[..=task].rotate_right(1),
            None => self.push(&package, screen, intent.clone(), Vars::new()),
        }
        Ok(reusable.is_some())
    }

    /// Puts a new activity on its package's task, and that task in front.
    pub(super) fn push(&mut self, package: &str, screen: String, intent: Intent, arguments: Vars) {
        self.serial += 1;
        let activity =
            Activity { id: self.serial, screen, intent, arguments, ..Activity::default() };
        match self.tasks.iter().position(|task| task.package == package) {
            Some(task) if self.tasks[task].activities.len() >= MAX_ACTIVITIES => {
                self.crash(package, None, Exception::out_of_memory());
            }
            Some(task) => {
                self.tasks[task].activities.push(activity);
                self.tasks[..=task].rotate_right(1);
            }
            None => self.tasks.insert(
                0,
                Task { id: self.serial, package: package.into(), activities: vec![activity] },
            ),
        }
    }

    /// Finishes the activities of a package that `doomed` picks. The launcher always stays.
    pub(super) fn finish(&mut self, package: &str, doomed: impl Fn(&Activity) -> bool) {
        for task in
            self.tasks.iter_mut().filter(|task| task.package == package && package != LAUNCHER)
        {
            for finished in task.activities.extract_if(.., |activity| doomed(activity)) {
                self.timers.retain(|_, timer| timer.activity != Some(finished.id));
            }
        }
        self.tasks.retain(|task| !task.activities.is_empty());
    }

    /// Ends a process. An activity that is on screen has saved no state, so Android cannot bring it back.
    pub(super) fn kill(&mut self, package: &str, cause: Death) {
        if self.hosted(package).is_some() {
            return self.kill_hosted(package, cause);
        } else if self.pid(package).is_none() {
            return;
        }
        self.record(package, EffectKind::ProcessDied(cause));
        let front = self.top().id;
        self.finish(package, |activity| activity.id == front);
        self.timers.retain(|_, timer| timer.package != package);
        self.error.take_if(|dialog| dialog.package == package);
        let Some(installed) = self.installed.get_mut(package) else { return };
        installed.process = None;
        for task in self.tasks.iter_mut().filter(|task| task.package == package) {
            task.activities
                .iter_mut()
                .for_each(|activity| activity.destroy(&installed.app, Scope::Saved));
        }
    }

    pub(super) fn stop(&mut self, package: &str) {
        self.finish(package, |_| true);
        self.kill(package, Death::ForceStopped);
        self.error.take_if(|dialog| dialog.package == package);
    }

    pub(super) fn crash(&mut self, package: &str, activity: Option<u32>, exception: Exception) {
        let screen =
            activity.and_then(|id| self.activity_mut(id)).map(|activity| activity.screen.clone());
        let class =
            screen.map_or(format!("{package}.App"), |screen| self.class_of(package, &screen));
        self.die(package, super::trace::java_crash(package, &class, exception));
    }

    /// Ends a process for a crash. From Android 9 only a repeated crash gets a dialog.
    pub(super) fn die(&mut self, package: &str, crash: EffectKind) {
        let was_in_front = self.tasks[0].package == package;
        self.record(package, crash);
        self.kill(package, Death::Crashed);
        let Some(installed) = self.installed.get_mut(package) else { return };
        let repeated = installed
            .crashed_at
            .replace(self.now)
            .is_some_and(|last| self.now - last < REPEATED_CRASH_MS);
        if was_in_front && !self.env.hide_error_dialogs && (repeated || self.env.api < 28) {
            self.error = Some(ErrorDialog {
                package: package.into(),
                label: installed.app.label().into(),
                crashed: true,
            });
        }
    }

    pub(super) fn is_split(&self) -> bool {
        self.split == Some(self.tasks[0].id)
    }

    pub(super) fn fixed_orientation(&self) -> Option<Orientation> {
        let screens = &self.installed.get(&self.tasks[0].package)?.app.file.screens;
        screens.get(&self.top().screen)?.orientation.filter(|_| !self.is_split())
    }

    pub(super) fn display_size(&self) -> (i32, i32) {
        let (width, height) = (super::WIDTH as i32, super::HEIGHT as i32);
        if self.rotation().is_multiple_of(2) { (width, height) } else { (height, width) }
    }

    /// Where the front activity's window is.
    pub(super) fn app_frame(&self) -> Rect {
        let size = match self.display_size() {
            size if !self.is_split() => size,
            (width, height) if width > height => (width / 2 - 10, height),
            (width, height) => (width, height / 2 - 10),
        };
        Rect::at((0, 0), size)
    }

    fn configuration(&self, package: &str) -> Configuration {
        Configuration {
            size: (self.app_frame().width(), self.app_frame().height()),
            locale: self.env.locale_of(package).to_owned(),
            night: self.env.night,
            font_scale: self.env.font_scale.to_bits(),
            density: self.env.usable_density(),
        }
    }

    /// Works until the front activity is running, resumed, in the current configuration, and drawn.
    pub(super) fn reconcile(&mut self) {
        self.split.take_if(|task| *task != self.tasks[0].id);
        self.update_hosted();
        for step in 1.. {
            if step % MAX_LIFECYCLE_STEPS == 0 {
                let (package, id) = self.front();
                self.crash(&package, Some(id), Exception::stack_overflow());
                self.finish(&package, |_| true);
            }
            self.split.take_if(|task| *task != self.tasks[0].id);
            if !self.bring_up_front() && self.redraw() {
                break;
            }
        }
        let front = self.top().id;
        for task in &mut self.tasks {
            for hidden in task
                .activities
                .iter_mut()
                .filter(|hidden| hidden.id != front && hidden.instance.is_some())
            {
                (hidden.window.keyboard, hidden.window.menu) = (false, false);
                if self.env.always_finish {
                    hidden.destroy(&self.installed[&task.package].app, Scope::Saved);
                    self.timers.retain(|_, timer| timer.activity != Some(hidden.id));
                }
            }
        }
    }

    /// Takes the front activity one step towards being resumed; false if it is there.
    fn bring_up_front(&mut self) -> bool {
        if self.hosted_in_front().is_some() {
            self.resumed = None;
            return false;
        }
        let (package, id) = self.front();
        let app = self.installed[&package].app.clone();
        if self.pid(&package).is_none() {
            self.start_process(&package);
            self.run(&package, None, &app.file.on_start, None);
            return true;
        }
        let (name, wanted) = (self.top().screen.clone(), self.configuration(&package));
        let screen = &app.file.screens[&name];
        let was_resumed = self.resumed == Some(id);
        let Some(activity) = self.activity_mut(id) else { return false };
        match activity.instance.clone() {
            None => {
                activity.create(&app, wanted);
                self.resumed = None;
                self.execute(&package, Some(id), None, |machine| {
                    let outcome = machine.run(&screen.on_create);
                    outcome.map_err(|exception| Exception { in_on_create: true, ..exception })
                });
            }
            Some(old)
                if old
                    .changes(&wanted)
                    .any(|change| !app.handled_changes(screen).contains(&change)) =>
            {
                activity.destroy(&app, Scope::Retained);
                self.timers.retain(|_, timer| timer.activity != Some(id));
                self.rebuilding = self.rebuilding.max(Some(self.env.timing.recreation));
                self.record(&package, EffectKind::Relaunched { activity: app.class(&name) });
            }
            Some(old) if old != wanted => {
                activity.instance = Some(wanted);
                self.run(&package, Some(id), &screen.on_change, None);
            }
            Some(_) if !was_resumed => {
                self.resumed = Some(id);
                self.record(&package, EffectKind::Resumed { activity: app.class(&name) });
                self.run(&package, Some(id), &screen.on_resume, None);
            }
            Some(_) => return false,
        }
        true
    }

    fn start_process(&mut self, package: &str) {
        self.last_pid = (self.last_pid % 32_000).max(4000)
            + 1
            + (chance(self.env.seed, self.last_pid) % 60) as u32;
        let Some(installed) = self.installed.get_mut(package) else { return };
        installed.process =
            Some(Process { pid: self.last_pid, hour24: self.env.hour24, busy_until: 0 });
        installed.globals.extend(installed.app.file.process.clone());
        self.rebuilding = self.rebuilding.max(Some(self.env.timing.launch));
        self.record(package, EffectKind::ProcessStarted);
    }
}
