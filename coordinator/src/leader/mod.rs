//! What a coordinator does while it leads.
//!
//! One task owns the scheduler. It never waits for the store: its effects queue up behind it, and
//! a second stores them in batches and lets out each answer once all before it is stored. So
//! nobody ever hears of a state that a later leader would not find.

mod commit;
pub mod election;
mod janitor;
mod judge;

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use futures::TryFutureExt;
use tokio::{
    sync::{Notify, RwLock, mpsc, oneshot},
    time::MissedTickBehavior,
};

use self::commit::{Answer, Step};
use crate::{
    Config,
    front::{reload::Current, tokens::Tokens},
    metrics::Metrics,
    scheduler::{
        Scheduler,
        message::{Session, ToAgent},
        record::Time,
    },
    state::{StateError, Term, load, migrate},
};

const TICK: Duration = Duration::from_millis(250);
const QUEUED_JOBS: usize = 1024;
const QUEUED_STEPS: usize = 4096;
/// Several messages for each of the devices that an agent may have.
const QUEUED_FOR_AGENT: usize = 8192;

type Job = Box<dyn FnOnce(&mut Scheduler, Time) -> Option<Answer> + Send>;

/// The term ended first. What was asked for may or may not have been stored.
#[derive(Debug, thiserror::Error)]
#[error("the farm is changing its leader; try again")]
pub struct TermEnded;

/// The way to the scheduler during one term.
pub struct Leader {
    pub term: Arc<dyn Term>,
    /// Held to read while a campaign comes to depend on files, and to write while files are freed.
    pub files: RwLock<()>,
    /// Wakes the janitor.
    pub trash_waiting: Notify,
    /// Wakes the judge.
    verdict_awaited: Notify,
    jobs: mpsc::Sender<Job>,
    outboxes: Mutex<HashMap<Session, mpsc::Sender<ToAgent>>>,
    sessions: AtomicU64,
}

impl Leader {
    /// Runs `job` on the scheduler, and returns its answer once what it saw and did is stored.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Scheduler, Time) -> T + Send + 'static,
    ) -> Result<T, TermEnded> {
        let (sender, answered) = oneshot::channel();
        let job: Job = Box::new(move |scheduler, now| {
            let answer = job(scheduler, now);
            Some(Box::new(move || drop(sender.send(answer))))
        });
        self.jobs.send(job).await.map_err(|_| TermEnded)?;
        answered.await.map_err(|_| TermEnded)
    }

    /// Queues `job`, and waits only for room in the queue.
    pub async fn tell(
        &self,
        job: impl FnOnce(&mut Scheduler, Time) + Send + 'static,
    ) -> Result<(), TermEnded> {
        let job: Job = Box::new(move |scheduler, now| {
            job(scheduler, now);
            None
        });
        self.jobs.send(job).await.map_err(|_| TermEnded)
    }

    /// Returns when the term has ended.
    pub async fn ended(&self) {
        self.jobs.closed().await;
    }

    /// A new session, and what the scheduler says to it. That ends when the session is dismissed.
    pub(crate) fn open_session(&self) -> (Session, mpsc::Receiver<ToAgent>) {
        let session = self.sessions.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = mpsc::channel(QUEUED_FOR_AGENT);
        self.outboxes().insert(session, sender);
        (session, receiver)
    }

    pub(crate) fn close_session(&self, session: Session) {
        self.outboxes().remove(&session);
    }

    /// An agent that does not read loses its stream, and catches up when it says hello again.
    fn deliver(&self, session: Session, message: ToAgent) {
        let mut outboxes = self.outboxes();
        let dismissed = matches!(message, ToAgent::Dismissed);
        if dismissed || outboxes.get(&session).is_some_and(|to| to.try_send(message).is_err()) {
            outboxes.remove(&session);
        }
    }

    fn outboxes(&self) -> MutexGuard<'_, HashMap<Session, mpsc::Sender<ToAgent>>> {
        self.outboxes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The wall clock as it stood when the term began, moved on by a clock that never jumps.
struct Clock {
    start: Time,
    started: Instant,
}

impl Clock {
    fn start() -> Self {
        Self { start: time_of(SystemTime::now()), started: Instant::now() }
    }

    fn now(&self) -> Time {
        self.start + self.started.elapsed()
    }
}

fn time_of(moment: SystemTime) -> Time {
    Time(0) + moment.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// Loads the state and serves until the term ends. `ready` is called when calls can be taken.
async fn lead(
    term: Arc<dyn Term>,
    config: &Config,
    tokens: Option<Current<Tokens>>,
    metrics: &Metrics,
    ready: impl FnOnce(Arc<Leader>),
) -> StateError {
    let snapshot = match migrate::run(&*term).and_then(|()| load::snapshot(&*term)).await {
        Ok(snapshot) => snapshot,
        Err(error) => return error,
    };
    let clock = Clock::start();
    let mut scheduler = Scheduler::restore(snapshot, config.timeouts, clock.now());
    if let Some(tokens) = &tokens {
        apply_rights(&mut scheduler, &tokens.borrow(), clock.now());
    }
    let (jobs, jobs_received) = mpsc::channel(QUEUED_JOBS);
    let (steps, steps_received) = mpsc::channel(QUEUED_STEPS);
    let leader = Arc::new(Leader {
        term,
        files: RwLock::default(),
        trash_waiting: Notify::new(),
        verdict_awaited: Notify::new(),
        jobs,
        outboxes: Mutex::default(),
        sessions: AtomicU64::default(),
    });
    let deciding = tokio::spawn(decide(scheduler, clock, jobs_received, steps));
    let deciding = tokio_util::task::AbortOnDropHandle::new(deciding);
    ready(leader.clone());
    tokio::select! {
        outcome = deciding => StateError::Broken(format!("the scheduler stopped: {outcome:?}")),
        error = commit::run(&leader, steps_received, metrics) => error,
        never = janitor::run(&leader, config) => match never {},
        never = judge::run(&leader, &config.artifacts) => match never {},
        never = follow_rights(&leader, tokens) => match never {},
    }
}

fn apply_rights(scheduler: &mut Scheduler, tokens: &Tokens, now: Time) {
    scheduler.stop_ungranted(|owner, secret| tokens.grants(owner, secret), now);
    scheduler.set_quotas(tokens.quotas.clone());
}

async fn follow_rights(leader: &Leader, mut tokens: Option<Current<Tokens>>) -> Infallible {
    while let Some(tokens) = &mut tokens
        && tokens.changed().await.is_ok()
    {
        let tokens = tokens.borrow_and_update().clone();
        leader.tell(move |scheduler, now| apply_rights(scheduler, &tokens, now)).await.ok();
    }
    std::future::pending().await
}

async fn decide(
    mut scheduler: Scheduler,
    clock: Clock,
    mut jobs: mpsc::Receiver<Job>,
    steps: mpsc::Sender<Step>,
) {
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let answer = tokio::select! {
            Some(job) = jobs.recv() => job(&mut scheduler, clock.now()),
            _ = ticks.tick() => {
                scheduler.tick(clock.now());
                None
            }
        };
        // A submission is answered before the thousands of grants that it may lead to are made.
        if answer.is_some() {
            if steps.send(Step { effects: scheduler.take_effects(), answer }).await.is_err() {
                break;
            }
            tokio::task::yield_now().await;
        }
        let effects = scheduler.advance(clock.now());
        if !effects.is_empty() && steps.send(Step { effects, answer: None }).await.is_err() {
            break;
        }
    }
    // The committer has failed, and its error is the one to report.
    std::future::pending().await
}
