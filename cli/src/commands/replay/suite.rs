//! `tandem replay --all`: a report's findings as a regression suite.

use std::{fs, sync::Arc, time::Instant};

use anyhow::Context;
use serde_json::json;
use tandem_agent::{
    device::Device,
    exec::{ExecError, InputError, ReplayOutcome},
};
use tandem_report::{Replayed, Report, render_failure, render_replays, triage::Decision};
use tandem_shared::{device::DeviceSelector, finding::Finding, outcome::Exit};

use super::{Args, Replay, app_of, finished, judge, play};
use crate::{
    failure::{OrBadInput, bad_input},
    output, triage,
};

fn write_junit(args: &Args, xml: std::io::Result<Vec<u8>>) -> anyhow::Result<()> {
    let Some(path) = &args.junit else { return Ok(()) };
    fs::write(path, xml?).with_context(|| format!("cannot write {}", path.display())).or_bad_input()
}

/// Keeps an earlier JUnit file from passing for the result of a replay that breaks off.
pub(super) fn mark_unfinished(args: &Args) -> anyhow::Result<()> {
    write_junit(args, render_failure("The replay has not finished."))
}

fn result(replay: &Replay<'_>, decision: Option<&Decision>) -> Replayed {
    match (replay, decision.filter(|it| it.mutes())) {
        (Replay { recurs: true, .. }, Some(decision)) => Replayed::Muted(decision.to_string()),
        (Replay { recurs: true, .. }, None) => Replayed::Failed("The defect recurs".to_owned()),
        (Replay { stopped: Some(why), .. }, _) => Replayed::Unplayable(why.clone()),
        _ if replay.other_differences.is_empty() => Replayed::Gone,
        _ => Replayed::Failed(format!(
            "Its steps now meet another defect: {}",
            replay.other_differences.join("; ")
        )),
    }
}

pub(super) async fn run(report: &Report, args: &Args) -> anyhow::Result<Exit> {
    let (began, decisions) = (Instant::now(), triage::read(args.triage.as_deref()).or_bad_input()?);
    // A muting may have ended since the report was made.
    let was_muted = |it: &&Finding| report.triage.contains_key(&it.id) && it.doubt.is_none();
    let findings: Vec<_> =
        report.findings.iter().chain(report.ignored.iter().filter(was_muted)).collect();
    let Some(first) = findings.first() else {
        return Err(bad_input(format!(
            "{} has no confirmed finding to replay",
            args.dir.display()
        )));
    };
    let builds = findings
        .iter()
        .map(|it| app_of(report, &it.package, args))
        .collect::<Result<Vec<_>, _>>()?;
    let (mut results, mut as_json) = (Vec::new(), Vec::new());
    let play_all = async |devices: Vec<Arc<Device>>, cancel| {
        for (&finding, build) in findings.iter().zip(builds) {
            let playing = async {
                match play(report, finding, build, devices.clone()).await {
                    Err(error @ ExecError::Input(InputError::Unsupported { .. })) => {
                        Ok(ReplayOutcome {
                            moments: Vec::new(),
                            findings: Vec::new(),
                            stopped: Some(error.to_string()),
                        })
                    }
                    other => other,
                }
            };
            let outcome = finished(playing, &cancel).await?;
            let replay = judge(finding, &outcome);
            let result = result(&replay, decisions.get(&finding.id));
            let (word, why) = match &result {
                Replayed::Gone => ("fixed", None),
                Replayed::Failed(why) => ("failed", Some(why)),
                Replayed::Muted(why) => ("muted", Some(why)),
                Replayed::Unplayable(why) => ("unknown", Some(why)),
            };
            let why = why.map(|why| format!(". {why}")).unwrap_or_default();
            if !args.json {
                output::line(output::plain(&format!(
                    "{word:8}{}  {}{why}",
                    finding.id, finding.title
                )))?;
            }
            let mut row = json!(replay);
            row["result"] = json!(word);
            as_json.push(row);
            results.push((finding, result));
            for device in &devices {
                device.restore_all().await?;
            }
        }
        Ok(())
    };
    let alike = DeviceSelector { api: Some(first.device.api), ..DeviceSelector::default() };
    args.devices.lend(&alike, play_all).await?;
    write_junit(args, render_replays(report, &results, began.elapsed().as_secs()))?;
    if args.json {
        output::json(&json!({ "replays": as_json }))?;
    }
    let has = |is: fn(&Replayed) -> bool| results.iter().any(|(_, result)| is(result));
    Ok(if has(|it| matches!(it, Replayed::Failed(_))) {
        Exit::Findings
    } else if has(|it| matches!(it, Replayed::Unplayable(_))) {
        Exit::Incomplete
    } else {
        Exit::Clean
    })
}
