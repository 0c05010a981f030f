//! How many steps eight devices need between them to reach 90% of an app.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use anyhow::{Context, ensure};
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
const MAX_STEPS: u64 = 2000;
/// The part of the steps of the first row that the second may need.
const TARGET: f64 = 0.6;

/// What the devices have from each other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shared {
    Nothing,
    Everything,
    NoRules,
    /// All prefer the same screens.
    NoLanes,
}

/// Each with the events of a run. Devices that share nothing have no use for short runs, and lose
/// less to resets with long ones.
const ROWS: [(&str, Shared, u32); 6] = [
    ("apart", Shared::Nothing, 100),
    ("sharing", Shared::Everything, 50),
    ("no rules shared", Shared::NoRules, 50),
    ("no division of screens", Shared::NoLanes, 50),
    ("shards of 100", Shared::Everything, 100),
    ("shards of 200", Shared::Everything, 200),
];

pub async fn run(args: &Args) -> anyhow::Result<()> {
    ensure!(!args.one_activity, "this benchmark tells screens apart by their activities");
    println!("Steps of {DEVICES} devices together until {}% of the screens", args.coverage);
    // The other rows are judged against the devices that share nothing.
    let is_needed = |row: &(&str, Shared, u32)| row.1 == Shared::Nothing || args.wants(row.0);
    let mut baseline = None;
    for (name, shared, events) in ROWS.into_iter().filter(is_needed) {
        let mut each = Vec::new();
        for seed in args.seeds() {
            let mut trial = Trial::new(args, seed, DEVICES as usize).await?;
            let all = trial.app.activities();
            let goal = Goal { enough: (all.len() * args.coverage).div_ceil(100), all };
            trial.campaign.events = args.events.unwrap_or(events);
            let steps = if shared == Shared::Nothing {
                apart(&mut trial, goal).await?
            } else {
                sharing(&mut trial, &goal, shared).await?
            };
            each.push(steps.with_context(|| format!("{name}: seed {seed} never got there"))?);
        }
        let mean = each.iter().sum::<usize>() as f64 / f64::from(args.seeds);
        baseline = baseline.or((shared == Shared::Nothing).then_some(mean));
        let part = baseline.map(|apart| mean / apart);
        let shown = part.map(|part| format!(" ({:3.0}%)", 100.0 * part)).unwrap_or_default();
        println!("{name:24} {mean:6.0}{shown}; by seed {each:?}");
        let is_missed = name == ROWS[1].0 && part.is_some_and(|part| part > TARGET);
        ensure!(!is_missed, "sharing needs more than {:.0}% of the steps", 100.0 * TARGET);
    }
    Ok(())
}

fn job(trial: &Trial, device: u64, runs: Range<u64>, lessons: Vec<Lesson>) -> Job {
    Job {
        ends_at: None,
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

/// The app's activities, and how many of them are to be reached.
struct Goal {
    all: BTreeSet<String>,
    enough: usize,
}

impl Goal {
    /// The steps until then, if the devices take theirs in turn. `device` says whose a run is.
    fn steps_needed(&self, walks: &Walks, device: impl Fn(u64) -> u64) -> Option<usize> {
        let mut by_device = vec![Vec::new(); DEVICES as usize];
        for (run, walk) in walks.get() {
            by_device[device(run) as usize].extend(walk);
        }
        let shortest = by_device.iter().map(Vec::len).min()?;
        let mut in_turn =
            (0..shortest).flat_map(|step| by_device.iter().map(move |walk| &walk[step]));
        let mut seen = BTreeSet::new();
        let last = in_turn.position(|activity| {
            seen.extend(self.all.get(activity));
            seen.len() >= self.enough
        });
        last.map(|last| last + 1)
    }
}

/// Shards of one run, handed out as a coordinator does to devices of equal speed: a shard begins
/// when the one eight before it has ended, and knows nothing of the seven in between.
async fn sharing(trial: &mut Trial, goal: &Goal, shared: Shared) -> anyhow::Result<Option<usize>> {
    if shared == Shared::NoLanes {
        // An executor works out its shard's number from this, so each takes itself for the first.
        trial.campaign.scheduling.runs_per_shard = u32::MAX;
    }
    let mut keys = BTreeSet::new();
    let mut by_shard: Vec<Vec<Lesson>> = Vec::new();
    for shard in 0..DEVICES * MAX_STEPS / u64::from(trial.campaign.events) {
        let known = by_shard[..(shard + 1).saturating_sub(DEVICES) as usize].concat();
        let mut lessons =
            run_shard(job(trial, shard % DEVICES, shard..shard + 1, known)).await?.lessons;
        lessons.retain(|lesson| keys.insert(lesson.key.clone()));
        lessons
            .retain(|lesson| shared != Shared::NoRules || !lesson.body.starts_with(r#"{"rule""#));
        by_shard.push(lessons);
        if let Some(steps) = goal.steps_needed(&trial.walks, |run| run % DEVICES) {
            return Ok(Some(steps));
        }
    }
    Ok(None)
}

/// One long shard on each device, which so keeps all that it learns itself.
async fn apart(trial: &mut Trial, goal: Goal) -> anyhow::Result<Option<usize>> {
    let runs = MAX_STEPS / u64::from(trial.campaign.events);
    trial.campaign.explore.share = false;
    trial.campaign.scheduling.runs_per_shard = runs as u32;
    let rounds = Arc::new(Rounds {
        walks: trial.walks.clone(),
        goal,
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
    goal: Goal,
    runs: u64,
    barrier: Barrier,
    enough: CancellationToken,
}

impl Rounds {
    fn steps_needed(&self) -> Option<usize> {
        self.goal.steps_needed(&self.walks, |run| run / self.runs)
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
