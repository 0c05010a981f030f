//! Where an executor's output goes.

use std::{
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use tandem_proto::v1;
use tandem_shared::{
    blob::BlobId,
    device::DeviceInfo,
    finding::Finding,
    result::{ShardResult, WorkPhase},
    store::Key,
    stored::Stored,
    trace::{Frame, Trace},
    work::FailedSetup,
};

use tokio_util::sync::CancellationToken;

use super::Workshop;
use crate::{
    exec::{FailedStep, Sink, SinkError},
    upload::{ArtifactError, Queue},
};

/// How far an attempt has come, for its heartbeats.
#[derive(Default)]
pub struct Progress(Mutex<v1::AttemptProgress>);

impl Progress {
    pub fn read(&self) -> v1::AttemptProgress {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Shows that the attempt has not stalled.
    pub fn touch(&self) {
        self.change(|_| {});
    }

    fn change(&self, change: impl FnOnce(&mut v1::AttemptProgress)) {
        let mut progress = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        progress.activity += 1;
        change(&mut progress);
    }
}

pub struct AttemptSink {
    pub id: v1::AttemptId,
    pub queue: Queue,
    pub progress: Arc<Progress>,
    pub workshop: Arc<Workshop>,
    pub cell: usize,
    pub stop: CancellationToken,
    /// The runs that earlier attempts finished.
    pub earlier: ShardResult,
    /// This attempt's own part of the partial result that was stored last.
    pub so_far: tokio::sync::Mutex<ShardResult>,
}

impl AttemptSink {
    /// The result of the whole shard, from that of this attempt's own runs.
    pub fn after_earlier(&self, own: ShardResult) -> ShardResult {
        let mut whole = self.earlier.clone();
        whole.extend(own);
        whole
    }

    /// Stores a partial result, whose runs must all be whole.
    async fn save(&self, own: ShardResult) -> Result<(), SinkError> {
        let key = Key::partial_result(&self.id.campaign_id, self.id.shard, self.id.number);
        let whole =
            ShardResult { checkpoint_of_cell: Some(self.cell), ..self.after_earlier(own.clone()) };
        self.queue.put(key, whole.encode()?.into()).await?;
        let (progress, runs) = (self.progress.clone(), whole.runs.len() as u32);
        self.queue.then(move || progress.change(|progress| progress.runs_finished = runs));
        *self.so_far.lock().await = own;
        Ok(())
    }

    /// Adds the findings of a run that is not whole, and none of its counts, to the partial result.
    async fn save_findings(&self, own: &ShardResult) -> Result<(), SinkError> {
        let so_far = ShardResult {
            package: own.package.clone(),
            devices: own.devices.clone(),
            findings: own.findings.clone(),
            ..self.so_far.lock().await.clone()
        };
        self.save(so_far).await
    }

    /// Stores the earlier runs and their traces as this attempt's, so that its folder has the whole shard.
    pub async fn take_over(
        &self,
        traces: impl Stream<Item = Result<(u64, Bytes), ArtifactError>>,
    ) -> Result<(), SinkError> {
        let v1::AttemptId { ref campaign_id, shard, number } = self.id;
        let mut traces = pin!(traces);
        while let Some((run, trace)) = traces.try_next().await? {
            self.queue.put(Key::trace(campaign_id, shard, number, run), trace).await?;
            self.progress.touch();
        }
        self.save(ShardResult::default()).await
    }

    /// Adds the screen on which set-up stopped to the partial result.
    pub(crate) async fn set_up_failed(
        &self,
        failed: &FailedStep,
        devices: Vec<DeviceInfo>,
    ) -> Result<(), SinkError> {
        let hierarchy = Bytes::copy_from_slice(failed.hierarchy.as_bytes());
        let frame = Frame {
            screen: BlobId::of(&hierarchy),
            screenshot: failed.screenshot.as_deref().map(BlobId::of),
            activity: failed.activity.clone(),
            acted_on: None,
            marks: Vec::new(),
        };
        for bytes in failed.screenshot.iter().cloned().chain([hierarchy]) {
            self.blob(BlobId::of(&bytes), bytes).await?;
        }
        let mut so_far = ShardResult {
            package: failed.package.clone(),
            devices,
            ..self.so_far.lock().await.clone()
        };
        so_far.work.failed_setup = Some(FailedSetup { problem: failed.problem.clone(), frame });
        self.save(so_far).await
    }
}

#[async_trait]
impl Sink for AttemptSink {
    async fn blob(&self, id: BlobId, bytes: Bytes) -> Result<(), SinkError> {
        self.queue.put(Key::blob(&self.id.campaign_id, id), bytes).await?;
        self.progress.touch();
        Ok(())
    }

    async fn run_finished(&self, trace: Trace, so_far: &ShardResult) -> Result<(), SinkError> {
        let v1::AttemptId { ref campaign_id, shard, number } = self.id;
        self.queue
            .put(Key::trace(campaign_id, shard, number, trace.run), trace.encode()?.into())
            .await?;
        self.checkpoint(so_far).await
    }

    async fn checkpoint(&self, so_far: &ShardResult) -> Result<(), SinkError> {
        match self.stop.is_cancelled() {
            // The run may have been cut short.
            true => self.save_findings(so_far).await,
            false => self.save(so_far.clone()).await,
        }
    }

    fn progress(&self, steps: u64) {
        self.progress.change(|progress| {
            self.workshop.metrics.steps.inc_by(steps.saturating_sub(progress.steps));
            progress.steps = steps;
        });
    }

    fn phase(&self, phase: WorkPhase) {
        self.progress.change(|progress| progress.set_phase(phase.into()));
    }

    async fn confirmed(&self, finding: &Finding, so_far: &ShardResult) -> Result<(), SinkError> {
        self.save_findings(so_far).await?;
        let news =
            v1::FindingConfirmed { attempt: Some(self.id.clone()), finding: Some(finding.into()) };
        let findings = self.workshop.findings.clone();
        // News that is dropped comes again with the attempt's result.
        self.queue.then(move || drop(findings.try_send(news)));
        Ok(())
    }

    fn screenshot(&self, serial: &str, id: BlobId) {
        self.progress
            .change(|progress| drop(progress.screenshots.insert(serial.into(), id.to_string())));
    }
}
