//! The `explore` kind: explores an app on one device, for crashes and coverage.

mod walk;

use tandem_analysis::{
    episode::Screenshots,
    policy::{Policy, RunPlan},
};
use tandem_shared::{
    campaign::{self, FileRef},
    kinds::explore::{ExploreResult, map::AppMap, read_file},
    stored::Stored,
};

use super::shard::{Executor, Shard};
use crate::exec::{
    error::{ExecError, InputError, unusable},
    job::{Job, Outcome, path_of},
    pair::Mode,
    record::now,
};
use walk::Walk;
pub use walk::explore_for;

/// The executor of an `explore` shard.
pub struct Exploration<'a> {
    shard: Shard<'a>,
    walk: Walk,
    /// An earlier campaign's model, which the first shard hands in again.
    inherited: Option<AppMap>,
    began: u64,
}

#[async_trait::async_trait]
impl Executor for Exploration<'_> {
    async fn play_run(&mut self, run: u64) -> Result<(), ExecError> {
        let (job, seed) = (self.shard.recorder.job, self.shard.recorder.begin_run(run));
        self.walk.explorer.start_run(RunPlan {
            seed,
            events: job.campaign.events,
            is_last_of_shard: run + 1 == job.runs.end,
        });
        while let events @ 1.. = self.shard.recorder.events_left() {
            let Some(episode) = job.in_time(self.walk.episode(&mut self.shard, events)).await
            else {
                break;
            };
            self.shard.look_into(&episode?).await?;
        }
        Ok(())
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        self.walk.explorer.end_run();
        self.shard.record_episode().await?;
        // The map's screens are counted, so that the report has one number for them.
        let screens = std::mem::take(&mut self.walk.screens).into_iter();
        self.shard.recorder.set_screens(screens.map(|id| format!("{id:016x}")).collect());
        self.record_map();
        self.shard.end_run().await
    }

    async fn finish(mut self) -> Outcome {
        self.record_map();
        let mut outcome = self.shard.finish().await;
        outcome.lessons.extend(self.walk.explorer.into_lessons());
        outcome
    }
}

impl<'a> Exploration<'a> {
    pub async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let (campaign, settings) = (&job.campaign, &job.campaign.explore);
        let shard = Shard::open(job, job.own_cell()?.app, Mode::Alone).await?;
        let rules = read(job, settings.rules.as_ref())?.unwrap_or_default();
        let model: Option<AppMap> = read(job, settings.model.as_ref())?;
        let package = shard.group.app().package.clone();
        if let Some(other) = model.as_ref().filter(|model| model.package != package) {
            return Err(InputError::OtherModel { package, found: other.package.clone() }.into());
        }
        let mut walk = Walk::new(&shard, settings, campaign.policy);
        if campaign.screenshots == campaign::Screenshots::All {
            walk.screenshots = Screenshots::All;
        }
        let number = job.runs.start / u64::from(campaign.scheduling.runs_per_shard.max(1));
        walk.explorer.brief(rules, model.as_ref(), &job.lessons, number);
        walk.discoveries = Some(Default::default());
        Ok(Self { shard, walk, inherited: model.filter(|_| number == 0), began: now() })
    }

    /// Puts what has been explored so far in the shard's result.
    fn record_map(&mut self) {
        let Shard { group, recorder, .. } = &mut self.shard;
        let mut found = self.walk.explorer.found();
        for (&id, &(time, screenshot)) in self.walk.discoveries.iter().flatten() {
            found.first_seen.insert(id, time);
            found.map.screens.entry(id).or_default().screenshot = screenshot;
        }
        found.map.package.clone_from(&group.app().package);
        group.warnings.extend(self.walk.explorer.warnings().iter().cloned());
        recorder.result.explore = Some(ExploreResult {
            inherited: self.inherited.clone(),
            began: self.began,
            ended: now(),
            declared: group.app().activities.iter().cloned().collect(),
            set_up: group.first.set_up_activities.clone(),
            ..found
        });
    }
}

fn read<T: Stored>(job: &Job, file: Option<&FileRef>) -> Result<Option<T>, ExecError> {
    let Some(file) = file else { return Ok(None) };
    let what = format!("the {}", T::WHAT);
    let file =
        std::fs::File::open(path_of(file, &job.files)?).map_err(|error| unusable(&what, error))?;
    read_file(file).map(Some).map_err(|error| unusable(what, error))
}
