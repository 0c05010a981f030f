//! Measures JVM devices on a folder of APKs. The method is in `docs/jvm-devices.md`.

mod campaigns;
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
    /// APKs, or folders of them
    #[arg(required = true)]
    apks: Vec<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// With `findings`: runs for each app
    #[arg(long, default_value_t = 1)]
    runs: u64,
    /// With `findings`: events in each run
    #[arg(long, default_value_t = 100)]
    events: u64,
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
    /// What the default campaign confirms, and whether a replay shows each crash again
    Findings,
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
        Benchmark::Findings => campaigns::findings(&args)?,
        Benchmark::Sites => sites::run(&args)?,
        Benchmark::Twins => twins::run(&args).await?,
        Benchmark::Speed => speed::run(&args).await?,
    };
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
