//! How attempts end, and what then becomes of their shards and devices.

use humantime::format_duration;

use super::{
    Scheduler,
    campaign::{Retry, Running},
    message::{AttemptId, Blame, Effect, Failure, Gist, News, ToAgent},
    record::{AttemptState, Change, Ending, Finding, Name, OpenShard, Outcome, Time},
    retries,
};

/// A cell is given up when this many of its shards fail in a row.
const FAILURES_TO_ABANDON: u32 = 5;
/// For a login that has worked before, as a back end can fail in passing.
const REFUSALS_TO_STOP: u32 = 3;
const STRIKES_TO_QUARANTINE: u32 = 3;

impl Scheduler {
    /// The fencing check: whether this is its shard's latest attempt, under way on this agent.
    pub(super) fn is_current(&self, id: &AttemptId, agent: &str) -> bool {
        let running = self.live.get(&id.campaign).and_then(|live| live.running.get(&id.shard));
        running.map(|running| &running.open.shard).is_some_and(|shard| {
            shard.latest() == id.number && shard.running().is_some_and(|run| *run.agent == *agent)
        })
    }

    pub(super) fn note_finding(&mut self, id: &AttemptId, finding: Finding) {
        let live = self.live.get_mut(&id.campaign);
        if let Some(changes) = live.and_then(|live| live.note_finding(id, finding)) {
            self.store(changes);
        }
    }

    /// An agent has let go of an attempt.
    pub(super) fn attempt_ended(
        &mut self,
        agent: &Name,
        id: AttemptId,
        runs_finished: u32,
        end: Result<Gist, Failure>,
        now: Time,
    ) {
        let held = self.agents.get_mut(agent).and_then(|agent| agent.held.remove(&id));
        let was_stale = held.is_some_and(|held| held.stale);
        if was_stale {
            self.farm_changed(agent);
        }
        self.to_fill.insert(agent.clone());
        let active = self.live.get(&id.campaign).is_some_and(|live| live.is_active());
        let mut accepted = false;
        match end {
            end if !self.is_current(&id, agent) => {
                let news = News::ResultRefused { attempt: id.clone(), agent: agent.clone() };
                self.effects.extend((was_stale && end.is_ok()).then_some(Effect::Tell(news)));
            }
            Ok(gist) if gist.partial && active => {
                let problem = "its agent stopped it early".to_owned();
                self.fail(&id, runs_finished, Failure { blame: Blame::Returned, problem }, now);
            }
            Ok(gist) => {
                self.accept(&id, runs_finished, gist, now);
                accepted = true;
            }
            Err(failure) => self.fail(&id, runs_finished, failure, now),
        }
        self.send(agent, ToAgent::Acknowledged { attempt: id, accepted });
    }

    /// Takes a running shard out of its campaign, with its attempt ended.
    fn close(
        &mut self,
        id: &AttemptId,
        (state, problem): (AttemptState, String),
        runs_finished: u32,
        now: Time,
    ) -> Option<(Running, Name, Vec<String>)> {
        let live = self.live.get_mut(&id.campaign)?;
        let mut running = live.running.remove(&id.shard)?;
        let shard = &mut running.open.shard;
        let attempt = shard.attempts.last_mut()?;
        attempt.runs_finished = match state {
            // A campaign's time can end a shard before its last run.
            AttemptState::Accepted if live.plan.time.is_none() => shard.runs,
            _ => runs_finished.max(running.counters.runs_finished).min(shard.runs),
        };
        (attempt.state, attempt.problem, attempt.ended) = (state, problem.clone(), Some(now));
        let (agent, serials) = (attempt.agent.clone(), attempt.serials.clone());
        let device_millis = now.0.saturating_sub(attempt.started.0) * serials.len() as u64;
        live.progress.tally.device_millis += device_millis;
        self.owners.entry(live.header.owner.clone()).or_default().device_millis += device_millis;
        let news = News::AttemptEnded { attempt: id.clone(), agent: agent.clone(), state, problem };
        self.effects.push(Effect::Tell(news));
        Some((running, agent, serials))
    }

    fn accept(&mut self, id: &AttemptId, runs_finished: u32, gist: Gist, now: Time) {
        for finding in gist.findings {
            self.note_finding(id, finding);
        }
        let (state, outcome) = match gist.partial {
            true => (AttemptState::Partial, Outcome::Cancelled),
            false => (AttemptState::Accepted, Outcome::Completed),
        };
        let closed = self.close(id, (state, String::new()), runs_finished, now);
        let (Some((Running { mut open, .. }, agent, serials)), Some(live)) =
            (closed, self.live.get_mut(&id.campaign))
        else {
            return;
        };
        let runs = open.shard.attempts.last().map_or(0, |attempt| attempt.runs_finished);
        let tally = &mut live.progress.tally;
        tally.runs += u64::from(runs);
        tally.steps = tally.steps.saturating_add(gist.steps);
        (open.shard.steps, open.shard.occurrences) = (gist.steps, gist.occurrences);
        open.shard.result = gist.hash;
        live.logins.insert(live.plan.cells[open.shard.cell].app, 0);
        let lessons = live.learn(&open.shard, gist.lessons);
        self.settle(open, outcome, lessons);
        self.forgive(&agent, &serials);
        self.wind_up(&id.campaign, now);
    }

    /// Ends a current attempt without a result.
    pub(super) fn fail(&mut self, id: &AttemptId, runs_finished: u32, failure: Failure, now: Time) {
        let Failure { blame, problem } = failure;
        let ending = self.ending_after(id, &blame);
        if let Some(ending) = ending {
            // Stored first, so that no leader ever retries a campaign that is known to be wrong.
            self.begin_stop(&id.campaign, ending, Some(problem.clone()), now);
        }
        let state = match blame {
            Blame::Returned => AttemptState::Returned,
            _ => AttemptState::Broken,
        };
        let closed = self.close(id, (state, problem.clone()), runs_finished, now);
        let Some((Running { mut open, avoid, .. }, agent, serials)) = closed else { return };
        let avoid = self.places_to_avoid(&open, avoid, (&agent, &blame), now);
        let Some(live) = self.live.get_mut(&id.campaign) else { return };
        live.progress.tally.broken_attempts += u64::from(state == AttemptState::Broken);
        retries::waive(&mut open.shard, &blame, !avoid.is_empty());
        if let Blame::Unfit(serial) = &blame {
            let unfit = &mut live.unfit[live.plan.cells[open.shard.cell].need];
            let refusing =
                if serials.contains(serial) { vec![serial.clone()] } else { serials.clone() };
            refusing.into_iter().for_each(|serial| unfit.add(&agent, serial, &problem));
            self.survey_due = true;
        }

        if ending.is_some() {
            self.settle(open, Outcome::Failed, None);
        } else if !live.is_active() {
            self.settle(open, Outcome::Cancelled, None);
        } else if retries::charged(&open.shard) >= live.plan.scheduling.attempts as usize {
            let (index, number) = (id.shard, id.number);
            live.note_problem(format!(
                "shard {index} was given up at attempt {number}, on agent {agent}: {problem}"
            ));
            self.settle(open, Outcome::Failed, None);
        } else {
            let not_before = now + retries::pause(&open.shard);
            let changes = vec![Change::Open(open.clone()), live.saved()];
            live.queue_retry(Retry { open, not_before, avoid });
            self.store(changes);
        }
        match blame {
            Blame::Device(serial) if serials.contains(&serial) => {
                self.strike(&agent, serial, &problem, now);
            }
            Blame::Unfit(_) => self.give_up_refused_work(&id.campaign, now),
            _ => {}
        }
        self.wind_up(&id.campaign, now);
    }

    /// How the campaign must end, if it cannot go on after this failure.
    fn ending_after(&mut self, id: &AttemptId, blame: &Blame) -> Option<Ending> {
        if *blame != Blame::Login {
            return (*blame == Blame::Input).then_some(Ending::Invalid);
        }
        let live = self.live.get_mut(&id.campaign)?;
        let app = live.plan.cells[live.running.get(&id.shard)?.open.shard.cell].app;
        match live.logins.get_mut(&app) {
            Some(refusals) => {
                *refusals += 1;
                (*refusals >= REFUSALS_TO_STOP).then_some(Ending::Incomplete)
            }
            None if live.progress.tally.completed > 0 => Some(Ending::Incomplete),
            None => Some(Ending::Invalid),
        }
    }

    /// Ends a current attempt that its agent may still be running.
    pub(super) fn break_off(&mut self, id: &AttemptId, agent: &Name, problem: String, now: Time) {
        if !self.is_current(id, agent) {
            return;
        }
        if let Some(held) = self.agents.get_mut(agent).and_then(|agent| agent.held.get_mut(id)) {
            held.stale = true;
        }
        self.farm_changed(agent);
        self.fail(id, 0, Failure { blame: Blame::Silence, problem: problem.clone() }, now);
        self.send(
            agent,
            ToAgent::Stop { attempt: id.clone(), want_result: false, reason: problem },
        );
    }

    pub(super) fn break_off_overdue_attempts(&mut self, now: Time) {
        let mut overdue = Vec::new();
        for live in self.live.values() {
            let (timeout, stall) = (live.plan.scheduling.attempt_timeout, self.timeouts.stall);
            for running in live.running.values() {
                let Some(attempt) = running.open.shard.running() else { continue };
                let problem = if now >= attempt.started + timeout {
                    format!("it ran for the whole attempt_timeout of {}", format_duration(timeout))
                } else if now >= running.moved_at + stall {
                    format!("it made no progress for {}", format_duration(stall))
                } else {
                    continue;
                };
                overdue.push((
                    live.attempt_id(&running.open.shard),
                    attempt.agent.clone(),
                    problem,
                ));
            }
        }
        for (id, agent, problem) in overdue {
            self.break_off(&id, &agent, problem, now);
        }
    }

    /// Gives a shard its outcome.
    pub(super) fn settle(&mut self, open: OpenShard, outcome: Outcome, also: Option<Change>) {
        let OpenShard { slot, campaign, mut shard } = open;
        let Some(live) = self.live.get_mut(&campaign) else { return };
        let (before, cell) = (live.cells[shard.cell], &mut live.cells[shard.cell]);
        let tally = &mut live.progress.tally;
        match outcome {
            Outcome::Completed => (tally.completed, cell.failures) = (tally.completed + 1, 0),
            Outcome::Failed => {
                (tally.failed, cell.failures) = (tally.failed + 1, cell.failures + 1)
            }
            Outcome::Cancelled => tally.cancelled += 1,
        }
        let hopeless = cell.failures >= FAILURES_TO_ABANDON && !cell.abandoned;
        if hopeless && live.plan.runs_per_cell != Some(cell.next_run) {
            cell.abandoned = true;
            live.note_problem(format!(
                "the other runs of cell {} were given up after {FAILURES_TO_ABANDON} shards failed in a row",
                shard.cell
            ));
        }
        shard.outcome = Some(outcome);
        let cell = (live.cells[shard.cell] != before).then(|| live.saved_cell(shard.cell));
        let changes = [Change::Settled(campaign, shard), Change::FreeSlot(slot), live.saved()];
        self.slots.free.push(slot);
        self.store(changes.into_iter().chain(cell).chain(also).collect());
    }

    fn strike(&mut self, name: &Name, serial: String, problem: &str, now: Time) {
        let Some(agent) = self.agents.get_mut(name) else { return };
        // Serials come and go on a host that makes emulators, and their strikes must not pile up.
        if agent.marks.strikes.len() > 2 * agent.devices.len() + 16 {
            agent.marks.strikes.retain(|old, _| agent.devices.contains_key(old) || *old == serial);
        }
        let strikes = agent.marks.strikes.entry(serial.clone()).or_default();
        strikes.count += 1;
        // Cut short, since all of a host's strikes are stored as one value.
        strikes.last = problem[..problem.floor_char_boundary(200)].to_owned();
        let repeats = strikes.count.checked_sub(STRIKES_TO_QUARANTINE);
        let length = |repeats: u32| self.timeouts.quarantine.saturating_mul(1 << repeats.min(6));
        strikes.quarantined_until = repeats.map(|repeats| now + length(repeats));
        let saved = agent.saved();
        self.store(vec![saved]);
        let news = repeats.map(|_| News::Quarantined { agent: name.clone(), serial });
        self.effects.extend(news.map(Effect::Tell));
        self.farm_changed(name);
    }

    /// Clears the strikes of devices.
    pub(super) fn forgive(&mut self, name: &Name, serials: &[String]) {
        let Some(agent) = self.agents.get_mut(name) else { return };
        let before = agent.marks.strikes.len();
        agent.marks.strikes.retain(|serial, _| !serials.contains(serial));
        if agent.marks.strikes.len() < before {
            let saved = agent.saved();
            self.store(vec![saved]);
            self.farm_changed(name);
        }
    }
}
