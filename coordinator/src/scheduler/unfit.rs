//! Devices that are healthy and yet cannot take an app, and what is done when no other is left.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Scheduler,
    agent::{Agent, Device, find_group},
    plan::Need,
    record::{Ending, Name, Time},
};

/// The devices that have refused one app. A new leader finds them out afresh.
#[derive(Clone, Default)]
pub struct Unfit {
    serials: BTreeMap<Name, BTreeSet<String>>,
    /// Why the latest did.
    problem: String,
}

impl Unfit {
    pub fn add(&mut self, agent: &Name, serial: String, problem: &str) {
        self.serials.entry(agent.clone()).or_default().insert(serial);
        problem.clone_into(&mut self.problem);
    }

    /// An agent that has restarted may have been given what it lacked.
    pub fn forget(&mut self, agent: &str) {
        self.serials.remove(agent);
    }

    /// Why devices refuse the app, if any has.
    pub fn problem(&self) -> Option<&str> {
        (!self.serials.is_empty()).then_some(&self.problem)
    }

    pub fn allows(&self, agent: &str, device: &Device) -> bool {
        self.serials.get(agent).is_none_or(|serials| !serials.contains(&device.info.serial))
    }

    /// Whether an agent has, or may soon have, a group that has not refused the app.
    /// One that is restarting may, if it had not refused before it went.
    fn leaves_hope_in(&self, agent: &Agent, need: &Need, may_return: bool) -> bool {
        let others = || agent.devices.values().filter(|device| self.allows(agent.name(), device));
        agent.is_awaited()
            || (may_return && !self.serials.contains_key(agent.name()))
            || others().any(Device::is_unknown)
            || find_group(others(), need).is_some()
    }
}

impl Scheduler {
    /// Gives up the work that every suitable device of the farm has refused.
    pub(super) fn give_up_refused_work(&mut self, id: &Name, now: Time) {
        let Some(live) = self.live.get(id).filter(|live| live.is_active()) else { return };
        let may_return = |agent: &Agent| {
            agent.marks.gone.is_some() && now < agent.last_seen + live.plan.scheduling.device_wait
        };
        let is_hopeless = |need: &usize| {
            let (unfit, need) = (&live.unfit[*need], &live.plan.needs[*need]);
            let has_hope = |agent| unfit.leaves_hope_in(agent, need, may_return(agent));
            unfit.problem().is_some() && !self.agents.values().any(has_hope)
        };
        for need in (0..live.unfit.len()).filter(is_hopeless).collect::<Vec<_>>() {
            self.give_up_refused(id, need, now);
        }
    }

    /// Ends the campaign as wrong if that is all of it, and else gives up only these cells.
    pub(super) fn give_up_refused(&mut self, id: &Name, need: usize, now: Time) {
        let Some(live) = self.live.get_mut(id) else { return };
        let problem = std::mem::take(&mut live.unfit[need]).problem;
        if live.plan.needs.len() == 1 && live.progress.tally.completed == 0 {
            self.begin_stop(id, Ending::Invalid, Some(problem.clone()), now);
        }
        self.give_up_need(id, need, problem);
    }
}
