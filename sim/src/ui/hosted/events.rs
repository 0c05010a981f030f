//! What happens inside a hosted app that the rest of the device must know.

use crate::jvm::JvmError;
use crate::jvm::protocol::{End, Event, Reply};
use crate::ui::activity::Process;
use crate::ui::{Death, Display, EffectKind, Shortfall};

const TOAST_MS: u64 = 2000;

fn unsupported(what: String) -> Event {
    Event::Unsupported { what, native_code: false, trace: Vec::new() }
}

/// The reply that stands for a JVM that is gone.
pub(super) fn of_failure(error: JvmError) -> Reply {
    let what = match error {
        JvmError::Limit(what) => what,
        other => format!("what it did next ({other})"),
    };
    Reply { events: vec![unsupported(what)], ..Reply::default() }
}

/// The app's tasks go with its JVM, which must not look like state that the app has lost.
pub(super) fn of_worn_jvm(Reply { mut events, .. }: Reply) -> Reply {
    let explains = |event: &Event| {
        matches!(
            event,
            Event::Crash { .. } | Event::NotResponding { .. } | Event::Unsupported { .. }
        )
    };
    if !events.iter().any(explains) {
        events.insert(0, unsupported("ending a thread that does not stop".to_owned()));
    }
    Reply { events, ..Reply::default() }
}

impl Display {
    /// A process that was stopped has died of `death`.
    pub(super) fn take_in(&mut self, package: &str, event: Event, death: Death) {
        tracing::debug!(package, ?event, "on a JVM device");
        let Some(hosted) = self.hosted_mut(package) else { return };
        if let Event::Resumed { activity } = &event {
            hosted.resumed.clone_from(activity);
        }
        let activity = hosted.resumed.clone();
        let effect = match event {
            Event::Log { level, tag, message } => EffectKind::Log { level, tag, message },
            Event::Toast { text } => {
                self.toast = Some((text.clone(), self.now + TOAST_MS));
                EffectKind::Toast(text)
            }
            Event::Started { pid } => {
                let Some(installed) = self.installed.get_mut(package) else { return };
                installed.process = Some(Process { pid, hour24: None, busy_until: 0 });
                self.last_pid = self.last_pid.max(pid % 32_000);
                EffectKind::ProcessStarted
            }
            Event::Ended { reason: End::Stopped } => return self.process_ended(package, death),
            Event::Ended { reason: End::NotResponding } => {
                return self.process_ended(package, Death::NotResponding);
            }
            Event::Ended { .. } => return self.process_ended(package, Death::Crashed),
            Event::Resumed { activity } => EffectKind::Resumed { activity },
            Event::Relaunched { activity } => EffectKind::Relaunched { activity },
            Event::ChoseLocale { tag } => {
                self.env.app_locales.insert(package.to_owned(), tag);
                return self.env.app_locales.retain(|_, tag| !tag.is_empty());
            }
            Event::Crash { thread, exception, message, trace } => {
                EffectKind::JavaCrash { thread, exception, message, trace }
            }
            Event::NotResponding { reason, trace } => {
                self.log_trace(package, &trace);
                EffectKind::NotResponding { activity, reason }
            }
            Event::Unsupported { what, native_code, trace } => {
                self.log_trace(package, &trace);
                let shortfall =
                    if native_code { Shortfall::NativeCode } else { Shortfall::EndsApp };
                EffectKind::Unsupported { what, shortfall, activity }
            }
            Event::Lacks { what } => {
                EffectKind::Unsupported { what, shortfall: Shortfall::LeftOut, activity }
            }
        };
        self.record(package, effect);
    }

    fn log_trace(&mut self, package: &str, trace: &[String]) {
        let (tag, message) = ("System.err".to_owned(), trace.join("\n"));
        self.record(package, EffectKind::Log { level: 'W', tag, message });
    }

    pub(super) fn process_ended(&mut self, package: &str, death: Death) {
        if self.pid(package).is_some() {
            self.record(package, EffectKind::ProcessDied(death));
            self.installed.entry(package.to_owned()).and_modify(|it| it.process = None);
        }
    }
}
