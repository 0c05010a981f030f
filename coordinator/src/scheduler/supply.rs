//! Works out which needs the farm cannot meet, and says why.

use std::collections::BTreeMap;

use super::{
    Scheduler,
    agent::{Agent, find_group},
    campaign::Shortage,
    plan::Need,
    record::{Name, Time},
    unfit::Unfit,
};

impl Scheduler {
    /// Brings every campaign's shortages up to date.
    pub(super) fn survey(&mut self, now: Time) {
        self.survey_due = false;
        for live in self.live.values_mut() {
            let mut wanted = vec![false; live.plan.needs.len()];
            for (position, cell) in live.plan.cells.iter().enumerate() {
                wanted[cell.need] |= live.cell_waits(position, now);
            }
            let needs = live.plan.needs.iter().zip(wanted);
            for (((need, wanted), unfit), shortage) in
                needs.zip(&live.unfit).zip(&mut live.shortages)
            {
                if wanted && !self.supply.contains_key(need) {
                    self.supply.insert(need.clone(), lack(&self.agents, need));
                }
                let lacking = || self.supply.get(need).cloned().flatten();
                let detail = wanted
                    .then(|| lacking().or_else(|| refusal(&self.agents, need, unfit)))
                    .flatten();
                let since = shortage.as_ref().map_or(now, |shortage| shortage.since);
                *shortage = detail.map(|detail| Shortage { since, detail });
            }
        }
    }
}

/// Why the usable devices that meet a need will not do. None if some would.
fn refusal(agents: &BTreeMap<Name, Agent>, need: &Need, unfit: &Unfit) -> Option<String> {
    let problem = unfit.problem()?;
    let has_group = |(name, agent): (&Name, &Agent)| {
        find_group(agent.usable().filter(|device| unfit.allows(name, device)), need).is_some()
    };
    (!agents.iter().any(has_group)).then(|| format!("devices that can take the app; {problem}"))
}

/// Why no host could meet a need even if it were idle. None if one could.
fn lack(agents: &BTreeMap<Name, Agent>, need: &Need) -> Option<String> {
    if agents.values().any(|agent| find_group(agent.usable(), need).is_some()) {
        return None;
    }
    let devices =
        agents.values().flat_map(|agent| agent.devices.values().map(move |device| (agent, device)));
    let candidates = devices
        .clone()
        .filter(|(_, device)| need.selector.matches(&device.info) || device.is_unknown());
    let unusable = candidates.clone().find_map(|(agent, device)| {
        let (serial, host) = (&device.info.serial, agent.name());
        Some(format!("{serial} on {host} cannot be used: {}", agent.unusable(device)?))
    });
    let advice = need.selector.jvm_advice(devices.clone().map(|(_, device)| &device.info));
    let cause = match (devices.count(), candidates.count(), unusable) {
        (0, ..) if agents.values().all(|agent| agent.session.is_none()) => {
            "no agent is connected".to_owned()
        }
        (0, ..) => match agents.values().find_map(|it| Some((it.name(), it.draining.as_ref()?))) {
            Some((host, reason)) => format!("no agent has any device, and {host} says: {reason}"),
            None => "no agent has any device".to_owned(),
        },
        (all, 0, _) => format!("none of the farm's {all} matches"),
        (.., Some(unusable)) => unusable,
        (_, 1, None) => "only one matches".to_owned(),
        (_, matching, None) => {
            format!("the {matching} that match are unlike or on different hosts")
        }
    };
    let group = match need.size {
        1 => "a device".to_owned(),
        size => format!("{size} like devices on one host"),
    };
    Some(format!("{group} ({}); {cause}{advice}", need.selector))
}
