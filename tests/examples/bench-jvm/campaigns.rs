//! Whole campaigns, as a user would run them.

use std::{path::Path, process::Stdio, time::Instant};

use serde_json::Value;
use tandem_tests::{read_report, tandem_with_jvm};

use crate::Args;

/// The share of apps that must run.
const RUNNING: f64 = 0.85;

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The report, or else what the command said.
fn run(
    args: &Args,
    apk: &Path,
    out: &Path,
    flags: &[&str],
) -> anyhow::Result<Result<Value, String>> {
    let mut command = tandem_with_jvm()?;
    command.args(["run", "--jvm", "--json", "--seed", &args.seed.to_string(), "--apk"]).arg(apk);
    let ran = command.arg("--out").arg(out).args(flags).output()?;
    let said = String::from_utf8_lossy(&ran.stderr).lines().last().unwrap_or_default().to_owned();
    Ok(if ran.stdout.is_empty() { Err(said) } else { Ok(read_report(out)?) })
}

fn print_limits(report: &Value) {
    for app in report["apps"].as_object().into_iter().flat_map(|apps| apps.values()) {
        for (what, limit) in app["limits"].as_object().into_iter().flatten() {
            println!("    limit ({}): {what}", text(&limit["effect"]));
        }
    }
}

pub fn explore(args: &Args) -> anyhow::Result<bool> {
    let (apps, mut running) = (args.apps()?, 0);
    for (name, apk) in &apps {
        let (start, out) = (Instant::now(), args.out.join("explore").join(name));
        let report = match run(args, apk, &out, &["--kind", "explore", "--runs", "1"])? {
            Ok(report) => report,
            Err(said) => {
                println!("{name}: does not run: {said}");
                continue;
            }
        };
        let app = report["apps"].as_object().and_then(|apps| apps.values().next());
        let screens = app.and_then(|app| app["screens"].as_u64()).unwrap_or(0);
        match list(&report, "incomplete").first() {
            None if screens > 0 && report["campaign"]["steps"] == 100 => {
                running += 1;
                println!("{name}: {screens} screens in {} s", start.elapsed().as_secs());
            }
            why => println!("{name}: does not run: {}", why.map_or("no screen", text)),
        }
        print_limits(&report);
        for crash in list(&report, "suspicions") {
            println!("    suspicion: {}", text(&crash["crash"]["signature"]));
        }
    }
    println!("\n{running} of {} apps showed a screen and finished 100 events.", apps.len());
    Ok(f64::from(running) >= RUNNING * apps.len() as f64)
}

pub fn findings(args: &Args) -> anyhow::Result<bool> {
    let (mut confirmed, mut crashes, mut recurring) = (0, 0, 0);
    let budget = ["--runs", &args.runs.to_string(), "--events", &args.events.to_string()];
    for (name, apk) in args.apps()? {
        let (start, out) = (Instant::now(), args.out.join("findings").join(&name));
        let report = run(args, &apk, &out, &budget)?.unwrap_or_default();
        let suspicions = list(&report, "suspicions").len();
        println!("{name}: {} s, {suspicions} suspicions", start.elapsed().as_secs());
        for finding in list(&report, "findings") {
            let (id, steps) = (text(&finding["id"]), list(finding, "steps").len());
            println!("    {id} ({steps} steps): {}", text(&finding["title"]));
            confirmed += 1;
            if let Some(signature) = finding["crash"]["signature"].as_str() {
                let mut replay = tandem_with_jvm()?;
                replay.args(["replay", "--jvm"]).arg(&out).arg(id).stdout(Stdio::null());
                let recurs = replay.status()?.code() == Some(1);
                println!(
                    "        {signature} {}",
                    if recurs { "recurs" } else { "DOES NOT RECUR" }
                );
                crashes += 1;
                recurring += u32::from(recurs);
            }
        }
    }
    println!(
        "\n{confirmed} findings. A replay showed {recurring} of their {crashes} crashes again."
    );
    Ok(recurring == crashes)
}
