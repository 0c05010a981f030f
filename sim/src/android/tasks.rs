//! Starting and stopping apps, with what Android does around that.

use super::Android;
use super::automation::FOREIGN_PACKAGE;
use crate::Fault;
use crate::ui::{Intent, LaunchState, SETTINGS, StartError, Started};

pub(crate) const DEVELOPER_PAGE: &str = "android.settings.APPLICATION_DEVELOPMENT_SETTINGS";
const DISABLED_PAGE: &str = "com.android.settings.development.DevelopmentSettingsDisabledActivity";
const LINGERING_MS: u64 = 500;
const KILL_DELAY_MS: u64 = 1_000;

/// An activity that is still finishing after its app was stopped.
pub(crate) struct Stopping {
    pub package: String,
    pub class: String,
    pub until: u64,
    /// When the removal of its task will kill the app's processes.
    kills_at: Option<u64>,
}

impl Android {
    /// The package and class that `intent` would start.
    pub fn resolve(&self, intent: &Intent) -> Result<(String, String), StartError> {
        match self.is_disabled(intent) {
            true => Ok((SETTINGS.to_owned(), DISABLED_PAGE.to_owned())),
            false => self.display.resolve(intent),
        }
    }

    fn is_disabled(&self, intent: &Intent) -> bool {
        !self.has_developer_page && intent.action.as_deref() == Some(DEVELOPER_PAGE)
    }

    pub fn start(&mut self, intent: &Intent) -> Result<Started, StartError> {
        if self.is_disabled(intent) {
            let ((package, activity), state) = (self.resolve(intent)?, LaunchState::Died);
            return Ok(Started {
                package,
                activity,
                state,
                brought_to_front: false,
                drawn_at: self.now,
            });
        }
        self.lag();
        let started = self.display.start(self.now, intent)?;
        if started.package == SETTINGS {
            // Only a page below the first one updates the list of pages.
            let is_below = intent.action.as_deref().is_some_and(|it| it.ends_with("_SETTINGS"));
            self.has_developer_page |=
                is_below && self.is_on("global/development_settings_enabled");
        } else if self.suffers(Fault::AppQuits) {
            self.display.force_stop(self.now, &started.package);
        } else if self.suffers(Fault::OldAppNotice) && started.state != LaunchState::Hot {
            self.display.show_notice(self.now, &started.package);
        }
        Ok(started)
    }

    /// Whether the process that was just started for `package` is killed before it attaches.
    pub fn kills_new_process(&mut self, package: &str) -> bool {
        let now = self.now;
        let is_due =
            |it: &mut Stopping| it.package == package && it.kills_at.is_some_and(|at| now < at);
        let is_killed = self.stopping.take_if(is_due).is_some();
        if is_killed {
            self.display.force_stop(now, package);
        }
        is_killed
    }

    pub fn force_stop(&mut self, name: &str) {
        if name.strip_suffix(".test").unwrap_or(name) == FOREIGN_PACKAGE {
            self.stop_foreign_automation();
        }
        let (package, class) = self.display.resumed();
        if self.suffers(Fault::SlowStop) && package == name {
            self.stopping =
                Some(Stopping { package, class, until: self.now + LINGERING_MS, kills_at: None });
        }
        self.display.force_stop(self.now, name);
    }

    pub(super) fn remove_tasks(&mut self, name: &str) {
        let now = self.now;
        if let Some(stopping) =
            self.stopping.as_mut().filter(|it| it.package == name && now < it.until)
        {
            stopping.kills_at = Some(now + KILL_DELAY_MS);
        }
    }
}
