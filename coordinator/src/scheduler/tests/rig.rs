//! A scheduler whose store never fails and whose agents are played by hand.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use super::{campaign, device, ledger::Ledger, submission};
use crate::{
    config::Timeouts,
    scheduler::{
        Scheduler,
        message::{
            Assignment, AttemptId, Blame, Effect, Failure, FromAgent, Gist, Hello, Inventory,
            Session, ToAgent,
        },
        record::{Ending, Name, Phase, Shard, Snapshot, Time},
        view::{CampaignView, DeviceState},
    },
};

pub struct Rig {
    pub scheduler: Scheduler,
    pub now: Time,
    /// Assignments that the test has not yet taken.
    pub granted: VecDeque<Job>,
    /// Each with whether a result is wanted.
    pub stopped: Vec<(AttemptId, bool)>,
    ledger: Ledger,
    /// Each session's agent.
    sessions: Vec<Name>,
    /// The agents that send heartbeats.
    connected: BTreeMap<Name, Session>,
    last_accepted: bool,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub agent: Name,
    pub assignment: Assignment,
}

impl std::ops::Deref for Job {
    type Target = Assignment;

    fn deref(&self) -> &Assignment {
        &self.assignment
    }
}

/// Devices `d0`, `d1` and so on, of these API levels.
pub fn inventory(apis: &[u32]) -> Inventory {
    let devices = apis.iter().zip(0..).map(|(api, n)| (device(&format!("d{n}"), *api), None));
    Inventory { devices: devices.collect(), ..Inventory::default() }
}

impl Rig {
    pub fn new() -> Self {
        Self {
            scheduler: Scheduler::restore(Snapshot::default(), Timeouts::default(), Time(0)),
            now: Time(0),
            granted: VecDeque::new(),
            stopped: Vec::new(),
            ledger: Ledger::default(),
            sessions: Vec::new(),
            connected: BTreeMap::new(),
            last_accepted: false,
        }
    }

    pub fn settle(&mut self) {
        for effect in self.scheduler.advance(self.now) {
            match effect {
                Effect::Store(changes) => self.ledger.apply(changes).unwrap(),
                Effect::Send(session, ToAgent::Assignment(assignment)) => {
                    let agent = self.sessions[session as usize].clone();
                    self.granted.push_back(Job { agent, assignment });
                }
                Effect::Send(_, ToAgent::Stop { attempt, want_result, .. }) => {
                    self.stopped.push((attempt, want_result));
                }
                Effect::Send(_, ToAgent::Acknowledged { accepted, .. }) => {
                    self.last_accepted = accepted;
                }
                Effect::Send(..) | Effect::Tell(_) => {}
            }
        }
    }

    pub fn join(&mut self, name: &str, apis: &[u32]) {
        self.rejoin(name, "first", apis, &[]);
    }

    pub(crate) fn rejoin(&mut self, name: &str, instance: &str, apis: &[u32], held: &[&Job]) {
        let session = self.sessions.len() as Session;
        self.sessions.push(name.into());
        self.connected.insert(name.into(), session);
        let hello = Hello {
            name: name.into(),
            instance: instance.into(),
            inventory: inventory(apis),
            attempts: held.iter().map(|job| (job.attempt.clone(), job.serials.clone())).collect(),
            ..Hello::default()
        };
        self.scheduler.hello(session, hello, self.now).unwrap();
        self.settle();
    }

    pub fn say(&mut self, agent: &str, message: FromAgent) {
        self.scheduler.hear(&agent.into(), self.connected[agent], message, self.now);
        self.settle();
    }

    pub(crate) fn fall_silent(&mut self, agent: &str) {
        self.connected.remove(agent);
    }

    pub fn submit(&mut self, id: &str, toml: &str) {
        self.submit_as("", id, toml);
    }

    pub fn submit_as(&mut self, owner: &str, id: &str, toml: &str) {
        let (mut header, document, plan) = submission(id, id, &campaign(toml));
        header.owner = owner.into();
        self.ledger.plans.insert(id.into(), plan.clone());
        self.scheduler.submit(header, document, plan, self.now).unwrap();
        self.settle();
    }

    /// Lets time pass, a second at a time.
    pub fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now = self.now + Duration::from_secs(1);
            for agent in self.connected.keys().cloned().collect::<Vec<_>>() {
                self.say(&agent, FromAgent::Heartbeat { sequence: 0, attempts: Vec::new() });
            }
            self.scheduler.tick(self.now);
            self.settle();
        }
    }

    pub(crate) fn change_leader(&mut self) {
        self.connected.clear();
        self.scheduler = Scheduler::restore(self.ledger.snapshot(), Timeouts::default(), self.now);
    }

    #[track_caller]
    pub fn take(&mut self) -> Job {
        self.granted.pop_front().expect("nothing was granted")
    }

    /// Returns whether a result was accepted.
    pub fn end(&mut self, job: &Job, runs_finished: u32, end: Result<Gist, Failure>) -> bool {
        self.say(&job.agent, FromAgent::Ended { attempt: job.attempt.clone(), runs_finished, end });
        self.last_accepted
    }

    pub fn complete(&mut self, job: &Job) -> bool {
        self.end(job, job.runs, Ok(Gist { steps: 10, ..Gist::default() }))
    }

    pub fn fail(&mut self, job: &Job, blame: Blame) {
        self.end(job, 0, Err(Failure { blame, problem: "it broke".into() }));
    }

    /// Completes whatever is granted, up to `limit` attempts, and returns them.
    pub fn work(&mut self, limit: usize) -> Vec<Job> {
        let next = || {
            let job = self.granted.pop_front()?;
            assert!(self.complete(&job));
            Some(job)
        };
        std::iter::from_fn(next).take(limit).collect()
    }

    pub fn view(&self, id: &str) -> CampaignView {
        self.scheduler.campaign(id, self.now).unwrap()
    }

    pub fn ending(&self, id: &str) -> Option<Ending> {
        match self.view(id).phase {
            Phase::Ended { ending, .. } => Some(ending),
            _ => None,
        }
    }

    pub fn stored(&self, id: &str, index: u64) -> &Shard {
        self.ledger.shard(id, index).unwrap()
    }

    pub(crate) fn device_states(&self) -> Vec<DeviceState> {
        self.scheduler.devices(("", "")).map(|device| device.state).collect()
    }
}
