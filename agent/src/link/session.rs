//! The agent's one loop. It owns the ledger and the stream, and never waits inside an event.

use std::{sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use tandem_proto::{
    connect,
    v1::{self, work_request::Message as Outgoing, work_response::Message as Incoming},
};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep, sleep_until},
};
use tonic::{Code, Status};

use super::{AgentError, Config, Shutdown, lease::Lease, ledger::Ledger, stream::Stream};
use crate::{
    attempt::Workshop,
    pool::{Pool, Slot, Slots},
};

const WELCOME_DEADLINE: Duration = Duration::from_secs(5);
/// How long a stopping agent tries to tell a coordinator how its attempts ended.
const FAREWELL: Duration = Duration::from_secs(10);
/// How long it waits for a coordinator to have heard that it is leaving.
const GOODBYE: Duration = Duration::from_secs(1);
const SHUTTING_DOWN: &str = "the agent is shutting down";

enum Link {
    Dialling(BoxFuture<'static, Result<(Stream, Lease), Status>>),
    Up(Box<Stream>),
}

enum Event {
    Welcomed(Box<Stream>, Lease),
    Received(Incoming),
    Broken(Status),
}

impl Link {
    /// Safe to cancel.
    async fn next(&mut self) -> Event {
        let event = match self {
            Self::Dialling(call) => {
                call.await.map(|(stream, lease)| Event::Welcomed(Box::new(stream), lease))
            }
            Self::Up(stream) => stream.receive().await.map(Event::Received),
        };
        event.unwrap_or_else(Event::Broken)
    }
}

pub struct Session<'a> {
    config: Config,
    instance: String,
    workshop: Arc<Workshop>,
    /// Or why there is none.
    pool: Result<&'a Pool, String>,
    slots: watch::Receiver<Slots>,
    shutdown: &'a Shutdown,
    ledger: Ledger,
    link: Link,
    /// None before the first welcome.
    lease: Option<Lease>,
    lease_is_live: bool,
    next_heartbeat: Instant,
    /// What the coordinator was last told on this stream.
    inventory: Option<v1::Inventory>,
    disk_problem: Option<String>,
    /// Failures since the last welcome, and the last one's message.
    failures: (usize, String),
}

async fn at(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

impl<'a> Session<'a> {
    pub fn new(
        config: Config,
        workshop: Arc<Workshop>,
        pool: Result<&'a Pool, String>,
        shutdown: &'a Shutdown,
    ) -> Self {
        Self {
            config,
            instance: format!("{:016x}", rand::random::<u64>()),
            ledger: Ledger::new(workshop.clone()),
            workshop,
            slots: pool
                .as_ref()
                .map_or_else(|_| watch::channel(Slots::new()).1, |pool| pool.slots()),
            pool,
            shutdown,
            link: Link::Dialling(std::future::pending().boxed()),
            lease: None,
            lease_is_live: false,
            next_heartbeat: Instant::now(),
            inventory: None,
            disk_problem: None,
            failures: Default::default(),
        }
    }

    pub async fn run(
        mut self,
        mut findings: mpsc::Receiver<v1::FindingConfirmed>,
    ) -> Result<(), AgentError> {
        let Shutdown { drain, stop } = self.shutdown;
        let (mut draining, mut stopping, mut farewell) = (false, false, None);
        let mut said_goodbye = false;
        self.check_disk();
        self.dial(false);
        loop {
            let expiry = self.lease.as_ref().filter(|_| self.lease_is_live).map(Lease::expiry);
            let heartbeat = matches!(self.link, Link::Up(_)).then_some(self.next_heartbeat);
            tokio::select! {
                // After a pause of this process, an old assignment must not beat the lapsed lease.
                biased;
                () = at(expiry) => self.lose_lease(),
                () = drain.cancelled(), if !draining => draining = true,
                () = stop.cancelled(), if !stopping => {
                    stopping = true;
                    self.ledger.all_brakes().for_each(|brakes| brakes.abandon(SHUTTING_DOWN));
                }
                () = at(farewell) => return Ok(()),
                event = self.link.next() => self.handle(event)?,
                () = at(heartbeat) => self.beat(None),
                Some(news) = findings.recv() => self.send(Outgoing::FindingConfirmed(news)),
                (ended, last) = self.ledger.next_ended() => {
                    // A short attempt can fall between two heartbeats, and its screens with it.
                    if !last.screenshots.is_empty() {
                        self.beat(Some(last));
                    }
                    // The coordinator must know of a failed device before it reuses the group.
                    self.check_disk();
                    self.send_inventory();
                    self.send(Outgoing::AttemptEnded(ended));
                }
                Ok(()) = self.slots.changed() => {}
            }
            self.send_inventory();
            self.workshop.metrics.readiness.send_replace(Some(self.readiness()));
            if draining && !self.ledger.is_running_any() {
                if !self.ledger.unacknowledged().is_empty() {
                    farewell = farewell.or(stopping.then(|| Instant::now() + FAREWELL));
                } else if !matches!(self.link, Link::Up(_)) {
                    return Ok(());
                } else if !std::mem::replace(&mut said_goodbye, true) {
                    self.beat(None);
                    farewell = Some(Instant::now() + GOODBYE);
                } else if self.lease.as_ref().is_none_or(Lease::is_answered) {
                    return Ok(());
                }
            }
        }
    }

    /// Why the agent could not take a shard even if its devices were free.
    fn readiness(&self) -> Result<(), String> {
        self.pool_for_work()?;
        if !matches!(self.link, Link::Up(_)) {
            return Err(format!("it is not connected to the farm: {}", self.failures.1));
        }
        let slots = self.slots.borrow();
        let problem =
            |(serial, slot): (&String, &Slot)| Some(format!("{serial}: {}", slot.problem()?));
        match slots.iter().map(problem).collect::<Option<Vec<_>>>() {
            Some(problems) if problems.is_empty() => Err("it has no devices".to_owned()),
            Some(problems) => Err(format!("no device can be used: {}", problems.join("; "))),
            None => Ok(()),
        }
    }

    fn handle(&mut self, event: Event) -> Result<(), AgentError> {
        match event {
            Event::Welcomed(stream, lease) => {
                tracing::info!(name = self.config.name, "connected to the farm");
                self.workshop.metrics.connected.set(1);
                self.next_heartbeat = Instant::now();
                (self.link, self.lease, self.lease_is_live) = (Link::Up(stream), Some(lease), true);
                (self.inventory, self.failures) = Default::default();
                self.send_inventory();
                for ended in self.ledger.unacknowledged() {
                    self.send(Outgoing::AttemptEnded(ended));
                }
            }
            Event::Received(message) => self.obey(message),
            // Once it has worked, a refusal is more likely a credential being rotated.
            Event::Broken(status) if self.lease.is_none() && is_refusal(&status) => {
                return Err(AgentError::Refused(status.message().to_owned()));
            }
            Event::Broken(status) => self.hang_up(status.message()),
        }
        Ok(())
    }

    fn obey(&mut self, message: Incoming) {
        match message {
            Incoming::Assignment(assignment) => {
                self.ledger.start(assignment, self.pool_for_work());
            }
            Incoming::LeaseRenewed(renewed) => {
                self.lease.iter_mut().for_each(|lease| lease.answered(renewed.sequence));
            }
            Incoming::StopAttempt(v1::StopAttempt { attempt, want_result, reason }) => {
                match attempt.and_then(|id| self.ledger.brakes(&id)) {
                    Some(brakes) if want_result => brakes.stop(&reason),
                    Some(brakes) => brakes.abandon(&reason),
                    None => {}
                }
            }
            Incoming::AttemptAcknowledged(done) => {
                done.attempt.iter().for_each(|id| self.ledger.acknowledge(id));
            }
            Incoming::Welcome(_) => {}
        }
    }

    fn beat(&mut self, of_ended: Option<v1::AttemptProgress>) {
        let (Link::Up(stream), Some(lease)) = (&self.link, &mut self.lease) else { return };
        let now = Instant::now();
        if lease.is_overdue(now) {
            return self.hang_up("the coordinator has stopped answering");
        }
        self.next_heartbeat = now + stream.heartbeat_interval;
        let attempts = self.ledger.progress().into_iter().chain(of_ended).collect();
        let heartbeat = v1::Heartbeat { sequence: lease.beat(now), attempts };
        self.send(Outgoing::Heartbeat(heartbeat));
        self.check_disk();
    }

    /// An attempt that has already been played out is still offered; the coordinator decides.
    fn lose_lease(&mut self) {
        const WHY: &str = "the agent could not renew its lease";
        self.lease_is_live = false;
        if self.ledger.is_running_any() {
            tracing::warn!("the lease ran out, so the running attempts stop");
        }
        self.ledger.all_brakes().for_each(|brakes| brakes.stop(WHY));
        if matches!(self.link, Link::Up(_)) {
            self.hang_up(WHY);
        }
    }

    fn send(&mut self, message: Outgoing) {
        if let Link::Up(stream) = &self.link
            && !stream.send(message)
        {
            self.hang_up("the coordinator does not take messages");
        }
    }

    fn hang_up(&mut self, problem: &str) {
        if self.failures.0 < 3 && self.failures.1 != problem || self.failures.0 % 100 == 99 {
            tracing::warn!(problem, "no link to the farm; trying again");
        }
        self.failures = (self.failures.0 + 1, problem.to_owned());
        self.workshop.metrics.connected.set(0);
        self.dial(matches!(self.link, Link::Up(_)));
    }

    fn dial(&mut self, elsewhere: bool) {
        let hello = v1::Hello {
            name: self.config.name.clone(),
            instance: self.instance.clone(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            inventory: Some(self.take_inventory()),
            attempts: self.ledger.held(),
        };
        let live = self.lease.as_ref().filter(|_| self.lease_is_live);
        let deadline = live.map_or(WELCOME_DEADLINE, Lease::patience);
        let pause = (self.failures.0 > 1).then(|| connect::pause_after(self.failures.0 - 1));
        let farm = self.config.farm.clone();
        let call = async move {
            if elsewhere {
                farm.move_on().await;
            }
            // Keeps a farm's agents from all calling a new leader at the same instant.
            sleep(pause.unwrap_or_default().mul_f64(rand::random_range(0.5..1.0))).await;
            Stream::open(&farm, hello, deadline).await
        };
        self.link = Link::Dialling(call.boxed());
    }

    /// The pool, or why the agent takes no work.
    fn pool_for_work(&self) -> Result<&'a Pool, String> {
        let leaving = self.shutdown.drain.is_cancelled().then(|| SHUTTING_DOWN.to_owned());
        leaving.or_else(|| self.disk_problem.clone()).map_or_else(|| self.pool.clone(), Err)
    }

    fn check_disk(&mut self) {
        let problem =
            self.config.disk_problem().and_then(|problem| match self.workshop.cache.trim_to(0) {
                Ok(_) => self.config.disk_problem(),
                Err(_) => Some(problem),
            });
        if let (None, Some(problem)) = (&self.disk_problem, &problem) {
            tracing::warn!(problem, "taking no new work");
        }
        self.disk_problem = problem;
    }

    fn take_inventory(&self) -> v1::Inventory {
        let slots = self.slots.borrow();
        let state = |slot: &Slot| match (slot.problem(), slot.busy) {
            (Some(_), _) => "unavailable",
            (None, true) => "busy",
            (None, false) => "idle",
        };
        for name in ["idle", "busy", "unavailable"] {
            let count = slots.values().filter(|slot| state(slot) == name).count();
            self.workshop.metrics.devices.get_or_create(&[("state", name)]).set(count as i64);
        }
        let report = |slot: &Slot| v1::DeviceReport {
            info: Some(slot.info.clone().into()),
            problem: slot.problem().unwrap_or_default().to_owned(),
        };
        v1::Inventory {
            devices: slots.values().map(report).collect(),
            draining: self.pool_for_work().err().unwrap_or_default(),
            leaving: self.shutdown.drain.is_cancelled(),
        }
    }

    fn send_inventory(&mut self) {
        let inventory = self.take_inventory();
        if self.inventory.as_ref() != Some(&inventory) {
            self.inventory = Some(inventory.clone());
            self.send(Outgoing::Inventory(inventory));
        }
    }
}

fn is_refusal(status: &Status) -> bool {
    use Code::{
        FailedPrecondition, InvalidArgument, PermissionDenied, Unauthenticated, Unimplemented,
    };
    matches!(
        status.code(),
        Unauthenticated | PermissionDenied | InvalidArgument | FailedPrecondition | Unimplemented
    )
}
