//! Agents joining, speaking and leaving.

use humantime::format_duration;

use super::{
    Scheduler,
    agent::{Agent, Held},
    message::{Blame, Effect, Failure, FromAgent, Hello, News, Pulse, Refusal, Session, ToAgent},
    record::{Name, Time},
};

impl Scheduler {
    /// An agent opened a stream. What it holds and what it is thought to hold are reconciled.
    pub fn hello(&mut self, session: Session, hello: Hello, now: Time) -> Result<(), Refusal> {
        let Hello { name, instance, version, inventory, attempts } = hello;
        let agent =
            self.agents.entry(name.clone()).or_insert_with(|| Agent::absent(name.clone(), now));
        if agent.session.is_some() && agent.instance != instance {
            return Err(Refusal::NameTaken(name));
        }
        let replaced = agent.session.replace(session);
        (agent.instance, agent.version, agent.last_seen) = (instance.clone(), version, now);
        agent.take_stock(inventory);
        let believed = std::mem::take(&mut agent.held);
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
                self.effects.push(Effect::Send(session, ToAgent::Dismissed));
                self.farm_changed(name);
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
            if let Some(device) = agent.devices.get_mut(&serial) {
                device.screenshot = Some((attempt.campaign.clone(), blob));
            }
        }
    }

    /// Forgets agents whose lease has run out, and takes back their attempts.
    pub(super) fn expire_agents(&mut self, now: Time) {
        let lease = self.timeouts.agent_lease;
        let silent = self.agents.values().filter(|agent| now >= agent.last_seen + lease);
        for name in silent.map(|agent| agent.name().clone()).collect::<Vec<_>>() {
            let Some(agent) = self.agents.get_mut(&name) else { continue };
            let (session, held) = (agent.session.take(), std::mem::take(&mut agent.held));
            let had_devices = !std::mem::take(&mut agent.devices).is_empty();
            // A drained agent stays listed, since it is to stay drained when it comes back.
            if !agent.marks.drained {
                let had_strikes = !std::mem::take(&mut agent.marks.strikes).is_empty();
                self.effects.extend(had_strikes.then(|| Effect::Store(vec![agent.saved()])));
                self.agents.remove(&name);
            }
            if had_devices {
                self.farm_changed(&name);
            }
            self.effects.extend(session.map(|session| Effect::Send(session, ToAgent::Dismissed)));
            if session.is_some() || !held.is_empty() {
                self.effects.push(Effect::Tell(News::AgentLost { agent: name.clone() }));
            }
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

    /// Stops or resumes giving an agent new work.
    pub fn drain(&mut self, name: &str, drained: bool) -> Result<(), Refusal> {
        let agent = self.agents.get_mut(name).ok_or_else(|| Refusal::NoAgent(name.to_owned()))?;
        agent.marks.drained = drained;
        let (name, saved) = (agent.name().clone(), agent.saved());
        self.store(vec![saved]);
        self.farm_changed(&name);
        Ok(())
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
