//! A shard of the `intents` kind: combinatorial tests of exported activities.
//!
//! Every shard makes the same plans from the APK and the seed, and each of its runs takes one part
//! of their rows. A [`Trial`] decides what to send; this module does it and keeps the books.

mod findings;
mod sender;

use std::{collections::HashMap, fs::File, io::BufReader, ops::Range, time::Instant};

use tandem_analysis::{
    intent_model::{Next, Plan, Purpose, Response, Trial, deal},
    intents::{Rules, Summary},
};
use tandem_shared::{
    campaign::FileRef,
    crash::Crash,
    finding::Finding,
    kinds::intents::{ActivityResult, Intent, RowOutcome},
    trace::Episode,
};

use super::{
    ExecError, Job, Outcome,
    ledger::{Ledger, cell},
};
use crate::device::adb_command;
use findings::{Causes, conclude, confirm, describe, moment};
use sender::Reception;
pub use sender::replay_intents;

pub(super) async fn run(job: Job) -> Result<Outcome, ExecError> {
    let opening = Box::pin(async {
        let plans = plans(&job).await?;
        let app = sender::startable(cell(&job)?.app, plans.first().map_or("", Plan::activity));
        Ok((Ledger::open(&job, &app).await?, plans))
    });
    let Some((ledger, plans)) = job.cancel.run_until_cancelled(opening).await.transpose()? else {
        return Ok(Outcome::default());
    };
    let causes = Causes::new(job.cell, &job.lessons);
    let mut shard = Shard { ledger, causes, crashes: HashMap::new() };
    if shard.ledger.rig.subject.app.setup.is_none() {
        // They are about reading screens.
        shard.ledger.rig.warnings.clear();
    }
    for run in job.runs.clone() {
        shard.ledger.begin_run(run);
        let playing = Box::pin(shard.play(&plans, run));
        let finished = job.cancel.run_until_cancelled(playing).await.transpose()?;
        shard.ledger.end_run().await?;
        if finished.is_none() {
            break;
        }
    }
    Ok(Outcome { lessons: shard.causes.lessons(&job.lessons), ..shard.ledger.finish().await })
}

async fn plans(job: &Job) -> Result<Vec<Plan>, ExecError> {
    let cell = cell(job)?;
    let (settings, seed) = (job.campaign.intents.clone(), job.campaign.seed);
    // Not this device's level: every shard of the cell must make the same rows.
    let api = cell.selector.api.max(cell.selector.min_api).unwrap_or(0);
    let (apk, files) = (cell.app.apk.clone(), job.files.clone());
    let make = move || -> Result<_, Box<dyn std::error::Error + Send + Sync>> {
        let path = |file: Option<&FileRef>| {
            file.and_then(|file| files.get(&file.blob()?)).ok_or("a file was not uploaded")
        };
        if settings.suites.is_empty() {
            let apk = BufReader::new(File::open(path(apk.as_ref())?)?);
            let summary = Summary::of_apk(apk, &Rules::default())
                .map_err(|error| format!("cannot read the APK: {error}"))?;
            return Ok(Plan::of_app(&summary, &settings, api, seed)?);
        }
        let mut plans = Vec::new();
        for suite in &settings.suites {
            let plan = Plan::import(&suite.activity, File::open(path(Some(&suite.file))?)?);
            plans.push(
                plan.map_err(|it| format!("cannot use the suite of {}: {it}", suite.activity))?,
            );
        }
        Ok(plans)
    };
    let made = tokio::task::spawn_blocking(make).await.unwrap_or_else(|error| Err(error.into()));
    made.map_err(|error| ExecError::Input(error.to_string()))
}

struct Shard<'a> {
    ledger: Ledger<'a>,
    causes: Causes,
    /// The latest with each signature.
    crashes: HashMap<String, Crash>,
}

impl Shard<'_> {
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
        for (plan, rows) in deal(plans, run, self.ledger.job.campaign.runs_per_cell().unwrap_or(1))
        {
            self.test(plan, rows).await?;
        }
        Ok(())
    }

    async fn test(&mut self, plan: &Plan, rows: Range<usize>) -> Result<(), ExecError> {
        let mut trial = Trial::new(plan, rows, self.causes.of(plan).clone());
        self.ledger.rig.actors[0].reset().await?;
        self.ledger.episodes.push(Episode::default());
        while let Some(next) = trial.advance() {
            match next {
                Next::Send(intent, purpose) => {
                    trial.record(self.send(plan, intent, purpose).await?)
                }
                Next::Explained(cause) => {
                    let found = self.describe(&cause.signature, cause.smallest(plan), None);
                    let found = confirm(found, &cause, plan);
                    conclude(&mut self.ledger.result.findings, found.clone());
                    self.ledger.announce(&found).await?;
                    self.causes.of(plan).push(cause);
                }
                Next::Refuted(cause) => {
                    let (intent, wrong) = (cause.smallest(plan), cause.combination(plan));
                    for trigger in
                        self.ledger.result.findings.iter_mut().flat_map(|it| &mut it.triggers)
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
                        conclude(&mut self.ledger.result.findings, doubted);
                    }
                }
                Next::GaveUp => {
                    self.warn(plan, "its crashes may hide others; fix them and run again")
                }
            }
        }
        Ok(())
    }

    async fn send(
        &mut self,
        plan: &Plan,
        intent: Result<Intent, String>,
        purpose: Purpose,
    ) -> Result<Response, ExecError> {
        let actor = &mut self.ledger.rig.actors[0];
        if purpose == Purpose::Experiment {
            actor.reset().await?;
        }
        let start = Instant::now();
        let Reception { outcome, crash, obstacle } = match &intent {
            Ok(intent) => actor.send(intent, self.ledger.job.campaign.intents.wait).await?,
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
        let id = crash.as_ref().map(|crash| self.sight(crash, &intent, purpose));
        if purpose == Purpose::Experiment {
            self.ledger.rig.replayed += 1;
        } else if let Some(episode) = self.ledger.episodes.last_mut() {
            let command = adb_command(&self.ledger.result.package, &intent);
            episode.sightings.extend(id.map(|id| (episode.moments.len(), id)));
            episode.moments.push(moment(
                command,
                vec![outcome.to_string()],
                start.elapsed().as_millis() as u64,
            ));
            self.ledger.result.activities.insert(intent.activity);
            self.ledger.summary.steps += 1;
            self.ledger.job.sink.progress(self.ledger.steps());
        }
        Ok(crash.map_or(Response::Passed, |crash| Response::Crashed(crash.signature)))
    }

    /// Counts a crash, which is a suspicion until it is explained. Gives its id.
    fn sight(&mut self, crash: &Crash, intent: &Intent, purpose: Purpose) -> String {
        self.crashes.insert(crash.signature.clone(), crash.clone());
        let new = self.describe(&crash.signature, intent.clone(), None);
        let (id, findings) = (new.id.clone(), &mut self.ledger.result.findings);
        match findings.iter_mut().find(|known| known.id == id) {
            Some(known) => known.occurrences += u64::from(purpose != Purpose::Experiment),
            None => findings.push(new),
        }
        id
    }

    /// Of a crash that this shard has seen.
    fn describe(&self, signature: &str, intent: Intent, doubt: Option<String>) -> Finding {
        let result = &self.ledger.result;
        describe(&result.package, &result.devices[0], &self.crashes[signature], intent, doubt)
    }

    fn count(&mut self, plan: &Plan, more: ActivityResult) {
        let all = &mut self.ledger.result.intents.get_or_insert_default().activities;
        all.entry(plan.activity().to_owned()).or_default().merge(more);
    }

    fn warn(&mut self, plan: &Plan, what: &str) {
        self.ledger.rig.warnings.insert(format!("{}: {what}", plan.activity()));
    }
}
