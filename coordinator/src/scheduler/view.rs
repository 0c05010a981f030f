//! Answers to questions about the farm.

use std::{
    collections::BTreeSet,
    ops::{Bound, Range},
    time::Duration,
};

use tandem_shared::{device::DeviceInfo, result::WorkPhase};

use super::{
    Scheduler,
    agent::{Agent, Device, Screenshot},
    campaign::Live,
    message::{AttemptId, Refusal},
    record::{Header, Name, Phase, Progress, Shard, Tally, Time, Verdict},
};

/// Several heartbeats.
const SILENT_AFTER: Duration = Duration::from_secs(5);
/// How many unmet needs a waiting campaign names.
const MAX_SHORTAGES: usize = 5;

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
    pub runs_pending: u64,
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
    Quota,
}

/// A device as it stands.
#[derive(Clone, Debug)]
pub struct DeviceView {
    pub agent: Name,
    pub info: DeviceInfo,
    pub state: DeviceState,
    pub screenshot: Option<Screenshot>,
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
    pub state: AgentState,
    pub draining: bool,
    /// Why it asked for no work.
    pub reason: Option<String>,
    pub devices: usize,
    pub attempts: usize,
    pub last_seen: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentState {
    Connected,
    Silent,
    Lost,
    Stopped,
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
        let runs_running = running.clone().map(|it| {
            it.counters.runs_finished.min(it.open.shard.runs).max(it.open.shard.runs_finished())
        });
        let runs_retrying =
            live.iter().flat_map(|live| live.retries()).map(|it| it.open.shard.runs_finished());
        Ok(CampaignView {
            runs_pending: runs_running.chain(runs_retrying).map(u64::from).sum(),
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
            waiting: live.filter(|live| live.is_active()).and_then(|live| self.waiting(live, now)),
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
    pub fn agents(&self, after: &str, now: Time) -> impl Iterator<Item = AgentView> {
        let agents = self.agents.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        agents.map(move |(_, agent)| agent_view(agent, now))
    }

    pub fn agent(&self, name: &str, now: Time) -> Option<AgentView> {
        self.agents.get(name).map(|agent| agent_view(agent, now))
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

    fn waiting(&self, live: &Live, now: Time) -> Option<Waiting> {
        let scheduling = live.plan.scheduling;
        let deadline = live.header.submitted + scheduling.deadline;
        let shortages = || live.shortages.iter().flatten();
        if let Some(since) = shortages().map(|shortage| shortage.since).min() {
            let details: BTreeSet<_> = shortages().map(|it| it.detail.as_str()).collect();
            let details: Vec<_> = details.into_iter().take(MAX_SHORTAGES).collect();
            return Some(Waiting {
                reason: WaitReason::NoDevices,
                detail: format!("waiting for {}", details.join("; and for ")),
                gives_up: deadline.min(since + scheduling.device_wait),
            });
        }
        if !live.running.is_empty() {
            return None;
        }
        let owner = &live.header.owner;
        let is_over = |_: &&u64| !self.is_within_quota(live, self.devices_by_owner()[owner]);
        let pausing = live.retries().find(|retry| now < retry.not_before);
        let (reason, detail) = match (self.quotas.get(owner).filter(is_over), pausing) {
            (Some(quota), _) => (
                WaitReason::Quota,
                format!("waiting, since {owner} may hold no more than {quota} devices at once"),
            ),
            (None, Some(retry)) => {
                let shard = &retry.open.shard;
                let problem = shard.attempts.last().map_or("", |attempt| &attempt.problem);
                (WaitReason::Retry, format!("waiting to retry shard {}: {problem}", shard.index))
            }
            (None, None) => {
                (WaitReason::DevicesBusy, "waiting for suitable devices to come free".to_owned())
            }
        };
        Some(Waiting { reason, detail, gives_up: deadline })
    }
}

fn agent_view(agent: &Agent, now: Time) -> AgentView {
    let state = match agent.marks.gone {
        Some(gone) if gone.is_lost => AgentState::Lost,
        Some(_) => AgentState::Stopped,
        None if agent.session.is_none() || now >= agent.last_seen + SILENT_AFTER => {
            AgentState::Silent
        }
        None => AgentState::Connected,
    };
    AgentView {
        name: agent.name().clone(),
        version: agent.marks.version.clone(),
        connected: agent.session.is_some(),
        state,
        draining: agent.marks.drained || agent.draining.is_some(),
        reason: agent.draining.clone(),
        devices: agent.marks.gone.map_or(agent.devices.len(), |gone| gone.devices),
        attempts: agent.held.len(),
        last_seen: agent.last_seen,
    }
}

pub(super) fn device_state(agent: &Agent, device: &Device) -> DeviceState {
    let serial = &device.info.serial;
    let serving = agent.held.iter().find(|(_, held)| !held.stale && held.serials.contains(serial));
    match (serving, agent.quarantine(serial), agent.unusable(device)) {
        (Some((attempt, _)), ..) => DeviceState::Busy(attempt.clone()),
        (_, Some((until, fault)), _) => DeviceState::Quarantined { until, fault: fault.to_owned() },
        (.., Some(reason)) => DeviceState::Unavailable(reason.to_owned()),
        _ => DeviceState::Idle,
    }
}
