//! One attempt at a shard, from its assignment to the message that ends it.

mod resume;
mod sink;

use std::{collections::BTreeMap, panic::AssertUnwindSafe, pin::pin, sync::Arc, time::Duration};

use futures::FutureExt;
use tandem_proto::v1::{self, FailureKind, attempt_ended::Outcome as Ending};
use tandem_shared::{blob::BlobId, campaign::Campaign, store::Key, stored::Stored, telemetry};
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::Instrument;

use crate::{
    disk::cache::{Cache, Cached},
    exec::{self, ExecError, Job, Outcome},
    metrics::Metrics,
    pool::Group,
    upload::{Artifacts, Queue, Spool},
};
use resume::Checkpoint;
use sink::AttemptSink;
pub use sink::Progress;

/// How long an executor that was told to stop may take to hand in what it has.
const STOP_GRACE: Duration = Duration::from_secs(10);
const TRANSFER_CHECK: Duration = Duration::from_secs(1);

/// What all attempts of an agent share.
pub struct Workshop {
    pub artifacts: Artifacts,
    pub cache: Cache,
    pub spool: Arc<Spool>,
    pub metrics: Metrics,
    pub findings: mpsc::Sender<v1::FindingConfirmed>,
}

/// How to end an attempt early.
#[derive(Clone)]
pub struct Brakes {
    /// Stop driving the devices, and store what was played.
    stop: CancellationToken,
    /// Store nothing more either.
    abandon: CancellationToken,
    reason: Arc<std::sync::OnceLock<String>>,
}

impl Default for Brakes {
    fn default() -> Self {
        let abandon = CancellationToken::new();
        Self { stop: abandon.child_token(), abandon, reason: Arc::default() }
    }
}

impl Brakes {
    /// Stops the devices, and asks for a partial result.
    pub fn stop(&self, reason: &str) {
        self.reason.get_or_init(|| reason.to_owned());
        self.stop.cancel();
    }

    /// Gives the attempt back as soon as its devices are restored.
    pub fn abandon(&self, reason: &str) {
        self.reason.get_or_init(|| reason.to_owned());
        self.abandon.cancel();
    }

    fn returned(&self) -> v1::AttemptFailure {
        failure(FailureKind::Returned, self.reason.get().map_or("", String::as_str))
    }
}

pub fn failure(kind: FailureKind, message: impl ToString) -> v1::AttemptFailure {
    v1::AttemptFailure { kind: kind.into(), message: message.to_string(), serial: String::new() }
}

fn host_failure(message: impl ToString) -> v1::AttemptFailure {
    failure(FailureKind::Host, message)
}

impl From<ExecError> for v1::AttemptFailure {
    fn from(error: ExecError) -> Self {
        let (kind, serial) = match &error {
            ExecError::Input(_) => (FailureKind::Input, None),
            ExecError::Step(failed) if failed.is_login => (FailureKind::Login, None),
            ExecError::Step(_) | ExecError::Setup { .. } | ExecError::NotSupported(_) => {
                (FailureKind::Setup, None)
            }
            ExecError::Unfit { serial, .. } => (FailureKind::Unfit, Some(serial.clone())),
            ExecError::Device { source, .. } if source.is_hosts() => (FailureKind::Host, None),
            ExecError::Device { serial, .. } => (FailureKind::Device, Some(serial.clone())),
            ExecError::Sink(_) => (FailureKind::Host, None),
        };
        Self { serial: serial.unwrap_or_default(), ..failure(kind, error) }
    }
}

/// An attempt that has its devices.
pub struct Attempt {
    pub id: v1::AttemptId,
    pub assignment: v1::Assignment,
    pub workshop: Arc<Workshop>,
    pub progress: Arc<Progress>,
    pub brakes: Brakes,
}

impl Attempt {
    /// Plays the shard, restores the devices, and stores the artifacts with the result last.
    pub async fn run(self, group: Group) -> Ending {
        let span = tracing::info_span!(
            parent: None,
            "attempt",
            campaign = self.id.campaign_id,
            shard = self.id.shard,
            number = self.id.number,
            devices = self.assignment.serials.join(" "),
        );
        telemetry::continue_trace(&span, &self.assignment.traceparent);
        async {
            let ending = self.play_and_store(group).await;
            match &ending {
                Ok(result) => tracing::info!(result.steps, result.partial, "an attempt ended"),
                Err(failure) => tracing::info!(problem = failure.message, "an attempt broke off"),
            }
            if let Err(error) = self.workshop.cache.trim() {
                tracing::warn!(%error, "cannot trim the app cache");
            }
            ending.map_or_else(Ending::Failure, Ending::Result)
        }
        .instrument(span)
        .await
    }

    async fn play_and_store(&self, group: Group) -> Result<v1::AttemptResult, v1::AttemptFailure> {
        let (queue, uploads) = self.workshop.spool.open();
        let uploads = AbortOnDropHandle::new(tokio::spawn(uploads.in_current_span()));
        let overdue = self.brakes.stop.cancelled().then(|()| sleep(STOP_GRACE));
        let mut played = tokio::select! {
            played = AssertUnwindSafe(self.play(&group, queue.clone())).catch_unwind() => {
                played.unwrap_or_else(|_| Err(host_failure("the executor panicked; see the agent's log")))
            }
            () = overdue => Err(self.brakes.returned()),
        };
        let partial = self.brakes.stop.is_cancelled();
        if let Err(failure) = &mut played
            && matches!(failure.kind(), FailureKind::Device | FailureKind::Host)
        {
            group.blame(&failure.serial, failure.message.clone());
            // Every call then fails as if its device had. No work comes until the server is back.
            if group.lost_adb_server().await {
                *failure = self::failure(
                    FailureKind::Returned,
                    format!("the adb server went away: {}", failure.message),
                );
            }
        }
        group.release().await;

        let stored = async {
            let handed_in = match played {
                Ok(outcome) => self.hand_in(outcome, partial, queue).await,
                Err(failure) => {
                    drop(queue);
                    Err(failure)
                }
            };
            // A broken attempt's finished runs are stored too, as evidence.
            match (handed_in, uploads.await.map_err(host_failure)?) {
                (Err(failure), _) if failure.kind() != FailureKind::Host => Err(failure),
                (_, Err(error)) => Err(host_failure(error)),
                (handed_in, Ok(())) => handed_in,
            }
        };
        let stored = self.brakes.abandon.run_until_cancelled(self.transferring(stored)).await;
        stored.unwrap_or_else(|| Err(self.brakes.returned()))
    }

    async fn play(&self, group: &Group, queue: Queue) -> Result<Outcome, v1::AttemptFailure> {
        let limit = self.assignment.time_limit.and_then(|limit| Duration::try_from(limit).ok());
        let ends_at = limit.and_then(|limit| tokio::time::Instant::now().checked_add(limit));
        let campaign = read_campaign(&self.assignment)?;
        let cell = self.assignment.cell as usize;
        let artifacts = &self.workshop.artifacts;
        let fetching = self.transferring(async {
            let checkpoint = Checkpoint::find(artifacts, &self.id, &self.assignment).await;
            Ok::<_, v1::AttemptFailure>((
                checkpoint.map_err(host_failure)?,
                self.fetch(&campaign, cell).await?,
            ))
        });
        let fetched = self.brakes.stop.run_until_cancelled(fetching).await;
        let (checkpoint, files) = fetched.ok_or_else(|| self.brakes.returned())??;
        let v1::Assignment { first_run, runs, ref lessons, .. } = self.assignment;
        let sink = Arc::new(AttemptSink {
            id: self.id.clone(),
            queue,
            progress: self.progress.clone(),
            workshop: self.workshop.clone(),
            cell,
            stop: self.brakes.stop.clone(),
            earlier: checkpoint.as_ref().map(|it| it.result.clone()).unwrap_or_default(),
            so_far: Default::default(),
        });
        let taken_over = sink.earlier.runs.len() as u64;
        if let Some(checkpoint) = checkpoint {
            tracing::info!(runs = taken_over, "taking over the runs of an earlier attempt");
            sink.take_over(checkpoint.traces(artifacts)).await.map_err(host_failure)?;
            if taken_over == u64::from(runs) {
                return Ok(Outcome { result: checkpoint.result, lessons: Vec::new() });
            }
        }
        let job = Job {
            campaign,
            cell,
            runs: first_run + taken_over..first_run.saturating_add(runs.into()),
            devices: group.devices().to_vec(),
            files: files.iter().map(|(id, file)| (*id, file.path.clone())).collect(),
            lessons: lessons.iter().cloned().map(Into::into).collect(),
            sink: sink.clone(),
            cancel: self.brakes.stop.clone(),
            ends_at,
        };
        exec::claim_login(&job, &self.assignment.owner).await?;
        let played = exec::run_shard(job).await;
        if let Err(ExecError::Step(failed)) = &played {
            let devices = group.devices().iter().map(|device| device.info().clone()).collect();
            sink.set_up_failed(failed, devices).await.map_err(host_failure)?;
        }
        let Outcome { result, lessons } = played?;
        Ok(Outcome { result: sink.after_earlier(result), lessons })
    }

    /// Runs `work`, and counts the host's transfers as progress meanwhile. One file can take
    /// longer than an attempt may stand still.
    async fn transferring<T>(&self, work: impl Future<Output = T>) -> T {
        let Metrics { downloaded_bytes, uploaded_bytes, .. } = &self.workshop.metrics;
        let (mut work, mut moved) = (pin!(work), 0);
        loop {
            if let Ok(done) = timeout(TRANSFER_CHECK, &mut work).await {
                return done;
            }
            let now = downloaded_bytes.get() + uploaded_bytes.get();
            if std::mem::replace(&mut moved, now) != now {
                self.progress.touch();
            }
        }
    }

    async fn fetch(
        &self,
        campaign: &Campaign,
        cell: usize,
    ) -> Result<BTreeMap<BlobId, Cached>, v1::AttemptFailure> {
        let named = campaign.cells()[cell].app.files().chain(campaign.kind_files());
        let mut files = BTreeMap::new();
        for id in named.filter_map(|file| file.blob()).collect::<Vec<_>>() {
            files.insert(id, self.workshop.cache.get(id).await.map_err(host_failure)?);
            self.progress.touch();
        }
        Ok(files)
    }

    async fn hand_in(
        &self,
        Outcome { result, lessons }: Outcome,
        partial: bool,
        queue: Queue,
    ) -> Result<v1::AttemptResult, v1::AttemptFailure> {
        let key = Key::result(&self.id.campaign_id, self.id.shard, self.id.number);
        let bytes = result.encode().map_err(host_failure)?;
        let hash = BlobId::of(&bytes);
        queue.put(key, bytes.into()).await.map_err(host_failure)?;
        Ok(v1::AttemptResult::of(&result, hash, lessons, partial))
    }
}

/// Checks an assignment afresh: an agent does not leave its host's safety to the coordinator.
fn read_campaign(assignment: &v1::Assignment) -> Result<Campaign, v1::AttemptFailure> {
    let campaign: Campaign = serde_json::from_str(&assignment.document_json).map_err(|error| {
        host_failure(format_args!("this agent cannot read the campaign ({error}); upgrade it"))
    })?;
    campaign.check().map_err(|error| failure(FailureKind::Input, error))?;
    if campaign.files().any(|file| file.blob().is_none()) {
        return Err(failure(FailureKind::Input, "the campaign names a file that was not uploaded"));
    }
    let size = campaign.cells().get(assignment.cell as usize).map(|cell| cell.group_size);
    if size != Some(assignment.serials.len()) {
        return Err(host_failure("the assignment does not fit its campaign"));
    }
    Ok(campaign)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(app: &str, cell: u32) -> Result<Campaign, FailureKind> {
        let assignment = v1::Assignment {
            document_json: format!(r#"{{"app": {app}}}"#),
            cell,
            serials: vec!["a".into(), "b".into()],
            ..Default::default()
        };
        read_campaign(&assignment).map_err(|failure| failure.kind())
    }

    #[test]
    fn a_campaign_cannot_name_a_file_of_the_host() {
        let uploaded = format!("sha256:{}", BlobId::of(b""));
        assert!(read(&format!(r#"{{"apk": "{uploaded}"}}"#), 0).is_ok());
        for app in [
            r#"{"apk": "/host/app.apk"}"#.to_owned(),
            r#"{"apk": "sha256:../app.apk"}"#.to_owned(),
            format!(r#"{{"apk": "{uploaded}", "splits": ["split.apk"]}}"#),
            r#"{"package": "a.b", "push": [{"file": "notes.txt", "to": "/sdcard/x"}]}"#.to_owned(),
        ] {
            assert_eq!(read(&app, 0), Err(FailureKind::Input), "{app}");
        }
    }

    #[test]
    fn what_this_agent_cannot_run_is_left_to_another() {
        assert_eq!(
            read(r#"{"package": "a.b", "from_a_later_release": 1}"#, 0),
            Err(FailureKind::Host)
        );
        assert_eq!(read(r#"{"package": "a.b"}"#, 1), Err(FailureKind::Host));
    }
}
