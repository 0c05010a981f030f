//! What one timed run is played on, and where its files go.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tandem_analysis::kinds::benchmark::RunName;
use tandem_shared::campaign::App;

use super::archive::on_disk;
use crate::{
    device::{Device, DeviceError},
    exec::{
        error::{ExecError, NotReady, blame},
        job::Job,
    },
};

pub(super) struct RunSetting<'a> {
    pub job: &'a Job,
    pub app: &'a App,
    pub name: &'a RunName,
    pub device: &'a Arc<Device>,
    /// The result folder.
    pub out: PathBuf,
    /// For files that are not kept.
    pub work: PathBuf,
}

impl<'a> RunSetting<'a> {
    /// The job has a device.
    pub fn new(job: &'a Job, app: &'a App, name: &'a RunName, scratch: &Path) -> io::Result<Self> {
        let scratch = std::path::absolute(scratch)?;
        let [out, work] = ["out", "work"].map(|folder| scratch.join(folder));
        fs::create_dir(&out).and(fs::create_dir(&work))?;
        Ok(Self { job, app, name, device: &job.devices[0], out, work })
    }

    pub fn time_file(&self) -> PathBuf {
        self.out.join(self.name.time_file())
    }

    /// What the tool prints.
    pub fn tool_log(&self) -> PathBuf {
        self.out.join(format!("{}.log", self.name.tool.to_lowercase()))
    }

    pub fn limit(&self) -> Duration {
        self.job.campaign.benchmark.time_limit
    }

    pub fn fault(&self) -> impl Fn(DeviceError) -> ExecError {
        |error| match error {
            DeviceError::Save { .. } => on_disk(error),
            error => blame(self.device)(error),
        }
    }

    /// Another attempt, perhaps on another host, may work.
    pub fn not_ready(&self, problem: String) -> ExecError {
        ExecError::Setup {
            serial: self.device.serial().to_owned(),
            problem: NotReady::Tool(problem),
        }
    }
}
