//! Which apps and files of a physical device are Tandem's, so that the owner's are never lost, and
//! whose login an app on a farm's device holds.
//!
//! Tandem leaves a mark on the device for each, and so knows it again from any host.

use tandem_shared::blob::fingerprint;

use super::{Device, DeviceError, Result, link::Call, lock};
use crate::adb::quote;

/// Holds a file for each mark. Its name ends in the version of this format.
const MARKS: &str = "/data/local/tmp/tandem-own-1";

/// Whose something on the device is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    /// It is not there.
    Nobody,
    Tandem,
    /// The device's owner.
    Person,
}

/// The mark of one installation, from `dumpsys package`. Any later one, by anybody, has another.
fn app_mark(package: &str, dump: &str) -> Option<String> {
    let block = dump.split_once(&format!("Package [{package}]"))?.1;
    let field = |key| block.lines().find_map(|line| line.trim().strip_prefix(key));
    Some(format!(
        "{MARKS}/{}",
        fingerprint([package, field("codePath=")?, field("lastUpdateTime=")?])
    ))
}

fn file_mark(path: &str) -> String {
    format!("{MARKS}/{}", fingerprint([path]))
}

/// This one is not empty: it holds a name.
fn login_mark(package: &str) -> String {
    format!("{MARKS}/login-{}", fingerprint([package]))
}

impl Device {
    /// The name whose campaign signed in to the app and kept its data.
    pub(crate) async fn login_holder(&self, package: &str) -> Result<Option<String>> {
        let mark = login_mark(package);
        if !self.exists(&mark).await? || self.package(package).await?.is_none() {
            return Ok(None);
        }
        Ok(Some(self.link.text("`cat`", &format!("cat {mark}")).await?.trim().to_owned()))
    }

    pub(crate) async fn mark_login(&self, package: &str, name: &str) -> Result<()> {
        let command = format!("mkdir -p {MARKS} && echo {} >{}", quote(name), login_mark(package));
        self.must(Call::new("`echo`"), &command).await
    }

    /// Clears the app's data, and with it the mark.
    pub(crate) async fn end_login(&self, package: &str) -> Result<()> {
        self.clear_data(package).await?;
        self.must(Call::new("`rm`"), &format!("rm -f {}", login_mark(package))).await
    }

    /// Fails if the app's data is its owner's, and may not be deleted.
    pub(crate) async fn check_may_clear(&self, package: &str) -> Result<()> {
        if !self.is_expendable() && !lock(&self.clearable).contains(package) {
            let owner = self.owner_of_app(package).await?;
            self.allow(
                owner,
                package,
                "delete its data",
                "give --keep-data to test it with that data",
            )?;
            // The answer is kept, because a mark holds a local time and the zone may be changed.
            lock(&self.clearable).insert(package.to_owned());
        }
        Ok(())
    }

    pub(super) fn allow(
        &self,
        owner: Owner,
        what: &str,
        harm: &'static str,
        other_way: &'static str,
    ) -> Result<()> {
        if owner != Owner::Person || self.is_expendable() {
            return Ok(());
        }
        Err(DeviceError::Owners {
            serial: self.serial().to_owned(),
            what: what.to_owned(),
            harm,
            other_way,
        })
    }

    fn is_expendable(&self) -> bool {
        self.info.emulator || self.may_clear_data
    }

    /// An app counts as there even if only another user has it, or only its data is left.
    pub(super) async fn owner_of_app(&self, package: &str) -> Result<Owner> {
        if self.info.emulator {
            return Ok(Owner::Tandem);
        }
        let asked = ["dumpsys package", "pm path"].map(|verb| format!("{verb} {}", quote(package)));
        let answer = self.link.text("`dumpsys package`", &asked.join("; ")).await?;
        match app_mark(package, &answer) {
            Some(mark) if self.exists(&mark).await? => Ok(Owner::Tandem),
            _ if answer.contains("Package [")
                || answer.contains("\npackage:")
                || answer.starts_with("package:") =>
            {
                Ok(Owner::Person)
            }
            // A package manager that is down knows no package either.
            _ => self.probe().await.map(|()| Owner::Nobody),
        }
    }

    pub(super) async fn owner_of_file(&self, path: &str) -> Result<Owner> {
        // Only adb reaches the temporary folder.
        if self.info.emulator || path.starts_with("/data/local/tmp/") {
            return Ok(Owner::Tandem);
        }
        Ok(match (self.exists(path).await?, self.exists(&file_mark(path)).await?) {
            (false, _) => Owner::Nobody,
            (true, true) => Owner::Tandem,
            (true, false) => Owner::Person,
        })
    }

    /// Call it once an app has been installed over one of `owner`'s.
    pub(super) async fn mark_app(&self, package: &str, owner: Owner) -> Result<()> {
        if self.info.emulator || owner == Owner::Person {
            return Ok(());
        }
        let dump = self
            .link
            .text("`dumpsys package`", &format!("dumpsys package {}", quote(package)))
            .await?;
        match app_mark(package, &dump) {
            Some(mark) => self.leave_mark(&mark).await,
            None => Ok(()),
        }
    }

    pub(super) async fn mark_file(&self, path: &str, owner: Owner) -> Result<()> {
        if owner == Owner::Nobody { self.leave_mark(&file_mark(path)).await } else { Ok(()) }
    }

    async fn leave_mark(&self, mark: &str) -> Result<()> {
        self.must(Call::new("`touch`"), &format!("mkdir -p {MARKS} && touch {mark}")).await
    }

    async fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.link.run(Call::new("`test`"), &format!("test -e {}", quote(path))).await?.status
            == 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_of_the_first_format_keep_their_names_and_an_update_changes_them() {
        let dump = "  Package [a.b] (1f):\n    codePath=/data/app/a.b-1\n    lastUpdateTime=2026-02-07 15:12:10\n";
        let mark = app_mark("a.b", dump).unwrap();
        assert_eq!(
            [mark.clone(), file_mark("/sdcard/a"), login_mark("/sdcard/a")],
            ["0723eaf13962", "f29447a05075", "login-f29447a05075"]
                .map(|name| format!("/data/local/tmp/tandem-own-1/{name}"))
        );
        assert_ne!(app_mark("a.b", &dump.replace(":10", ":11")), Some(mark));
    }
}
