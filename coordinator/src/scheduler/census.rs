//! The whole farm in numbers, for metrics.

use std::collections::BTreeMap;

use super::{
    Scheduler, UsageView,
    campaign::Live,
    record::{Name, Time},
    view::{DeviceState, device_state},
};

/// The farm as it stands.
#[derive(Clone, Debug, Default)]
pub struct Census {
    pub agents: u64,
    /// Those that are listed as lost, and were not drained first.
    pub agents_down: u64,
    pub campaigns: u64,
    /// Those with work that no usable device suits.
    pub campaigns_without_devices: u64,
    /// Shards that could start if there were devices. A cell that only time limits counts as one.
    pub shards_queued: u64,
    pub shards_running: u64,
    /// The devices that are at work, and those that waiting work could use within its owner's quota.
    pub jvm_devices_wanted: u64,
    pub other_devices_wanted: u64,
    pub devices_idle: u64,
    pub devices_busy: u64,
    pub devices_unavailable: u64,
    pub devices_quarantined: u64,
    pub usage: Vec<UsageView>,
}

/// A campaign's shards that wait, and whether more would follow them for as long as it has time.
fn queued(live: &Live, now: Time) -> (u64, bool) {
    let (mut shards, mut is_endless) = (live.retries().len() as u64, false);
    for runs in (0..live.cells.len()).map(|cell| live.runs_left(cell, now)) {
        is_endless |= runs == u64::MAX;
        shards += match runs {
            u64::MAX => 1,
            runs => runs.div_ceil(live.plan.scheduling.runs_per_shard.into()),
        };
    }
    (shards, is_endless)
}

impl Scheduler {
    pub(crate) fn census(&self, now: Time) -> Census {
        let mut census =
            Census { campaigns: self.live.len() as u64, usage: self.usage(), ..Census::default() };
        let mut wanted = BTreeMap::<(&Name, bool), u64>::new();
        for live in self.live.values() {
            let ((queued, is_endless), running) = (queued(live, now), live.running.len() as u64);
            census.shards_running += running;
            census.shards_queued += queued;
            census.campaigns_without_devices +=
                u64::from(live.shortages.iter().any(Option::is_some));
            // It could use any number. An autoscaler ignores a rise of a tenth, so it asks for double.
            let more = if is_endless { queued.max(running) } else { queued };
            let is_jvm = live.plan.needs.iter().any(|need| need.selector.jvm);
            *wanted.entry((&live.header.owner, is_jvm)).or_default() +=
                (running + more) * live.plan.group_size();
        }
        for ((owner, is_jvm), devices) in wanted {
            let total = if is_jvm {
                &mut census.jvm_devices_wanted
            } else {
                &mut census.other_devices_wanted
            };
            *total += self.quotas.get(owner).map_or(devices, |quota| devices.min(*quota));
        }
        for agent in self.agents.values() {
            census.agents += u64::from(agent.session.is_some());
            let is_lost = agent.marks.gone.is_some_and(|gone| gone.is_lost);
            census.agents_down += u64::from(is_lost && !agent.marks.drained);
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
