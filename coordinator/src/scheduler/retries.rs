//! How often, when and where a shard is tried again.

use std::time::Duration;

use super::{
    Scheduler,
    agent::find_group,
    campaign::{Avoid, Live},
    message::Blame,
    record::{AttemptState, Name, OpenShard, Shard, Time},
};

/// Returned attempts beyond this many are charged, so that retries stay finite.
const FREE_RETURNS: usize = 20;
/// Likewise for broken attempts that are not the shard's fault.
const FREE_FAULTS: usize = 100;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long a retry holds out for other devices after a fault that may pass.
const AVOID_FOR: Duration = Duration::from_mins(5);

/// Marks the attempt that has just broken as free, if the next has every chance of doing better.
pub fn waive(shard: &mut Shard, blame: &Blame, can_go_elsewhere: bool) {
    let Some((latest, earlier)) = shard.attempts.split_last_mut() else { return };
    let got_further =
        earlier.iter().map(|it| it.runs_finished).max().unwrap_or(0) < latest.runs_finished;
    latest.is_free = match blame {
        Blame::Unfit(_) => true,
        Blame::Host => got_further || can_go_elsewhere,
        Blame::Device(_) | Blame::Silence => got_further,
        Blame::Input | Blame::Setup | Blame::Login | Blame::Returned => false,
    };
}

fn free_faults(shard: &Shard) -> usize {
    shard.attempts.iter().filter(|attempt| attempt.is_free).count().min(FREE_FAULTS)
}

/// How many of its attempts count against the campaign's limit.
pub fn charged(shard: &Shard) -> usize {
    let returned = shard.attempts.iter().filter(|it| it.state == AttemptState::Returned).count();
    shard.attempts.len() - returned.min(FREE_RETURNS) - free_faults(shard)
}

/// How long to wait before its next attempt.
pub fn pause(shard: &Shard) -> Duration {
    let doublings = (shard.attempts.len() - free_faults(shard)).saturating_sub(1);
    FIRST_PAUSE.saturating_mul(2u32.saturating_pow(doublings as u32)).min(LONGEST_PAUSE)
}

impl Scheduler {
    /// Where a retry should not go, provided that it has somewhere else to go.
    pub(super) fn places_to_avoid(
        &self,
        open: &OpenShard,
        mut avoid: Vec<Avoid>,
        (agent, blame): (&Name, &Blame),
        now: Time,
    ) -> Vec<Avoid> {
        let (agent, for_a_while) = (agent.clone(), Some(now + AVOID_FOR));
        avoid.extend(match blame {
            Blame::Device(serial) => {
                Some(Avoid { agent, serial: Some(serial.clone()), until: for_a_while })
            }
            Blame::Silence | Blame::Setup => {
                Some(Avoid { agent, serial: None, until: for_a_while })
            }
            Blame::Host => Some(Avoid { agent, serial: None, until: None }),
            Blame::Input | Blame::Login | Blame::Unfit(_) | Blame::Returned => None,
        });
        let Some(live) = self.live.get(&open.campaign) else { return Vec::new() };
        if self.has_place_for(live, &open.shard, &avoid, now) { avoid } else { Vec::new() }
    }

    fn has_place_for(&self, live: &Live, shard: &Shard, avoid: &[Avoid], now: Time) -> bool {
        let need = live.plan.cells[shard.cell].need;
        self.agents.iter().any(|(name, agent)| {
            let others = agent.usable().filter(|device| {
                live.unfit[need].allows(name, device)
                    && !avoid.iter().any(|place| place.covers(name, &device.info.serial, now))
            });
            find_group(others, &live.plan.needs[need]).is_some()
        })
    }

    /// Lets retries go back to where they failed, if every other place has left the farm since.
    pub(super) fn release_cornered_retries(&mut self, now: Time) {
        let mut cornered = Vec::new();
        for (id, live) in &self.live {
            let avoiding = live.retries().filter(|retry| !retry.avoid.is_empty());
            let stuck =
                avoiding.filter(|it| !self.has_place_for(live, &it.open.shard, &it.avoid, now));
            cornered.extend(stuck.map(|retry| (id.clone(), retry.open.shard.index)));
        }
        for (id, index) in cornered {
            let retry = self.live.get_mut(&id).and_then(|live| live.retry_mut(index));
            retry.into_iter().for_each(|retry| retry.avoid.clear());
        }
    }
}
