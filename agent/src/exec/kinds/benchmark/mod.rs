//! A shard of the `benchmark` kind: timed runs of one tool on one known bug.
//!
//! `run` takes a run from a fresh app to a result folder, `tool` starts and stops the tool,
//! and `archive` stores the folder.

mod archive;
mod run;
mod setting;
mod tool;

use std::{fs::File, io, path::Path, sync::Arc};

use tandem_analysis::kinds::benchmark::{
    self, ApkName, BugFiles, KnownBug, LOG_FILE, MAX_FILE_BYTES, RunName,
};
use tandem_shared::{
    campaign::{App, FileRef},
    kinds::benchmark::{BenchmarkResult, Run},
    result::ShardResult,
};

use super::shard::Executor;
use crate::{
    Scratch,
    exec::{
        error::{ExecError, InputError, unusable},
        job::{Job, Outcome, path_of},
        session::Secrets,
    },
};
use archive::{blocking, on_disk};
use run::TimedRun;
use setting::RunSetting;

/// The executor of a `benchmark` shard.
pub struct Study<'a> {
    job: &'a Job,
    app: &'a App,
    bug: Arc<KnownBug>,
    name: RunName,
    result: ShardResult,
    section: BenchmarkResult,
}

#[async_trait::async_trait]
impl Executor for Study<'_> {
    const STOPS_ITSELF: bool = true;

    async fn play_run(&mut self, run: u64) -> Result<(), ExecError> {
        let Self { job, app, name, result, section, .. } = self;
        let (device, tool) = (&job.devices[0], &name.tool);
        let scratch = Scratch::new(device.data_dir()).map_err(on_disk)?;
        let setting = RunSetting::new(job, app, name, scratch.path()).map_err(on_disk)?;
        // A run that is cut short says nothing about the tool, so none is counted.
        let timed = TimedRun(&setting, &self.bug.method_events);
        let Some(ended) = Box::pin(timed.run(run)).await? else { return Ok(()) };
        let (bug, times, folder) = (self.bug.clone(), setting.time_file(), setting.out.clone());
        let (secrets, signs_in) =
            (Secrets::all()?, app.signs_in() || job.campaign.benchmark.login_of(app).is_some());
        let mapping = ended.mapping;
        let (figures, dropped) = blocking(move || {
            if let Some(mapping) = mapping {
                let log = folder.join(LOG_FILE);
                let from = io::BufReader::new(File::open(&log)?);
                archive::rewrite(&log, |to| mapping.retrace_log(from, to))?;
            }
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
            .insert(dir.clone(), archive::store(job, &setting.out, scratch.path()).await?);
        section.runs.push(Run { dir, tool: tool.clone(), ..figures });
        result.package = ended.package;
        result.runs.push(ended.summary);
        result.warnings.extend(ended.warnings);
        result.extend(ShardResult {
            limits: ended.limits,
            methods: ended.methods,
            ..Default::default()
        });
        let so_far = ShardResult { benchmark: Some(section.clone()), ..result.clone() };
        job.sink.checkpoint(&so_far).await.map_err(ExecError::Sink)
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        Ok(())
    }

    async fn finish(self) -> Outcome {
        Outcome {
            result: ShardResult { benchmark: Some(self.section), ..self.result },
            lessons: Vec::new(),
        }
    }
}

impl<'a> Study<'a> {
    pub async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let cell = job.own_cell()?;
        let named = cell.app.bug.as_ref().and_then(|bug| Some((bug, ApkName::of(bug)?)));
        let (Some((bug, apk)), Some(tool), Some(device)) =
            (named, job.campaign.benchmark.tools.get(cell.variant), job.devices.first())
        else {
            return Err(InputError::NoBenchmark.into());
        };
        let files = BugFiles::of(bug).try_map(|file| read(job, file))?;
        let bug = KnownBug::new(&apk.app, &apk.number, &files)
            .map_err(|error| unusable(format!("the bug of {apk}"), error))?;
        Ok(Self {
            job,
            app: cell.app,
            name: RunName { apk, tool: tool.clone() },
            result: ShardResult { devices: vec![device.info().clone()], ..ShardResult::default() },
            section: BenchmarkResult { bug: bug.about().clone(), ..BenchmarkResult::default() },
            bug: Arc::new(bug),
        })
    }
}

/// Reads one byte past the limit, so that the bug's reader refuses a file that is too large.
fn read(job: &Job, file: &FileRef) -> Result<Vec<u8>, ExecError> {
    let mut bytes = Vec::new();
    let file = File::open(path_of(file, &job.files)?).map_err(on_disk)?;
    io::copy(&mut io::Read::take(file, MAX_FILE_BYTES as u64 + 1), &mut bytes).map_err(on_disk)?;
    Ok(bytes)
}

/// Analyses the files as they are stored, so `tandem clues` will find the same.
fn analyse(bug: &KnownBug, times: &Path, folder: &Path) -> io::Result<Run> {
    let (times, log) = (std::fs::read(times)?, File::open(folder.join(LOG_FILE))?);
    benchmark::analyse(bug, &times, log).map_err(io::Error::other)
}
