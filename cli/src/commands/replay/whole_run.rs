//! `tandem replay --run`: plays a run again from its trace.

use std::sync::Arc;

use anyhow::Context;
use serde::Serialize;
use tandem_agent::{
    device::Device,
    exec::{Discard, ReplayOutcome, Script, play_script},
};
use tandem_report::Report;
use tandem_shared::{
    device::DeviceSelector,
    outcome::Exit,
    trace::{Episode, Moment},
};
use tokio::task::block_in_place;

use super::{Args, app_of, finished};
use crate::{commands::export::StoredRuns, failure::bad_input, output};

/// How one episode fared.
#[derive(Serialize)]
struct Replay {
    shard: u64,
    steps: usize,
    steps_played: usize,
    /// Why it left its trace.
    stopped: Option<String>,
    /// The titles of what was wrong after the last step played.
    differences: Vec<String>,
}

/// Every cell of a campaign has a run `number`, and each is played.
pub(super) async fn run(report: &Report, number: u64, args: &Args) -> anyhow::Result<Exit> {
    let (stored, runs) = StoredRuns::open(report, &args.dir).await?;
    let mut replays = Vec::new();
    for run in runs.iter().filter(|run| run.run == number) {
        let trace = block_in_place(|| stored.trace(run)).context("cannot read the run's trace")?;
        let (app, files) = app_of(report, &run.package, args)?;
        let play_all = async |devices: Vec<Arc<Device>>, cancel| {
            for episode in &trace.episodes {
                let script = Script {
                    app: app.clone(),
                    ignore: report.campaign.definition.ignore.clone(),
                    files: files.clone(),
                    devices: devices.clone(),
                    steps: episode.moments.iter().map(|moment| moment.step.clone()).collect(),
                    sought: None,
                    sink: Arc::new(Discard),
                };
                let outcome = finished(Box::pin(play_script(script)), &cancel).await?;
                let replay = judge(run.shard, episode, outcome);
                if !args.json {
                    output::line(output::plain(&replay.to_string()))?;
                }
                replays.push(replay);
                for device in &devices {
                    device.restore_all().await?;
                }
            }
            Ok(())
        };
        let alike = DeviceSelector { api: run.api, ..DeviceSelector::default() };
        args.devices.lend(&alike, play_all).await?;
    }
    if replays.is_empty() {
        let folder = args.dir.display();
        return Err(bad_input(format!("{folder} has no steps of run {number}; runs count from 0")));
    }
    if args.json {
        output::json(&serde_json::json!({ "episodes": replays }))?;
    }
    Ok(if replays.iter().any(|replay| replay.stopped.is_some()) {
        Exit::Incomplete
    } else if replays.iter().any(|replay| !replay.differences.is_empty()) {
        Exit::Findings
    } else {
        Exit::Clean
    })
}

fn judge(shard: u64, episode: &Episode, outcome: ReplayOutcome) -> Replay {
    let ReplayOutcome { moments, findings, stopped } = outcome;
    let activity = |moment: &Moment| moment.reference.as_ref().map(|at| at.activity.clone());
    let (steps, steps_played) = (episode.moments.len(), moments.len());
    // Where a last step ends depends on whether its defect recurs.
    let mut pairs = episode.moments.iter().zip(&moments).take(steps_played.saturating_sub(1));
    let astray = pairs.position(|(then, now)| activity(then) != activity(now));
    let astray = astray.map(|step| format!("step {} led to another activity", step + 1));
    let is_cut_short = (steps_played < steps || stopped.is_some()) && findings.is_empty();
    let parted = || "the devices parted ways".to_owned();
    Replay {
        shard,
        steps,
        steps_played,
        stopped: astray.or(is_cut_short.then(|| stopped.unwrap_or_else(parted))),
        differences: findings.into_iter().map(|finding| finding.title).collect(),
    }
}

impl std::fmt::Display for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Shard {}: played {} of {} steps", self.shard, self.steps_played, self.steps)?;
        self.stopped.iter().try_for_each(|why| write!(f, ", but {why}"))?;
        self.differences.iter().try_for_each(|title| write!(f, "; {title}"))
    }
}
