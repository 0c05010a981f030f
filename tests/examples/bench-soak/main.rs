//! Plays real APKs on a farm whose parts are killed at random. The method is in `docs/operations.md`.

mod cluster;
mod leftovers;

use std::{
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use clap::Parser;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};
use tandem_proto::v1::AttemptState;
use tandem_tests::{Farm, read_report, wait_until};

use crate::cluster::{Cluster, Victim};

const RUNS: u64 = 4;
/// Enough to keep both agents at work from one kill to the next.
const CAMPAIGNS_AT_ONCE: usize = 2;

#[derive(Parser)]
struct Args {
    #[arg(required = true)]
    apks: Vec<PathBuf>,
    /// For how long parts are killed. Each kind of part is killed at least once
    #[arg(long, default_value_t = 30)]
    minutes: u64,
    /// The longest pause between kills, in seconds. A part stays down for up to a quarter of it
    #[arg(long, default_value_t = 40.0)]
    pause: f64,
    /// Events in each run
    #[arg(long, default_value_t = 15)]
    events: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn submit(farm: &Farm, apk: &Path, events: u64, seed: usize) -> Result<String> {
    farm.submit(&format!(
        "jvm = true\nseed = {seed}\nruns = {RUNS}\nevents = {events}\napp.apk = {}\n\
         [scheduling]\nruns_per_shard = 2\nattempts = 10",
        json!(apk.canonicalize()?)
    ))
}

fn unfinished(farm: &Farm) -> Result<usize> {
    let listed = farm.json(&["list"])?;
    let campaigns = listed["campaigns"].as_array().into_iter().flatten();
    Ok(campaigns.filter(|campaign| campaign["ended"].is_null()).count())
}

/// Fails unless each run of the campaign is in its report once. Gives what it took.
fn audit(farm: &Farm, id: &str) -> Result<[u64; 4]> {
    farm.run(&["report", id, "--out", id])?;
    let (shards, report) = (farm.check_accepted_once(id, RUNS)?, read_report(&farm.path(id))?);
    let steps: u64 = shards.iter().map(|shard| shard.steps).sum();
    let overview = &report["campaign"];
    ensure!(overview["runs"] == RUNS && overview["steps"] == steps, "{overview:#}");
    let attempts = shards.iter().flat_map(|shard| &shard.attempts);
    let lost: Vec<_> = attempts.filter(|it| it.state() != AttemptState::Accepted).collect();
    lost.iter().for_each(|attempt| eprintln!("{id}: {}", attempt.problem));
    let kept = lost.iter().filter(|attempt| attempt.runs_finished > 0).count();
    Ok([shards.len() as u64, steps, lost.len() as u64, kept as u64])
}

fn main() -> Result<()> {
    let args = Args::parse();
    leftovers::adopt_orphans()?;
    let (mut cluster, mut random) = (Cluster::start()?, StdRng::seed_from_u64(args.seed));
    let (mut ids, mut rounds, began) = (Vec::new(), 0, Instant::now());
    while rounds == 0 || began.elapsed() < Duration::from_mins(args.minutes) {
        let mut victims = Victim::ALL;
        victims.shuffle(&mut random);
        for victim in victims {
            for _ in unfinished(&cluster.farm)?..CAMPAIGNS_AT_ONCE {
                let apk = &args.apks[ids.len() % args.apks.len()];
                ids.push(submit(&cluster.farm, apk, args.events, ids.len())?);
            }
            sleep(Duration::from_secs_f64(random.random_range(0.0..=args.pause)));
            let down = Duration::from_secs_f64(random.random_range(0.0..=args.pause / 4.0));
            eprintln!("{:4} s: {victim:?} is down for {down:.1?}", began.elapsed().as_secs());
            cluster.kill(victim, down)?;
        }
        rounds += 1;
    }
    for left in (0..unfinished(&cluster.farm)?).rev() {
        wait_until("a campaign's end", || Ok(unfinished(&cluster.farm)? <= left))?;
    }

    let totals = ids.iter().map(|id| audit(&cluster.farm, id)).collect::<Result<Vec<_>>>()?;
    let total = |column: usize| totals.iter().map(|row| row[column]).sum::<u64>();
    let figures: Value = json!({
        "devices": "JVM",
        "seconds": began.elapsed().as_secs(),
        "kills": rounds * Victim::ALL.len(),
        "campaigns": ids.len(),
        "shards": total(0),
        "steps": total(1),
        "attempts_lost": total(2),
        "attempts_lost_whose_runs_were_kept": total(3),
    });
    println!("{figures:#}");
    cluster.empty_and_stop(&ids)?;
    leftovers::check_no_processes()?;
    println!(
        "Each shard was counted once, no device was quarantined, and nothing was left behind."
    );
    Ok(())
}
