//! The client's part in a campaign of the `explore` kind.

use std::fs::File;

use anyhow::{Context, ensure};
use tandem_shared::{
    campaign::{Campaign, FileRef},
    kinds::explore::{map::AppMap, read_file},
    rules::RuleSet,
    stored::Stored,
};

pub(super) fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    read::<RuleSet>("explore.rules", campaign.explore.rules.as_ref())?;
    let Some(model) = read::<AppMap>("explore.model", campaign.explore.model.as_ref())? else {
        return Ok(());
    };
    for package in campaign.all_apps().filter_map(|app| app.package.as_ref()) {
        ensure!(
            model.package == *package,
            "`explore.model` is of {}, not of {package}",
            model.package
        );
    }
    Ok(())
}

fn read<T: Stored>(key: &str, file: Option<&FileRef>) -> anyhow::Result<Option<T>> {
    let Some(path) = file.and_then(FileRef::path) else { return Ok(None) };
    let read = File::open(path).and_then(read_file);
    read.map(Some).with_context(|| format!("cannot use {} as `{key}`", path.display()))
}
