//! What an executor is given and what it hands back.

use std::{collections::BTreeMap, ops::Range, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use tandem_shared::{
    blob::BlobId,
    campaign::Campaign,
    finding::Finding,
    result::{Lesson, ShardResult},
    trace::Trace,
};
use tokio_util::sync::CancellationToken;

use crate::device::{Device, DeviceError};

/// One attempt at a shard.
pub struct Job {
    /// Its files are named by hash.
    pub campaign: Campaign,
    /// A position in [`Campaign::cells`].
    pub cell: usize,
    pub runs: Range<u64>,
    /// As many opened devices as the cell's group size, the reference first.
    pub devices: Vec<Arc<Device>>,
    /// Where the files of the cell's app and of the campaign's kind lie on this host.
    pub files: BTreeMap<BlobId, PathBuf>,
    /// What earlier shards of this campaign and app learnt.
    pub lessons: Vec<Lesson>,
    pub sink: Arc<dyn Sink>,
    pub cancel: CancellationToken,
}

/// What an attempt produced.
#[derive(Debug, Default)]
pub struct Outcome {
    /// It has fewer runs than the job, or a shorter last one, only if the job was cancelled.
    pub result: ShardResult,
    /// Only those that the job did not come with.
    pub lessons: Vec<Lesson>,
}

/// Takes an attempt's output while it runs.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Queues a hierarchy or a screenshot, each once per attempt. Waits only while the queue is full.
    async fn blob(&self, id: BlobId, bytes: Bytes) -> Result<(), SinkError>;
    /// Queues a run's trace. `so_far` is the attempt's result up to and including that run.
    async fn run_finished(&self, trace: Trace, so_far: &ShardResult) -> Result<(), SinkError>;
    /// A step was played. `steps` counts the attempt's fuzzing steps, so it stands still during replays.
    fn progress(&self, _steps: u64) {}
    /// A finding was confirmed and minimised. Its evidence has been queued. `so_far` is the
    /// attempt's result with it, which is all that is left of it if the attempt breaks.
    async fn confirmed(&self, _finding: &Finding, _so_far: &ShardResult) -> Result<(), SinkError> {
        Ok(())
    }
    /// A device's latest screenshot, which has been queued.
    fn screenshot(&self, _serial: &str, _id: BlobId) {}
}

/// A sink that keeps nothing.
pub struct Discard;

#[async_trait]
impl Sink for Discard {
    async fn blob(&self, _: BlobId, _: Bytes) -> Result<(), SinkError> {
        Ok(())
    }

    async fn run_finished(&self, _: Trace, _: &ShardResult) -> Result<(), SinkError> {
        Ok(())
    }
}

/// Why a [`Sink`] can take no more.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Why an attempt ended without a result.
#[derive(Debug, thiserror::Error)]
pub enum ExecError {
    /// The campaign is wrong. Another attempt would fail alike, and no device is to blame.
    #[error("{0}")]
    Input(String),
    /// One of the campaign's set-up steps failed.
    #[error("set-up failed on {}: {}", .0.serial, .0.problem)]
    Step(Arc<FailedStep>),
    /// This process lacks a secret. Another agent may have it.
    #[error("{0}")]
    NoSecret(String),
    /// The app could not be made ready. Another attempt may work, and no device is to blame.
    #[error("set-up failed on {serial}: {problem}")]
    Setup { serial: String, problem: String },
    /// The app's process ended for want of something that is no fault of the app or the device.
    #[error("JVM devices do not support {0}")]
    NotSupported(String),
    /// A device failed. Another pair may do.
    #[error("device {serial} failed: {source}")]
    Device { serial: String, source: DeviceError },
    /// The artifacts could not be stored.
    #[error("cannot store artifacts: {0}")]
    Sink(SinkError),
}

/// Where set-up steps stopped. No secret is in it.
#[derive(Debug)]
pub struct FailedStep {
    pub serial: String,
    pub package: String,
    pub problem: String,
    /// A secret had been typed, so each further try may count against an account.
    pub is_login: bool,
    pub activity: String,
    pub hierarchy: Arc<str>,
    pub screenshot: Option<Bytes>,
}

/// Lays a failed call at the door of the device, or of the campaign if any device would fail alike.
pub(super) fn blame(device: &Device) -> impl Fn(DeviceError) -> ExecError {
    |source| match source.is_permanent() {
        true => ExecError::Input(source.to_string()),
        false => ExecError::Device { serial: device.serial().to_owned(), source },
    }
}
