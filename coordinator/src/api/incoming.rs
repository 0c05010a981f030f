//! Reads what agents say, and bounds everything in it that is kept.

use prost::Message as _;
use tandem_proto::v1::{self, attempt_ended::Outcome, work_request::Message};
use tonic::Status;

use crate::scheduler::{
    message::{AttemptId, Blame, Counters, Failure, FromAgent, Gist, Hello, Inventory, Pulse},
    record::Finding,
};

const MAX_NAME: usize = 200;
const MAX_ID: usize = 100;
const MAX_TEXT: usize = 1000;
const MAX_DEVICES: usize = 1000;
const MAX_DEVICE_BYTES: usize = 2 << 10;
const MAX_HELD: usize = 10_000;
const MAX_FINDINGS: usize = 1000;

/// At most `bytes` of some text, on one line.
fn clip(text: &str, bytes: usize) -> String {
    text[..text.floor_char_boundary(bytes)].replace(char::is_control, " ")
}

fn problem(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| clip(text, MAX_TEXT))
}

fn check_name(what: &str, name: &str, bytes: usize) -> Result<(), Status> {
    if name.is_empty() || name.len() > bytes || name.contains(char::is_control) {
        let rule = format!("must be 1 to {bytes} bytes, with no control characters");
        return Err(Status::invalid_argument(format!("{what} {rule}")));
    }
    Ok(())
}

fn at_most(what: &str, count: usize, limit: usize) -> Result<(), Status> {
    if count > limit {
        return Err(Status::invalid_argument(format!(
            "{count} {what} are over the limit of {limit}"
        )));
    }
    Ok(())
}

fn attempt_id(id: Option<v1::AttemptId>) -> Result<AttemptId, Status> {
    let id = id.unwrap_or_default();
    check_name("an attempt's campaign id", &id.campaign_id, MAX_ID)?;
    Ok(AttemptId { campaign: id.campaign_id.into(), shard: id.shard, number: id.number })
}

pub fn hello(first: Option<v1::WorkRequest>) -> Result<Hello, Status> {
    let Some(Message::Hello(hello)) = first.and_then(|first| first.message) else {
        return Err(Status::invalid_argument("an agent's first message must be Hello"));
    };
    check_name("an agent's name", &hello.name, MAX_NAME)?;
    check_name("an agent's instance", &hello.instance, MAX_ID)?;
    at_most("attempts", hello.attempts.len(), MAX_HELD)?;
    let held = hello.attempts.into_iter().map(|held| Ok((attempt_id(held.attempt)?, held.serials)));
    Ok(Hello {
        name: hello.name.into(),
        instance: hello.instance.into(),
        version: clip(&hello.version, MAX_ID),
        inventory: inventory(hello.inventory.unwrap_or_default())?,
        attempts: held.collect::<Result<_, Status>>()?,
    })
}

fn inventory(inventory: v1::Inventory) -> Result<Inventory, Status> {
    at_most("devices on one agent", inventory.devices.len(), MAX_DEVICES)?;
    let mut devices = Vec::new();
    for report in inventory.devices {
        let info = report.info.unwrap_or_default();
        check_name("a device's serial", &info.serial, MAX_ID)?;
        at_most("bytes of a device's labels and names", info.encoded_len(), MAX_DEVICE_BYTES)?;
        devices.push((info.into(), problem(&report.problem)));
    }
    Ok(Inventory { devices, draining: problem(&inventory.draining), is_leaving: inventory.leaving })
}

fn finding(finding: v1::Finding) -> Finding {
    Finding {
        id: clip(&finding.id, MAX_ID),
        kind: clip(&finding.kind, MAX_ID),
        package: clip(&finding.package, MAX_NAME),
        strategies: finding.strategies.iter().take(10).map(|name| clip(name, MAX_ID)).collect(),
        title: clip(&finding.title, MAX_TEXT),
        ..Finding::default()
    }
}

fn pulse(progress: v1::AttemptProgress) -> Result<Pulse, Status> {
    let phase = progress.phase().into();
    let v1::AttemptProgress { attempt, steps, runs_finished, activity, screenshots, .. } = progress;
    let screenshots = screenshots.into_iter();
    Ok(Pulse {
        attempt: attempt_id(attempt)?,
        counters: Counters { steps, runs_finished, activity, phase },
        screenshots: screenshots
            .filter_map(|(serial, hex)| Some((serial, hex.parse().ok()?)))
            .collect(),
    })
}

fn gist(result: v1::AttemptResult) -> Gist {
    let occurrences = result.occurrences.into_iter().take(MAX_FINDINGS);
    Gist {
        partial: result.partial,
        steps: result.steps,
        findings: result.findings.into_iter().take(MAX_FINDINGS).map(finding).collect(),
        occurrences: occurrences.map(|(id, count)| (clip(&id, MAX_ID), count)).collect(),
        lessons: result.lessons.into_iter().map(Into::into).collect(),
        hash: result.sha256.parse().ok(),
    }
}

fn failure(failure: v1::AttemptFailure) -> Failure {
    let problem = problem(&failure.message).unwrap_or_else(|| "its agent gave no reason".into());
    let blame = match failure.kind() {
        v1::FailureKind::Input => Blame::Input,
        v1::FailureKind::Setup => Blame::Setup,
        v1::FailureKind::Login => Blame::Login,
        v1::FailureKind::Device => Blame::Device(failure.serial),
        v1::FailureKind::Unfit => Blame::Unfit(failure.serial),
        v1::FailureKind::Host | v1::FailureKind::Unspecified => Blame::Host,
        v1::FailureKind::Returned => Blame::Returned,
    };
    Failure { blame, problem }
}

/// A message after the first. None for one that only a later release knows.
pub fn message(request: v1::WorkRequest) -> Result<Option<FromAgent>, Status> {
    let Some(message) = request.message else { return Ok(None) };
    Ok(Some(match message {
        Message::Hello(_) => return Err(Status::invalid_argument("Hello may only come first")),
        Message::Inventory(devices) => FromAgent::Inventory(inventory(devices)?),
        Message::Heartbeat(heartbeat) => FromAgent::Heartbeat {
            sequence: heartbeat.sequence,
            attempts: heartbeat.attempts.into_iter().map(pulse).collect::<Result<_, _>>()?,
        },
        Message::FindingConfirmed(confirmed) => {
            let Some(found) = confirmed.finding else { return Ok(None) };
            FromAgent::Finding(attempt_id(confirmed.attempt)?, finding(found))
        }
        Message::AttemptEnded(ended) => FromAgent::Ended {
            attempt: attempt_id(ended.attempt)?,
            runs_finished: ended.runs_finished,
            end: match ended.outcome {
                Some(Outcome::Result(result)) => Ok(gist(result)),
                Some(Outcome::Failure(failed)) => Err(failure(failed)),
                None => Err(failure(v1::AttemptFailure::default())),
            },
        },
    }))
}
