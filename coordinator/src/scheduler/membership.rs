//! Agents joining, speaking and leaving.

use std::time::Duration;

use humantime::format_duration;

use super::{
    Scheduler,
    agent::{Agent, Held, Screenshot},
    message::{Blame, Effect, Failure, FromAgent, Hello, News, Pulse, Refusal, Session, ToAgent},
    record::{Change, Gone, Name, Time},
};

/// How long an agent that is gone stays listed.
const REMEMBER_FOR: Duration = Duration::from_hours(7 * 24);

impl Scheduler {
    /// An agent opened a stream. What it holds and what it is thought to hold are reconciled.
    pub fn hello(&mut self, session: Session, hello: Hello, now: Time) -> Result<(), Refusal> {
        let Hello { name, instance, version, inventory, attempts } = hello;
        let is_new = !self.agents.contains_key(&name);
        let agent =
            self.agents.entry(name.clone()).or_insert_with(|| Agent::absent(name.clone(), now));
        if agent.instance != instance {
            if agent.session.is_some() {
                return Err(Refusal::NameTaken(name));
            }
            let unfit = self.live.values_mut().flat_map(|live| &mut live.unfit);
            unfit.for_each(|unfit| unfit.forget(&name));
        }
        let replaced = agent.session.replace(session);
        (agent.instance, agent.last_seen) = (instance.clone(), now);
        agent.take_stock(inventory);
        let believed = std::mem::take(&mut agent.held);
        // Stored, so that a later leader misses it if it does not come back.
        if agent.marks.gone.take().is_some() || agent.marks.version != version || is_new {
            agent.marks.version = version;
            self.effects.push(Effect::Store(vec![agent.saved()]));
        }
        self.effects.extend(replaced.map(|old| Effect::Send(old, ToAgent::Dismissed)));
        self.send(&name, ToAgent::Welcome);
        self.farm_changed(&name);

        for id in believed.keys().filter(|id| !attempts.contains_key(id)) {
            if !self.is_current(id, &name) {
                continue;
            }
            let running = self.live.get(&id.campaign).and_then(|live| live.running.get(&id.shard));
            let granted_to = running.and_then(|running| running.open.shard.running());
            let (blame, problem) = match granted_to.is_some_and(|one| one.instance == instance) {
                true => (Blame::Returned, format!("it never reached agent {name}")),
                false => (Blame::Silence, format!("agent {name} restarted")),
            };
            self.fail(id, 0, Failure { blame, problem }, now);
        }
        for (attempt, serials) in attempts {
            let stale = !self.is_current(&attempt, &name);
            if let Some(agent) = self.agents.get_mut(&name) {
                agent.held.insert(attempt.clone(), Held { serials, stale });
            }
            if stale {
                let reason = "the attempt is no longer current".to_owned();
                self.send(&name, ToAgent::Stop { attempt, want_result: false, reason });
            } else if self.live.get(&attempt.campaign).is_some_and(|live| !live.is_active()) {
                self.ask_for_partial_result(&name, attempt);
            }
        }
        Ok(())
    }

    /// An agent said something on a stream.
    pub fn hear(&mut self, name: &Name, session: Session, message: FromAgent, now: Time) {
        let agent = self.agents.get_mut(name).filter(|agent| agent.session == Some(session));
        let Some(agent) = agent else { return };
        if !matches!(message, FromAgent::Closed) {
            agent.last_seen = now;
        }
        match message {
            FromAgent::Inventory(inventory) => {
                agent.take_stock(inventory);
                self.farm_changed(name);
            }
            FromAgent::Heartbeat { sequence, attempts } => {
                for pulse in attempts {
                    self.take_pulse(name, pulse, now);
                }
                self.send(name, ToAgent::LeaseRenewed(sequence));
            }
            FromAgent::Finding(attempt, finding) => {
                if self.is_current(&attempt, name) {
                    self.note_finding(&attempt, finding);
                }
            }
            FromAgent::Ended { attempt, runs_finished, end } => {
                self.attempt_ended(name, attempt, runs_finished, end, now);
            }
            FromAgent::Closed => {
                agent.session = None;
                let has_stopped = agent.is_leaving && agent.held.is_empty();
                self.effects.push(Effect::Send(session, ToAgent::Dismissed));
                self.farm_changed(name);
                if has_stopped {
                    self.mark_gone(name);
                }
            }
        }
    }

    fn take_pulse(&mut self, name: &str, pulse: Pulse, now: Time) {
        let Pulse { attempt, counters, screenshots } = pulse;
        if !self.is_current(&attempt, name) {
            return;
        }
        let live = self.live.get_mut(&attempt.campaign);
        if let Some(live) = live
            && let Some(running) = live.running.get_mut(&attempt.shard)
            && running.counters != counters
        {
            if running.counters.steps == 0 && counters.steps > 0 {
                live.logins.insert(live.plan.cells[running.open.shard.cell].app, 0);
            }
            (running.counters, running.moved_at) = (counters, now);
        }
        let Some(agent) = self.agents.get_mut(name) else { return };
        for (serial, blob) in screenshots {
            if let Some(device) = agent.devices.get_mut(&serial)
                && device
                    .screenshot
                    .as_ref()
                    .is_none_or(|known| (known.blob, &known.campaign) != (blob, &attempt.campaign))
            {
                let campaign = attempt.campaign.clone();
                device.screenshot = Some(Screenshot { campaign, blob, taken: now });
            }
        }
    }

    /// Drops an agent's devices, and keeps it listed as lost or stopped.
    fn mark_gone(&mut self, name: &Name) {
        let Some(agent) = self.agents.get_mut(name) else { return };
        let devices = std::mem::take(&mut agent.devices).len();
        agent.marks.gone =
            Some(Gone { last_seen: agent.last_seen, is_lost: !agent.is_leaving, devices });
        agent.draining = None;
        self.effects.push(Effect::Store(vec![agent.saved()]));
        self.farm_changed(name);
    }

    /// Takes an agent that is gone off the list.
    pub fn forget(&mut self, name: &str) -> Result<(), Refusal> {
        let agent = self.agents.get(name).ok_or_else(|| Refusal::NoAgent(name.to_owned()))?;
        let name = agent.name().clone();
        if agent.marks.gone.is_none() {
            return Err(Refusal::NotGone(name));
        }
        self.agents.remove(&name);
        self.store(vec![Change::DropMarks(name)]);
        Ok(())
    }

    /// Takes back the attempts of agents whose lease has run out, and forgets those long gone.
    pub(super) fn expire_agents(&mut self, now: Time) {
        // A drained agent stays listed, since it is to stay drained when it comes back.
        let old = self.agents.extract_if(.., |_, agent| {
            agent.marks.gone.is_some()
                && !agent.marks.drained
                && now >= agent.last_seen + REMEMBER_FOR
        });
        self.effects.extend(old.map(|(name, _)| Effect::Store(vec![Change::DropMarks(name)])));

        let lease = self.timeouts.agent_lease;
        let present = self.agents.values().filter(|agent| agent.marks.gone.is_none());
        let silent = present.filter(|agent| now >= agent.last_seen + lease);
        for name in silent.map(|agent| agent.name().clone()).collect::<Vec<_>>() {
            let Some(agent) = self.agents.get_mut(&name) else { continue };
            let (session, held) = (agent.session.take(), std::mem::take(&mut agent.held));
            self.mark_gone(&name);
            self.effects.extend(session.map(|session| Effect::Send(session, ToAgent::Dismissed)));
            self.effects.push(Effect::Tell(News::AgentLost { agent: name.clone() }));
            for attempt in held.keys() {
                let problem = format!("agent {name} was silent for {}", format_duration(lease));
                self.break_off(attempt, &name, problem, now);
            }
        }
    }

    /// Re-admits devices on probation: they keep their strikes until an attempt succeeds on them.
    pub(super) fn end_quarantines(&mut self, now: Time) {
        let mut changed = Vec::new();
        for (name, agent) in &mut self.agents {
            for strikes in agent.marks.strikes.values_mut() {
                if strikes.quarantined_until.take_if(|until| now >= *until).is_some() {
                    changed.push(name.clone());
                }
            }
        }
        for name in changed {
            self.farm_changed(&name);
        }
    }

    /// Stops or resumes giving an agent new work. Says whether that changed anything.
    pub fn drain(&mut self, name: &str, drained: bool) -> Result<bool, Refusal> {
        let agent = self.agents.get_mut(name).ok_or_else(|| Refusal::NoAgent(name.to_owned()))?;
        let was_drained = std::mem::replace(&mut agent.marks.drained, drained);
        let (name, saved) = (agent.name().clone(), agent.saved());
        self.store(vec![saved]);
        self.farm_changed(&name);
        Ok(was_drained != drained)
    }

    /// Ends a device's quarantine and clears its strikes.
    pub fn readmit(&mut self, name: &str, serial: &str) -> Result<(), Refusal> {
        let agent = self.agents.get(name).ok_or_else(|| Refusal::NoAgent(name.to_owned()))?;
        if !agent.devices.contains_key(serial) {
            return Err(Refusal::NoDevice { agent: name.to_owned(), serial: serial.to_owned() });
        }
        self.forgive(&agent.name().clone(), &[serial.to_owned()]);
        Ok(())
    }
}
