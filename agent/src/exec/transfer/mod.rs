//! A shard of the `transfer` kind: one test, carried to one app.
//!
//! The search runs on a thread of its own, and sends here the candidates that it wants played.

mod player;

use std::{fs::File, io::BufReader, path::PathBuf};

use futures::future::try_join_all;
use tandem_analysis::transfer::{Devices, Draft, Inventory, Matcher, Shown, judge, transfer};
use tandem_shared::{
    campaign::{App, FileRef},
    gui_test::Test,
    kinds::transfer::{MatcherKind, TransferResult},
    stored::Stored,
    trace::Frame,
};
use tokio::sync::{mpsc, oneshot};

use super::{
    ExecError, Job, Outcome,
    ledger::{Ledger, cell},
    rig::{Play, Rig},
    stage::Pictures,
    subject::{path_of, read_test},
};
use crate::model::ModelFiles;
pub use player::{Checked, check_test};
use player::{Player, shown};

/// So many of the plays that crashed the app are looked into.
const MOST_CRASHES: usize = 5;

/// What is wrong with one of the files that the search reads.
type Unreadable = Box<dyn std::error::Error + Send + Sync>;
type Request = (Vec<Test>, oneshot::Sender<Vec<Vec<Shown>>>);

/// The devices, as the search's thread sees them.
struct Remote {
    count: usize,
    requests: mpsc::Sender<Request>,
}

impl Devices for Remote {
    fn count(&self) -> usize {
        self.count
    }

    fn play(&mut self, tests: Vec<Test>) -> Option<Vec<Vec<Shown>>> {
        let (answer, answered) = oneshot::channel();
        self.requests.blocking_send((tests, answer)).ok()?;
        answered.blocking_recv().ok()
    }
}

pub(super) async fn run(job: Job) -> Result<Outcome, ExecError> {
    let outcome = job.cancel.run_until_cancelled(Box::pin(carry_over(&job))).await;
    outcome.unwrap_or_else(|| Ok(Outcome::default()))
}

struct Shard<'a> {
    ledger: Ledger<'a>,
    players: Vec<Player>,
    /// Looking into them takes a device, so it waits for the end.
    crashes: Vec<Play>,
}

async fn carry_over(job: &Job) -> Result<Outcome, ExecError> {
    let (cell, settings) = (cell(job)?, &job.campaign.transfer);
    let source = read_test(&settings.tests[cell.variant], &job.files)?;
    let mut ledger = Ledger::open(job, cell.app).await?;
    let subject = ledger.rig.subject.clone();
    let players =
        try_join_all(job.devices.iter().map(|device| Player::new(subject.clone(), device))).await?;
    (ledger.rig, ledger.archive.is_solo) = (Rig::solo(subject, &job.devices[0]).await?, true);
    ledger.begin_run(job.runs.start);
    let mut shard = Shard { ledger, players, crashes: Vec::new() };

    let (mut draft, matcher) = shard.search(source, cell.app).await?;
    let rows = &mut draft.rows;
    let test = Test { events: rows.iter().map(|row| row.target.clone()).collect() };
    let player = &mut shard.players[0];
    player.pictures = Pictures::All;
    let failure = Box::pin(player.replay(&test)).await?;
    for (row, event) in rows.iter_mut().zip(player.recorded().events) {
        row.target = event;
    }
    for (row, sight) in
        rows.iter_mut().zip(&player.sights).filter(|(row, _)| row.target.action.is_some())
    {
        let node = sight.view.locate(&row.target).filter(|_| !row.target.get("class").is_empty());
        let acted_on = node.map(|node| sight.view.node(node).bounds);
        row.frame = Some(Frame { acted_on, ..shard.ledger.archive.frame(0, sight).await? });
    }
    let screens: Vec<_> = player.sights.iter().map(shown).collect();
    let (verdict, problems) = judge(&mut draft, &screens, failure.as_deref());

    shard.record(true).await?;
    let Shard { mut ledger, crashes, .. } = shard;
    for mut play in crashes {
        let play = ledger.record(&mut play).await?;
        Box::pin(ledger.look_into(&play, &[])).await?;
    }
    let (name, package) = (settings.name(cell.variant), ledger.result.package.clone());
    ledger.result.transfer = Some(TransferResult {
        name,
        package,
        cell: job.cell,
        verdict,
        problems,
        rows: draft.rows,
        matcher,
        tries: draft.tries,
    });
    ledger.end_run().await?;
    Ok(ledger.finish().await)
}

impl Shard<'_> {
    async fn search(&mut self, source: Test, app: &App) -> Result<(Draft, MatcherKind), ExecError> {
        let job = self.ledger.job;
        let (settings, package) =
            (job.campaign.transfer.clone(), self.ledger.result.package.clone());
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
        let mut remote = Remote { count: self.players.len(), requests };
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
        match searched.map_err(|error| ExecError::Input(error.to_string()))? {
            Some(found) => Ok(found),
            None => {
                let why = Box::pin(self.players[0].replay(&Test::default())).await?;
                let problem = format!(
                    "the app cannot be tested: {}",
                    why.as_deref().unwrap_or("it did not open")
                );
                Err(ExecError::Setup { serial: job.devices[0].serial().to_owned(), problem })
            }
        }
    }

    /// Plays each test on a device of its own, where possible on one that is on the way already.
    async fn play(&mut self, tests: &[Test]) -> Result<Vec<Vec<Shown>>, ExecError> {
        let (mut free, mut walks): (Vec<_>, _) = (self.players.iter_mut().collect(), Vec::new());
        for test in tests {
            let nearest = (0..free.len()).max_by_key(|&player| free[player].head_start(test));
            walks.extend(nearest.map(|player| Box::pin(free.remove(player).walk(test))));
        }
        try_join_all(walks).await
    }

    /// Adds the plays that are over, or all of them, to the trace.
    async fn record(&mut self, all: bool) -> Result<(), ExecError> {
        let plays: Vec<_> =
            self.players.iter_mut().flat_map(|player| player.take_plays(all)).collect();
        for mut play in plays {
            let has_crashed = play.steps.iter().any(|played| played.crash.is_some());
            if has_crashed && self.crashes.len() < MOST_CRASHES {
                self.crashes.push(play);
            } else {
                self.ledger.record(&mut play).await?;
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
