//! How many steps eight devices need between them to reach 90% of an app.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::try_join_all;
use tandem_agent::exec::{Job, Sink, SinkError, run_shard};
use tandem_shared::{
    blob::BlobId,
    result::{Lesson, ShardResult},
    trace::Trace,
};
use tokio::sync::Barrier;
use tokio_util::sync::CancellationToken;

use crate::{Args, Trial, Walks};

const DEVICES: u64 = 8;
/// No device plays more steps than this.
const MOST_STEPS: u64 = 2000;
/// Devices that share nothing have no use for short runs, and lose less to resets with long ones.
const LONG_RUN: u32 = 100;

pub async fn run(args: &Args) -> anyhow::Result<()> {
    println!("Steps of {DEVICES} devices together until 90% of the screens are reached");
    let mut totals = Vec::new();
    for (name, shares) in [("apart", false), ("sharing", true)] {
        let mut each = Vec::new();
        for seed in args.seeds().filter(|_| args.wants(name)) {
            let mut trial = Trial::new(args, seed, DEVICES as usize).await?;
            trial.campaign.explore.share = shares;
            trial.campaign.events = if shares { args.events.unwrap_or(50) } else { LONG_RUN };
            let steps = if shares { sharing(&trial).await? } else { apart(&mut trial).await? };
            each.push(steps.ok_or_else(|| anyhow::anyhow!("seed {seed} never got to 90%"))?);
        }
        let total = each.iter().sum::<usize>() as f64;
        println!("{name:10} {:6.0}; by seed {each:?}", total / f64::from(args.seeds));
        totals.push(total);
    }
    println!("Sharing needs {:.0}% of the steps", 100.0 * totals[1] / totals[0]);
    Ok(())
}

fn job(trial: &Trial, device: u64, runs: Range<u64>, lessons: Vec<Lesson>) -> Job {
    Job {
        campaign: trial.campaign.clone(),
        cell: 0,
        runs,
        devices: vec![trial.lab.devices[device as usize].clone()],
        files: BTreeMap::new(),
        lessons,
        sink: trial.walks.clone(),
        cancel: CancellationToken::new(),
    }
}

/// The steps until 90%, if the devices take theirs in turn. `device` says whose a run is.
fn steps_needed(
    walks: &Walks,
    all: &BTreeSet<String>,
    device: impl Fn(u64) -> u64,
) -> Option<usize> {
    let mut by_device = vec![Vec::new(); DEVICES as usize];
    for (run, walk) in walks.get() {
        by_device[device(run) as usize].extend(walk);
    }
    let shortest = by_device.iter().map(Vec::len).min()?;
    let mut in_turn = (0..shortest).flat_map(|step| by_device.iter().map(move |walk| &walk[step]));
    let mut seen = BTreeSet::new();
    let last = in_turn.position(|activity| {
        seen.extend(all.get(activity));
        seen.len() * 10 >= all.len() * 9
    });
    last.map(|last| last + 1)
}

/// Shards of one run, handed out as a coordinator does to devices of equal speed: a shard begins
/// when the one eight before it has ended, and knows nothing of the seven in between.
async fn sharing(trial: &Trial) -> anyhow::Result<Option<usize>> {
    let (all, mut keys) = (trial.app.activities(), BTreeSet::new());
    let mut by_shard: Vec<Vec<Lesson>> = Vec::new();
    for shard in 0..DEVICES * MOST_STEPS / u64::from(trial.campaign.events) {
        let known = by_shard[..(shard + 1).saturating_sub(DEVICES) as usize].concat();
        let mut lessons =
            run_shard(job(trial, shard % DEVICES, shard..shard + 1, known)).await?.lessons;
        lessons.retain(|lesson| keys.insert(lesson.key.clone()));
        by_shard.push(lessons);
        if let Some(steps) = steps_needed(&trial.walks, &all, |run| run % DEVICES) {
            return Ok(Some(steps));
        }
    }
    Ok(None)
}

/// One long shard on each device, which so keeps all that it learns itself.
async fn apart(trial: &mut Trial) -> anyhow::Result<Option<usize>> {
    let runs = MOST_STEPS / u64::from(trial.campaign.events);
    trial.campaign.scheduling.runs_per_shard = runs as u32;
    let rounds = Arc::new(Rounds {
        walks: trial.walks.clone(),
        all: trial.app.activities(),
        runs,
        barrier: Barrier::new(DEVICES as usize),
        enough: CancellationToken::new(),
    });
    let shards = (0..DEVICES).map(|device| {
        let job = job(trial, device, device * runs..(device + 1) * runs, Vec::new());
        run_shard(Job { sink: rounds.clone(), cancel: rounds.enough.clone(), ..job })
    });
    try_join_all(shards).await?;
    Ok(rounds.steps_needed())
}

/// Keeps the devices level, run by run, and stops them when they have reached enough.
struct Rounds {
    walks: Arc<Walks>,
    all: BTreeSet<String>,
    runs: u64,
    barrier: Barrier,
    enough: CancellationToken,
}

impl Rounds {
    fn steps_needed(&self) -> Option<usize> {
        steps_needed(&self.walks, &self.all, |run| run / self.runs)
    }
}

#[async_trait]
impl Sink for Rounds {
    async fn blob(&self, _: BlobId, _: Bytes) -> Result<(), SinkError> {
        Ok(())
    }

    async fn run_finished(&self, trace: Trace, so_far: &ShardResult) -> Result<(), SinkError> {
        self.walks.run_finished(trace, so_far).await?;
        if self.steps_needed().is_some() {
            self.enough.cancel();
        }
        self.enough.run_until_cancelled(self.barrier.wait()).await;
        Ok(())
    }
}
