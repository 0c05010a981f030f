//! Decides what runs where. Events and the time go in and effects come out; there is no I/O here.
//!
//! After any number of events, call [`Scheduler::advance`] and carry out the effects in order.

mod agent;
mod attempts;
mod campaign;
mod census;
mod dispatch;
mod lifecycle;
mod membership;
pub mod message;
mod owners;
mod plan;
pub mod record;
mod retries;
mod supply;
#[cfg(test)]
mod tests;
mod unfit;
pub mod view;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use self::{
    agent::{Agent, Held},
    campaign::{Live, Retry, Running},
    message::{Counters, Effect, ToAgent},
    owners::Owner,
    plan::Need,
    record::{Change, Header, Name, Progress, Snapshot, Time, Trash, Usage},
};
use crate::config::Timeouts;
pub use census::Census;
pub use owners::UsageView;
pub use plan::Plan;

/// The state of a farm, as its leader sees it.
pub struct Scheduler {
    timeouts: Timeouts,
    live: BTreeMap<Name, Live>,
    ended: BTreeMap<Name, (Header, Progress)>,
    by_number: BTreeMap<u64, Name>,
    /// By owner and key.
    by_request_key: HashMap<(Name, String), Name>,
    owners: BTreeMap<Name, Owner>,
    quotas: BTreeMap<Name, u64>,
    trash: BTreeMap<Name, Trash>,
    agents: BTreeMap<Name, Agent>,
    slots: Slots,
    /// Counts grants.
    turn: u64,
    /// Agents that may have devices for work that waits.
    to_fill: BTreeSet<Name>,
    /// Why the farm cannot meet a need, if it cannot. Emptied whenever the farm changes.
    supply: HashMap<Need, Option<String>>,
    survey_due: bool,
    effects: Vec<Effect>,
}

/// Hands out the numbers under which open shards are stored, the last freed first.
#[derive(Default)]
struct Slots {
    free: Vec<u32>,
    next: u32,
}

impl Slots {
    fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.next += 1;
            self.next - 1
        })
    }
}

impl Scheduler {
    /// Goes on from what earlier leaders stored. Agents get a whole lease to come back in.
    pub fn restore(snapshot: Snapshot, timeouts: Timeouts, now: Time) -> Self {
        let taken: BTreeSet<u32> = snapshot.open.iter().map(|open| open.slot).collect();
        let next = taken.last().map_or(0, |last| last + 1);
        let mut this = Self {
            timeouts,
            live: BTreeMap::new(),
            ended: BTreeMap::new(),
            by_number: BTreeMap::new(),
            by_request_key: HashMap::new(),
            owners: BTreeMap::new(),
            quotas: BTreeMap::new(),
            trash: snapshot.trash.into_iter().map(|trash| (trash.id.clone(), trash)).collect(),
            agents: BTreeMap::new(),
            slots: Slots { free: (0..next).filter(|slot| !taken.contains(slot)).collect(), next },
            turn: 0,
            to_fill: BTreeSet::new(),
            supply: HashMap::new(),
            survey_due: true,
            effects: Vec::new(),
        };
        for Usage { owner, device_millis } in snapshot.usage {
            let deleted = Owner { device_millis, deleted_millis: device_millis, last_turn: 0 };
            this.owners.insert(owner, deleted);
        }
        for (header, progress) in snapshot.ended {
            this.index(&header, &progress);
            this.ended.insert(header.id.clone(), (header, progress));
        }
        for live in snapshot.live {
            this.index(&live.header, &live.progress);
            this.live.insert(live.header.id.clone(), Live::new(live));
        }
        for marks in snapshot.marks {
            let name = marks.agent.clone();
            let last_seen = marks.gone.map_or(now, |gone| gone.last_seen);
            this.agents.insert(name.clone(), Agent { marks, ..Agent::absent(name, last_seen) });
        }
        for open in snapshot.open {
            let Some(live) = this.live.get_mut(&open.campaign) else { continue };
            let Some(attempt) = open.shard.running() else {
                live.queue_retry(Retry { open, not_before: now, avoid: Vec::new() });
                continue;
            };
            let name = &attempt.agent;
            let agent = this.agents.entry(name.clone());
            let held = Held { serials: attempt.serials.clone(), stale: false };
            let agent = agent.or_insert_with(|| Agent::absent(name.clone(), now));
            agent.held.insert(live.attempt_id(&open.shard), held);
            let running =
                Running { open, counters: Counters::default(), moved_at: now, avoid: Vec::new() };
            live.running.insert(running.open.shard.index, running);
        }
        this
    }

    /// Acts on every deadline that has passed. Call it a few times a second.
    pub fn tick(&mut self, now: Time) {
        self.expire_agents(now);
        self.end_quarantines(now);
        self.break_off_overdue_attempts(now);
        self.release_cornered_retries(now);
        self.survey(now);
        for id in self.live.keys().cloned().collect::<Vec<_>>() {
            self.give_up_refused_work(&id, now);
            self.enforce_deadlines(&id, now);
            self.wind_up(&id, now);
        }
        self.offer_everywhere();
    }

    /// Grants what can be granted, and returns the effects of everything since the last call.
    pub fn advance(&mut self, now: Time) -> Vec<Effect> {
        if self.survey_due {
            self.survey(now);
        }
        self.dispatch(now);
        self.take_effects()
    }

    /// The effects so far, before anything is granted.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    fn index(&mut self, header: &Header, progress: &Progress) {
        let Header { id, owner, .. } = header;
        self.by_number.insert(header.number, id.clone());
        if let Some(request) = &header.request {
            self.by_request_key.insert((owner.clone(), request.key.clone()), id.clone());
        }
        self.owners.entry(owner.clone()).or_default().device_millis += progress.tally.device_millis;
    }

    fn offer_everywhere(&mut self) {
        if !self.live.is_empty() {
            self.to_fill.extend(self.agents.keys().cloned());
        }
    }

    /// Notes that what an agent can offer has changed.
    fn farm_changed(&mut self, agent: &Name) {
        self.supply.clear();
        self.survey_due = true;
        self.to_fill.insert(agent.clone());
    }

    fn store(&mut self, changes: Vec<Change>) {
        self.effects.push(Effect::Store(changes));
    }

    /// Says nothing to an agent that is away: it is brought up to date when it says hello.
    fn send(&mut self, agent: &str, message: ToAgent) {
        if let Some(session) = self.agents.get(agent).and_then(|agent| agent.session) {
            self.effects.push(Effect::Send(session, message));
        }
    }
}
