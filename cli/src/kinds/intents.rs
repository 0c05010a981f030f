//! The client's part in a campaign of the `intents` kind.

use std::fs::File;

use anyhow::Context;
use tandem_analysis::kinds::intents::model::{Plan, check_names};
use tandem_apk::Apk;
use tandem_shared::campaign::{App, Campaign};

/// Refuses a bad suite or a misspelt activity before any device is taken.
pub(super) fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    for suite in &campaign.intents.suites {
        let Some(path) = suite.file.path() else { continue };
        let read = || anyhow::Ok(Plan::import(&suite.activity, File::open(path)?)?);
        read().with_context(|| format!("cannot use {}", path.display()))?;
    }
    let read = |app: &App| Apk::open(app.apk.as_ref()?.path()?).ok();
    // An APK that is missing or damaged is reported by the checks of every kind.
    let apks: Option<Vec<_>> = campaign.all_apps().map(read).collect();
    let activities = apks.iter().flatten().flat_map(|apk| &apk.activities);
    let classes: Vec<_> = activities.map(|activity| activity.name.as_str()).collect();
    if !classes.is_empty() {
        check_names(&campaign.intents, &classes)
            .context("check `intents.activities` and `intents.skip`")?;
    }
    Ok(())
}
