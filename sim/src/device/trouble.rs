//! Causing and healing a device's faults.

use std::sync::Arc;
use std::time::Duration;

use super::{Device, Link, remember};
use crate::ui::{Intent, Overlay, SETTINGS};
use crate::{Fault, RandomFaults, ScriptedFault, locked};

impl Device {
    /// Causes a fault now. One that strikes "the next" of something waits for it.
    pub fn cause(&self, fault: Fault) {
        if !self.strike(fault) {
            return;
        }
        let mut faults = locked(&self.faults);
        let waits = matches!(fault, Fault::Hang | Fault::InstallFails | Fault::LoseCharacters);
        if waits || (fault.lasts() && !faults.active.contains(&fault)) {
            faults.active.push(fault);
        }
        if !waits {
            *faults.fired.entry(fault).or_default() += 1;
        }
        drop(faults);
        if matches!(fault, Fault::Die | Fault::Offline | Fault::Unauthorized) {
            self.cut_streams();
        }
    }

    /// Does what a fault does to the system; false if there was nothing for it to strike.
    fn strike(&self, fault: Fault) -> bool {
        let android = &mut *self.android();
        android.lasting_faults.extend(fault.lasts().then_some(fault));
        match fault {
            Fault::Shade => android.display.show(android.now, Overlay::Shade),
            Fault::ForeignActivity => {
                drop(android.display.start(android.now, &Intent::launcher(SETTINGS)))
            }
            Fault::LogOff => android.log.is_off = true,
            Fault::UiServerDies => return android.crash_ui_server(),
            Fault::UiServerDisconnects => return android.disconnect_ui_server(),
            Fault::LeftoverUiServer => android.leave_ui_server_behind(),
            Fault::ForeignAutomation => android.start_foreign_automation(),
            Fault::SystemAnr => android.system_not_responding(),
            Fault::NeverBoots => android.stuck_booting = true,
            Fault::DiskFull => android.files.full = true,
            Fault::AdbRestart => return self.hub.restarts.send(Duration::from_millis(500)).is_ok(),
            _ => {}
        }
        true
    }

    /// Ends a lasting fault, or withdraws one that is still waiting.
    pub fn heal(&self, fault: Fault) {
        if !self.suffers(fault) {
            return;
        }
        self.android().lasting_faults.remove(&fault);
        match fault {
            Fault::LogOff => self.android().log.is_off = false,
            Fault::Die => self.android().reboot(),
            Fault::NeverBoots => self.android().stuck_booting = false,
            Fault::DiskFull => self.android().files.full = false,
            Fault::ForeignAutomation => self.android().stop_foreign_automation(),
            _ => {}
        }
        locked(&self.faults).active.retain(|active| *active != fault);
        if matches!(fault, Fault::Die | Fault::Offline | Fault::Unauthorized | Fault::Unreachable) {
            self.cut_streams();
        }
    }

    /// Plans a fault. Plan it several times for it to fire several times.
    pub fn script(&self, fault: ScriptedFault) {
        locked(&self.faults).scripted.push(fault);
    }

    /// Starts, changes or stops the faults drawn at random.
    pub fn set_random_faults(&self, faults: Option<RandomFaults>) {
        locked(&self.faults).random = faults;
    }

    /// How often a fault has really struck.
    pub fn fired(&self, fault: Fault) -> u64 {
        locked(&self.faults).fired.get(&fault).copied().unwrap_or_default()
    }

    pub(crate) fn suffers(&self, fault: Fault) -> bool {
        locked(&self.faults).active.contains(&fault)
    }

    /// Whether a waiting fault strikes now, which uses it up.
    pub(crate) fn struck_by(&self, fault: Fault) -> bool {
        let mut faults = locked(&self.faults);
        let struck = faults.take(fault);
        if struck {
            *faults.fired.entry(fault).or_default() += 1;
        }
        struck
    }

    /// Lets a call in, after causing the faults that are due at it. A call that is not to be answered stays here.
    pub(crate) async fn admit(self: &Arc<Self>, call: &str) {
        remember(&self.calls, call);
        let due = locked(&self.faults).due_at(call);
        for &(fault, lasting) in &due {
            self.cause(fault);
            if let Some(time) = lasting.filter(|_| fault.lasts()) {
                let device = self.clone();
                self.hub.spawn(async move {
                    tokio::time::sleep(time).await;
                    device.heal(fault);
                });
            }
        }
        if self.suffers(Fault::Unreachable)
            || self.link() != Link::Online
            || self.struck_by(Fault::Hang)
        {
            std::future::pending::<()>().await;
        }
    }

    /// Text as it reaches the field.
    pub(crate) fn as_typed<'a>(&self, text: &'a str) -> &'a str {
        match text.char_indices().next_back() {
            Some((last, _)) if self.struck_by(Fault::LoseCharacters) => &text[..last],
            _ => text,
        }
    }

    /// Waits for `quiet_ms` without an accessibility event; false if `timeout_ms` passed first.
    pub(crate) async fn wait_for_idle(&self, quiet_ms: u64, timeout_ms: u64) -> bool {
        let (idle_at, deadline) = {
            let android = &mut *self.android();
            let deadline = android.now + timeout_ms.min(600_000);
            let can_rest = !self.suffers(Fault::NeverIdle);
            (
                can_rest
                    .then(|| android.display.wait_for_idle(android.now, quiet_ms, deadline))
                    .flatten(),
                deadline,
            )
        };
        self.clock.pass_until(idle_at.unwrap_or(deadline)).await;
        idle_at.is_some()
    }
}
