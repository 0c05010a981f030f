//! Keeps a shard's result and the trace of its run in hand, whatever its kind.

use std::collections::BTreeSet;

use tandem_analysis::{episode::Playback, screen::Observation};
use tandem_shared::{
    action::Step,
    blob::BlobId,
    campaign::Kind,
    device::Operations,
    finding::{Finding, Status},
    result::{Milestone, RunSummary, ShardResult},
    trace::{Episode, Trace},
};

use super::{archive::Archive, coverage::Coverage};
use crate::exec::{error::ExecError, job::Job, pair::DeviceGroup};

/// A login has a few side screens, such as its terms and a forgotten password.
const MAX_SCREENS_OF_LOGIN: usize = 3;

/// The screens that a run has been on.
#[derive(Default)]
struct Visits {
    screens: BTreeSet<String>,
    /// How many of the screens are no login.
    other_screens: usize,
    /// How many steps ended on a login.
    login_steps: u64,
}

/// A shard's result so far.
pub struct ShardRecorder<'a> {
    pub job: &'a Job,
    pub archive: Archive,
    pub result: ShardResult,
    /// The counts of the run in hand.
    pub run: RunSummary,
    /// The episodes of the run in hand.
    pub episodes: Vec<Episode>,
    pub coverage: Coverage,
    visits: Visits,
    /// What each of the job's devices had been asked before the shard began.
    started_at: Vec<Operations>,
}

impl<'a> ShardRecorder<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            archive: Archive::new(job.sink.clone(), &job.devices),
            result: ShardResult {
                devices: job.devices.iter().map(|device| device.info().clone()).collect(),
                ..ShardResult::default()
            },
            run: RunSummary::default(),
            episodes: Vec::new(),
            coverage: Coverage::default(),
            visits: Visits::default(),
            started_at: job.devices.iter().map(|device| device.operations()).collect(),
        }
    }

    /// Begins a run, and gives its seed.
    pub fn begin_run(&mut self, run: u64) -> u64 {
        let BlobId(hash) = BlobId::of(
            &[self.job.campaign.seed.unwrap_or(0), self.job.cell as u64, run]
                .map(u64::to_le_bytes)
                .concat(),
        );
        // Below 2^53, so that every reader of JSON gets it right.
        let seed = hash[..6].iter().fold(0, |seed, &byte| seed << 8 | u64::from(byte));
        (self.run, self.visits) =
            (RunSummary { run, seed, ..RunSummary::default() }, Visits::default());
        seed
    }

    /// The attempt's fuzzing steps that have been recorded.
    pub fn steps(&self) -> u64 {
        self.result.steps() + self.run.steps
    }

    /// How many events of the run in hand are still to be played.
    pub fn events_left(&self) -> u64 {
        u64::from(self.job.campaign.events).saturating_sub(self.run.steps)
    }

    /// What the last of the job's devices, which is the mutant's, was asked since the shard began.
    pub fn operations(&self) -> Operations {
        let last = self.job.devices.last().zip(self.started_at.last());
        last.map(|(device, &start)| device.operations().since(start)).unwrap_or_default()
    }

    /// Counts an episode, adds it to the run's trace, and takes it out of `episode`. If this is
    /// cancelled, the episode stays there and is not counted.
    pub async fn add_episode(&mut self, episode: &mut Playback) -> Result<Playback, ExecError> {
        self.look_at_code().await?;
        let moments = self.archive.moments(&episode.steps, None).await?;
        let episode = std::mem::take(episode);
        self.episodes
            .extend((!moments.is_empty()).then(|| Episode { moments, sightings: Vec::new() }));
        for result in &episode.steps {
            let shown = result.seen.reference().filter(|it| it.view.in_app());
            if matches!(result.step, Step::Event(_)) {
                self.run.steps += 1;
                self.result.work.blind_steps += u64::from(result.is_blind());
                self.visits.login_steps += u64::from(shown.is_some_and(|it| it.view.is_login()));
            }
            shown.into_iter().for_each(|shown| self.add_screen(shown));
        }
        self.job.sink.progress(self.steps());
        Ok(episode)
    }

    /// Takes in the methods that have run, and says whether any is new. None if that is not measured.
    pub async fn look_at_code(&mut self) -> Result<Option<bool>, ExecError> {
        let looking = self.coverage.look(self.job, &mut self.result);
        // A device that hangs must not hold up a cancelled job.
        self.job.cancel.run_until_cancelled(looking).await.unwrap_or(Ok(None))
    }

    fn add_screen(&mut self, Observation { view, activity, .. }: &Observation) {
        // Two activities can have one layout.
        let BlobId(hash) = BlobId::of(activity.as_bytes());
        let screen = hash[..8]
            .iter()
            .fold(view.layout().0, |mixed, &byte| mixed.rotate_left(8) ^ u64::from(byte));
        if self.visits.screens.insert(format!("{screen:016x}")) {
            self.visits.other_screens += usize::from(!view.is_login());
        }
        self.result.activities.extend((!activity.is_empty()).then(|| activity.clone()));
    }

    /// Counts these as the run's screens, for a kind that tells screens apart in its own way.
    pub fn set_screens(&mut self, screens: BTreeSet<String>) {
        self.visits.screens = screens;
    }

    /// Counts one more occurrence of a known finding.
    pub fn count(&mut self, id: &str) {
        match self.result.findings.iter_mut().find(|finding| finding.id == id) {
            Some(finding) => finding.occurrences += 1,
            None => *self.result.sightings.entry(id.to_owned()).or_default() += 1,
        }
    }

    /// Notes in the trace that this step of the latest episode showed the finding `id`.
    pub fn mark(&mut self, step: usize, id: String) {
        if let Some(episode) = self.episodes.last_mut() {
            episode.sightings.push((step, id));
        }
    }

    /// Adds a finding that was first seen when the device had been asked `seen_at`.
    pub async fn add_finding(
        &mut self,
        found: Finding,
        seen_at: Operations,
    ) -> Result<(), ExecError> {
        if found.status == Status::Confirmed {
            let (finding, steps) = (found.id.clone(), self.steps());
            self.result.milestones.push(Milestone {
                finding,
                steps,
                seen: seen_at,
                minimised: self.operations(),
            });
        }
        match self.result.findings.iter_mut().find(|other| other.id == found.id) {
            Some(earlier) => earlier.merge(found.clone()),
            None => self.result.findings.push(found.clone()),
        }
        self.announce(&found).await
    }

    /// Has a finding of the result stored at once if it is confirmed, so that it outlives the attempt.
    pub async fn announce(&self, found: &Finding) -> Result<(), ExecError> {
        if found.status != Status::Confirmed {
            return Ok(());
        }
        self.job.sink.confirmed(found, &self.result).await.map_err(ExecError::Sink)
    }

    /// Puts in the result what any of the job's devices has been seen to lack.
    pub async fn collect_limits(&mut self, group: &DeviceGroup) {
        for device in &self.job.devices {
            for (what, limit) in device.take_limits().await.0 {
                self.result.limits.add(group.first.observer.secrets.blank_text(&what), limit);
            }
        }
    }

    /// Adds the run in hand to the result, and hands in its trace.
    pub async fn end_run(&mut self, group: &mut DeviceGroup) -> Result<(), ExecError> {
        if !self.job.cancel.is_cancelled() {
            for driver in group.drivers() {
                driver.check_log().await?;
            }
        }
        self.look_at_code().await?;
        self.run.replayed_steps = std::mem::take(&mut group.replayed);
        self.run.screens = self.visits.screens.len() as u64;
        self.result.runs.push(self.run.clone());
        self.result.screens.extend(self.visits.screens.iter().cloned());
        self.result.warnings.clone_from(&group.warnings);
        self.result.operations = self.operations();
        self.collect_limits(group).await;
        self.collect_work(group);
        let trace = Trace {
            package: self.result.package.clone(),
            run: self.run.run,
            seed: self.run.seed,
            reference: group.first.device.serial().to_owned(),
            mutant: group.busiest().serial().to_owned(),
            episodes: std::mem::take(&mut self.episodes),
        };
        self.job.sink.run_finished(trace, &self.result).await.map_err(ExecError::Sink)
    }

    /// Puts in the result the evidence that the verdict needs.
    fn collect_work(&mut self, group: &DeviceGroup) {
        let (work, app) = (&mut self.result.work, &group.app().config);
        // Set-up steps and tests say where the user wants the testing to be.
        let chooses_steps =
            app.setup.is_none() && app.tests.is_empty() && self.job.campaign.kind != Kind::Transfer;
        let is_at_login = self.visits.login_steps * 2 > self.run.steps
            && self.visits.other_screens <= MAX_SCREENS_OF_LOGIN;
        work.runs_at_login += u64::from(chooses_steps && is_at_login);
        work.pictures = group.knowledge.picture_use();
        for driver in group.drivers() {
            self.result.activities.extend(driver.set_up_activities.iter().cloned());
            for (entry, used) in driver.observer.never_tap.clone() {
                work.never_tap.entry(entry).or_default().merge(used);
            }
        }
    }
}
