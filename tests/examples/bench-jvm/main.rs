//! Measures JVM devices on a folder of APKs. The method is in `docs/jvm-devices.md`.

mod campaigns;
mod coverage;
mod intents;
mod sites;
mod speed;
mod twins;
mod walk;

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, ensure};
use clap::Parser;

#[derive(Parser)]
struct Args {
    #[arg(value_enum)]
    benchmark: Benchmark,
    /// APKs, or folders of them; with `suites`, folders of ExaDroid's suites
    #[arg(required = true)]
    apks: Vec<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// With `findings`: runs for each app
    #[arg(long, default_value_t = 1)]
    runs: u64,
    /// With `coverage`: how many seeds, from `--seed` on
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// With `coverage`: what to compare; there are also `guided-unavoiding` and `random-avoiding`
    #[arg(long, value_delimiter = ',', default_value = "guided,random,monkey")]
    ways: Vec<String>,
    /// With `findings` and `coverage`: events in each run
    #[arg(long, default_value_t = 100)]
    events: u64,
    /// With `intents`: the most rows for an activity
    #[arg(long, default_value_t = 2000)]
    rows: u32,
    /// With `sites`: a JSON file that lists each app's known defects
    #[arg(long)]
    known: Option<PathBuf>,
    /// With `sites`: the time for each app
    #[arg(long, default_value_t = 300)]
    seconds: u64,
    /// With `speed`: resets for each app
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(4..))]
    resets: u32,
    /// Where to keep reports, and the screens on which twins differ
    #[arg(long, default_value = "tandem-report-jvm")]
    out: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Benchmark {
    /// Which apps show a screen and finish 100 events, by the `tandem` binary beside this one
    Explore,
    /// How many methods the guided policy, random input and Monkey run in equal steps
    Coverage,
    /// What the default campaign confirms, and whether a replay shows each crash again
    Findings,
    /// What Intent campaigns confirm, and how many of the extras that were read the analysis found
    Intents,
    /// Whether every row of some suites starts an activity
    Suites,
    /// At how many activities with a known defect a rotation alone confirms a finding
    Sites,
    /// Whether two devices that are given the same 100 events show the same screens
    Twins,
    /// Cold starts, resets, taps and memory
    Speed,
}

impl Args {
    /// Each APK with its name.
    fn apps(&self) -> anyhow::Result<Vec<(String, PathBuf)>> {
        let mut files = Vec::new();
        for path in &self.apks {
            match fs::read_dir(path) {
                Ok(folder) => files.extend(folder.flatten().map(|entry| entry.path())),
                Err(_) => files.push(path.canonicalize().context(path.display().to_string())?),
            }
        }
        files.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("apk")));
        files.sort();
        ensure!(!files.is_empty(), "there is no APK");
        let name = |file: &PathBuf| file.file_stem().unwrap_or_default().display().to_string();
        Ok(files.into_iter().map(|file| (name(&file), file)).collect())
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    let args = Args::parse();
    println!("All figures are from JVM devices.");
    let is_met = match args.benchmark {
        Benchmark::Explore => campaigns::explore(&args)?,
        Benchmark::Coverage => coverage::run(&args).await?,
        Benchmark::Findings => campaigns::findings(&args)?,
        Benchmark::Intents => intents::campaigns(&args)?,
        Benchmark::Suites => intents::suites(&args).await?,
        Benchmark::Sites => sites::run(&args)?,
        Benchmark::Twins => twins::run(&args).await?,
        Benchmark::Speed => speed::run(&args).await?,
    };
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
