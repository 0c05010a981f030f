//! The client's part in a campaign of the `intents` kind.

use std::fs::File;

use anyhow::Context;
use tandem_analysis::intent_model::Plan;
use tandem_shared::campaign::Campaign;

/// Reads the suites, so that a bad one is refused before any device is taken.
pub(super) fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    for suite in &campaign.intents.suites {
        let Some(path) = suite.file.path() else { continue };
        let read = || anyhow::Ok(Plan::import(&suite.activity, File::open(path)?)?);
        read().with_context(|| format!("cannot use {}", path.display()))?;
    }
    Ok(())
}
