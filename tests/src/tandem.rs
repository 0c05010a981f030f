//! The `tandem` binary and what it writes.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use serde_json::Value;

/// A command for the binary that was built with these tests, or else the one in `$TANDEM_BIN`.
///
/// It inherits only `PATH`, so it finds no credentials, helpers or servers but the test's own.
/// Its campaigns have the seed 0.
pub fn tandem() -> Command {
    tandem_at(&binary())
}

/// The same for another build.
pub(crate) fn tandem_at(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().env("HOME", binary.with_file_name("test-home")).env("TANDEM_SEED", "0");
    command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// The binary of [`tandem()`].
pub fn binary() -> PathBuf {
    if let Some(path) = env::var_os("TANDEM_BIN") {
        return path.into();
    }
    let this = env::current_exe().unwrap_or_default();
    let mut folders = this.ancestors().skip(1);
    let profile = folders.find(|dir| !dir.ends_with("deps") && !dir.ends_with("examples"));
    profile.unwrap_or(&this).join("tandem")
}

/// The `report.json` of a report folder.
pub fn read_report(dir: &Path) -> anyhow::Result<Value> {
    let path = dir.join("report.json");
    let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(serde_json::from_slice(&bytes)?)
}

/// The ids of a report's confirmed findings.
pub fn confirmed_ids(report: &Value) -> BTreeSet<String> {
    let findings = report["findings"].as_array().into_iter().flatten();
    findings
        .filter(|finding| finding["status"] == "confirmed")
        .filter_map(|finding| finding["id"].as_str().map(str::to_owned))
        .collect()
}
