//! Whether a campaign, given only an APK, reports each planted crash once and with its combination.

use std::{ops::Range, path::Path};

use serde_json::Value;
use tandem_shared::finding::Finding;
use tandem_sim::{App, DeviceConfig};
use tandem_tests::{Devices, Process, has_planted_inputs, read_report, tandem};

use crate::apps;

const API_LEVELS: [u32; 3] = [26, 30, 34];

#[derive(Default)]
struct Score {
    /// By the number of inputs, from one.
    planted: [usize; 3],
    found_once: usize,
    exact: usize,
    /// Suspicions too.
    reported: usize,
    in_repaired: usize,
    /// The planned rows, those that covered again what a crash hid, and the experiments.
    intents: [u64; 3],
}

pub fn run(seeds: Range<u64>) -> anyhow::Result<bool> {
    let mut score = Score::default();
    for seed in seeds {
        score.add(&App::parse(&apps::source(seed), "a generated app")?, seed)?;
    }
    let Score { planted, found_once, exact, reported, in_repaired, intents } = score;
    let (all, [planned, again, experiments]) = (planted.iter().sum::<usize>(), intents);
    println!("Planted: {all} crashes, of which {planted:?} need one, two and three inputs");
    println!("Confirmed once: {found_once}; with exactly the planted combination: {exact}");
    println!(
        "Other findings and suspicions: {}; in the repaired apps: {in_repaired}",
        reported - found_once
    );
    println!("Intents: {planned} planned, {again} for what crashes hid, {experiments} to explain");
    Ok(exact == all && reported == all && in_repaired == 0)
}

impl Score {
    fn add(&mut self, app: &App, seed: u64) -> anyhow::Result<()> {
        let dir = tempfile::tempdir()?;
        app.build_apk(&dir.path().join("app.apk"))?;
        let report = campaign(app.clone(), seed, dir.path(), 1)?;
        let findings: Vec<Finding> = serde_json::from_value(report["findings"].clone())?;
        for defect in app.defects() {
            self.planted[defect.inputs.len() - 1] += 1;
            let method = format!("Bugs.{}", defect.id);
            let own: Vec<_> = findings.iter().filter(|it| it.title.ends_with(&method)).collect();
            self.found_once += usize::from(own.len() == 1);
            if matches!(own[..], [only] if has_planted_inputs(only, defect)) {
                self.exact += 1;
                continue;
            }
            println!(
                "seed {seed}: {} was planted with {:?}, and found with",
                defect.id, defect.inputs
            );
            for trigger in own.iter().flat_map(|finding| &finding.triggers) {
                let conditions = trigger.combination.iter().flatten();
                println!("  {:?}", conditions.map(|it| &it.text).collect::<Vec<_>>());
            }
        }
        self.reported += reported(&report);
        let activities = report["intents"]["apps"][app.package()].as_object();
        for activity in activities.into_iter().flat_map(|all| all.values()) {
            let counts =
                [&activity["plan"]["rows"], &activity["repeated"], &activity["experiments"]];
            for (sum, count) in self.intents.iter_mut().zip(counts) {
                *sum += count.as_u64().unwrap_or(0);
            }
        }
        self.in_repaired += reported(&campaign(app.fixed(), seed, dir.path(), 0)?);
        Ok(())
    }
}

fn reported(report: &Value) -> usize {
    ["findings", "suspicions"].iter().filter_map(|list| report[list].as_array()).map(Vec::len).sum()
}

/// With every default, on two devices.
fn campaign(app: App, seed: u64, dir: &Path, exit_code: i32) -> anyhow::Result<Value> {
    let api = API_LEVELS[seed as usize % API_LEVELS.len()];
    let devices =
        Devices::start(vec![DeviceConfig { apps: vec![app], ..DeviceConfig::bare(api) }; 2])?;
    let mut command = tandem();
    command.current_dir(dir).env("TANDEM_DATA_DIR", dir.join("data"));
    command.args(["run", "--kind", "intents", "--apk", "app.apk", "--out", "out"]);
    Process::run(command.args(["--adb-server", &devices.address()]))?.expect_code(exit_code)?;
    read_report(&dir.join("out"))
}
