//! Gives free devices to the campaign that deserves them most.

use std::{cmp::Ordering, collections::VecDeque};

use super::{
    Scheduler,
    agent::{Agent, Device, Held, find_group},
    campaign::{Avoid, Live, Running},
    message::{Assignment, Counters, ToAgent},
    record::{Attempt, AttemptState, Change, Name, OpenShard, Time},
};

enum Work {
    Retry { index: u64 },
    New { cell: usize },
}

struct Grant {
    campaign: Name,
    work: Work,
    serials: Vec<String>,
}

impl Scheduler {
    /// Agents take turns, so that a small campaign spreads over hosts.
    pub(super) fn dispatch(&mut self, now: Time) {
        let mut queue: VecDeque<_> = std::mem::take(&mut self.to_fill).into_iter().collect();
        while let Some(name) = queue.pop_front() {
            if let Some(grant) = self.agents.get(&name).and_then(|agent| self.choose(agent, now)) {
                self.grant(&name, grant, now);
                queue.push_back(name);
            }
        }
    }

    fn choose(&self, agent: &Agent, now: Time) -> Option<Grant> {
        let mut free = agent.free();
        if free.is_empty() {
            return None;
        }
        let held = self.devices_by_owner();
        let may_have_more = |live: &&Live| self.is_within_quota(live, held[&live.header.owner]);
        let mut queue: Vec<_> =
            self.live.values().filter(|live| live.waits(now)).filter(may_have_more).collect();
        // Owners come before priorities, or each would raise its own.
        let share = |live: &Live| {
            let owner = &live.header.owner;
            (held[owner], self.owners.get(owner).map(|owner| owner.last_turn))
        };
        queue.sort_by(|a, b| share(a).cmp(&share(b)).then_with(|| self.by_desert(a, b)));
        let most = queue.iter().map(|live| held[&live.header.owner]).max().unwrap_or(0);
        for live in queue {
            if let Some((work, serials)) = place(live, agent.name(), &free, now) {
                return Some(Grant { campaign: live.header.id.clone(), work, serials });
            }
            let is_behind = held[&live.header.owner] + live.plan.group_size() <= most;
            if live.running.is_empty() || is_behind {
                reserve(live, agent, &mut free, now);
            }
        }
        None
    }

    /// Orders one owner's campaigns.
    ///
    /// The fewest devices for its priority come first. Among equals, as all are when there are
    /// more campaigns than groups, the longest wait for its priority does, so none starves.
    fn by_desert(&self, a: &Live, b: &Live) -> Ordering {
        let priority = |live: &Live| u64::from(live.header.priority);
        let wait = |live: &Live| (self.turn + 1 - live.last_turn) * priority(live);
        (a.devices_in_use() * priority(b))
            .cmp(&(b.devices_in_use() * priority(a)))
            .then_with(|| wait(b).cmp(&wait(a)))
            .then_with(|| priority(b).cmp(&priority(a)))
            .then_with(|| a.header.number.cmp(&b.header.number))
    }

    fn grant(&mut self, name: &Name, Grant { campaign, work, serials }: Grant, now: Time) {
        let (Some(live), Some(agent)) = (self.live.get_mut(&campaign), self.agents.get_mut(name))
        else {
            return;
        };
        let (mut open, avoid, cell) = match work {
            Work::Retry { index } => {
                let Some(retry) = live.take_retry(index) else { return };
                (retry.open, retry.avoid, None)
            }
            Work::New { cell } => {
                let shard = live.make_shard(cell, now);
                let open = OpenShard { slot: self.slots.take(), campaign, shard };
                (open, Vec::new(), Some(live.saved_cell(cell)))
            }
        };
        open.shard.attempts.push(Attempt {
            agent: name.clone(),
            instance: agent.instance.clone(),
            serials: serials.clone(),
            state: AttemptState::Running,
            problem: String::new(),
            runs_finished: 0,
            started: now,
            ended: None,
            is_free: false,
        });
        let assignment = Assignment {
            attempt: live.attempt_id(&open.shard),
            time_limit: live.time_limit(&open.shard, now),
            document: live.document.json.clone(),
            cell: open.shard.cell,
            first_run: open.shard.first_run,
            runs: open.shard.runs,
            serials: serials.clone(),
            lessons: live.lessons_for(open.shard.cell),
            traceparent: live.header.traceparent.clone(),
            owner: live.header.owner.clone(),
        };
        agent.held.insert(assignment.attempt.clone(), Held { serials, stale: false });
        self.turn += 1;
        live.last_turn = self.turn;
        self.owners.entry(live.header.owner.clone()).or_default().last_turn = self.turn;
        let changes = [Change::Open(open.clone()), live.saved()].into_iter().chain(cell).collect();
        let running = Running { open, counters: Counters::default(), moved_at: now, avoid };
        live.running.insert(assignment.attempt.shard, running);
        self.store(changes);
        self.send(name, ToAgent::Assignment(assignment));
    }
}

/// Finds work of a campaign that fits some of `free`: a retry if there is one, else a new shard.
fn place(live: &Live, agent: &str, free: &[&Device], now: Time) -> Option<(Work, Vec<String>)> {
    let plan = &live.plan;
    let mut hopeless: Vec<bool> = live.shortages.iter().map(Option::is_some).collect();
    let mut group_for = |cell: usize, avoid: &[Avoid]| {
        let need = plan.cells[cell].need;
        let fit = free.iter().copied().filter(|device| {
            live.unfit[need].allows(agent, device)
                && !avoid.iter().any(|place| place.covers(agent, &device.info.serial, now))
        });
        let group = if hopeless[need] { None } else { find_group(fit, &plan.needs[need]) };
        hopeless[need] |= group.is_none() && avoid.is_empty();
        group
    };
    for retry in live.retries().filter(|retry| live.is_active() && retry.not_before <= now) {
        let shard = &retry.open.shard;
        if let Some(serials) = group_for(shard.cell, &retry.avoid) {
            return Some((Work::Retry { index: shard.index }, serials));
        }
    }
    (live.next_cell..plan.cells.len())
        .chain(0..live.next_cell)
        .filter(|cell| live.may_make_shard(*cell, now))
        .find_map(|cell| Some((Work::New { cell }, group_for(cell, &[])?)))
}

/// Keeps back devices that could be part of a group for a campaign that has none, or whose owner
/// has less than its share. Otherwise single-device campaigns would take each as it came free.
fn reserve(live: &Live, agent: &Agent, free: &mut Vec<&Device>, now: Time) {
    let ready = live.retries().filter(|retry| retry.not_before <= now);
    let cells = (0..live.plan.cells.len()).filter(|cell| live.may_make_shard(*cell, now));
    let mut wanted = vec![false; live.plan.needs.len()];
    for cell in cells.chain(ready.map(|retry| retry.open.shard.cell)) {
        let need = live.plan.cells[cell].need;
        wanted[need] = live.shortages[need].is_none();
    }
    let own = agent.held.iter().filter(|(attempt, _)| attempt.campaign == live.header.id);
    let own: Vec<_> = own.flat_map(|(_, held)| &held.serials).collect();
    let mut to_gain: Vec<_> = agent.usable().filter(|it| !own.contains(&&it.info.serial)).collect();
    to_gain.sort_by_key(|device| free.iter().all(|it| it.info.serial != device.info.serial));
    for position in (0..wanted.len()).filter(|position| wanted[*position]) {
        let need = &live.plan.needs[position];
        let is_fit = |device: &&Device| live.unfit[position].allows(agent.name(), device);
        if find_group(free.iter().copied().filter(is_fit), need).is_none()
            && let Some(group) = find_group(to_gain.iter().copied().filter(is_fit), need)
        {
            free.retain(|device| !group.contains(&device.info.serial));
        }
    }
}
