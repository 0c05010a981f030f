//! A shard of the `benchmark` kind: timed runs of one tool on one known bug.
//!
//! `trial` takes a run from a fresh app to a result folder, `contender` starts and stops the tool,
//! and `archive` stores the folder.

mod archive;
mod contender;
mod trial;

use std::{fs::File, io, path::Path};

use tandem_analysis::clues::{
    self, ApkName, BugFiles, KnownBug, LOG_FILE, MAX_FILE_BYTES, RunName,
};
use tandem_shared::{
    campaign::FileRef,
    kinds::benchmark::{BenchmarkResult, Run},
    result::ShardResult,
};

use super::{ExecError, Job, Outcome, ledger::cell, secrets::Secrets};
use crate::Scratch;
use trial::Trial;

pub(super) async fn run(job: Job) -> Result<Outcome, ExecError> {
    let cell = cell(&job)?;
    let named = cell.app.bug.as_ref().and_then(|bug| Some((bug, ApkName::of(bug)?)));
    let (Some((bug, apk)), Some(tool), Some(device)) =
        (named, job.campaign.benchmark.tools.get(cell.variant), job.devices.first())
    else {
        return Err(ExecError::Input("a benchmark needs a bug, a tool and a device".to_owned()));
    };
    let files = BugFiles::of(bug).try_map(|file| read(&job, file))?;
    let bug = KnownBug::new(&apk.app, &apk.number, &files);
    let bug =
        bug.map_err(|error| ExecError::Input(format!("cannot use the bug of {apk}: {error}")))?;
    let (bug, name) = (std::sync::Arc::new(bug), RunName { apk, tool: tool.clone() });

    let mut result = ShardResult { devices: vec![device.info().clone()], ..ShardResult::default() };
    let mut section = BenchmarkResult { bug: bug.about().clone(), ..BenchmarkResult::default() };
    for run in job.runs.clone() {
        let scratch = Scratch::new(device.data_dir()).map_err(on_disk)?;
        let trial = Trial::new(&job, cell.app, &name, scratch.path()).map_err(on_disk)?;
        // A run that is cut short says nothing about the tool, so none is counted.
        let Some(ended) = Box::pin(trial.run(run)).await? else { break };
        let (bug, times, folder) = (bug.clone(), trial.time_file(), trial.out.clone());
        let (secrets, signs_in) = (
            Secrets::all()?,
            cell.app.signs_in() || job.campaign.benchmark.login_of(cell.app).is_some(),
        );
        let (figures, dropped) = blocking(move || {
            let dropped = archive::blank(&folder, &secrets, signs_in)?;
            Ok((analyse(&bug, &times, &folder)?, dropped))
        })
        .await?;
        result.warnings.extend(dropped.then(|| {
            format!(
                "The pictures and videos of {tool} are left out, since they could show a secret."
            )
        }));
        // Two hosts can have the same serial, and start in the same second.
        let serial = device.serial().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let dir =
            format!("{name}.{serial:.40}.run-{}-{run}#{}", job.cell, ended.start.replace(':', "-"));
        section
            .archives
            .insert(dir.clone(), archive::store(&job, &trial.out, scratch.path()).await?);
        section.runs.push(Run { dir, tool: tool.clone(), ..figures });
        result.package = ended.package;
        result.runs.push(ended.summary);
        result.warnings.extend(ended.warnings);
        result.limits.merge(ended.limits);
    }
    Ok(Outcome { result: ShardResult { benchmark: Some(section), ..result }, lessons: Vec::new() })
}

/// The host's fault, not the device's or the campaign's.
fn on_disk(error: impl Into<super::SinkError>) -> ExecError {
    ExecError::Sink(error.into())
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, ExecError> {
    tokio::task::spawn_blocking(work).await.map_err(on_disk)?.map_err(on_disk)
}

fn uploaded<'a>(job: &'a Job, file: &FileRef) -> Result<&'a Path, ExecError> {
    let path = file.blob().and_then(|id| job.files.get(&id)).map(|path| path.as_path());
    path.ok_or_else(|| ExecError::Input(format!("the file `{}` was not uploaded", file.0)))
}

/// One byte too many, so that the bug's reader refuses it.
fn read(job: &Job, file: &FileRef) -> Result<Vec<u8>, ExecError> {
    let mut bytes = Vec::new();
    let file = File::open(uploaded(job, file)?).map_err(on_disk)?;
    io::copy(&mut io::Read::take(file, MAX_FILE_BYTES as u64 + 1), &mut bytes).map_err(on_disk)?;
    Ok(bytes)
}

/// From the files as they are stored, so `tandem clues` will find the same.
fn analyse(bug: &KnownBug, times: &Path, folder: &Path) -> io::Result<Run> {
    let (times, log) = (std::fs::read(times)?, File::open(folder.join(LOG_FILE))?);
    clues::analyse(bug, &times, log).map_err(io::Error::other)
}
