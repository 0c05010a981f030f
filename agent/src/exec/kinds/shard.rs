//! What the executors of all kinds share: the loop over runs, and a shard's devices and records.

use std::sync::Arc;

use tandem_analysis::episode::{Knowledge, Playback, StepResult};
use tandem_shared::campaign::App;
use tracing::Instrument;

use crate::exec::{
    error::{ExecError, NotReady, Stop},
    job::{Job, Outcome},
    pair::{DeviceGroup, Mode},
    record::{Coverage, ShardRecorder},
    session::InstalledApp,
    triage::Triage,
};

/// This many episodes in a row that could not even open the app end the attempt.
const MAX_FALSE_STARTS: u32 = 5;
const MAX_WARNINGS: usize = 20;

/// How a kind of campaign plays a shard.
#[async_trait::async_trait]
pub trait Executor: Send {
    /// Whether [`Self::play_run`] watches for cancellation itself, as it has to clean up after it.
    const STOPS_ITSELF: bool = false;

    async fn play_run(&mut self, run: u64) -> Result<(), ExecError>;

    /// Records the run, which may have been cancelled at any point.
    async fn end_run(&mut self) -> Result<(), ExecError>;

    async fn finish(self) -> Outcome;
}

/// Plays the job's runs until they are over or the job is cancelled.
pub async fn play_runs<E: Executor>(
    job: &Job,
    open: impl Future<Output = Result<E, ExecError>>,
) -> Result<Outcome, ExecError> {
    let Some(mut executor) = job.cancel.run_until_cancelled(Box::pin(open)).await.transpose()?
    else {
        return Ok(Outcome::default());
    };
    for run in job.runs.clone() {
        if job.cancel.is_cancelled() || job.time_left().is_zero() {
            break;
        }
        let playing = executor.play_run(run).instrument(tracing::debug_span!("run", run));
        match E::STOPS_ITSELF {
            true => playing.await?,
            false => job.cancel.run_until_cancelled(playing).await.unwrap_or(Ok(()))?,
        }
        executor.end_run().await?;
    }
    Ok(executor.finish().await)
}

/// A shard's devices with the app on them, and all that has come of them.
pub struct Shard<'a> {
    pub group: DeviceGroup,
    pub recorder: ShardRecorder<'a>,
    pub triage: Triage,
    /// The episode in hand. It is kept here so that a cancelled run still has its steps.
    pub episode: Playback,
    false_starts: u32,
}

impl<'a> Shard<'a> {
    /// Installs `app` and prepares the devices.
    pub async fn open(job: &'a Job, app: &App, mode: Mode) -> Result<Self, ExecError> {
        let mut recorder = ShardRecorder::new(job);
        let app = Arc::new(InstalledApp::install(app, &job.files, &job.devices).await?);
        recorder.result.package.clone_from(&app.package);
        recorder.result.version = Some(app.version.clone());
        recorder
            .result
            .declared
            .extend(app.activities.iter().filter(|_| job.runs.start == 0).cloned());
        let knowledge = Knowledge::new(&job.lessons, job.campaign.ignore.clone());
        let (coverage, warning) = Coverage::start(job, &app, &mut recorder.result).await?;
        let mut group = DeviceGroup::new(app, &job.devices, mode, knowledge).await?;
        group.warnings.extend(warning);
        recorder.coverage = coverage;
        Ok(Self {
            group,
            recorder,
            triage: Triage::default(),
            episode: Playback::default(),
            false_starts: 0,
        })
    }

    /// Takes note of why the episode in hand ended early. Fails if the app cannot be opened at all.
    pub fn note_stop(&mut self, stop: Option<&Stop>) -> Result<(), ExecError> {
        let opened = self.episode.steps.iter().any(StepResult::is_open)
            || matches!(stop, Some(Stop::Unsupported(..)));
        self.false_starts = if opened { 0 } else { self.false_starts + 1 };
        let Some(stop @ (Stop::Aborted(_) | Stop::Transient(_))) = stop else { return Ok(()) };
        if self.false_starts >= MAX_FALSE_STARTS {
            let serials: Vec<_> =
                self.group.drivers().into_iter().map(|it| it.device.serial()).collect();
            return Err(ExecError::Setup {
                serial: serials.join(" and "),
                problem: NotReady::Untestable(stop.to_string()),
            });
        }
        tracing::debug!(%stop, "an episode ended early");
        if self.group.warnings.len() < MAX_WARNINGS {
            self.group.warnings.insert(format!("the app was reset early because {stop}"));
        }
        Ok(())
    }

    /// Adds the episode in hand to the run's trace, and gives it.
    pub async fn record_episode(&mut self) -> Result<Playback, ExecError> {
        self.recorder.add_episode(&mut self.episode).await
    }

    /// Confirms and minimises what is new in the episode that was recorded last.
    pub async fn look_into(&mut self, episode: &Playback) -> Result<(), ExecError> {
        Box::pin(self.triage.look_into(episode, &mut self.group, &mut self.recorder)).await
    }

    /// Records what is left of the episode in hand, and hands in the run's trace.
    pub async fn end_run(&mut self) -> Result<(), ExecError> {
        self.record_episode().await?;
        self.recorder.end_run(&mut self.group).await
    }

    /// Stops the app, and gives what the shard hands in.
    pub async fn finish(self) -> Outcome {
        self.group.finish().await;
        Outcome { lessons: self.group.knowledge.lessons(), result: self.recorder.result }
    }
}
