//! The client's part in a campaign of the `benchmark` kind.

pub mod bug_set;
mod export;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use tandem_analysis::kinds::benchmark::{ApkName, BugFiles};
use tandem_shared::{
    campaign::{App, Campaign, FileRef, Scheduling},
    kinds::benchmark::BugRef,
};

use crate::failure::OrBadInput;
use bug_set::{AppFolder, BugSet};
pub use export::export;

/// Finds the apps of the bug set and the files of each bug, and gives long runs the time they need.
pub(super) fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    if let Some(FileRef(root)) = campaign.benchmark.bug_set.take() {
        add_bug_set(campaign, Path::new(&root)).or_bad_input()?;
    }
    for app in campaign.all_apps_mut() {
        if let (None, Some(apk)) = (&app.bug, app.apk.as_ref().and_then(FileRef::path)) {
            let bug = bug_beside(apk).with_context(|| format!("cannot use {}", apk.display()));
            app.bug = Some(bug.or_bad_input()?);
        }
        app.bug.iter().try_for_each(check_files).or_bad_input()?;
    }

    // The defaults suit runs of minutes. With these, a lost host costs each of its devices one run.
    let (usual, scheduling) = (Scheduling::default(), &mut campaign.scheduling);
    if scheduling.runs_per_shard == usual.runs_per_shard {
        scheduling.runs_per_shard = 1;
    }
    if scheduling.attempt_timeout == usual.attempt_timeout {
        scheduling.attempt_timeout = campaign.benchmark.shard_time(scheduling.runs_per_shard);
    }
    if scheduling.deadline == usual.deadline {
        scheduling.deadline = Duration::from_hours(365 * 24);
    }
    Ok(())
}

fn file_ref(path: PathBuf) -> FileRef {
    FileRef(path.to_string_lossy().into_owned())
}

/// `app` says what all have in common. An APK that `apps` lists is left as it is there.
fn add_bug_set(campaign: &mut Campaign, root: &Path) -> anyhow::Result<()> {
    let common = campaign.app.take().unwrap_or_default();
    ensure!(
        common.apk.is_none() && common.package.is_none() && common.bug.is_none(),
        "with `benchmark.bug_set`, `app` holds what all its apps share; list other apps under `apps`"
    );
    let listed: Vec<_> = campaign
        .apps
        .iter()
        .filter_map(|app| app.apk.as_ref()?.path()?.canonicalize().ok())
        .collect();
    let mut found = 0;
    for folder in BugSet::open(root)?.folders {
        let names = folder
            .names
            .iter()
            .filter(|name| ApkName::parse(name).is_some_and(|it| it.instrumented));
        for apk in names.map(|name| folder.path.join(name)) {
            found += 1;
            if !apk.canonicalize().is_ok_and(|apk| listed.contains(&apk)) {
                campaign.apps.push(App { apk: Some(file_ref(apk)), ..common.clone() });
            }
        }
    }
    ensure!(
        found > 0,
        "the bug set {} has no APK named as APP/instrumented-APP-#114.apk is",
        root.display()
    );
    Ok(())
}

fn bug_beside(apk: &Path) -> anyhow::Result<BugRef> {
    let name = apk.file_name().and_then(|name| ApkName::parse(name.to_str()?));
    let name = name.context(
        "its name holds no bug's number, as instrumented-Notes-#114.apk does; give `app.bug`",
    )?;
    let folder =
        AppFolder::open(apk.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new(".")))?;
    let [automaton, configuration, stack] =
        folder.files_of(&name)?.all().map(|it| it.map(file_ref));
    // An APK that is not instrumented has its version in its name.
    let app = if name.app.starts_with(&folder.app) { folder.app } else { name.app };
    Ok(BugRef { name: format!("{app}#{}", name.number), automaton, configuration, stack })
}

/// Refuses now what every agent would refuse later.
fn check_files(bug: &BugRef) -> anyhow::Result<()> {
    let paths = BugFiles::of(bug).try_map(|file| file.path().ok_or(()));
    match (bug.parts(), paths) {
        (Some((app, number)), Ok(paths)) => bug_set::load(app, number, paths).map(drop),
        _ => Ok(()),
    }
}
