//! Measures how well and how fast `tandem tarpits` finds tarpits. The method is in `docs/tarpits.md`.

mod own;
mod speed;

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Parser;
use serde_json::{Value, json};
use tandem_analysis::kinds::explore::tarpits::{Recording, Timeline, vet};
use tandem_tests::{
    Process, tandem,
    walks::{Score, Walk, regions_of},
};

#[derive(Parser)]
enum Benchmark {
    /// Both detectors on generated hours of a random explorer
    Generated {
        #[arg(long, default_value_t = 200)]
        seeds: u64,
        /// Seeds below 2,000 were used in choosing the detector's constants
        #[arg(long, default_value_t = 2000)]
        first_seed: u64,
    },
    /// Both detectors on runs of our own explorer, on generated apps
    Own {
        #[arg(long, default_value_t = 20)]
        seeds: u64,
        /// Seeds below 100 were used in developing the detector
        #[arg(long, default_value_t = 100)]
        first_seed: u64,
        /// The length of each run
        #[arg(long, default_value_t = 1200)]
        events: u32,
        /// Keep the runs and the truth in this folder, for `planted`
        #[arg(long, value_name = "DIR")]
        keep: Option<PathBuf>,
    },
    /// Both detectors on DIR/traces, against the lists of {kind, action, begin, end} in DIR/planted
    Planted { dir: PathBuf },
    /// The time to analyse an unpacked trace, against the time to hash it
    Speed {
        #[arg(long, default_values_t = [10_000, 100_000])]
        steps: Vec<usize>,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let passed = match Benchmark::parse() {
        Benchmark::Generated { seeds, first_seed } => {
            show(generated(first_seed..first_seed + seeds)?)
        }
        Benchmark::Own { seeds, first_seed, events, keep } => {
            let scratch = tempfile::tempdir()?;
            let dir = keep.as_deref().unwrap_or(scratch.path());
            (first_seed..first_seed + seeds).try_for_each(|seed| own::record(dir, seed, events))?;
            show(planted(dir)?)
        }
        Benchmark::Planted { dir } => show(planted(&dir)?),
        Benchmark::Speed { steps } => speed::run(&steps)?,
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show([ours, vets]: [Score; 2]) -> bool {
    println!("Tandem: {ours}\nVET:    {vets}");
    ours.is_good()
}

fn generated(seeds: std::ops::Range<u64>) -> anyhow::Result<[Score; 2]> {
    let mut scores = [Score::default(); 2];
    for seed in seeds {
        let walk = Walk::of_seed(seed);
        let mut recording = Recording::new("walk");
        walk.files(0).try_for_each(|(time, file)| recording.add_file(time, file.as_bytes()))?;
        let mut ours = recording.timeline(None);
        ours.hold_to(3_600_000);
        let timelines: [Timeline; 2] = [ours, vet::answers(&recording, 3)?.timeline];
        for (score, timeline) in scores.iter_mut().zip(timelines) {
            let regions: Vec<_> = timeline.regions.iter().map(|region| json!(region)).collect();
            score.add(&walk.truth(), &regions);
        }
    }
    Ok(scores)
}

/// What the command says of `traces`, without and with `--vet`.
fn both(traces: &Path) -> anyhow::Result<[Value; 2]> {
    let out = tempfile::tempdir()?;
    let run = |flags: &[&str]| {
        let mut command = tandem();
        command.args(["tarpits", "--json", "--out"]).args([out.path(), traces]).args(flags);
        Process::run(&mut command)?.expect_code(0)?.json()
    };
    Ok([run(&[])?, run(&["--vet"])?])
}

fn planted(dir: &Path) -> anyhow::Result<[Score; 2]> {
    let mut scores = [Score::default(); 2];
    for (score, found) in scores.iter_mut().zip(both(&dir.join("traces"))?) {
        for trace in found["traces"].as_array().into_iter().flatten() {
            let id = trace["trace"].as_str().unwrap_or_default();
            let truth = fs::read(dir.join(format!("planted/{id}.json")))?;
            score.add(&serde_json::from_slice::<Vec<_>>(&truth)?, &regions_of(&found, id));
        }
    }
    Ok(scores)
}
