//! Apps whose own code runs in a JVM. To the display each is one task with one activity; the JVM
//! keeps the real tasks, and the display the launcher, the prompts and the settings.

mod events;
mod input;
mod phone;
mod prompt;
mod screen;
mod start;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use bytes::Bytes;

use super::activity::Installed;
use super::{Death, Display, LAUNCHER, Window};
use crate::app::App;
use crate::app::value::Vars;
use crate::jvm::protocol::{Command, Kill, Outcome, Reply};
use crate::jvm::{JvmApp, JvmError};
pub(crate) use trace::Trace;

/// An app that nobody looks at for longer than this misses the rest of the time.
const LONGEST_WAIT_MS: u64 = 30_000;

pub(super) struct Hosted {
    jvm: JvmApp,
    /// Its last reply, with the windows taken out.
    state: Reply,
    windows: Vec<Window>,
    /// The activity that came to the front last.
    resumed: String,
    /// The device's time that the app's clock has reached.
    reached: u64,
    /// The shared files that it has been given.
    shared: BTreeMap<String, Bytes>,
    /// The permissions of its open request that the user has answered.
    answered: BTreeSet<String>,
    /// Its next key or text replaces the field's.
    all_selected: bool,
}

impl Hosted {
    /// When it must next be run.
    pub fn due(&self) -> Option<u64> {
        // A request that needs no prompt is answered a little later, since an app may ask for ever.
        let asking = self.state.permission_request.as_ref().map(|_| 500);
        let due_in = self.state.due_in_ms.into_iter().chain(asking).min()?;
        Some(self.reached.saturating_add(due_in.max(1)))
    }

    pub fn rotation(&self) -> u8 {
        self.state.rotation % 4
    }

    pub fn is_resizable(&self) -> bool {
        self.state.resizable
    }

    /// Top first.
    pub fn activities(&self) -> &[String] {
        &self.state.activities
    }

    /// Whether another app's activity is on top of its own.
    pub fn shows_other_app(&self) -> bool {
        self.state.other_app.is_some()
    }
}

impl Display {
    /// Installs an app that runs in a JVM, or replaces it and keeps its files. `listing` is what
    /// the launcher and Settings show of it.
    pub(crate) fn install_hosted(
        &mut self,
        now: u64,
        listing: App,
        mut jvm: JvmApp,
    ) -> Result<(), JvmError> {
        let package = listing.package().to_owned();
        self.change(now, false, |display| display.shut_down_all_but(""));
        // Android's parser must accept it before the old version is given up.
        let phone = self.phone(&package, jvm.allows_network());
        jvm.boot(phone, self.env.boot_time_ms + self.now as i64, self.next_first_pid())?;
        self.change_package(now, &package, |old| {
            if let Some(old) = old.and_then(|old| old.hosted) {
                jvm.take_files_of(old.jvm);
            }
            let (state, windows, resumed, shared, answered) = Default::default();
            let hosted = Hosted {
                jvm,
                state,
                windows,
                resumed,
                reached: now,
                shared,
                answered,
                all_selected: false,
            };
            Some(Installed { hosted: Some(hosted), ..Installed::new(listing) })
        });
        Ok(())
    }

    /// Gives the files of the shared storage, which a hosted app finds when it next starts.
    pub(crate) fn share(&mut self, files: BTreeMap<String, Bytes>) {
        self.shared_files = files;
    }

    /// The packages whose code runs in a JVM.
    pub(crate) fn hosted_packages(&self) -> Vec<String> {
        let hosted = self.installed.iter().filter(|(_, installed)| installed.hosted.is_some());
        hosted.map(|(package, _)| package.clone()).collect()
    }

    pub(super) fn hosted(&self, package: &str) -> Option<&Hosted> {
        self.installed.get(package)?.hosted.as_ref()
    }

    fn hosted_mut(&mut self, package: &str) -> Option<&mut Hosted> {
        self.installed.get_mut(package)?.hosted.as_mut()
    }

    pub(super) fn hosted_in_front(&self) -> Option<&Hosted> {
        self.hosted(&self.tasks[0].package)
    }

    /// Leaves room for a JVM's processes, so that a pid is not used again soon.
    fn next_first_pid(&mut self) -> u32 {
        self.last_pid = (self.last_pid % 28_000).max(4000) + 100;
        self.last_pid
    }

    /// A device has the memory for one JVM.
    fn shut_down_all_but(&mut self, package: &str) {
        for other in self.hosted_packages().iter().filter(|other| *other != package) {
            self.hosted_mut(other).into_iter().for_each(|hosted| hosted.jvm.shut_down());
            self.absorb(other, Reply::default(), Death::KilledInBackground);
        }
    }

    /// Gives the app a JVM if it has none, and the shared files.
    fn wake(&mut self, package: &str) -> Result<(), JvmError> {
        self.shut_down_all_but(package);
        let Some(hosted) = self.hosted(package) else { return Ok(()) };
        if hosted.jvm.phone().is_none() {
            let phone = self.phone(package, hosted.jvm.allows_network());
            let (now, wall_ms) = (self.now, self.env.boot_time_ms + self.now as i64);
            let first_pid = self.next_first_pid();
            let Some(hosted) = self.hosted_mut(package) else { return Ok(()) };
            hosted.reached = now;
            hosted.jvm.boot(phone, wall_ms, first_pid)?;
        }
        for (path, content) in self.shared_files.clone() {
            let Some(hosted) = self.hosted_mut(package) else { break };
            if hosted.shared.insert(path.clone(), content.clone()).as_ref() != Some(&content) {
                let base64 = base64::engine::general_purpose::STANDARD.encode(content);
                self.tell(package, &Command::Write { path, base64 });
            }
        }
        Ok(())
    }

    /// Brings the app up to the present, has it carry out `command`, and takes in what comes of it.
    fn tell(&mut self, package: &str, command: &Command) -> Option<Outcome> {
        let phone = self.phone(package, self.hosted(package)?.jvm.allows_network());
        let (now, trace) = (self.now, self.trace.lines_for(package));
        let hosted = self.hosted_mut(package)?;
        let waited = now.saturating_sub(hosted.reached).min(LONGEST_WAIT_MS);
        let is_stop = matches!(command, Command::Kill { how: Kill::Stop | Kill::Clear });
        let called = hosted.jvm.call(command, phone, trace, if is_stop { 0 } else { waited });
        let mut reply = called.unwrap_or_else(events::of_failure);
        hosted.reached = hosted.reached.max(now) + u64::from(reply.ahead_ms);
        if is_stop {
            // Nothing waits for the lead that the ended process had.
            hosted.reached = now;
        }
        self.trace.take_in(package, &mut reply);
        if reply.worn && !is_stop {
            reply = events::of_worn_jvm(reply);
        }
        let outcome = reply.outcome.take();
        let death = match command {
            Command::Kill { how: Kill::Background } => Death::KilledInBackground,
            Command::Kill { how: Kill::Revoked } => Death::PermissionRevoked,
            _ => Death::ForceStopped,
        };
        self.absorb(package, reply, death);
        outcome
    }

    /// Makes the display agree with a reply. A process that was stopped has died of `death`.
    fn absorb(&mut self, package: &str, mut reply: Reply, death: Death) {
        for event in std::mem::take(&mut reply.events) {
            self.take_in(package, event, death);
        }
        if self.hosted(package).is_some_and(|hosted| hosted.jvm.phone().is_none()) {
            self.process_ended(package, death);
        }
        let task = self.tasks.iter().position(|task| task.package == package);
        let (has_task, in_front) = (reply.in_front || !reply.activities.is_empty(), reply.in_front);
        let Some(hosted) = self.hosted_mut(package) else { return };
        let was_in_front = hosted.state.in_front;
        hosted.windows = screen::windows(package, std::mem::take(&mut reply.windows));
        hosted.state = reply;
        match task {
            None if has_task => self.push(package, "main".into(), Default::default(), Vars::new()),
            Some(_) if !has_task => self.finish(package, |_| true),
            Some(task) if in_front && !was_in_front => self.tasks[..=task].rotate_right(1),
            _ => {}
        }
        if !in_front && self.tasks[0].package == package {
            self.launch(LAUNCHER);
        }
        self.show_prompt(package);
    }

    /// Tells each hosted app what has changed around it, and runs it if it is due.
    pub(super) fn update_hosted(&mut self) {
        for package in self.hosted_packages() {
            let in_front = self.tasks[0].package == package;
            let Some(hosted) = self.hosted(&package) else { continue };
            let Some(known) = hosted.jvm.phone() else { continue };
            if hosted.state.in_front != in_front {
                self.tell(&package, &Command::Front { in_front });
            } else if hosted.due().is_some_and(|due| due <= self.now)
                || *known != self.phone(&package, hosted.jvm.allows_network())
            {
                self.tell(&package, &Command::Wait);
            } else {
                continue;
            }
            self.close_settled_request(&package);
        }
    }

    pub(super) fn kill_hosted(&mut self, package: &str, cause: Death) {
        let how = match cause {
            Death::KilledInBackground => Kill::Background,
            Death::PermissionRevoked => Kill::Revoked,
            Death::ForceStopped | Death::Crashed | Death::NotResponding => Kill::Stop,
        };
        let is_gone = self.pid(package).is_none()
            && self
                .hosted(package)
                .is_none_or(|it| it.activities().is_empty() && it.due().is_none());
        if !is_gone {
            self.tell(package, &Command::Kill { how });
        }
    }

    pub(super) fn crash_hosted(&mut self, package: &str) {
        self.tell(package, &Command::Crash);
    }

    /// Unlike a phone, this also deletes what the app has put in the shared storage, which only
    /// one device of a pair might have.
    pub(super) fn clear_hosted(&mut self, package: &str) {
        self.tell(package, &Command::Kill { how: Kill::Clear });
        let Some(installed) = self.installed.get_mut(package) else { return };
        installed.refusals.clear();
        let Some(hosted) = &mut installed.hosted else { return };
        hosted.shared.clear();
        if let Err(error) = hosted.jvm.delete_files() {
            self.absorb(package, events::of_failure(error), Death::ForceStopped);
        }
    }
}
