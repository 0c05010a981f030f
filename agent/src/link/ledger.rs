//! The attempts that an agent holds, from assignment to acknowledgement.

use std::{collections::HashMap, sync::Arc};

use tandem_proto::v1::{self, FailureKind, attempt_ended::Outcome};
use tokio::task::JoinSet;

use crate::{
    attempt::{self, Attempt, Brakes, Progress, Workshop},
    pool::Pool,
};

struct Running {
    serials: Vec<String>,
    progress: Arc<Progress>,
    brakes: Brakes,
}

/// It outlives streams, which is how running shards survive a change of leader.
pub struct Ledger {
    workshop: Arc<Workshop>,
    running: HashMap<v1::AttemptId, Running>,
    /// Sent again on each new stream, until acknowledged.
    ended: HashMap<v1::AttemptId, v1::AttemptEnded>,
    tasks: JoinSet<(v1::AttemptId, Outcome)>,
}

impl Ledger {
    pub fn new(workshop: Arc<Workshop>) -> Self {
        Self { workshop, running: HashMap::new(), ended: HashMap::new(), tasks: JoinSet::new() }
    }

    /// Starts an attempt, or gives it back at once if there is a reason in the place of `pool` or a
    /// device is not free.
    pub fn start(&mut self, assignment: v1::Assignment, pool: Result<&Pool, String>) {
        let Some(id) = assignment.attempt.clone() else { return };
        if self.running.contains_key(&id) || self.ended.contains_key(&id) {
            return;
        }
        let group = pool.and_then(|pool| pool.take(&assignment.serials));
        let (progress, brakes) = (Arc::<Progress>::default(), Brakes::default());
        let serials = assignment.serials.clone();
        let held = Running { serials, progress: progress.clone(), brakes: brakes.clone() };
        self.running.insert(id.clone(), held);
        let workshop = self.workshop.clone();
        let attempt = Attempt { id: id.clone(), assignment, workshop, progress, brakes };
        self.tasks.spawn(async move {
            match group {
                Ok(group) => (id, attempt.run(group).await),
                Err(why) => (id, Outcome::Failure(attempt::failure(FailureKind::Returned, why))),
            }
        });
    }

    /// Waits for an attempt to end, and gives its last progress too. Safe to cancel.
    pub(crate) async fn next_ended(&mut self) -> (v1::AttemptEnded, v1::AttemptProgress) {
        let (id, outcome) = match self.tasks.join_next().await {
            Some(Ok(ended)) => ended,
            // Executors' panics are caught. After any other, the agent's state cannot be trusted.
            Some(Err(error)) => std::panic::resume_unwind(error.into_panic()),
            None => std::future::pending().await,
        };
        self.workshop.metrics.attempts.get_or_create(&[("outcome", label(&outcome))]).inc();
        let last = self.running.remove(&id).map(|held| held.progress.read()).unwrap_or_default();
        let runs_finished = last.runs_finished;
        let ended =
            v1::AttemptEnded { attempt: Some(id.clone()), runs_finished, outcome: Some(outcome) };
        self.ended.insert(id.clone(), ended.clone());
        (ended, v1::AttemptProgress { attempt: Some(id), ..last })
    }

    pub(crate) fn acknowledge(&mut self, id: &v1::AttemptId) {
        self.ended.remove(id);
    }

    pub(crate) fn brakes(&self, id: &v1::AttemptId) -> Option<&Brakes> {
        self.running.get(id).map(|held| &held.brakes)
    }

    pub(crate) fn all_brakes(&self) -> impl Iterator<Item = &Brakes> {
        self.running.values().map(|held| &held.brakes)
    }

    pub(crate) fn is_running_any(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn unacknowledged(&self) -> Vec<v1::AttemptEnded> {
        self.ended.values().cloned().collect()
    }

    /// For a hello.
    pub fn held(&self) -> Vec<v1::HeldAttempt> {
        let running = self.running.iter().map(|(id, held)| (id, held.serials.clone()));
        let all = running.chain(self.ended.keys().map(|id| (id, Vec::new())));
        all.map(|(id, serials)| v1::HeldAttempt { attempt: Some(id.clone()), serials }).collect()
    }

    /// For a heartbeat.
    pub fn progress(&self) -> Vec<v1::AttemptProgress> {
        let of = |(id, held): (&v1::AttemptId, &Running)| v1::AttemptProgress {
            attempt: Some(id.clone()),
            ..held.progress.read()
        };
        self.running.iter().map(of).collect()
    }
}

fn label(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Result(result) if result.partial => "partial",
        Outcome::Result(_) => "completed",
        Outcome::Failure(failure) => match failure.kind() {
            FailureKind::Input => "bad_input",
            FailureKind::Setup | FailureKind::Login => "setup_failed",
            FailureKind::Unfit => "device_unfit",
            FailureKind::Device => "device_failed",
            FailureKind::Host | FailureKind::Unspecified => "host_failed",
            FailureKind::Returned => "returned",
        },
    }
}
