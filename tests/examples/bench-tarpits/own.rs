//! Runs of our own explorer on generated apps, whose activities' names say where the tarpits are.

use std::{fs, path::Path};

use anyhow::Context;
use serde_json::{Value, json};
use tandem_shared::{store::Key, stored::Stored, trace::Trace};
use tandem_tests::{Process, Sim, read_report, repository, tandem};

/// Each explorer's name and campaign keys. The random ones get stuck, and the guided one should not.
const EXPLORERS: [(&str, &str); 3] = [
    ("random", "policy = 'random'\nexplore.avoid = 'off'"),
    ("nimble", "policy = 'random'\nexplore.avoid = 'off'\nweights = { back = 10, sideways = 0 }"),
    ("guided", ""),
];
/// In milliseconds.
const HOUR: u64 = 3_600_000;
const SHORTEST: u64 = 300_000;

/// Fills `dir/traces` with reports, and `dir/planted` with the truth about them.
pub fn record(dir: &Path, seed: u64, events: u32) -> anyhow::Result<()> {
    let example = fs::read_to_string(repository().join("examples/explore.toml"))?;
    let (seed, events) = (seed.to_string(), events.to_string());
    let sim = Sim::start(&["--devices", "1", "--helpers", "--fixed", "--generated", &seed])?;
    let package = format!("org.tandem.generated{seed}");
    fs::create_dir_all(dir.join("planted"))?;
    for (name, keys) in EXPLORERS {
        let file = dir.join("campaign.toml");
        fs::write(&file, format!("{keys}\n{example}"))?;
        let out = dir.join(format!("traces/{seed}-{name}"));
        let mut command = tandem();
        command.arg("run").arg(file).args(["--adb-server", &sim.address, "--package", &package]);
        command.args(["--runs", "1", "--events", &events, "--seed", &seed, "--out"]).arg(&out);
        Process::run(&mut command)?.expect_code(0)?;

        let report = read_report(&out)?;
        let id = report["campaign"]["id"].as_str().context("the report has no id")?;
        let path = out.join("artifacts").join(Key::trace(id, 0, 1, 0).to_string());
        let mut trace = Trace::decode(&fs::read(&path)?)?;
        spread_over_an_hour(&mut trace);
        fs::write(path, trace.encode()?)?;
        let truth = json!(truth(&trace)).to_string();
        fs::write(dir.join(format!("planted/tandem-{package}-{id}.0.0.json")), truth)?;
    }
    Ok(())
}

/// VET is made for runs of an hour, and a simulated one takes seconds.
fn spread_over_an_hour(trace: &mut Trace) {
    let steps: u64 = trace.episodes.iter().map(|episode| episode.moments.len() as u64).sum();
    let moments = trace.episodes.iter_mut().flat_map(|episode| &mut episode.moments);
    moments.for_each(|moment| moment.millis = HOUR / steps);
}

/// The unbroken stays in one trap, or signed out, that the detector is meant to report.
fn truth(trace: &Trace) -> Vec<Value> {
    // The time of each action, and the tarpit that it was taken in.
    let mut steps: Vec<(u64, Option<&str>)> = Vec::new();
    let mut millis = 0;
    for episode in &trace.episodes {
        let mut shown: Option<&str> = None;
        for moment in &episode.moments {
            let pit = |activity: &str| {
                [".Trap", ".SignedOut"].into_iter().find(|it| activity.contains(it))
            };
            steps.extend(shown.map(|activity| (millis, pit(activity))));
            millis += moment.millis;
            shown = moment.reference.as_ref().map(|frame| frame.activity.as_str()).or(shown);
        }
    }
    let (mut truth, mut action) = (Vec::new(), None);
    for stay in steps.chunk_by(|a, b| a.1 == b.1) {
        let ((begin, pit), (end, _)) = (stay[0], stay[stay.len() - 1]);
        if let Some(pit) = pit.filter(|_| end - begin >= SHORTEST) {
            let kind = pit[1..].to_lowercase();
            truth.push(json!({"kind": kind, "action": action, "begin": begin, "end": end}));
        }
        action = Some(end);
    }
    truth
}
