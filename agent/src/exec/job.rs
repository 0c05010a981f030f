//! What an executor is given and what it hands back.

use std::{collections::BTreeMap, ops::Range, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use tandem_shared::{
    blob::BlobId,
    campaign::{Campaign, Cell, FileRef, Kind},
    finding::Finding,
    flow::GivenTest,
    gui_test::Test,
    result::{Lesson, ShardResult, WorkPhase},
    trace::Trace,
};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::error::{ExecError, InputError, SinkError, unusable};
use crate::device::Device;

/// Where uploaded files lie on this host.
pub type Files = BTreeMap<BlobId, PathBuf>;

pub(super) fn path_of(file: &FileRef, files: &Files) -> Result<PathBuf, ExecError> {
    let path = file.blob().and_then(|id| files.get(&id).cloned());
    Ok(path.ok_or_else(|| InputError::NotUploaded(file.0.clone()))?)
}

pub(super) fn read_test(file: &FileRef, files: &Files) -> Result<Test, ExecError> {
    Test::open(&path_of(file, files)?)
        .map_err(|error| unusable(format!("the test {}", file.0), error))
}

pub(super) fn read_given(file: &FileRef, files: &Files) -> Result<Arc<GivenTest>, ExecError> {
    let test = GivenTest::open(&path_of(file, files)?).map(Arc::new);
    test.map_err(|error| unusable(format!("the test {}", file.0), error))
}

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
    pub files: Files,
    /// What earlier shards of this campaign and app learnt.
    pub lessons: Vec<Lesson>,
    pub sink: Arc<dyn Sink>,
    pub cancel: CancellationToken,
    /// When a `settings` or `explore` shard stops, and hands in what it has as a whole result.
    pub ends_at: Option<Instant>,
}

impl Job {
    pub(super) fn time_left(&self) -> Duration {
        let cuts_runs = matches!(self.campaign.kind, Kind::Settings | Kind::Explore);
        let end = self.ends_at.filter(|_| cuts_runs);
        end.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
    }

    /// The outcome of `work`; none if the job's time runs out first, which drops it.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout(self.time_left(), work).await.ok()
    }

    /// The cell that this is a shard of.
    pub(super) fn own_cell(&self) -> Result<Cell<'_>, ExecError> {
        Ok(self.campaign.cells().into_iter().nth(self.cell).ok_or(InputError::NoCell(self.cell))?)
    }
}

/// What an attempt produced.
#[derive(Debug, Default)]
pub struct Outcome {
    /// It has fewer runs than the job, or a shorter last one, only if the job was cancelled or out of time.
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
    /// A run that has no trace has ended. `so_far` is as for [`Self::run_finished`].
    async fn checkpoint(&self, _so_far: &ShardResult) -> Result<(), SinkError> {
        Ok(())
    }
    /// A step was played. `steps` counts the attempt's fuzzing steps, so it stands still during replays.
    fn progress(&self, _steps: u64) {}
    fn phase(&self, _phase: WorkPhase) {}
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
