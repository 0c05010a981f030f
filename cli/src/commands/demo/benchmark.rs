//! The demo of tools against known bugs.

use std::path::Path;

use super::{Args, Demo};

/// `scratch` is a folder for the campaign's files.
pub(super) fn demo(_args: &Args, _scratch: &Path) -> anyhow::Result<Demo> {
    anyhow::bail!("there is no demo of `benchmark`")
}
