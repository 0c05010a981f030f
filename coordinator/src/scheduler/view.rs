//! Answers to questions about the farm.

use std::{
    ops::{Bound, Range},
    time::Duration,
};

use tandem_shared::{blob::BlobId, device::DeviceInfo, result::WorkPhase};

use super::{
    Scheduler,
    agent::{Agent, Device},
    campaign::Live,
    message::{AttemptId, Refusal},
    record::{Header, Name, Phase, Progress, Shard, Tally, Time, Verdict},
};

/// A campaign as it stands.
#[derive(Clone, Debug)]
pub struct CampaignView {
    pub header: Header,
    pub phase: Phase,
    pub started: Option<Time>,
    pub tally: Tally,
    pub problems: Vec<String>,
    pub verdict: Option<Verdict>,
    pub shards_made: u64,
    pub shards_running: u64,
    pub shards_retrying: u64,
    pub shards_confirming: u64,
    pub shards_minimising: u64,
    pub steps_running: u64,
    pub time_left: Option<Duration>,
    pub waiting: Option<Waiting>,
}

/// Why some of a campaign's work cannot start.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub reason: WaitReason,
    pub detail: String,
    pub gives_up: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitReason {
    NoDevices,
    DevicesBusy,
    Retry,
}

/// A device as it stands.
#[derive(Clone, Debug)]
pub struct DeviceView {
    pub agent: Name,
    pub info: DeviceInfo,
    pub state: DeviceState,
    /// With the campaign in whose folder it lies.
    pub screenshot: Option<(Name, BlobId)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeviceState {
    Idle,
    Busy(AttemptId),
    Unavailable(String),
    Quarantined { until: Time, fault: String },
}

/// An agent as it stands.
#[derive(Clone, Debug)]
pub struct AgentView {
    pub name: Name,
    pub version: String,
    pub connected: bool,
    pub draining: bool,
    pub devices: usize,
    pub attempts: usize,
    pub last_seen: Time,
}

/// The whole farm in numbers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub agents: u64,
    pub campaigns: u64,
    /// Shards that could start if there were devices. A cell that only time limits counts as one.
    pub shards_queued: u64,
    pub shards_running: u64,
    pub devices_idle: u64,
    pub devices_busy: u64,
    pub devices_unavailable: u64,
    pub devices_quarantined: u64,
}

impl Scheduler {
    pub(super) fn records(&self, id: &str) -> Result<(&Header, &Progress), Refusal> {
        let live = self.live.get(id).map(|live| (&live.header, &live.progress));
        live.or_else(|| self.ended.get(id).map(|(header, progress)| (header, progress)))
            .ok_or_else(|| Refusal::NoCampaign(id.chars().take(100).collect()))
    }

    pub fn campaign(&self, id: &str, now: Time) -> Result<CampaignView, Refusal> {
        let (header, progress) = self.records(id)?;
        let live = self.live.get(id);
        let running = live.iter().flat_map(|live| live.running.values());
        let doing = |phase| running.clone().filter(|it| it.counters.phase == phase).count() as u64;
        Ok(CampaignView {
            shards_confirming: doing(WorkPhase::Confirming),
            shards_minimising: doing(WorkPhase::Minimising),
            time_left: live.and_then(|live| live.time_left(now)),
            header: header.clone(),
            phase: progress.phase,
            started: progress.started,
            tally: progress.tally,
            problems: progress.problems.clone(),
            verdict: progress.verdict,
            shards_made: progress.shards_made,
            shards_running: live.map_or(0, |live| live.running.len() as u64),
            shards_retrying: live.map_or(0, |live| live.retries().len() as u64),
            steps_running: running.fold(0, |sum, one| sum.saturating_add(one.counters.steps)),
            waiting: live.filter(|live| live.is_active()).and_then(|live| waiting(live, now)),
        })
    }

    /// Campaigns whose number is below `before`, the newest first.
    pub fn campaigns(&self, before: u64, now: Time) -> impl Iterator<Item = CampaignView> {
        let ids = self.by_number.range(..before).rev();
        ids.filter_map(move |(_, id)| self.campaign(id, now).ok())
    }

    /// Those of a campaign's shards in a range that have no outcome yet.
    pub(crate) fn open_shards(&self, id: &str, indexes: &Range<u64>) -> Vec<Shard> {
        let Some(live) = self.live.get(id) else { return Vec::new() };
        let shards = live.open_shards().filter(|shard| indexes.contains(&shard.index)).cloned();
        shards
            .map(|mut shard| {
                if let Some((running, attempt)) =
                    live.running.get(&shard.index).zip(shard.attempts.last_mut())
                {
                    attempt.runs_finished = running.counters.runs_finished.min(shard.runs);
                }
                shard
            })
            .collect()
    }

    /// Agents whose name comes after `after`.
    pub fn agents(&self, after: &str) -> impl Iterator<Item = AgentView> {
        let agents = self.agents.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        agents.map(|(_, agent)| agent_view(agent))
    }

    pub fn agent(&self, name: &str) -> Option<AgentView> {
        self.agents.get(name).map(agent_view)
    }

    /// Devices that come after a serial of an agent.
    pub fn devices(&self, after: (&str, &str)) -> impl Iterator<Item = DeviceView> {
        let agents = self.agents.range::<str, _>((Bound::Included(after.0), Bound::Unbounded));
        agents.flat_map(move |(name, agent)| {
            let later =
                agent.devices.values().filter(move |one| (&**name, &*one.info.serial) > after);
            later.map(|device| DeviceView {
                agent: name.clone(),
                info: device.info.clone(),
                state: device_state(agent, device),
                screenshot: device.screenshot.clone(),
            })
        })
    }

    pub(crate) fn census(&self, now: Time) -> Census {
        let mut census = Census { campaigns: self.live.len() as u64, ..Census::default() };
        for live in self.live.values() {
            census.shards_running += live.running.len() as u64;
            census.shards_queued += live.retries().len() as u64;
            for cell in 0..live.plan.cells.len() {
                census.shards_queued += match live.runs_left(cell, now) {
                    u64::MAX => 1,
                    runs => runs.div_ceil(live.plan.scheduling.runs_per_shard.into()),
                };
            }
        }
        for agent in self.agents.values() {
            census.agents += u64::from(agent.session.is_some());
            for device in agent.devices.values() {
                *match device_state(agent, device) {
                    DeviceState::Idle => &mut census.devices_idle,
                    DeviceState::Busy(_) => &mut census.devices_busy,
                    DeviceState::Unavailable(_) => &mut census.devices_unavailable,
                    DeviceState::Quarantined { .. } => &mut census.devices_quarantined,
                } += 1;
            }
        }
        census
    }
}

fn waiting(live: &Live, now: Time) -> Option<Waiting> {
    let scheduling = live.plan.scheduling;
    let deadline = live.header.submitted + scheduling.deadline;
    if let Some(shortage) = live.shortages.iter().flatten().min_by_key(|shortage| shortage.since) {
        return Some(Waiting {
            reason: WaitReason::NoDevices,
            detail: format!("waiting for {}", shortage.detail),
            gives_up: deadline.min(shortage.since + scheduling.device_wait),
        });
    }
    if !live.running.is_empty() {
        return None;
    }
    let pausing = live.retries().find(|retry| now < retry.not_before);
    let (reason, detail) = match pausing.map(|retry| &retry.open.shard) {
        Some(shard) => {
            let problem = shard.attempts.last().map_or("", |attempt| &attempt.problem);
            (WaitReason::Retry, format!("waiting to retry shard {}: {problem}", shard.index))
        }
        None => (WaitReason::DevicesBusy, "waiting for suitable devices to come free".to_owned()),
    };
    Some(Waiting { reason, detail, gives_up: deadline })
}

fn agent_view(agent: &Agent) -> AgentView {
    AgentView {
        name: agent.name().clone(),
        version: agent.version.clone(),
        connected: agent.session.is_some(),
        draining: agent.marks.drained || agent.draining.is_some(),
        devices: agent.devices.len(),
        attempts: agent.held.len(),
        last_seen: agent.last_seen,
    }
}

fn device_state(agent: &Agent, device: &Device) -> DeviceState {
    let serial = &device.info.serial;
    let serving = agent.held.iter().find(|(_, held)| !held.stale && held.serials.contains(serial));
    match (serving, agent.quarantine(serial), agent.unusable(device)) {
        (Some((attempt, _)), ..) => DeviceState::Busy(attempt.clone()),
        (_, Some((until, fault)), _) => DeviceState::Quarantined { until, fault: fault.to_owned() },
        (.., Some(reason)) => DeviceState::Unavailable(reason.to_owned()),
        _ => DeviceState::Idle,
    }
}
