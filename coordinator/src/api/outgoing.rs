//! The scheduler's types in their wire forms.

use prost_types::Timestamp;
use tandem_proto::v1;
use tandem_shared::{outcome::Exit, store::Key};

use crate::scheduler::{
    UsageView,
    message::{Assignment, AttemptId},
    record::{Attempt, AttemptState, Ending, Finding, Outcome, Phase, Shard, Time, Verdict},
    view::{AgentState, AgentView, CampaignView, DeviceState, DeviceView, WaitReason, Waiting},
};

fn timestamp(Time(millis): Time) -> Timestamp {
    Timestamp { seconds: (millis / 1000) as i64, nanos: (millis % 1000) as i32 * 1_000_000 }
}

pub(crate) fn attempt_id(id: &AttemptId) -> v1::AttemptId {
    v1::AttemptId { campaign_id: id.campaign.to_string(), shard: id.shard, number: id.number }
}

pub fn campaign(view: CampaignView) -> v1::Campaign {
    use v1::CampaignState as State;
    let (state, ended) = match view.phase {
        Phase::Active if view.started.is_none() => (State::Queued, None),
        Phase::Active => (State::Running, None),
        _ if view.verdict == Some(Verdict::Awaited) => (State::Running, None),
        Phase::Stopping { .. } => (State::Stopping, None),
        Phase::Ended { ending: Ending::Completed, at } => (State::Completed, Some(at)),
        Phase::Ended { ending: Ending::Incomplete, at } => (State::Incomplete, Some(at)),
        Phase::Ended { ending: Ending::Cancelled, at } => (State::Cancelled, Some(at)),
        Phase::Ended { ending: Ending::Invalid, at } => (State::Invalid, Some(at)),
    };
    let exit = match (view.verdict, state) {
        (Some(Verdict::Given(exit)), _) => Some(exit),
        (_, State::Incomplete | State::Cancelled) => Some(Exit::Incomplete),
        (_, State::Invalid) => Some(Exit::BadInput),
        _ => None,
    };
    let (header, tally) = (view.header, view.tally);
    v1::Campaign {
        id: header.id.to_string(),
        name: header.name,
        kind: header.kind,
        packages: header.packages,
        state: state.into(),
        problems: view.problems,
        waiting: view.waiting.map(waiting),
        progress: Some(v1::Progress {
            runs_planned: header.runs_planned,
            runs_finished: tally.runs,
            shards_planned: header.shards_planned,
            shards_running: view.shards_running,
            shards_retrying: view.shards_retrying,
            shards_completed: tally.completed,
            shards_failed: tally.failed,
            shards_cancelled: tally.cancelled,
            steps: tally.steps,
            steps_running: view.steps_running,
            findings: tally.findings,
            attempts_broken: tally.broken_attempts,
            shards_confirming: view.shards_confirming,
            shards_minimising: view.shards_minimising,
            seconds_left: view.time_left.map(|left| left.as_secs()),
            runs_pending: view.runs_pending,
            device_seconds: tally.device_millis / 1000,
        }),
        submit_time: Some(timestamp(header.submitted)),
        start_time: view.started.map(timestamp),
        end_time: ended.map(timestamp),
        priority: header.priority,
        exit_code: exit.map(|exit| exit as u32),
        played_out: view.verdict.is_some(),
        owner: header.owner.to_string(),
    }
}

fn waiting(waiting: Waiting) -> v1::Waiting {
    let reason = match waiting.reason {
        WaitReason::NoDevices => v1::WaitReason::NoDevices,
        WaitReason::DevicesBusy => v1::WaitReason::DevicesBusy,
        WaitReason::Retry => v1::WaitReason::Retry,
        WaitReason::Quota => v1::WaitReason::Quota,
    };
    v1::Waiting {
        reason: reason.into(),
        detail: waiting.detail,
        give_up_time: Some(timestamp(waiting.gives_up)),
    }
}

pub fn finding(finding: Finding) -> v1::Finding {
    let Finding { id, kind, package, strategies, title, shard, attempt } = finding;
    v1::Finding { id, kind, package, strategies, title, shard, attempt }
}

pub fn shard(campaign: &str, shard: Shard) -> v1::Shard {
    let state = match shard.outcome {
        None if shard.running().is_some() => v1::ShardState::Running,
        None => v1::ShardState::Retrying,
        Some(Outcome::Completed) => v1::ShardState::Completed,
        Some(Outcome::Failed) => v1::ShardState::Failed,
        Some(Outcome::Cancelled) => v1::ShardState::Cancelled,
    };
    let result = shard.accepted().map(|number| Key::result(campaign, shard.index, number));
    v1::Shard {
        index: shard.index,
        cell: shard.cell as u32,
        first_run: shard.first_run,
        runs: shard.runs,
        state: state.into(),
        attempts: (1..).zip(shard.attempts).map(|(number, one)| attempt(number, one)).collect(),
        steps: shard.steps,
        occurrences: shard.occurrences,
        result_key: result.map(|key| key.to_string()).unwrap_or_default(),
        result_json: String::new(),
        result_sha256: shard.result.map(|hash| hash.to_string()).unwrap_or_default(),
    }
}

fn attempt(number: u32, attempt: Attempt) -> v1::Attempt {
    let state = match attempt.state {
        AttemptState::Running => v1::AttemptState::Running,
        AttemptState::Accepted => v1::AttemptState::Accepted,
        AttemptState::Partial => v1::AttemptState::Partial,
        AttemptState::Broken => v1::AttemptState::Broken,
        AttemptState::Returned => v1::AttemptState::Returned,
    };
    v1::Attempt {
        number,
        agent: attempt.agent.to_string(),
        serials: attempt.serials,
        state: state.into(),
        problem: attempt.problem,
        runs_finished: attempt.runs_finished,
        start_time: Some(timestamp(attempt.started)),
        end_time: attempt.ended.map(timestamp),
    }
}

pub fn device(view: DeviceView) -> v1::Device {
    let screenshot =
        view.screenshot.as_ref().map(|it| Key::blob(&it.campaign, it.blob).to_string());
    let mut device = v1::Device {
        agent: view.agent.to_string(),
        info: Some(view.info.into()),
        screenshot_key: screenshot.unwrap_or_default(),
        screenshot_time: view.screenshot.map(|it| timestamp(it.taken)),
        ..v1::Device::default()
    };
    let state = match view.state {
        DeviceState::Idle => v1::DeviceState::Idle,
        DeviceState::Busy(attempt) => {
            device.attempt = Some(attempt_id(&attempt));
            v1::DeviceState::Busy
        }
        DeviceState::Unavailable(reason) => {
            device.reason = reason;
            v1::DeviceState::Unavailable
        }
        DeviceState::Quarantined { until, fault } => {
            (device.reason, device.readmit_time) = (fault, Some(timestamp(until)));
            v1::DeviceState::Quarantined
        }
    };
    v1::Device { state: state.into(), ..device }
}

pub fn agent(view: AgentView) -> v1::Agent {
    let state = match view.state {
        AgentState::Connected => v1::AgentState::Connected,
        AgentState::Silent => v1::AgentState::Silent,
        AgentState::Lost => v1::AgentState::Lost,
        AgentState::Stopped => v1::AgentState::Stopped,
    };
    v1::Agent {
        state: state.into(),
        reason: view.reason.unwrap_or_default(),
        name: view.name.to_string(),
        version: view.version,
        connected: view.connected,
        draining: view.draining,
        devices: view.devices as u32,
        attempts: view.attempts as u32,
        last_seen_time: Some(timestamp(view.last_seen)),
    }
}

pub fn usage(UsageView { owner, device_millis, devices, quota }: UsageView) -> v1::Usage {
    v1::Usage { owner: owner.to_string(), device_seconds: device_millis / 1000, devices, quota }
}

pub fn assignment(assignment: Assignment) -> v1::Assignment {
    v1::Assignment {
        attempt: Some(attempt_id(&assignment.attempt)),
        document_json: assignment.document.to_string(),
        cell: assignment.cell as u32,
        first_run: assignment.first_run,
        runs: assignment.runs,
        serials: assignment.serials,
        lessons: assignment.lessons.iter().cloned().map(Into::into).collect(),
        traceparent: assignment.traceparent,
        owner: assignment.owner.to_string(),
        time_limit: assignment.time_limit.and_then(|limit| limit.try_into().ok()),
    }
}
