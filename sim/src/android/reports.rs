//! What the system logs when something happens on screen.

use super::log::{Buffer, Origin};
use super::{Android, SYSTEM_SERVER_PID, SYSTEM_UI_PID, identity, short_component};
use crate::ui::{Death, Effect, EffectKind};

/// `ApplicationInfo.flags` of an ordinary app, as `am_crash` and `am_anr` print them.
const APP_FLAGS: u32 = 0x38e8_be46;

impl Android {
    pub fn record_effects(&mut self) {
        for effect in self.display.take_effects() {
            self.record(effect);
        }
    }

    fn record(&mut self, Effect { at, package, pid, kind }: Effect) {
        let time = self.wall_time(at);
        let activity_events = if self.api >= 30 { "wm" } else { "am" };
        match kind {
            EffectKind::ProcessStarted => {
                let uid = self.uid(&package);
                self.event(
                    time,
                    "am_proc_start",
                    &format!("[0,{pid},{uid},{package},activity,{{{package}}}]"),
                );
                self.activity_manager(
                    time,
                    'I',
                    &format!("Start proc {pid}:{package}/u0a{} for activity", uid % 10_000),
                );
            }
            EffectKind::ProcessDied(death) => self.log_death(time, &package, pid, death),
            EffectKind::Resumed { activity } => {
                let text =
                    format!("[0,{},resumeTopActivity]", short_component(&package, &activity));
                self.event(time, &format!("{activity_events}_set_resumed_activity"), &text);
            }
            EffectKind::Relaunched { activity } => {
                let task = self
                    .display
                    .tasks()
                    .iter()
                    .find(|task| task.package == package)
                    .map_or(0, |task| task.id);
                let text = format!(
                    "[0,{},{task},{}]",
                    identity(&activity),
                    short_component(&package, &activity)
                );
                self.event(time, &format!("{activity_events}_relaunch_resume_activity"), &text);
            }
            EffectKind::Log { level, tag, message } => {
                self.log.write(
                    Origin { buffer: Buffer::Main, time, pid, tid: pid, level },
                    &tag,
                    &message,
                );
            }
            EffectKind::JavaCrash { thread, exception, message, trace } => {
                self.log_java_crash(time, Some(&package), pid, &thread, &trace.join("\n"));
                let place = trace.iter().find_map(|line| {
                    line.strip_prefix("\tat ")?.rsplit_once('(')?.1.strip_suffix(')')
                });
                let (file, line) =
                    place.and_then(|place| place.split_once(':')).unwrap_or(("unknown", "0"));
                let message = message.replace('\n', " ");
                let text =
                    format!("[{pid},0,{package},{APP_FLAGS},{exception},{message},{file},{line}]");
                self.event(time, "am_crash", &text);
            }
            EffectKind::NativeCrash { thread, frames } => {
                self.log_native_crash(time, &package, pid, &thread, &frames)
            }
            EffectKind::NotResponding { activity, reason } => {
                self.log_anr(
                    time,
                    &package,
                    pid,
                    Some(&short_component(&package, &activity)),
                    &reason,
                );
            }
            EffectKind::AlwaysFinish(on) => {
                self.store("global/always_finish_activities", u8::from(on))
            }
            EffectKind::Toast(text) => self.last_toast = Some(text),
            EffectKind::Unsupported { what, shortfall, activity } => {
                let line = serde_json::json!({
                    "what": what, "effect": shortfall, "activity": activity,
                });
                // No app can write to this buffer.
                let origin = Self::system_origin(Buffer::System, time, 'E');
                self.log.write(origin, "TandemLimit", &line.to_string());
            }
            EffectKind::Permission { .. } => {}
        }
    }

    fn system_origin(buffer: Buffer, time: i64, level: char) -> Origin {
        Origin { buffer, time, pid: SYSTEM_SERVER_PID, tid: SYSTEM_SERVER_PID + 19, level }
    }

    fn event(&mut self, time: i64, tag: &str, text: &str) {
        self.log.write(Self::system_origin(Buffer::Events, time, 'I'), tag, text);
    }

    fn activity_manager(&mut self, time: i64, level: char, text: &str) {
        self.log.write(Self::system_origin(Buffer::System, time, level), "ActivityManager", text);
    }

    fn log_death(&mut self, time: i64, package: &str, pid: u32, death: Death) {
        let reason = match death {
            Death::ForceStopped => Some(format!("stop {package}")),
            Death::KilledInBackground => Some("kill background".to_owned()),
            Death::PermissionRevoked => Some("permissions revoked".to_owned()),
            Death::NotResponding => Some("user request after error".to_owned()),
            Death::Crashed => None,
        };
        if let Some(reason) = reason {
            let user = self.uid(package) % 10_000;
            self.activity_manager(
                time,
                'I',
                &format!("Killing {pid}:{package}/u0a{user} (adj 0): {reason}"),
            );
            self.event(time, "am_kill", &format!("[0,{pid},{package},0,{reason}]"));
        } else {
            self.activity_manager(
                time,
                'I',
                &format!("Process {package} (pid {pid}) has died: fg  TOP"),
            );
        }
        self.event(time, "am_proc_died", &format!("[0,{pid},{package},0,2]"));
    }

    /// A program started from the shell has no process name.
    pub fn log_java_crash(
        &mut self,
        time: i64,
        process: Option<&str>,
        pid: u32,
        thread: &str,
        trace: &str,
    ) {
        // Before Android 11, any process that is no app's is called the system's.
        let title = match process {
            None if self.api < 30 => format!("*** FATAL EXCEPTION IN SYSTEM PROCESS: {thread}"),
            None => format!("FATAL EXCEPTION: {thread}\nPID: {pid}"),
            Some(name) => format!("FATAL EXCEPTION: {thread}\nProcess: {name}, PID: {pid}"),
        };
        let tid = if thread == "main" { pid } else { pid + 23 };
        let origin = Origin { buffer: Buffer::Crash, time, pid, tid, level: 'E' };
        self.log.write(origin, "AndroidRuntime", &format!("{title}\n{trace}"));
    }

    fn log_native_crash(
        &mut self,
        time: i64,
        package: &str,
        pid: u32,
        thread: &str,
        frames: &[String],
    ) {
        // The main thread is named for the last 15 bytes of its process's name.
        let short_name = &package[package.ceil_char_boundary(package.len().saturating_sub(15))..];
        let tid = if thread == short_name { pid } else { pid + 23 };
        let signal = "signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0";
        let origin = Origin { buffer: Buffer::Crash, time, pid, tid, level: 'F' };
        self.log.write(
            origin,
            "libc",
            &format!("Fatal {signal} in tid {tid} ({thread}), pid {pid} ({short_name})"),
        );

        let mut report = format!(
            "{}\nBuild fingerprint: '{}'\nRevision: '0'\nABI: 'x86_64'\n\
             pid: {pid}, tid: {tid}, name: {thread}  >>> {package} <<<\nuid: {}\n{signal}\n\
             Cause: null pointer dereference\n\nbacktrace:",
            ["***"; 16].join(" "),
            self.property("ro.build.fingerprint"),
            self.uid(package),
        );
        let indent = if self.api >= 29 { "      " } else { "    " };
        for (depth, frame) in frames.iter().enumerate() {
            let symbol = frame.rsplit('/').next().unwrap_or(frame);
            report += &format!("\n{indent}#{depth:02} pc {:016x}  {frame}", identity(symbol) >> 8);
        }
        let dumper = self.new_id();
        self.log.write(Origin { pid: dumper, tid: dumper, ..origin }, "DEBUG", &report);
        self.event(
            time,
            "am_crash",
            &format!(
                "[{SYSTEM_SERVER_PID},0,{package},{APP_FLAGS},\
            Native crash,Segmentation fault,unknown,0]"
            ),
        );
    }

    fn log_anr(
        &mut self,
        time: i64,
        process: &str,
        pid: u32,
        component: Option<&str>,
        reason: &str,
    ) {
        self.last_anr = Some((self.display.rotation(), self.keyguard));
        self.event(time, "am_anr", &format!("[0,{pid},{process},{APP_FLAGS},{reason}]"));
        let place = component.map(|component| format!(" ({component})")).unwrap_or_default();
        let parent = component
            .filter(|_| self.api >= 30)
            .map(|parent| format!("Parent: {parent}\n"))
            .unwrap_or_default();
        let report = format!(
            "ANR in {process}{place}\nPID: {pid}\nReason: {reason}\n\
             {parent}Load: 1.92 / 1.4 / 0.87\nCPU usage from 0ms to 5012ms later:\n  \
             97% {pid}/{process}: 95% user + 2% kernel"
        );
        self.activity_manager(time, 'E', &report);
    }

    /// The u2 server logs each request, unless a property has silenced its tag.
    pub fn log_request(&mut self, body: &str) {
        const TAG: &str = "UIAutomatorStub";
        if matches!(&*self.property(&format!("log.tag.{TAG}")), "" | "V" | "D") {
            let (time, pid) =
                (self.wall_time(self.now), self.automation.as_ref().map_or(0, |it| it.pid));
            let origin = Origin { buffer: Buffer::Main, time, pid, tid: pid, level: 'D' };
            self.log.write(origin, TAG, &format!("URI: /jsonrpc/0, Method: POST, params, {body}"));
        }
    }

    pub fn system_not_responding(&mut self) {
        let reason = "executing service com.android.systemui/.keyguard.KeyguardService";
        self.log_anr(self.wall_time(self.now), "com.android.systemui", SYSTEM_UI_PID, None, reason);
        self.display.show_system_anr(self.now, "System UI");
    }

    /// A real crash buffer is seldom empty: it holds old crashes of other processes.
    pub(super) fn log_boot(&mut self) {
        let time = self.wall_time(0) - 40_000;
        self.activity_manager(time, 'I', "System now ready");
        let trace = "java.lang.IllegalStateException: Print service is not bound\n\
            \tat \
            com.android.printspooler.model.PrintSpoolerService.onCreate(PrintSpoolerService.java:131)\n\tat android.os.Looper.loop(Looper.java:223)";
        self.log_java_crash(time + 5_000, Some("com.android.printspooler"), 1_204, "main", trace);
    }
}
