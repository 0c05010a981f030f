//! Intent campaigns on real apps, and whether published suites can be sent.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, anyhow};
use tandem_agent::adb::quote;
use tandem_analysis::kinds::intents::model::Plan;
use tandem_report::Report;
use tandem_sim::jvm::Policy;
use tandem_tests::{JvmLab, own_apk, tandem_with_jvm};

use crate::Args;

/// The share of the extras that were read which the analysis must have found.
const FORESEEN: f64 = 0.9;

pub fn campaigns(args: &Args) -> anyhow::Result<bool> {
    let (mut read, mut missed, mut sent, mut found, mut recurring) = (0, 0, 0, 0, 0);
    let file = args.out.join("intents.toml");
    fs::create_dir_all(&args.out)?;
    fs::write(&file, format!("kind = 'intents'\nruns = 1\nintents.max_rows = {}", args.rows))?;
    for (name, apk) in args.apps()? {
        let out = args.out.join("intents").join(&name);
        // The whole takes long, so it goes on from where it was stopped.
        if !out.exists() {
            let mut run = tandem_with_jvm()?;
            run.arg("run").arg(&file).args([
                "--jvm-devices",
                "1",
                "--seed",
                &args.seed.to_string(),
            ]);
            run.arg("--apk").arg(apk).arg("--out").arg(&out).output()?;
        }
        let report = Report::read(&out).with_context(|| name.clone())?;
        println!(
            "{name}: {} Intents, {} suspicions",
            report.campaign.steps,
            report.suspicions.len()
        );
        report.incomplete.iter().for_each(|why| println!("    incomplete: {why}"));
        sent += report.campaign.steps;
        for (class, activity) in
            report.sections.intents.iter().flat_map(|it| it.apps.values().flatten())
        {
            (read, missed) =
                (read + activity.extras_read.len(), missed + activity.extras_missed.len());
            activity
                .extras_missed
                .iter()
                .for_each(|key| println!("    missed: {class} reads {key}"));
        }
        for finding in &report.findings {
            let mut replay = tandem_with_jvm()?;
            replay.args(["replay", "--jvm-devices", "1"]).arg(&out).arg(&finding.id);
            let recurs =
                replay.stdout(Stdio::null()).stderr(Stdio::null()).status()?.code() == Some(1);
            let signature = finding.crash.as_ref().map_or("", |crash| &crash.signature);
            println!(
                "    {} {signature}{}",
                finding.id,
                if recurs { "" } else { " DOES NOT RECUR" }
            );
            (found, recurring) = (found + 1, recurring + u32::from(recurs));
        }
    }
    println!("\n{sent} Intents gave {found} findings, of which {recurring} replay.");
    println!("The analysis had found {} of the {read} extras that were read.", read - missed);
    Ok(found == recurring && (read - missed) as f64 >= FORESEEN * read as f64)
}

fn suites_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(folder) => folder.flatten().flat_map(|entry| suites_in(&entry.path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|it| *it == "csv").map(|_| path.into())),
    }
}

/// Sends every row to an activity of our own.
pub async fn suites(args: &Args) -> anyhow::Result<bool> {
    let lab = JvmLab::start(&[own_apk("parcels")], 1, Policy::default()).await?;
    let (mut rows, mut started, mut by_sender) = (0, 0, 0);
    for file in args.apks.iter().flat_map(|path| suites_in(path)) {
        let plan = Plan::import("org.tandem.apps.Parcels", File::open(&file)?)?;
        for intent in plan.intents() {
            let intent = intent.map_err(|why| anyhow!("{}: {why}", file.display()))?;
            let (program, words) = match intent.arguments(&lab.package, 34) {
                Some(words) => ("am start -S -W", words),
                None => ("app_process / tandem.sender.Send", vec![intent.described(&lab.package)]),
            };
            let words: Vec<_> = words.iter().map(|word| quote(word)).collect();
            let said = lab.farm.devices()[0].shell(&format!("{program} {}", words.join(" "))).await;
            let is_started = said.stdout.contains("LaunchState: COLD");
            if !is_started {
                println!("{}: {words:?}: {}{}", file.display(), said.stdout, said.stderr);
            }
            (rows, started) = (rows + 1, started + u32::from(is_started));
            by_sender += u32::from(program.starts_with("app_process"));
        }
    }
    println!("{started} of {rows} rows started the activity; {by_sender} needed Tandem's sender.");
    Ok(rows > 0 && started == rows)
}
