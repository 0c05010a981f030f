//! Measures Intent testing. The methods are in `docs/covering.md` and `docs/intent-campaigns.md`.

mod apps;
mod covering;
mod crashes;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// The sizes of covering arrays for 16 classic models, against PICT's and the best known
    Covering {
        #[arg(long, default_value_t = 500)]
        effort: u32,
        #[arg(long, default_value_t = 0)]
        seed: u64,
    },
    /// Campaigns on generated apps with planted crashes, and on their repaired twins
    Crashes {
        #[arg(long, default_value_t = 20)]
        apps: u64,
        #[arg(long, default_value_t = 0)]
        first_seed: u64,
    },
}

fn main() -> anyhow::Result<ExitCode> {
    let passed = match Benchmark::parse() {
        Benchmark::Covering { effort, seed } => covering::run(effort, seed)?,
        Benchmark::Crashes { apps, first_seed } => crashes::run(first_seed..first_seed + apps)?,
    };
    Ok(ExitCode::from(u8::from(!passed)))
}
