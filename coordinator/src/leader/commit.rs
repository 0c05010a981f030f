//! Carries out the scheduler's effects, in order.

use std::time::Instant;

use tokio::sync::mpsc;

use super::Leader;
use crate::{
    metrics::Metrics,
    scheduler::message::{Effect, News, Session, ToAgent},
    state::{StateError, batch::Batch, layout},
};

/// The most steps that are taken before a batch that is not yet full is stored.
const STEPS_PER_BATCH: usize = 1024;

/// Hands a caller its answer.
pub type Answer = Box<dyn FnOnce() + Send>;

/// What one job led to.
pub struct Step {
    pub effects: Vec<Effect>,
    pub answer: Option<Answer>,
}

enum Output {
    Send(Session, ToAgent),
    Tell(News),
    Answer(Answer),
}

/// A batch in the making, and what waits for it.
struct Pending<'a> {
    leader: &'a Leader,
    metrics: &'a Metrics,
    batch: Batch,
    outputs: Vec<Output>,
}

impl Pending<'_> {
    async fn take(&mut self, step: Step) -> Result<(), StateError> {
        for effect in step.effects {
            match effect {
                Effect::Store(changes) => {
                    let writes = layout::writes(&changes)?;
                    if !self.batch.has_room_for(&writes) {
                        self.flush().await?;
                    }
                    self.batch.add(writes);
                }
                Effect::Send(session, message) => self.output(Output::Send(session, message)),
                Effect::Tell(news) => self.output(Output::Tell(news)),
            }
        }
        if let Some(answer) = step.answer {
            self.output(Output::Answer(answer));
        }
        Ok(())
    }

    fn output(&mut self, output: Output) {
        self.outputs.push(output);
        if self.batch.is_empty() {
            self.release();
        }
    }

    async fn flush(&mut self) -> Result<(), StateError> {
        if !self.batch.is_empty() {
            let started = Instant::now();
            self.leader.term.commit(std::mem::take(&mut self.batch)).await?;
            self.metrics.committed(started.elapsed());
        }
        self.release();
        Ok(())
    }

    fn release(&mut self) {
        for output in self.outputs.drain(..) {
            match output {
                Output::Send(session, message) => self.leader.deliver(session, message),
                Output::Tell(news) => {
                    if matches!(news, News::PlayedOut) {
                        self.leader.verdict_awaited.notify_one();
                    }
                    self.metrics.tell(news);
                }
                Output::Answer(answer) => answer(),
            }
        }
    }
}

/// Stores whatever has queued up while the last batch was being stored, until one fails.
pub async fn run(
    leader: &Leader,
    mut steps: mpsc::Receiver<Step>,
    metrics: &Metrics,
) -> StateError {
    let mut pending = Pending { leader, metrics, batch: Batch::default(), outputs: Vec::new() };
    let mut queued = Vec::new();
    while steps.recv_many(&mut queued, STEPS_PER_BATCH).await > 0 {
        // Writes are fenced by the store, but an answer that needs none could be out of date.
        if leader.term.has_lapsed() {
            return StateError::Deposed;
        }
        for step in queued.drain(..) {
            if let Err(error) = pending.take(step).await {
                return error;
            }
        }
        if let Err(error) = pending.flush().await {
            return error;
        }
    }
    StateError::Broken("the scheduler stopped".into())
}
