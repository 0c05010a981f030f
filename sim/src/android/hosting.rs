//! What the system does for apps that run in a JVM.

use super::Android;
use super::apk::Manifest;
use super::packages::{KEYBOARD_HELPER, LOCALE_HELPER, Session, assemble};
use crate::App;
use crate::jvm::{JvmApp, JvmError};

/// Each is held in memory and on disk, and a farm's device meets new ones for ever.
const MAX_APPS: usize = 8;

impl Android {
    /// The files of a session that this device would run in a JVM, with the base APK first.
    pub fn code_to_host(&self, session: &Session) -> Option<Vec<bytes::Bytes>> {
        let (base, splits) = assemble(session.files.clone()).ok()?;
        self.check_installable(&base, &splits, session.options).ok()?;
        let files = [&base].into_iter().chain(&splits).map(|part| part.file.clone());
        // The system itself answers for these helpers.
        (![LOCALE_HELPER, KEYBOARD_HELPER].contains(&base.package.as_str()))
            .then(|| files.collect())
    }

    pub(super) fn host(&mut self, base: &Manifest, app: JvmApp) -> Result<(), JvmError> {
        let listing = App::placeholder(&base.package, base.launcher.as_deref(), &base.permissions);
        self.display.install_hosted(self.now, listing, app)?;
        let mut others = self.display.hosted_packages();
        others.retain(|other| *other != base.package);
        others.sort_by_key(|other| self.uid(other));
        for oldest in others.iter().rev().skip(MAX_APPS - 1) {
            self.uninstall(oldest);
        }
        Ok(())
    }
}

/// What goes between the brackets of `Failure [...]`.
pub(crate) fn install_failure(error: &JvmError) -> String {
    match error {
        JvmError::Damaged(reason) => format!("INSTALL_FAILED_INVALID_APK: {reason}"),
        other => format!("INSTALL_FAILED_INTERNAL_ERROR: {other}"),
    }
}
