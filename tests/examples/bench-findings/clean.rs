//! Counts the findings on apps that have no defects.

use std::collections::BTreeMap;

use tandem_shared::finding::Status;
use tandem_tests::{Lab, merged};

use crate::{Args, measure::show};

const API_LEVELS: [u32; 3] = [34, 30, 26];

/// Says whether there was none.
pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let (mut steps, mut confirmed, mut suspicions) = (0, 0, 0);
    let mut injections: BTreeMap<String, u64> = BTreeMap::new();
    for seed in args.seeds() {
        for (app, turn) in args.apps()?.iter().zip(seed..) {
            let (app, api) = (app.fixed(), API_LEVELS[turn as usize % API_LEVELS.len()]);
            let lab = Lab::pair(&app, api, seed).await?;
            let lab = if seed.is_multiple_of(2) { lab.with_apk(&app)? } else { lab };
            let results = lab.run(&args.campaign(seed, 20)).await?;
            let (false_findings, doubts) =
                (merged(&results, Status::Confirmed), merged(&results, Status::Suspicion));
            println!(
                "seed {seed}, {} on API {api}: {} findings, {} suspicions",
                app.package(),
                false_findings.len(),
                doubts.len()
            );
            false_findings.iter().for_each(|finding| show("FALSE", finding));
            doubts.iter().filter(|_| args.verbose).for_each(|doubt| show("suspicion", doubt));
            (confirmed, suspicions) = (confirmed + false_findings.len(), suspicions + doubts.len());
            for result in results {
                steps += result.steps();

                for (name, used) in result.strategies {
                    *injections.entry(name).or_default() += used.injections;
                }
            }
        }
    }
    println!(
        "\n{confirmed} confirmed findings and {suspicions} suspicions in {steps} steps (simulated)"
    );
    let counts: Vec<_> = injections.iter().map(|(name, count)| format!("{name} {count}")).collect();
    println!("verified injections: {}", counts.join(", "));
    Ok(confirmed == 0)
}
