//! Puts apps and files on a device.

use std::{
    io,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use md5::{Digest, Md5};
use tokio::fs::File;

use super::{Device, DeviceError, Result, error::gist, link::Call, settings::SETTINGS_APP};
use crate::adb::{AdbError, quote};

/// A large app over a slow link, and then its compilation.
const TRANSFER_PATIENCE: u32 = 20;

/// Refusals that uninstalling the app cures.
const CLASHES: [&str; 2] =
    ["INSTALL_FAILED_UPDATE_INCOMPATIBLE", "INSTALL_FAILED_VERSION_DOWNGRADE"];

/// The end of a failure's code, whether the app is to blame, and what to do.
const FAILURES: [(&str, bool, &str); 12] = [
    ("UPDATE_INCOMPATIBLE", true, "; a copy with another signature is there: uninstall it first"),
    ("VERSION_DOWNGRADE", true, "; a later version is there: uninstall it first"),
    ("NO_MATCHING_ABIS", true, "; it has no code for this processor: select devices by `abi`"),
    (
        "OLDER_SDK",
        true,
        "; it needs a later Android than this device has: select devices by `min_api`",
    ),
    ("MISSING_SPLIT", true, "; list its split APKs under `splits`"),
    ("NO_CERTIFICATES", true, "; sign it with `apksigner`"),
    ("INSUFFICIENT_STORAGE", false, "; free some space on the device"),
    ("USER_RESTRICTED", false, "; allow installing over USB in Developer options"),
    ("VERIFICATION_FAILURE", false, "; turn off \"Verify apps over USB\" in Developer options"),
    ("VERIFICATION_TIMEOUT", false, "; turn off \"Verify apps over USB\" in Developer options"),
    ("INTERNAL_ERROR", false, ""),
    ("ABORTED", false, ""),
];

/// Reads an answer of the package manager, which has no exit status.
fn verdict(answer: &str) -> Result<()> {
    // The linker and some vendors print a line first.
    if answer.lines().any(|line| line.trim_start().starts_with("Success")) {
        return Ok(());
    }
    let words = || answer.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_code = |word: &&str| word.starts_with("INSTALL_") && word.contains("FAILED_");
    let Some(code) = words().find(is_code) else {
        return Err(DeviceError::Install { code: gist(answer), advice: "", permanent: false });
    };
    // Android explains these two after the code, and a JVM device does too.
    let detail = answer.split_once(&format!("{code}: ")).map(|(_, detail)| gist(detail));
    let detail =
        detail.filter(|_| code.ends_with("INVALID_APK") || code.ends_with("INTERNAL_ERROR"));
    let detail = detail.map(|it| format!(" ({})", it.trim_end_matches(']'))).unwrap_or_default();
    let known = FAILURES.iter().find(|(end, ..)| code.ends_with(end));
    let (_, permanent, advice) = known.copied().unwrap_or(("", true, ""));
    Err(DeviceError::Install { code: format!("{code}{detail}"), advice, permanent })
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> DeviceError {
    move |source| DeviceError::File { path: path.to_owned(), source }
}

async fn md5(path: &Path) -> Result<String> {
    let owned = path.to_owned();
    let hashing = tokio::task::spawn_blocking(move || {
        let mut hash = Md5::new();
        io::copy(&mut std::fs::File::open(owned)?, &mut hash).map(|_| hex::encode(hash.finalize()))
    });
    hashing.await.map_err(io::Error::other).flatten().map_err(unreadable(path))
}

async fn open(path: &Path) -> Result<(File, std::fs::Metadata)> {
    let file = File::open(path).await.map_err(unreadable(path))?;
    let metadata = file.metadata().await.map_err(unreadable(path))?;
    Ok((file, metadata))
}

fn transfer(what: &'static str) -> Call {
    Call { patience: TRANSFER_PATIENCE, ..Call::new(what) }
}

impl Device {
    /// Installs an app from its base APK and any splits, unless exactly those are installed.
    /// A copy that cannot be updated is uninstalled.
    pub async fn install(&self, package: &str, apks: &[PathBuf]) -> Result<()> {
        self.put_app(package, apks, false).await
    }

    /// The same, but with `keep_data` nothing is uninstalled.
    pub(crate) async fn put_app(
        &self,
        package: &str,
        apks: &[PathBuf],
        keep_data: bool,
    ) -> Result<()> {
        let listing = self.link.text("`pm path`", &format!("pm path {}", quote(package))).await?;
        let installed: Vec<_> =
            listing.lines().filter_map(|line| line.trim().strip_prefix("package:")).collect();
        if self.holds(&installed, apks).await? {
            return Ok(());
        }
        let owner = self.owner_of_app(package).await?;
        self.allow(owner, package, "replace it", "give --package to test the copy that is there")?;
        match self.stream_install(package, apks).await {
            Err(DeviceError::Install { code, .. })
                if !keep_data && CLASHES.contains(&code.as_str()) =>
            {
                let uninstall = format!("pm uninstall {}", quote(package));
                self.must(transfer("`pm uninstall`"), &uninstall).await?;
                self.stream_install(package, apks).await
            }
            other => other,
        }?;
        // The settings app is uninstalled again, and the journal knows whose it is.
        if package == SETTINGS_APP { Ok(()) } else { self.mark_app(package, owner).await }
    }

    /// Copies a file to `remote`, its whole path on the device, unless it is there.
    pub async fn push(&self, local: &Path, remote: &str) -> Result<()> {
        if self.holds(&[remote], &[local.to_owned()]).await? {
            return Ok(());
        }
        let owner = self.owner_of_file(remote).await?;
        self.allow(owner, remote, "write over it", "push to another path")?;
        self.mark_file(remote, owner).await?;
        let (file, metadata) = open(local).await?;
        let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let modified = age.unwrap_or_default().as_secs() as u32;
        let sending = self.link.adb.push(self.serial(), file, remote, modified);
        self.link.call(transfer("`push`"), sending).await.map_err(|error| match error {
            AdbError::Refused(reason) => DeviceError::Push { path: remote.to_owned(), reason },
            other => other.into(),
        })
    }

    /// Whether the files on the device have the contents of the local ones, in any order.
    async fn holds(&self, remote: &[&str], local: &[PathBuf]) -> Result<bool> {
        if remote.len() != local.len() {
            return Ok(false);
        }
        let paths: Vec<_> = remote.iter().map(|path| quote(path)).collect();
        let command = format!("md5sum {}", paths.join(" "));
        let output = self.link.run(transfer("`md5sum`"), &command).await?;
        for path in local {
            if output.status != 0 || !output.text().contains(&md5(path).await?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn stream_install(&self, package: &str, apks: &[PathBuf]) -> Result<()> {
        let old_targets = if self.info.api >= 34 { " --bypass-low-target-sdk-block" } else { "" };
        // The settings app asks for messages and location, and would give them to any caller.
        let grant = if package == SETTINGS_APP { "" } else { " -g" };
        let flags = format!("-r -t -d{grant}{old_targets}");
        let installing = Call { count: |count| &mut count.installs, ..transfer("`install`") };
        if let [apk] = apks {
            return self.feed(installing, apk, |size| format!("install {flags} -S {size}")).await;
        }
        let create = format!("install-create {flags}");
        let created = self.package_manager(transfer("`install`"), &create).await?;
        let session: String = created.chars().filter(char::is_ascii_digit).collect();
        for (number, apk) in apks.iter().enumerate() {
            let write = |size| format!("install-write -S {size} {session} {number}.apk -");
            if let Err(error) = self.feed(transfer("`install`"), apk, write).await {
                let abandon = format!("install-abandon {session}");
                // The first error is the one to report, and Android expires sessions by itself.
                drop(self.package_manager(Call::new("`install`"), &abandon).await);
                return Err(error);
            }
        }
        self.package_manager(installing, &format!("install-commit {session}")).await.map(drop)
    }

    async fn package_manager(&self, call: Call, arguments: &str) -> Result<String> {
        let answer = self.link.run(call, &format!("cmd package {arguments}")).await?.all();
        verdict(&answer).map(|()| answer)
    }

    async fn feed(&self, call: Call, apk: &Path, arguments: impl Fn(u64) -> String) -> Result<()> {
        let (file, metadata) = open(apk).await?;
        let command = format!("cmd package {}", arguments(metadata.len()));
        let answer =
            self.link.call(call, self.link.adb.feed(self.serial(), &command, file)).await?;
        self.link.note(call, &command, || answer.clone());
        verdict(&answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_the_app_or_the_device() {
        assert!(verdict("Success: streamed 3 bytes\n").is_ok());
        for (answer, permanent, says) in [
            ("Failure [INSTALL_FAILED_OLDER_SDK: Requires newer sdk]", true, "min_api"),
            ("Failure [INSTALL_PARSE_FAILED_NOT_APK]", true, "INSTALL_PARSE_FAILED_NOT_APK"),
            ("Failure [INSTALL_FAILED_INSUFFICIENT_STORAGE]", false, "free some space"),
            ("cmd: Can't find service: package", false, "find service"),
            ("Exception occurred:\njava.io.IOException: no space\n\tat x", false, "no space"),
        ] {
            let error = verdict(answer).unwrap_err();
            assert_eq!(error.is_permanent(), permanent, "{answer}");
            assert!(error.to_string().contains(says), "{error}");
        }
    }
}
