//! What one device reaches in equal steps.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use tandem_agent::exec::{Sink, SinkError};
use tandem_shared::{
    blob::BlobId, campaign::PolicyName, kinds::explore::Avoid, result::ShardResult, stored::Stored,
    trace::Trace,
};
use tandem_sim::Device;

use crate::{Args, Trial, Walks};

/// How many times the screens of the best random row without avoidance the default must reach.
const TARGET: f64 = 2.0;
const DEFAULT: &str = "guided, live";
/// SetDroid's weights seldom press Back and often turn the device, which flatters the guide.
const NIMBLE: &str = "random, more Back";
const INHERITING: &str = "guided, from a model";

/// Each row's name, policy and avoidance, and how many runs its steps are cut into.
const ROWS: [(&str, PolicyName, Avoid, u32); 8] = [
    ("random, no avoidance", PolicyName::Random, Avoid::Off, 1),
    ("random, 4 runs", PolicyName::Random, Avoid::Off, 4),
    (NIMBLE, PolicyName::Random, Avoid::Off, 10),
    ("random, two phases", PolicyName::Random, Avoid::TwoPhase, 4),
    ("random, live", PolicyName::Random, Avoid::Live, 1),
    ("guided, no avoidance", PolicyName::Guided, Avoid::Off, 1),
    (DEFAULT, PolicyName::Guided, Avoid::Live, 1),
    (INHERITING, PolicyName::Guided, Avoid::Live, 1),
];

pub async fn run(args: &Args) -> anyhow::Result<()> {
    let steps = args.events.unwrap_or(1000);
    println!("Screens reached in {steps} steps, and steps spent signed out or in a trap");
    let mut baseline = 0.0;
    for (name, policy, avoid, runs) in ROWS.into_iter().filter(|row| args.wants(row.0)) {
        let (mut each, mut all, mut lost) = (Vec::new(), 0, 0);
        for seed in args.seeds() {
            let mut trial = Trial::new(args, seed, 1).await?;
            let campaign = &mut trial.campaign;
            (campaign.policy, campaign.events) = (policy, steps / runs);
            (campaign.runs, campaign.scheduling.runs_per_shard) = (Some(runs.into()), runs);
            (campaign.explore.avoid, campaign.explore.first_runs) = (avoid, 2);
            if name == NIMBLE {
                (campaign.weights.back, campaign.weights.sideways) = (10, 0);
            }
            let _model = if name == INHERITING { Some(inherit(&mut trial).await?) } else { None };
            let Trial { app, lab, campaign, walks } = trial;
            let device = lab.farm.devices()[0].clone();
            let witness = Arc::new(Witness { device, by_step: Mutex::default(), walks });
            lab.run_until(&campaign, witness.clone(), |_| false).await?;
            let walk = witness.walk();
            lost += walk
                .iter()
                .filter(|at| at.starts_with("trap") || at.starts_with("signed_out"))
                .count();
            each.push(BTreeSet::from_iter(walk).intersection(&app.screens()).count());
            all += app.screens().len();
        }
        let (reached, seeds) = (each.iter().sum::<usize>() as f64, f64::from(args.seeds));
        println!(
            "{name:22} {:5.1} of {:.1} ({:2.0}%), {:2.0}% lost; by seed {each:?}",
            reached / seeds,
            all as f64 / seeds,
            100.0 * reached / all as f64,
            100.0 * lost as f64 / seeds / f64::from(steps),
        );
        if (policy, avoid) == (PolicyName::Random, Avoid::Off) {
            baseline = reached.max(baseline);
        }
        let is_missed = name == DEFAULT && reached < TARGET * baseline;
        ensure!(!is_missed, "the guide reaches less than {TARGET} times what random does");
    }
    Ok(())
}

/// Asks the simulator, and not the explorer, which screen each step has led to.
struct Witness {
    device: Arc<Device>,
    by_step: Mutex<BTreeMap<u64, String>>,
    walks: Arc<Walks>,
}

impl Witness {
    fn walk(&self) -> Vec<String> {
        self.by_step.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }
}

#[async_trait]
impl Sink for Witness {
    async fn blob(&self, _: BlobId, _: Bytes) -> Result<(), SinkError> {
        Ok(())
    }

    async fn run_finished(&self, trace: Trace, so_far: &ShardResult) -> Result<(), SinkError> {
        self.walks.run_finished(trace, so_far).await
    }

    fn progress(&self, steps: u64) {
        let mut by_step = self.by_step.lock().unwrap_or_else(PoisonError::into_inner);
        by_step.entry(steps).or_insert_with(|| self.device.screen());
    }
}

/// Runs the campaign with another seed, and starts it from the model that this leaves.
async fn inherit(trial: &mut Trial) -> anyhow::Result<tempfile::NamedTempFile> {
    let mut earlier = trial.campaign.clone();
    earlier.seed = earlier.seed.map(|seed| !seed);
    let mut results = trial.lab.run(&earlier).await?;
    let explored = results.pop().and_then(|result| result.explore).context("no model")?;
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, explored.map.encode()?)?;
    trial.campaign.explore.model = Some(trial.lab.upload(file.path()));
    Ok(file)
}
