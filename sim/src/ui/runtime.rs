//! Runs an app's scripts, and carries out what they ask for, now or later.

use super::system::ErrorDialog;
use super::{Death, Display, EffectKind, Intent, Network, SETTINGS, chance, trace};
use crate::app::actions::{Callback, Command};
use crate::app::facts::Facts;
use crate::app::locale;
use crate::app::machine::{Exception, Frame, Machine, Outcome, Row};
use crate::app::syntax::Script;

const FRAME_MS: u64 = 16;
const ANR_MS: u64 = 5000;
const TOAST_MS: u64 = 2000;
const SNACK_MS: u64 = 2750;
const MAX_TIMERS: usize = 256;
const MAX_NESTED_SCRIPTS: usize = 16;

/// Something that is due later. It dies with its process, and with its activity's instance if it has one.
pub(super) struct Timer {
    pub package: String,
    pub activity: Option<u32>,
    job: Job,
}

enum Job {
    Call { callback: Callback, needs_network: bool, succeeds: bool },
    ExpireMessages,
    ReportHang,
    EndHang,
}

impl Display {
    /// Lends out a machine that sees an app's variables, and those of one of its activities.
    pub(super) fn with_machine<T>(
        &mut self,
        package: &str,
        activity: Option<u32>,
        body: impl FnOnce(&mut Machine) -> T,
    ) -> Option<T> {
        let (window, multi_window, density) =
            (self.app_frame(), self.is_split(), self.env.usable_density());
        let installed = self.installed.get_mut(package)?;
        let locale = self.env.locale_of(package);
        let facts = Facts {
            env: &self.env,
            package,
            locale,
            zone: &self.zone,
            hour24: installed.process.as_ref()?.hour24.unwrap_or(locale::prefers_24_hours(locale)),
            wall_ms: self.env.boot_time_ms + self.now as i64,
            size: (window.width() * 160 / density, window.height() * 160 / density),
            multi_window,
            apps: &self.catalogue,
        };
        let frame = match activity {
            None => None,
            Some(id) => {
                let mut activities = self.tasks.iter_mut().flat_map(|task| &mut task.activities);
                let activity =
                    activities.find(|activity| activity.id == id && activity.instance.is_some())?;
                let screen = installed.app.file.screens.get(&activity.screen)?;
                Some(Frame {
                    screen,
                    vars: &mut activity.vars,
                    intent: &activity.intent,
                    restored: activity.restored,
                })
            }
        };
        let mut machine = Machine::new(&installed.app, facts, &mut installed.globals, frame);
        machine.draws = self.draws;
        Some(body(&mut machine))
    }

    pub(super) fn run(&mut self, package: &str, activity: Option<u32>, script: &Script, row: Row) {
        if !script.0.is_empty() {
            self.execute(package, activity, row, |machine| machine.run(script));
        }
    }

    pub(super) fn call_back(
        &mut self,
        package: &str,
        activity: Option<u32>,
        callback: &Callback,
        succeeded: bool,
    ) {
        let script = if succeeded { &callback.then } else { &callback.otherwise };
        self.run(package, activity, script, callback.row.clone());
    }

    pub(super) fn execute(
        &mut self,
        package: &str,
        activity: Option<u32>,
        row: Row,
        body: impl FnOnce(&mut Machine) -> Outcome<()>,
    ) {
        let too_deep = self.nesting >= MAX_NESTED_SCRIPTS;
        let ran = self.with_machine(package, activity, |machine| {
            machine.row = row;
            let outcome = if too_deep { Err(Exception::stack_overflow()) } else { body(machine) };
            (outcome, std::mem::take(&mut machine.commands), machine.draws)
        });
        let Some((outcome, commands, draws)) = ran else { return };
        self.draws = draws;
        if let Err(exception) = outcome {
            return self.crash(package, activity, exception);
        }
        self.nesting += 1;
        for command in commands {
            if self.pid(package).is_some() {
                self.obey(package, activity, command);
            }
        }
        self.nesting -= 1;
    }

    fn obey(&mut self, package: &str, activity: Option<u32>, command: Command) {
        let now = self.now;
        let window =
            activity.and_then(|id| self.activity_mut(id)).map(|activity| &mut activity.window);
        match command {
            Command::Dialog(name) => {
                window.into_iter().for_each(|window| window.show_dialog(name.clone()))
            }
            Command::HideKeyboard => window.into_iter().for_each(|window| window.keyboard = false),
            Command::Snack(text) => {
                window
                    .into_iter()
                    .for_each(|window| window.snack = Some((text.clone(), now + SNACK_MS)));
                self.schedule(package, None, SNACK_MS, Job::ExpireMessages);
            }
            Command::Toast(text) => {
                self.toast = Some((text.clone(), now + TOAST_MS));
                self.record(package, EffectKind::Toast(text));
                self.schedule(super::LAUNCHER, None, TOAST_MS, Job::ExpireMessages);
            }
            Command::Open { screen, .. }
                if !self.installed[package].app.file.screens.contains_key(&screen) =>
            {
                self.crash(
                    package,
                    activity,
                    Exception::new("android.content.ActivityNotFoundException", &screen),
                );
            }
            Command::Open { screen, arguments, alone } => {
                // An app in the background adds to its task without taking the screen.
                let position = self.tasks.iter().position(|task| task.package == package);
                let Some(position) = position else { return };
                self.push(package, screen, Intent::default(), arguments);
                let opened = self.serial;
                if self.top().id == opened {
                    self.tasks[..=position].rotate_left(1);
                    self.finish(package, |other| alone && other.id != opened);
                }
            }
            Command::Finish => self.finish(package, |other| Some(other.id) == activity),
            Command::Later { delay, needs_network, outlives_screen, callback } => {
                let succeeds = !needs_network || self.env.network != Network::None;
                let delay = if needs_network { self.transfer_time(delay) } else { delay };
                let owner = activity.filter(|_| !outlives_screen);
                self.schedule(
                    package,
                    owner,
                    delay,
                    Job::Call { callback, needs_network, succeeds },
                );
            }
            Command::Request { permission, callback } => {
                self.request(package, activity, permission, callback)
            }
            Command::OpenAppSettings => self.open_app_settings(package),
            Command::Launch(other) => self.launch(&other),
            Command::Log { tag, message } => {
                self.record(package, EffectKind::Log { level: 'I', tag, message })
            }
            Command::Segfault { library, symbol } => {
                self.die(package, trace::native_crash(package, &library, &symbol))
            }
            Command::Hang(duration) => self.hang(package, duration),
            Command::SetAlwaysFinish(on) => {
                self.env.always_finish = on;
                self.record(package, EffectKind::AlwaysFinish(on));
            }
            Command::SetPermission { package, permission, granted } => {
                self.set_permission(&package, &permission, granted)
            }
        }
    }

    pub(super) fn launch(&mut self, package: &str) {
        // Like a launcher icon that has gone stale, a missing app does nothing.
        self.deliver(&Intent::launcher(package)).ok();
    }

    pub(super) fn open_app_settings(&mut self, package: &str) {
        self.finish(SETTINGS, |_| true);
        let action = Some("android.settings.APPLICATION_DETAILS_SETTINGS".into());
        self.deliver(&Intent {
            action,
            data: Some(format!("package:{package}")),
            ..Intent::default()
        })
        .ok();
    }

    /// A request's time varies by a fifth either way, and mobile data is half as slow again.
    fn transfer_time(&mut self, usual: u64) -> u64 {
        self.draws += 1;
        let varied = usual * (80 + chance(self.env.seed, self.draws) % 41) / 100;
        match self.env.network {
            Network::None => 0,
            Network::Mobile => varied * 3 / 2,
            Network::Wifi => varied,
        }
    }

    fn hang(&mut self, package: &str, duration: u64) {
        if let Some(process) =
            self.installed.get_mut(package).and_then(|installed| installed.process.as_mut())
        {
            process.busy_until = self.now + duration;
        }
        if duration > ANR_MS {
            self.schedule(package, None, ANR_MS, Job::ReportHang);
            self.schedule(package, None, duration, Job::EndHang);
        }
    }

    fn schedule(&mut self, package: &str, activity: Option<u32>, delay: u64, job: Job) {
        let is_call = |job: &Job| matches!(job, Job::Call { .. });
        if self.timers.values().filter(|timer| timer.package == package).count() >= MAX_TIMERS {
            return if is_call(&job) {
                self.crash(package, activity, Exception::out_of_memory())
            };
        }
        self.timer_serial += 1;
        let timer = Timer { package: package.to_owned(), activity, job };
        self.timers.insert((self.now + delay.max(FRAME_MS), self.timer_serial), timer);
    }

    /// Makes the requests in flight fail, as the network has gone.
    pub(super) fn break_connections(&mut self) {
        let online =
            |_: &_, timer: &mut Timer| matches!(timer.job, Job::Call { needs_network: true, .. });
        for (_, Timer { package, activity, job }) in
            self.timers.extract_if(.., online).collect::<Vec<_>>()
        {
            if let Job::Call { callback, .. } = job {
                self.schedule(
                    &package,
                    activity,
                    0,
                    Job::Call { callback, needs_network: false, succeeds: false },
                );
            }
        }
    }

    pub(super) fn fire(&mut self, Timer { package, activity, job }: Timer) {
        match job {
            Job::Call { callback, succeeds, .. } => {
                self.call_back(&package, activity, &callback, succeeds)
            }
            Job::ExpireMessages => {
                self.toast.take_if(|(_, until)| *until <= self.now);
                for activity in self.tasks.iter_mut().flat_map(|task| &mut task.activities) {
                    activity.window.snack.take_if(|(_, until)| *until <= self.now);
                }
            }
            Job::ReportHang => {
                let (activity, in_front) = (self.resumed().1, self.tasks[0].package == package);
                let reason = format!(
                    "Input dispatching timed out ({package}/{activity} (server) is not responding. \
                    Waited {ANR_MS}ms for MotionEvent)"
                );
                self.record(&package, EffectKind::NotResponding { activity, reason });
                if self.env.hide_error_dialogs || !in_front {
                    return self.kill(&package, Death::NotResponding);
                }
                let label = self.installed[&package].app.label().to_owned();
                self.error = Some(ErrorDialog { package, label, crashed: false });
            }
            Job::EndHang => {
                self.error.take_if(|dialog| dialog.package == package && !dialog.crashed);
            }
        }
    }
}

impl Display {
    /// Makes the random draws of apps the same as after a boot.
    pub(crate) fn restart_chance(&mut self) {
        self.draws = 0;
    }
}
