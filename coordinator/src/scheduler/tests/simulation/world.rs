//! One history: a farm, its users, and chance.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IteratorRandom};
use tandem_shared::result::Lesson;

use super::host::Host;
use crate::{
    config::Timeouts,
    scheduler::{
        Plan, Scheduler,
        message::{AttemptId, Blame, Effect, Failure, FromAgent, Gist, News, Session, ToAgent},
        record::{
            AttemptState, Change, Document, Ending, Finding, Header, Name, Outcome, Phase,
            Snapshot, Time,
        },
        tests::{
            campaign, device,
            ledger::{Entry, Ledger, Verdict, promise},
            submission,
        },
    },
};

pub(crate) const ONLY_THE_LATEST_COUNTS: &str =
    "only the result of a shard's latest attempt is accepted";
const STEPS: usize = 60;

pub type Submission = (Header, Document, Plan);
/// How often each thing of interest happened.
pub type Seen = BTreeMap<&'static str, u64>;

#[derive(Clone, Copy, PartialEq)]
pub enum Fencing {
    Kept,
    /// Any result is taken for that of its shard's running attempt, as it would be with no check.
    Removed,
}

/// What users may submit.
pub fn campaigns() -> Vec<Submission> {
    let documents = [
        "runs = 5",
        "runs = 3\nsingle_device = true\nscheduling.attempts = 2",
        "runs = 2\ndevices = [{api = 30}, {api = 34}]\nscheduling.device_wait = '90s'",
        "runs = 2\napps = [{package = 'a'}, {package = 'b'}]\nscheduling.attempt_timeout = '25s'",
        "time = '15s'\nscheduling.priority = 50",
        "runs = 6\nscheduling.deadline = '2m'",
    ];
    documents.iter().map(|toml| submission("", toml, &campaign(toml))).collect()
}

/// Differs for each attempt at a shard, so that a stored result shows whose it is.
fn signature(number: u32) -> u64 {
    100 + u64::from(number)
}

enum Pending {
    Effect(Effect),
    /// The answer to a submission with this request key.
    Accepted(String, Name),
}

pub struct World<'a> {
    pub ledger: Ledger,
    pub seen: Seen,
    /// Every stored step, if wanted.
    pub log: Option<Vec<Vec<Change>>>,
    rng: SmallRng,
    fencing: Fencing,
    /// Every attempt ends in a device fault until the faults end.
    ailing: bool,
    now: Time,
    scheduler: Scheduler,
    /// What the leader has decided and not yet carried out.
    pending: VecDeque<Pending>,
    hosts: Vec<Host>,
    sessions: Session,
    campaigns: Vec<&'a Submission>,
    acknowledged: BTreeMap<String, Name>,
    /// Each with the term in which it was sent.
    assigned: BTreeMap<AttemptId, u32>,
    accepted: BTreeSet<(Name, u64)>,
    term: u32,
}

impl<'a> World<'a> {
    pub fn new(seed: u64, campaigns: &'a [Submission], fencing: Fencing) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let hosts = (0..rng.random_range(1..=3)).map(|host| {
            let apis = [30, 30, 30, 34, 34].into_iter().take(rng.random_range(2..=5));
            Host::new(
                &format!("h{host}"),
                apis.zip(0..).map(|(api, n)| device(&format!("d{n}"), api)),
            )
        });
        Self {
            hosts: hosts.collect(),
            campaigns: campaigns.iter().choose_multiple(&mut rng, 2),
            scheduler: Scheduler::restore(Snapshot::default(), Timeouts::default(), Time(0)),
            ailing: rng.random_ratio(1, 6),
            rng,
            fencing,
            now: Time(0),
            ledger: Ledger::default(),
            seen: Seen::new(),
            log: None,
            pending: VecDeque::new(),
            sessions: 0,
            acknowledged: BTreeMap::new(),
            assigned: BTreeMap::new(),
            accepted: BTreeSet::new(),
            term: 0,
        }
    }

    fn note(&mut self, what: &'static str) {
        *self.seen.entry(what).or_default() += 1;
    }

    /// A stretch of time in which anything may go wrong.
    pub(crate) fn suffer(&mut self) -> Verdict {
        self.submit();
        for _ in 0..STEPS {
            let host = self.rng.random_range(0..self.hosts.len());
            match self.rng.random_range(0..100) {
                0..5 => self.submit(),
                5..9 => self.change_leader(),
                9..12 => self.hang_up(host),
                12..14 => {
                    self.hosts[host].crash();
                    self.hang_up(host);
                }
                14..21 => self.hosts[host].cut_off ^= true,
                21..23 => self.toggle_device(host),
                23 => self.meddle(host),
                24..39 => {
                    let millis = self.rng.random_range(0..25_000);
                    self.pass(Duration::from_millis(millis));
                }
                39..62 => self.end_an_attempt(host, true),
                _ => self.exchange(host)?,
            }
            let carried_out = self.rng.random_range(0..12);
            self.carry_out(carried_out)?;
        }
        Ok(())
    }

    /// The faults end, and then so must every campaign.
    pub(crate) fn recover(&mut self) -> Verdict {
        for round in 0.. {
            promise(round < 200, "every campaign reaches a final state")?;
            for host in 0..self.hosts.len() {
                self.hosts[host].cut_off = false;
                while !self.hosts[host].running.is_empty() {
                    self.end_an_attempt(host, false);
                }
                self.exchange(host)?;
            }
            self.pass(Duration::from_secs(if round < 10 { 5 } else { 20 }));
            self.carry_out(usize::MAX)?;
            if self.scheduler.live.is_empty() {
                break;
            }
        }
        let survived = self.acknowledged.values().all(|id| self.ledger.campaigns.contains_key(id));
        promise(survived, "an acknowledged campaign survives")?;
        for (id, entry) in std::mem::take(&mut self.ledger.campaigns) {
            let ending = audit(&entry, &self.ledger.plans[&id])?;
            self.note(["Completed", "Incomplete", "Cancelled", "Invalid"][ending as usize]);
        }
        Ok(())
    }

    fn decide(&mut self) {
        self.pending.extend(self.scheduler.advance(self.now).into_iter().map(Pending::Effect));
    }

    fn submit(&mut self) {
        let (header, document, plan) = self.campaigns[self.rng.random_range(0..2)].clone();
        let id: Name = format!("c{:02}", self.ledger.plans.len()).into();
        let key = header.request.clone().unwrap().key;
        self.ledger.plans.insert(id.clone(), plan.clone());
        let id = self.scheduler.submit(Header { id, ..header }, document, plan, self.now).unwrap();
        self.decide();
        self.pending.push_back(Pending::Accepted(key, id));
    }

    fn meddle(&mut self, host: usize) {
        match self.scheduler.live.keys().next().cloned() {
            Some(id) if self.rng.random() => drop(self.scheduler.cancel(&id, self.now)),
            _ => drop(self.scheduler.drain(&self.hosts[host].name, self.rng.random())),
        }
        self.decide();
    }

    fn change_leader(&mut self) {
        if self.pending.drain(..).any(|one| matches!(one, Pending::Effect(Effect::Store(_)))) {
            self.note("a leader died with changes unstored");
        }
        self.term += 1;
        self.scheduler = Scheduler::restore(self.ledger.snapshot(), Timeouts::default(), self.now);
        self.hosts.iter_mut().for_each(|host| host.stream = None);
    }

    /// The host's stream breaks, which the leader may or may not notice.
    fn hang_up(&mut self, host: usize) {
        let host = &mut self.hosts[host];
        if let Some(stream) = host.stream.take().filter(|_| self.rng.random()) {
            self.scheduler.hear(&host.name, stream.session, FromAgent::Closed, self.now);
            self.decide();
        }
    }

    fn toggle_device(&mut self, host: usize) {
        let host = &mut self.hosts[host];
        let (_, problem) = host.inventory.devices.iter_mut().choose(&mut self.rng).unwrap();
        *problem = problem.is_none().then(|| "offline".into());
        host.say(FromAgent::Inventory(host.inventory.clone()));
    }

    fn pass(&mut self, time: Duration) {
        self.now = self.now + time;
        for host in self.hosts.iter().filter(|host| !host.cut_off) {
            if let Some(stream) = &host.stream {
                let heartbeat = FromAgent::Heartbeat { sequence: 0, attempts: Vec::new() };
                self.scheduler.hear(&host.name, stream.session, heartbeat, self.now);
            }
        }
        self.scheduler.tick(self.now);
        self.decide();
    }

    fn end_an_attempt(&mut self, host: usize, may_fail: bool) {
        let Some((job, stopped)) = self.hosts[host].running.values().choose(&mut self.rng) else {
            return;
        };
        let name = self.rng.random_range(0..3).to_string();
        let gist = Gist {
            partial: *stopped && self.rng.random(),
            steps: signature(job.attempt.number),
            findings: vec![Finding { id: name.clone(), ..Finding::default() }],
            lessons: vec![Lesson { key: name, body: String::new() }],
            ..Gist::default()
        };
        let blame = match if may_fail { self.rng.random_range(0..100) } else { 99 } {
            _ if may_fail && self.ailing => Some(Blame::Device(job.serials[0].clone())),
            0 => Some(Blame::Input),
            1..6 => Some(Blame::Setup),
            6..26 => Some(Blame::Device(job.serials[0].clone())),
            26..34 => Some(Blame::Host),
            34..40 => Some(Blame::Returned),
            40..43 => Some(Blame::Unfit(job.serials[0].clone())),
            _ => None,
        };
        let end = blame.map_or(Ok(gist), |blame| Err(Failure { blame, problem: "fault".into() }));
        let attempt = job.attempt.clone();
        self.hosts[host].say(FromAgent::Ended { attempt, runs_finished: 1, end });
    }

    /// Lets through what waits on a host's stream, which it first opens if need be.
    fn exchange(&mut self, position: usize) -> Verdict {
        let host = &mut self.hosts[position];
        if host.cut_off {
            return Ok(());
        }
        if host.stream.is_none() {
            self.sessions += 1;
            if self.scheduler.hello(self.sessions, host.dial(self.sessions), self.now).is_err() {
                host.stream = None;
            }
        }
        let Some(stream) = &mut host.stream else { return Ok(()) };
        let (name, session) = (host.name.clone(), stream.session);
        let (up, down) = (std::mem::take(&mut stream.up), std::mem::take(&mut stream.down));
        down.into_iter().try_for_each(|message| host.hear(message, &self.ledger.plans))?;
        for message in up {
            if self.fencing == Fencing::Removed {
                self.pass_off_as_current(&message);
            }
            self.scheduler.hear(&name, session, message, self.now);
        }
        self.decide();
        Ok(())
    }

    fn pass_off_as_current(&mut self, message: &FromAgent) {
        if let FromAgent::Ended { attempt, runs_finished, end: Ok(gist) } = message
            && let Some(live) = self.scheduler.live.get(&attempt.campaign)
            && let Some(running) = live.running.get(&attempt.shard)
            && !gist.partial
        {
            let shard = &running.open.shard;
            let (id, agent) = (live.attempt_id(shard), shard.running().unwrap().agent.clone());
            self.scheduler.attempt_ended(&agent, id, *runs_finished, Ok(gist.clone()), self.now);
        }
    }

    fn carry_out(&mut self, limit: usize) -> Verdict {
        for _ in 0..limit.min(self.pending.len()) {
            match self.pending.pop_front().unwrap() {
                Pending::Effect(Effect::Store(changes)) => self.store(changes)?,
                Pending::Effect(Effect::Send(session, message)) => self.send(session, message)?,
                Pending::Effect(Effect::Tell(news)) => match news {
                    News::ResultRefused { .. } => self.note("a superseded result was refused"),
                    News::Quarantined { .. } => self.note("a device was quarantined"),
                    News::AgentLost { .. } => self.note("an agent's lease ran out"),
                    _ => {}
                },
                Pending::Accepted(key, id) => {
                    let Some(earlier) = self.acknowledged.insert(key, id.clone()) else { continue };
                    self.note("a submission was repeated");
                    promise(earlier == id, "a repeated submission adds nothing")?;
                }
            }
        }
        Ok(())
    }

    fn store(&mut self, changes: Vec<Change>) -> Verdict {
        for change in &changes {
            let Change::Settled(campaign, shard) = change else { continue };
            let Some(number) = shard.accepted() else { continue };
            promise(shard.steps == signature(number), ONLY_THE_LATEST_COUNTS)?;
            let id = AttemptId { campaign: campaign.clone(), shard: shard.index, number };
            if self.assigned[&id] < self.term {
                self.note("a result was accepted by a later leader than granted it");
            }
            if shard.outcome == Some(Outcome::Cancelled) {
                self.note("a partial result was accepted");
            }
        }
        if let Some(log) = &mut self.log {
            log.push(changes.clone());
        }
        self.ledger.apply(changes)
    }

    fn send(&mut self, session: Session, message: ToAgent) -> Verdict {
        match &message {
            ToAgent::Assignment(job) => {
                let id = &job.attempt;
                let stored = self.ledger.shard(&id.campaign, id.shard).map(|shard| shard.latest());
                promise(stored == Some(id.number), "an attempt is stored before it is sent")?;
                let unused = self.assigned.insert(id.clone(), self.term).is_none();
                promise(unused, "no attempt number is used twice")?;
            }
            ToAgent::Acknowledged { attempt: id, accepted: true } => {
                let stored =
                    self.ledger.shard(&id.campaign, id.shard).and_then(|one| one.accepted());
                promise(stored == Some(id.number), "a result is stored before it is acknowledged")?;
                let first = self.accepted.insert((id.campaign.clone(), id.shard));
                promise(first, "at most one result is accepted for a shard")?;
            }
            _ => {}
        }
        let mut streams = self.hosts.iter_mut().filter_map(|host| host.stream.as_mut());
        if let Some(stream) = streams.find(|stream| stream.session == session) {
            stream.down.push_back(message);
        }
        Ok(())
    }
}

/// Checks the books of a campaign that should have ended.
fn audit(entry: &Entry, plan: &Plan) -> Result<Ending, String> {
    let Phase::Ended { ending, .. } = entry.progress.phase else {
        return Err("a campaign's end is stored".into());
    };
    let mut next_run = vec![0; plan.cells.len()];
    for shard in entry.settled.values() {
        promise(shard.first_run == next_run[shard.cell], "each run is in exactly one shard")?;
        next_run[shard.cell] += u64::from(shard.runs);
        let broken =
            shard.attempts.iter().filter(|one| one.state == AttemptState::Broken && !one.is_free);
        promise(broken.count() <= plan.scheduling.attempts as usize, "retries are finite")?;
    }
    let steps: u64 = entry.settled.values().map(|shard| shard.steps).sum();
    promise(steps == entry.progress.tally.steps, "each result is counted once")?;
    let attempts = entry.settled.values().flat_map(|shard| &shard.attempts);
    let held =
        attempts.map(|one| (one.ended.unwrap().0 - one.started.0) * one.serials.len() as u64);
    promise(
        held.sum::<u64>() == entry.progress.tally.device_millis,
        "device time is counted once",
    )?;
    let whole =
        next_run.iter().all(|runs| plan.runs_per_cell.map_or(*runs > 0, |all| *runs == all))
            && entry.settled.values().all(|shard| shard.outcome == Some(Outcome::Completed));
    promise(whole || ending != Ending::Completed, "work that was not done is never a pass")?;
    let explained = !entry.progress.problems.is_empty();
    promise(explained || ending != Ending::Incomplete, "an incomplete campaign says why")?;
    Ok(ending)
}
