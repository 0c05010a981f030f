//! Tandem's own runs: as recordings, and as archives in VET's format.

use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
};

use anyhow::Context;
use bzip2::{Compression, write::BzEncoder};
use tandem_analysis::{
    kinds::explore::tarpits::{Recording, vet_step},
    screen::View,
};
use tandem_report::Report;
use tandem_shared::{
    action::{Action, Step},
    screen::Screen,
};
use tokio::task::block_in_place;

use crate::{
    commands::export::{StoredRun, StoredRuns},
    failure::OrBadInput,
};

/// How the names of our traces start.
pub const TOOL: &str = "tandem-";

/// `TOOL-APP-RUN`, as VET names a trace.
pub fn id(report: &Report, run: &StoredRun) -> String {
    let plain = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_");
    let (package, campaign) = (plain(&run.package), plain(&report.campaign.id));
    format!("{TOOL}{package}-{campaign}.{}.{}", run.shard, run.run)
}

/// An action of the reference device, with the screen that it was taken on.
struct Taken<'a> {
    /// Since the run started. No two are equal.
    millis: u64,
    view: View,
    activity: &'a str,
    action: &'a Action,
    follows_reset: bool,
}

fn walk(
    runs: &StoredRuns,
    run: &StoredRun,
    mut each: impl FnMut(Taken<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let trace = runs.trace(run)?;
    let mut millis = 0_u64;
    for episode in &trace.episodes {
        let (mut shown, mut follows_reset) = (None::<&tandem_shared::trace::Frame>, true);
        for moment in &episode.moments {
            if let (Some(frame), Step::Event(action)) = (shown, &moment.step) {
                let xml = runs.blob(frame.screen)?;
                let xml = xml.with_context(|| format!("the screen {} is missing", frame.screen))?;
                let screen = Screen::parse(String::from_utf8_lossy(&xml))?;
                let view = View::new(Arc::new(screen), &trace.package);
                each(Taken { millis, view, activity: &frame.activity, action, follows_reset })?;
                follows_reset = false;
            }
            millis = millis.saturating_add(moment.millis.max(1));
            shown = moment.reference.as_ref().or(shown);
        }
    }
    Ok(())
}

pub(super) fn record(id: &str, runs: &StoredRuns, run: &StoredRun) -> anyhow::Result<Recording> {
    let mut recording = Recording::new(id);
    walk(runs, run, |taken| {
        if taken.follows_reset {
            recording.mark_reset();
        }
        recording.push(taken.millis, &taken.view, taken.activity, taken.action);
        Ok(())
    })?;
    Ok(recording)
}

/// Writes an archive into `root` for each run of the report at `path`.
pub async fn export(report: &Report, path: &Path, root: &Path) -> anyhow::Result<()> {
    let (runs, list) = StoredRuns::open(report, path).await?;
    for run in list {
        let path = root.join(format!("{}.tar.bz2", id(report, &run)));
        let file = fs::create_dir_all(root).and_then(|()| File::create(&path));
        let file =
            file.with_context(|| format!("cannot write {}", path.display())).or_bad_input()?;
        block_in_place(|| write_archive(&runs, &run, file))
            .with_context(|| format!("cannot export {}", path.display()))?;
    }
    Ok(())
}

fn write_archive(runs: &StoredRuns, run: &StoredRun, file: File) -> anyhow::Result<()> {
    let mut archive = tar::Builder::new(BzEncoder::new(file, Compression::fast()));
    walk(runs, run, |taken| {
        let step = vet_step(&taken.view, taken.activity, taken.action)?;
        let mut header = tar::Header::new_ustar();
        // Written in place, as `set_path` would drop the `./` that VET's members have.
        let name = format!("./{}.json", taken.millis);
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(tar::EntryType::Regular);
        header.set_mode(0o644);
        header.set_size(step.len() as u64);
        header.set_cksum();
        Ok(archive.append(&header, step.as_slice())?)
    })?;
    archive.into_inner()?.finish()?;
    Ok(())
}
