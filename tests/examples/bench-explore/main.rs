//! Measures how much of a generated app each part of the explorer reaches, and how soon a farm does.
//! It fails if a target is missed. The method is in `docs/explore.md`.

mod alone;
mod together;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;
use clap::{Parser, value_parser};
use tandem_agent::exec::{Sink, SinkError};
use tandem_shared::{blob::BlobId, campaign::Campaign, result::ShardResult, trace::Trace};
use tandem_sim::{App, DeviceConfig};
use tandem_tests::Lab;

#[derive(Parser)]
struct Args {
    #[arg(value_enum)]
    benchmark: Benchmark,
    /// How many seeds to run, each with its own app
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    seeds: u32,
    /// The first of them
    #[arg(long, default_value_t = 100)]
    first_seed: u32,
    /// Events in each run [default: 1000 alone, each row's own together]
    #[arg(long, value_parser = value_parser!(u32).range(10..))]
    events: Option<u32>,
    /// The part of the screens, in per cent, that the devices must reach together
    #[arg(long, default_value_t = 90)]
    coverage: usize,
    /// Measure only the rows whose names have this in them; repeatable
    #[arg(long)]
    only: Vec<String>,
    /// Give all of an app's screens one activity; only for `alone`
    #[arg(long)]
    one_activity: bool,
    /// Print every step
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Benchmark {
    /// One device, with each policy and each kind of avoidance
    Alone,
    /// Eight devices, with and without a shared model
    Together,
}

impl Args {
    fn seeds(&self) -> Range<u32> {
        self.first_seed..self.first_seed + self.seeds
    }

    fn wants(&self, row: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| row.contains(part))
    }
}

/// Keeps the activity after each step, by run. The set-up's steps reach none, but are counted.
#[derive(Default)]
struct Walks {
    by_run: Mutex<BTreeMap<u64, Vec<String>>>,
    set_up_steps: usize,
    verbose: bool,
}

impl Walks {
    fn get(&self) -> BTreeMap<u64, Vec<String>> {
        self.by_run.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[async_trait]
impl Sink for Walks {
    async fn blob(&self, _: BlobId, _: Bytes) -> Result<(), SinkError> {
        Ok(())
    }

    async fn run_finished(&self, trace: Trace, _: &ShardResult) -> Result<(), SinkError> {
        let mut walk = Vec::new();
        let moments = trace.episodes.into_iter().flat_map(|it| it.moments.into_iter().enumerate());
        for (position, moment) in moments {
            if position == 0 {
                walk.resize(walk.len() + self.set_up_steps, String::new());
            }
            let activity = moment.reference.map(|frame| frame.activity).unwrap_or_default();
            if self.verbose {
                eprintln!(
                    "{}: {} -> {}",
                    trace.run,
                    moment.text,
                    activity.rsplit('.').next().unwrap_or("")
                );
            }
            walk.push(activity);
        }
        self.by_run.lock().unwrap_or_else(PoisonError::into_inner).insert(trace.run, walk);
        Ok(())
    }
}

/// The repaired app of a seed on some devices, and a campaign that signs in to it.
struct Trial {
    app: App,
    lab: Lab,
    campaign: Campaign,
    walks: Arc<Walks>,
}

impl Trial {
    async fn new(args: &Args, seed: u32, devices: usize) -> anyhow::Result<Self> {
        let generate =
            if args.one_activity { App::generated_in_one_activity } else { App::generated };
        let app = generate(seed).fixed();
        let config = DeviceConfig { seed: seed.into(), ..DeviceConfig::new(34) };
        let mut lab = Lab::start(&app, config, devices).await?;
        let mut campaign = Campaign::from_toml(include_str!("../../../examples/explore.toml"))?;
        lab.app.setup = campaign.app.take().and_then(|app| app.setup);
        (campaign.app, campaign.seed) = (Some(lab.app.clone()), Some(seed.into()));
        let set_up_steps = lab.app.setup.as_ref().map_or(0, |setup| setup.steps.len());
        let walks = Arc::new(Walks { set_up_steps, verbose: args.verbose, ..Walks::default() });
        Ok(Self { app, lab, campaign, walks })
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    match args.benchmark {
        Benchmark::Alone => alone::run(&args).await,
        Benchmark::Together => together::run(&args).await,
    }
}
