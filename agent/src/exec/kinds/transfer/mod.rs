//! A shard of the `transfer` kind: one test, carried to one app.
//!
//! The search runs on a thread of its own, and sends here the candidates that it wants played.

mod device;

use std::{fs::File, io::BufReader, path::PathBuf};

use futures::future::try_join_all;
use tandem_analysis::kinds::transfer::{Devices, Draft, Inventory, Matcher, judge, transfer};
use tandem_shared::{
    campaign::{App, FileRef},
    gui_test::Test,
    kinds::transfer::{MatcherKind, TransferResult},
    stored::Stored,
    trace::Frame,
};
use tokio::sync::{mpsc, oneshot};

use super::shard::{Executor, Shard};
use crate::{
    exec::{
        error::{ExecError, NotReady, unusable},
        job::{Job, Outcome, path_of, read_test},
        pair::Mode,
    },
    model::ModelFiles,
};
pub use device::{Checked, TestDevice, check_test};
use tandem_analysis::{
    episode::{Playback, Screenshots},
    screen::Observation,
};

/// How many of the episodes that crashed the app are looked into.
const MAX_CRASHES: usize = 5;

/// What is wrong with one of the files that the search reads.
type Unreadable = Box<dyn std::error::Error + Send + Sync>;
type Request = (Vec<Test>, oneshot::Sender<Vec<Vec<Observation>>>);

/// The devices, as the search's thread sees them.
struct Remote {
    count: usize,
    requests: mpsc::Sender<Request>,
}

impl Devices for Remote {
    fn count(&self) -> usize {
        self.count
    }

    fn play(&mut self, tests: Vec<Test>) -> Option<Vec<Vec<Observation>>> {
        let (answer, answered) = oneshot::channel();
        self.requests.blocking_send((tests, answer)).ok()?;
        answered.blocking_recv().ok()
    }
}

/// The executor of a `transfer` shard, which has one run.
pub struct Transfer<'a> {
    shard: Shard<'a>,
    devices: Vec<TestDevice>,
    /// The episodes that crashed the app. Looking into them takes a device, so it waits for the end.
    crashes: Vec<Playback>,
}

#[async_trait::async_trait]
impl Executor for Transfer<'_> {
    async fn play_run(&mut self, run: u64) -> Result<(), ExecError> {
        let job = self.shard.recorder.job;
        let (cell, settings) = (job.own_cell()?, &job.campaign.transfer);
        let source = read_test(&settings.tests[cell.variant], &job.files)?;
        self.shard.recorder.begin_run(run);
        let (mut draft, matcher) = self.search(source, cell.app).await?;
        let failure = self.replay(&mut draft).await?;
        let (verdict, problems) = judge(&mut draft, self.devices[0].screens(), failure.as_deref());
        self.record(true).await?;
        for mut crashed in std::mem::take(&mut self.crashes) {
            let episode = self.shard.recorder.add_episode(&mut crashed).await?;
            self.shard.look_into(&episode).await?;
        }
        let (name, package) = (settings.name(cell.variant), self.shard.group.app().package.clone());
        let Draft { rows, tries, .. } = draft;
        self.shard.recorder.result.transfer = Some(TransferResult {
            name,
            package,
            cell: job.cell,
            verdict,
            problems,
            rows,
            matcher,
            tries,
        });
        Ok(())
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        // A search that was cancelled has nothing to show.
        if self.shard.recorder.result.transfer.is_some() {
            self.shard.end_run().await
        } else {
            Ok(())
        }
    }

    async fn finish(self) -> Outcome {
        self.shard.finish().await
    }
}

impl<'a> Transfer<'a> {
    pub async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let shard = Shard::open(job, job.own_cell()?.app, Mode::Alone).await?;
        let preparing: Vec<_> =
            job.devices.iter().map(|it| TestDevice::new(shard.group.app().clone(), it)).collect();
        Ok(Self { devices: try_join_all(preparing).await?, shard, crashes: Vec::new() })
    }

    /// Plays the draft from a reset app, and gives each row its widget and picture as they were
    /// then. Returns why the draft failed, if it did.
    async fn replay(&mut self, draft: &mut Draft) -> Result<Option<String>, ExecError> {
        let test = Test { events: draft.rows.iter().map(|row| row.target.clone()).collect() };
        let device = &mut self.devices[0];
        device.screenshots = Screenshots::All;
        let failure = Box::pin(device.replay(&test)).await?;
        for (row, event) in draft.rows.iter_mut().zip(device.recorded().events) {
            row.target = event;
        }
        for (row, seen) in draft.rows.iter_mut().zip(device.screens()) {
            if row.target.action.is_some() {
                let node =
                    seen.view.locate(&row.target).filter(|_| !row.target.get("class").is_empty());
                let acted_on = node.map(|node| seen.view.node(node).bounds);
                row.selector = node.and_then(|node| seen.view.selector_for(node));
                row.frame =
                    Some(Frame { acted_on, ..self.shard.recorder.archive.frame(0, seen).await? });
            }
        }
        Ok(failure)
    }

    async fn search(&mut self, source: Test, app: &App) -> Result<(Draft, MatcherKind), ExecError> {
        let job = self.shard.recorder.job;
        let (settings, package) =
            (job.campaign.transfer.clone(), self.shard.recorder.result.package.clone());
        let path = |file: &FileRef| path_of(file, &job.files);
        let model = match (&settings.model, &settings.tokenizer, settings.matcher) {
            (Some(weights), Some(tokenizer), MatcherKind::Model) => {
                Some(ModelFiles { weights: path(weights)?, tokenizer: path(tokenizer)? })
            }
            _ => None,
        };
        let apk = app.apk.as_ref().map(path).transpose()?;
        let sa_info = settings.sa_info.iter().map(path).collect::<Result<Vec<_>, _>>()?;
        let (requests, mut inbox) = mpsc::channel(1);
        let mut remote = Remote { count: self.devices.len(), requests };
        let searching = tokio::task::spawn_blocking(move || {
            let matcher = Matcher::new(model.map(|files| files.load()).transpose()?);
            let inventory = inventory(&package, &sa_info, apk)?;
            let draft = transfer(&source, &settings, &inventory, &matcher, &mut remote);
            Ok::<_, Unreadable>(draft.map(|draft| (draft, matcher.kind())))
        });
        while let Some((tests, answer)) = inbox.recv().await {
            drop(answer.send(self.play(&tests).await?));
            self.record(false).await?;
        }
        let searched = searching.await.unwrap_or_else(|error| Err(error.into()));
        match searched.map_err(|error| unusable("the files of the search", error))? {
            Some(found) => Ok(found),
            None => {
                let why = Box::pin(self.devices[0].replay(&Test::default())).await?;
                let problem = NotReady::Untestable(why.unwrap_or("it did not open".to_owned()));
                Err(ExecError::Setup { serial: job.devices[0].serial().to_owned(), problem })
            }
        }
    }

    /// Plays each test on a device of its own, where possible on one that is on the way already.
    async fn play(&mut self, tests: &[Test]) -> Result<Vec<Vec<Observation>>, ExecError> {
        let (mut free, mut walks): (Vec<_>, _) = (self.devices.iter_mut().collect(), Vec::new());
        for test in tests {
            let nearest = (0..free.len()).max_by_key(|&device| free[device].head_start(test));
            walks.extend(nearest.map(|device| Box::pin(free.remove(device).walk(test))));
        }
        try_join_all(walks).await
    }

    /// Adds the episodes that are over, or all of them, to the trace.
    async fn record(&mut self, all: bool) -> Result<(), ExecError> {
        let episodes: Vec<_> =
            self.devices.iter_mut().flat_map(|device| device.take_episodes(all)).collect();
        for mut play in episodes {
            let has_crashed = play.steps.iter().any(|played| played.crash.is_some());
            if has_crashed && self.crashes.len() < MAX_CRASHES {
                self.crashes.push(play);
            } else {
                self.shard.recorder.add_episode(&mut play).await?;
            }
        }
        Ok(())
    }
}

/// What the app's `sa_info` declares, or else its APK, or else nothing.
fn inventory(
    package: &str,
    sa_info: &[PathBuf],
    apk: Option<PathBuf>,
) -> Result<Inventory, Unreadable> {
    for path in sa_info {
        let inventory = Inventory::decode(&std::fs::read(path)?)?;
        if inventory.package == package {
            return Ok(inventory);
        }
    }
    let Some(apk) = apk else { return Ok(Inventory::default()) };
    Ok(Inventory::from_apk(BufReader::new(File::open(apk)?))?)
}
