//! Measures how many planted defects Tandem finds, how many it invents, and at what cost.
//! The method is in `docs/benchmarks.md`.

mod clean;
mod cost;
mod measure;
mod pace;
mod recall;

use std::{ops::Range, path::PathBuf, process::ExitCode};

use clap::Parser;
use tandem_shared::{
    campaign::{Campaign, Scheduling},
    strategy::{Combination, Strategy},
};
use tandem_sim::App;

#[derive(Parser)]
struct Args {
    #[arg(value_enum)]
    benchmark: Benchmark,
    /// How many seeds to run
    #[arg(long, default_value_t = 10)]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    /// Runs of 100 events for each app and seed
    #[arg(long)]
    runs: Option<u64>,
    /// An app file, or the package of a built-in app, to use in place of all the built-in ones
    #[arg(long)]
    app: Vec<String>,
    /// With `recall`: run SetDroid's method too, and compare device time
    #[arg(long)]
    against_setdroid: bool,
    /// With `recall`: fail if any seed confirms fewer defects than this
    #[arg(long, default_value_t = 1)]
    at_least: usize,
    /// Print every finding and suspicion
    #[arg(long)]
    verbose: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Benchmark {
    /// Findings on the apps with their defects
    Recall,
    /// Findings on their repaired twins
    Clean,
    /// Step times and screenshots in real time, under the `emulator` profile
    Pace,
    /// The CPU and memory of the `tandem` binary beside this one
    Cost,
}

impl Args {
    fn seeds(&self) -> Range<u64> {
        self.first_seed..self.first_seed + self.seeds
    }

    fn campaign(&self, seed: u64, usual_runs: u64) -> Campaign {
        campaign(seed, self.runs.unwrap_or(usual_runs))
    }

    fn apps(&self) -> anyhow::Result<Vec<App>> {
        let built_in = App::built_in();
        if self.app.is_empty() {
            // Its login is tested with set-up steps, which need secrets.
            return Ok(built_in
                .into_iter()
                .filter(|app| app.package() != "org.tandem.purse")
                .collect());
        }
        let load = |name: &String| match built_in.iter().find(|app| app.package() == name) {
            Some(app) => Ok(app.clone()),
            None => Ok(App::load(&PathBuf::from(name))?),
        };
        self.app.iter().map(load).collect()
    }
}

/// Every strategy, with a language of another script, a long-winded one and a right-to-left one.
fn strategies() -> Vec<Combination> {
    let languages = ["language:el", "language:de", "language:ar"]
        .into_iter()
        .filter_map(|name| name.parse().ok());
    Strategy::all().map(Combination::from).chain(languages).collect()
}

/// The same campaign for every app: the defaults, but for the budget, the shards and the languages.
fn campaign(seed: u64, runs: u64) -> Campaign {
    let scheduling = Scheduling { runs_per_shard: 20, ..Scheduling::default() };
    Campaign {
        seed: Some(seed),
        runs: Some(runs),
        strategies: strategies(),
        scheduling,
        ..Campaign::default()
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    tracing_subscriber::fmt()
        .with_env_filter(tracing_subscriber::EnvFilter::from_default_env())
        .without_time()
        .with_writer(std::io::stderr)
        .init();
    let sound = match args.benchmark {
        Benchmark::Recall => recall::run(&args).await?,
        Benchmark::Clean => clean::run(&args).await?,
        Benchmark::Pace => pace::run(&args).await?,
        Benchmark::Cost => cost::run()?,
    };
    Ok(if sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
