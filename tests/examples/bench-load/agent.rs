//! An agent with no devices behind it, whose shards take as long as it is told.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::Context;
use tandem_proto::{
    connect::{Connection, pause_after},
    v1::{
        self, agent_service_client::AgentServiceClient, attempt_ended::Outcome,
        work_request::Message as Up, work_response::Message as Down,
    },
};
use tandem_shared::store::{Key, Store};
use tokio::{
    sync::mpsc,
    time::{Instant, interval, sleep, sleep_until},
};
use tokio_stream::wrappers::ReceiverStream;

use crate::results::STEPS;

/// What all the agents are told, and what they see.
#[derive(Clone, Default)]
pub struct Board(Arc<Mutex<Notes>>);

#[derive(Default)]
pub struct Notes {
    /// Shards last an exponentially distributed time, so that they end at a steady rate.
    pub mean_shard: Duration,
    /// From sending the end of an attempt to being given the next for its devices.
    pub waits: Vec<Duration>,
    /// When each stream was welcomed.
    pub welcomes: Vec<Instant>,
    /// When the first assignment came on a stream opened since this was last cleared.
    pub first_work: Option<Instant>,
    pub streams_since: Option<Instant>,
}

impl Board {
    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Agent {
    name: String,
    devices: usize,
    board: Board,
    store: Store,
    /// By when each will end, and by its shard.
    running: BTreeMap<(Instant, u64), v1::Assignment>,
    unacknowledged: HashMap<v1::AttemptId, v1::AttemptEnded>,
    /// When each pair, named by its first serial, came free.
    freed: HashMap<String, Instant>,
}

/// The sending half of one stream.
struct Line {
    sender: mpsc::Sender<v1::WorkRequest>,
    /// The coordinator looks for the first result of each stream in the store.
    stored_one: bool,
}

impl Line {
    async fn send(&self, message: Up) -> anyhow::Result<()> {
        Ok(self.sender.send(v1::WorkRequest { message: Some(message) }).await?)
    }

    async fn send_end(&mut self, ended: v1::AttemptEnded, store: &Store) -> anyhow::Result<()> {
        if let Some(id) = ended.attempt.as_ref().filter(|_| !self.stored_one) {
            store.put(&Key::result(&id.campaign_id, id.shard, id.number), "{}".into()).await?;
            self.stored_one = true;
        }
        self.send(Up::AttemptEnded(ended)).await
    }
}

impl Agent {
    pub fn new(name: String, devices: usize, board: Board, store: Store) -> Self {
        let (running, unacknowledged, freed) = Default::default();
        Self { name, devices, board, store, running, unacknowledged, freed }
    }

    /// Dials again after each broken stream, with the pauses of a real agent.
    pub async fn run(mut self, farm: Connection) {
        let mut failures = 0;
        loop {
            self.work(&farm, &mut failures).await.ok();
            failures += 1;
            sleep(pause_after(failures)).await;
        }
    }

    fn hello(&self) -> v1::Hello {
        let device = |number| {
            let info = v1::DeviceInfo {
                serial: format!("emulator-{}", 5554 + 2 * number),
                api: 34,
                abi: "x86_64".into(),
                model: "Load".into(),
                simulated: true,
                ..Default::default()
            };
            v1::DeviceReport { info: Some(info), problem: String::new() }
        };
        let running = self.running.values().map(|job| (job.attempt.clone(), job.serials.clone()));
        let ended = self.unacknowledged.keys().map(|id| (Some(id.clone()), Vec::new()));
        let held =
            running.chain(ended).map(|(attempt, serials)| v1::HeldAttempt { attempt, serials });
        let devices = (0..self.devices).map(device).collect();
        v1::Hello {
            name: self.name.clone(),
            instance: "only".into(),
            inventory: Some(v1::Inventory { devices, ..Default::default() }),
            attempts: held.collect(),
            ..Default::default()
        }
    }

    async fn work(&mut self, farm: &Connection, failures: &mut usize) -> anyhow::Result<()> {
        let (sender, receiver) = mpsc::channel(1024);
        let mut line = Line { sender, stored_one: false };
        line.send(Up::Hello(self.hello())).await?;
        let dial = async |to| AgentServiceClient::new(to).work(ReceiverStream::new(receiver)).await;
        let mut inbound = farm.try_once(Duration::from_secs(10), dial).await?.into_inner();
        let first = inbound.message().await?.and_then(|first| first.message);
        let Some(Down::Welcome(welcome)) = first else { anyhow::bail!("no welcome") };
        let welcomed = Instant::now();
        self.board.notes().welcomes.push(welcomed);
        *failures = 0;
        for ended in self.unacknowledged.values() {
            line.send_end(ended.clone(), &self.store).await?;
        }
        let mut heartbeats =
            interval(welcome.heartbeat_interval.context("no interval")?.try_into()?);
        loop {
            let next_end = self.running.first_key_value().map(|((at, _), _)| *at);
            tokio::select! {
                message = inbound.message() => {
                    self.hear(message?.context("the stream ended")?.message, welcomed);
                }
                _ = heartbeats.tick() => line.send(Up::Heartbeat(self.heartbeat())).await?,
                () = sleep_until(next_end.unwrap_or(welcomed)), if next_end.is_some() => {
                    let ended = self.finish_one().context("nothing is running")?;
                    line.send_end(ended, &self.store).await?;
                }
            }
        }
    }

    fn heartbeat(&self) -> v1::Heartbeat {
        let progress = |job: &v1::Assignment| v1::AttemptProgress {
            attempt: job.attempt.clone(),
            activity: rand::random(),
            ..Default::default()
        };
        v1::Heartbeat { sequence: 0, attempts: self.running.values().map(progress).collect() }
    }

    fn hear(&mut self, message: Option<Down>, welcomed: Instant) {
        match message {
            Some(Down::Assignment(job)) => {
                let (now, mut notes) = (Instant::now(), self.board.notes());
                notes.waits.extend(self.freed.remove(&job.serials[0]).map(|freed| now - freed));
                if notes.streams_since.is_some_and(|since| welcomed > since) {
                    notes.first_work.get_or_insert(now);
                }
                let length = notes.mean_shard.mul_f64(-(1.0 - rand::random::<f64>()).ln());
                let shard = job.attempt.as_ref().map_or(0, |id| id.shard);
                self.running.insert((now + length, shard), job);
            }
            Some(Down::AttemptAcknowledged(v1::AttemptAcknowledged {
                attempt: Some(id), ..
            })) => {
                self.unacknowledged.remove(&id);
            }
            _ => {}
        }
    }

    fn finish_one(&mut self) -> Option<v1::AttemptEnded> {
        let (_, job) = self.running.pop_first()?;
        let result = v1::AttemptResult { steps: STEPS, ..Default::default() };
        let ended = v1::AttemptEnded {
            attempt: job.attempt.clone(),
            runs_finished: job.runs,
            outcome: Some(Outcome::Result(result)),
        };
        self.unacknowledged.insert(job.attempt?, ended.clone());
        self.freed.insert(job.serials.into_iter().next()?, Instant::now());
        Some(ended)
    }
}
