//! Looks for processes and files that should have ended with the farm.

use std::{fs, path::PathBuf};

use anyhow::{Result, ensure};
use rustix::process::{getpid, set_child_subreaper};

/// Makes this process the parent of whatever a killed agent leaves running.
pub fn adopt_orphans() -> Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

pub fn check_no_processes() -> Result<()> {
    let own = std::process::id().to_string();
    let stats =
        fs::read_dir("/proc")?.flatten().flat_map(|it| fs::read_to_string(it.path().join("stat")));
    let is_live_child = |stat: &String| {
        let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        fields.next() != Some("Z") && fields.next() == Some(&own)
    };
    let left: Vec<_> = stats.filter(is_live_child).collect();
    ensure!(left.is_empty(), "these processes are left: {left:#?}");
    Ok(())
}

/// An agent's cache of apps and its empty lock file are meant to stay.
pub fn check_no_files(files: &[PathBuf]) -> Result<()> {
    let is_kept = |path: &PathBuf| {
        path.parent().is_some_and(|it| it.ends_with("app-cache")) || path.ends_with("agent.lock")
    };
    let left: Vec<_> = files.iter().filter(|path| !is_kept(path)).collect();
    ensure!(left.is_empty(), "these files are left: {left:#?}");
    Ok(())
}
