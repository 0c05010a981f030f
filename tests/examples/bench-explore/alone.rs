//! What one device reaches in equal steps.

use std::collections::BTreeSet;

use tandem_shared::{campaign::Policy, kinds::explore::Avoid};

use crate::{Args, Trial};

/// Each row's name, policy and avoidance, and how many runs its steps are cut into.
const ROWS: [(&str, Policy, Avoid, u32); 7] = [
    ("random, no avoidance", Policy::Random, Avoid::Off, 1),
    ("random, live", Policy::Random, Avoid::Live, 1),
    ("random, 4 runs", Policy::Random, Avoid::Off, 4),
    ("random, 4 runs in two phases", Policy::Random, Avoid::TwoPhase, 4),
    ("random, 10 runs", Policy::Random, Avoid::Off, 10),
    ("guided, no avoidance", Policy::Guided, Avoid::Off, 1),
    ("guided, live", Policy::Guided, Avoid::Live, 1),
];

pub async fn run(args: &Args) -> anyhow::Result<()> {
    let steps = args.events.unwrap_or(1000);
    println!("Screens reached in {steps} steps, and steps spent signed out or in a trap");
    for (name, policy, avoid, runs) in ROWS.into_iter().filter(|row| args.wants(row.0)) {
        let (mut each, mut all, mut lost) = (Vec::new(), 0, 0);
        for seed in args.seeds() {
            let Trial { app, lab, mut campaign, walks } = Trial::new(args, seed, 1).await?;
            (campaign.policy, campaign.events) = (policy, steps / runs);
            (campaign.runs, campaign.scheduling.runs_per_shard) = (Some(runs.into()), runs);
            (campaign.explore.avoid, campaign.explore.first_runs) = (avoid, 2);
            lab.run_until(&campaign, walks.clone(), |_| false).await?;
            let walk: Vec<_> = walks.get().into_values().flatten().collect();
            lost +=
                walk.iter().filter(|at| at.contains(".Trap") || at.contains(".SignedOut")).count();
            each.push(BTreeSet::from_iter(walk).intersection(&app.activities()).count());
            all += app.activities().len();
        }
        let (reached, seeds) = (each.iter().sum::<usize>() as f64, f64::from(args.seeds));
        println!(
            "{name:30} {:5.1} of {:.1} ({:2.0}%), {:2.0}% lost; by seed {each:?}",
            reached / seeds,
            all as f64 / seeds,
            100.0 * reached / all as f64,
            100.0 * lost as f64 / seeds / f64::from(steps),
        );
    }
    Ok(())
}
