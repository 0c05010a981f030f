//! A shard of the `intents` kind: combinatorial tests of exported activities.
//!
//! Every shard makes the same plans from the APK and the seed, and each of its runs takes one part
//! of their rows. A [`Trial`] decides what to send; this module does it and records what comes of it.

mod findings;
mod sender;

use std::{collections::HashMap, fs::File, io::BufReader, ops::Range, sync::Arc, time::Instant};

use tandem_analysis::kinds::intents::{
    analyse::{Rules, Summary},
    model::{Next, Plan, Purpose, Read, Response, Trial, deal},
};
use tandem_shared::{
    crash::Crash,
    finding::Finding,
    kinds::intents::{ActivityResult, Intent, RowOutcome},
    trace::Episode,
};

use super::shard::{Executor, Shard};
use crate::{
    device::adb_command,
    exec::{
        error::{ExecError, SinkError, blame, unusable},
        job::{Job, Outcome, path_of},
        pair::Mode,
        session::setup,
    },
};
use findings::{Causes, conclude, confirm, describe, moment};
use sender::Reception;
pub use sender::replay_intents;

/// An extra that is read only once another is there may lead to a third.
const MAX_FURTHER_PLANS: usize = 4;

async fn plans(job: &Job) -> Result<Vec<Plan>, ExecError> {
    let cell = job.own_cell()?;
    let (mut settings, seed) = (job.campaign.intents.clone(), job.campaign.seed.unwrap_or(0));
    settings.sender.get_or_insert(job.campaign.jvm);
    // Not this device's level: every shard of the cell must make the same rows.
    let api = cell.selector.api.max(cell.selector.min_api).unwrap_or(0);
    let apk =
        cell.app.apk.as_ref().map(|apk| path_of(apk, &job.files)).transpose()?.unwrap_or_default();
    let suites = settings
        .suites
        .iter()
        .map(|suite| Ok((suite.activity.clone(), path_of(&suite.file, &job.files)?)));
    let suites = suites.collect::<Result<Vec<_>, ExecError>>()?;
    let make = move || {
        if suites.is_empty() {
            let summarise = || {
                Ok::<_, SinkError>(Summary::of_apk(
                    BufReader::new(File::open(apk)?),
                    &Rules::default(),
                )?)
            };
            let summary = summarise().map_err(|cause| unusable("the APK", cause))?;
            return Plan::of_app(&summary, &settings, api, seed)
                .map_err(|cause| unusable("`intents`", cause));
        }
        let import = |(activity, path): (String, _)| {
            let read = || Ok::<_, SinkError>(Plan::import(&activity, File::open(path)?)?);
            read().map_err(|cause| unusable(format!("the suite of {activity}"), cause))
        };
        suites.into_iter().map(import).collect()
    };
    tokio::task::spawn_blocking(make).await.map_err(|cause| unusable("the APK", cause))?
}

/// The executor of an `intents` shard.
pub struct IntentTester<'a> {
    shard: Shard<'a>,
    plans: Arc<[Plan]>,
    causes: Causes,
    /// The latest crash with each signature.
    crashes: HashMap<String, Crash>,
}

#[async_trait::async_trait]
impl Executor for IntentTester<'_> {
    async fn play_run(&mut self, run: u64) -> Result<(), ExecError> {
        self.shard.recorder.begin_run(run);
        self.play(&self.plans.clone(), run).await
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        self.shard.end_run().await
    }

    async fn finish(self) -> Outcome {
        Outcome {
            lessons: self.causes.lessons(&self.shard.recorder.job.lessons),
            ..self.shard.finish().await
        }
    }
}

impl<'a> IntentTester<'a> {
    pub async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let plans = plans(job).await?;
        let app = sender::startable(job.own_cell()?.app, plans.first().map_or("", Plan::activity));
        let mut shard = Shard::open(job, &app, Mode::Alone).await?;
        if app.setup.is_none() {
            // The devices' warnings are about reading screens, which only a set-up does here.
            shard.group.warnings.clear();
        }
        Ok(Self {
            shard,
            plans: plans.into(),
            causes: Causes::new(job.cell, &job.lessons),
            crashes: HashMap::new(),
        })
    }

    async fn play(&mut self, plans: &[Plan], run: u64) -> Result<(), ExecError> {
        for plan in plans.iter().filter(|_| run == 0) {
            self.count(
                plan,
                ActivityResult { plan: Some(plan.about().clone()), ..ActivityResult::default() },
            );
            if let Some(lowered) = &plan.about().lowered {
                self.warn(plan, &format!("`intents.max_rows` allows {lowered}"));
            }
        }
        for (plan, rows) in
            deal(plans, run, self.shard.recorder.job.campaign.runs_per_cell().unwrap_or(1))
        {
            self.test(plan, rows).await?;
        }
        Ok(())
    }

    async fn test(&mut self, plan: &Plan, rows: Range<usize>) -> Result<(), ExecError> {
        let trial = Trial::new(plan, rows, self.causes.of(plan).clone());
        let mut further = self.try_out(plan, trial, true).await?;
        for _ in 0..MAX_FURTHER_PLANS {
            let Some(plan) = further else { break };
            further = self.try_out(&plan, Trial::further(&plan), false).await?;
        }
        Ok(())
    }

    /// Gives the plan for extras that this one lacks. Causes are in the terms of one plan, so they
    /// are kept only if other shards have the same.
    async fn try_out(
        &mut self,
        plan: &Plan,
        mut trial: Trial<'_>,
        is_common: bool,
    ) -> Result<Option<Plan>, ExecError> {
        setup::reset(&mut self.shard.group.first).await?;
        self.shard.recorder.episodes.push(Episode::default());
        while let Some(next) = trial.advance() {
            match next {
                Next::Send(intent, purpose) => {
                    let response = self.send(plan, intent, purpose).await?;
                    self.extras_read(plan).await?.into_iter().for_each(|read| trial.note(read));
                    trial.record(response);
                }
                Next::Explained(cause) => {
                    let found = self.describe(&cause.signature, cause.smallest(plan), None);
                    let found = confirm(found, &cause, plan);
                    conclude(&mut self.shard.recorder.result.findings, found.clone());
                    self.shard.recorder.announce(&found).await?;
                    self.causes.of(plan).extend(is_common.then_some(cause));
                }
                Next::Refuted(cause) => {
                    let (intent, wrong) = (cause.smallest(plan), cause.combination(plan));
                    for trigger in self
                        .shard
                        .recorder
                        .result
                        .findings
                        .iter_mut()
                        .flat_map(|it| &mut it.triggers)
                    {
                        trigger.combination.take_if(|it| *it == wrong && trigger.intent == intent);
                    }
                    self.causes.of(plan).retain(|other| *other != cause);
                }
                Next::Flaky { signature, intent, crashed, tries } => {
                    let doubt = format!(
                        "the same Intent crashed a reset app in {crashed} of {tries} tries"
                    );
                    if self.crashes.contains_key(&signature) {
                        let doubted = self.describe(&signature, intent, Some(doubt));
                        conclude(&mut self.shard.recorder.result.findings, doubted);
                    }
                }
                Next::GaveUp => {
                    self.warn(plan, "its crashes may hide others; fix them and run again")
                }
            }
        }
        Ok(trial.into_further_plan())
    }

    /// The extras that the activity has read for the first time, which only a JVM device can tell.
    async fn extras_read(&mut self, plan: &Plan) -> Result<Vec<Read>, ExecError> {
        let device = self.shard.group.first.device.clone();
        if !device.info().jvm {
            return Ok(Vec::new());
        }
        self.shard.recorder.look_at_code().await?;
        let lines = device.new_extras().await.map_err(blame(&device))?;
        let mut reads: Vec<_> = lines.lines().filter_map(Read::parse).collect();
        reads.retain(|read| read.activity == plan.activity());
        let mut counts = ActivityResult::default();
        for Read { keys, .. } in &reads {
            let name =
                self.shard.group.first.observer.secrets.blank_text(&keys.join("/")).to_string();
            counts.extras_missed.extend(plan.has_missed(keys).then(|| name.clone()));
            counts.extras_read.insert(name);
        }
        self.count(plan, counts);
        Ok(reads)
    }

    async fn send(
        &mut self,
        plan: &Plan,
        intent: Result<Intent, String>,
        purpose: Purpose,
    ) -> Result<Response, ExecError> {
        let driver = &mut self.shard.group.first;
        if purpose == Purpose::Experiment {
            setup::reset(driver).await?;
        }
        let start = Instant::now();
        let Reception { outcome, crash, obstacle } = match &intent {
            Ok(intent) => {
                sender::send(driver, intent, self.shard.recorder.job.campaign.intents.wait).await?
            }
            Err(why) => Reception::undelivered(RowOutcome::Unsendable, why.clone()),
        };
        let mut counts = ActivityResult::default();
        match purpose {
            Purpose::Planned(row) => {
                counts.outcomes.insert(outcome, 1);
                counts.undelivered.extend(obstacle.clone().map(|why| (row as u64 + 1, why)));
            }
            Purpose::Again => counts.repeated = 1,
            Purpose::Experiment => counts.experiments = 1,
        }
        self.count(plan, counts);
        match outcome {
            RowOutcome::TimedOut => self.warn(plan, "some Intents did not bring it up in time"),
            RowOutcome::Refused => self.warn(plan, "Android refused Intents for it"),
            RowOutcome::Unsendable => self.warn(plan, "its suite has rows that cannot be sent"),
            _ => {}
        }
        let (Ok(intent), true) = (intent, outcome.is_delivered()) else {
            return Ok(Response::NotDelivered);
        };
        let id = crash.as_ref().map(|crash| self.count_crash(crash, &intent, purpose));
        if purpose == Purpose::Experiment {
            self.shard.group.replayed += 1;
        } else if let Some(episode) = self.shard.recorder.episodes.last_mut() {
            let api = self.shard.group.first.device.info().api;
            let command = adb_command(&self.shard.recorder.result.package, &intent, api);
            episode.sightings.extend(id.map(|id| (episode.moments.len(), id)));
            episode.moments.push(moment(
                command,
                vec![outcome.to_string()],
                start.elapsed().as_millis() as u64,
            ));
            self.shard.recorder.result.activities.insert(intent.activity);
            self.shard.recorder.run.steps += 1;
            self.shard.recorder.job.sink.progress(self.shard.recorder.steps());
        }
        Ok(crash.map_or(Response::Passed, |crash| Response::Crashed(crash.signature)))
    }

    /// Counts a crash, which is a suspicion until it is explained. Gives its id.
    fn count_crash(&mut self, crash: &Crash, intent: &Intent, purpose: Purpose) -> String {
        self.crashes.insert(crash.signature.clone(), crash.clone());
        let new = self.describe(&crash.signature, intent.clone(), None);
        let (id, findings) = (new.id.clone(), &mut self.shard.recorder.result.findings);
        match findings.iter_mut().find(|known| known.id == id) {
            Some(known) => known.occurrences += u64::from(purpose != Purpose::Experiment),
            None => findings.push(new),
        }
        id
    }

    /// Describes a crash that this shard has seen.
    fn describe(&self, signature: &str, intent: Intent, doubt: Option<String>) -> Finding {
        let result = &self.shard.recorder.result;
        describe(&result.package, &result.devices[0], &self.crashes[signature], intent, doubt)
    }

    fn count(&mut self, plan: &Plan, more: ActivityResult) {
        let all = &mut self.shard.recorder.result.intents.get_or_insert_default().activities;
        all.entry(plan.activity().to_owned()).or_default().merge(more);
    }

    fn warn(&mut self, plan: &Plan, what: &str) {
        self.shard.group.warnings.insert(format!("{}: {what}", plan.activity()));
    }
}
