//! The agent: a device pool, linked to whichever coordinator leads.

mod lease;
mod ledger;
mod session;
mod stream;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tandem_proto::connect::Connection;
use tandem_shared::store::{Store, StoreError};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    attempt::Workshop,
    disk::{Lock, Scratch, cache::Cache},
    metrics::Metrics,
    pool::Pool,
    upload::{Artifacts, Route, Spool},
};

const LONGEST_FINDING_QUEUE: usize = 256;
const STORE_CHECK: Duration = Duration::from_secs(1);

/// An agent's settings. Start from [`Config::new`].
pub struct Config {
    /// Unique in the farm, and the same after a restart.
    pub name: String,
    pub farm: Connection,
    /// Left out: artifacts go through the coordinator.
    pub artifacts: Option<Store>,
    /// Holds the app cache and the spool. One agent at a time can use it.
    pub data_dir: PathBuf,
    pub cache_bytes: u64,
    pub spool_bytes: u64,
    /// With less free space in `data_dir`, no work is taken.
    pub min_free_bytes: u64,
    /// The longest outage of the artifact store to wait out.
    pub store_patience: Duration,
}

impl Config {
    /// Why the agent would take no work, if its disk is nearly full.
    pub fn disk_problem(&self) -> Option<String> {
        let is_low =
            fs4::available_space(&self.data_dir).is_ok_and(|free| free < self.min_free_bytes);
        let (least, folder) = (self.min_free_bytes >> 20, self.data_dir.display());
        is_low
            .then(|| format!("the agent has less than {least} MiB of free disk space in {folder}"))
    }

    pub fn new(name: impl Into<String>, farm: Connection, data_dir: impl Into<PathBuf>) -> Self {
        Self {
            name: name.into(),
            farm,
            artifacts: None,
            data_dir: data_dir.into(),
            cache_bytes: 4 << 30,
            spool_bytes: 1 << 30,
            min_free_bytes: 256 << 20,
            store_patience: Duration::from_mins(15),
        }
    }
}

/// How to end an agent.
#[derive(Clone)]
pub struct Shutdown {
    drain: CancellationToken,
    stop: CancellationToken,
}

impl Default for Shutdown {
    fn default() -> Self {
        let stop = CancellationToken::new();
        Self { drain: stop.child_token(), stop }
    }
}

impl Shutdown {
    /// Take no new work, and end when the running shards have.
    pub fn drain(&self) {
        self.drain.cancel();
    }

    /// Hand the running shards back, restore their devices, and end.
    pub fn stop(&self) {
        self.stop.cancel();
    }
}

/// Why an agent cannot work at all.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("cannot use the data folder {}: {source}", path.display())]
    DataDir { path: PathBuf, source: io::Error },
    #[error("another agent uses the data folder {}; give each its own --data-dir", .0.display())]
    DataDirInUse(PathBuf),
    #[error("the coordinator refused this agent: {0}")]
    Refused(String),
    #[error(transparent)]
    Store(StoreError),
}

/// An agent that has its data folder.
pub struct Agent {
    config: Config,
    workshop: Arc<Workshop>,
    findings: mpsc::Receiver<tandem_proto::v1::FindingConfirmed>,
    _folder: (Scratch, Lock),
}

impl Agent {
    /// Takes the data folder, and sweeps away what a killed agent left in it.
    pub fn new(config: Config) -> Result<Self, AgentError> {
        let dir: &Path = &config.data_dir;
        let unusable = |source| AgentError::DataDir { path: dir.to_owned(), source };
        fs::create_dir_all(dir).map_err(unusable)?;
        let lock = Lock::try_take(&dir.join("agent.lock")).map_err(unusable)?;
        let lock = lock.ok_or_else(|| AgentError::DataDirInUse(dir.to_owned()))?;
        let scratch = Scratch::new(dir).map_err(unusable)?;

        let through_coordinator = || Route::Coordinator(config.farm.clone());
        let route = config.artifacts.clone().map_or_else(through_coordinator, Route::Direct);
        let metrics = Metrics::default();
        let artifacts =
            Artifacts { route, patience: config.store_patience, metrics: metrics.clone() };
        let cache = Cache::open(dir.join("app-cache"), config.cache_bytes, artifacts.clone());
        let (news, findings) = mpsc::channel(LONGEST_FINDING_QUEUE);
        let workshop = Arc::new(Workshop {
            artifacts: artifacts.clone(),
            cache: cache.map_err(unusable)?,
            spool: Spool::new(artifacts, scratch.path().to_owned(), config.spool_bytes),
            metrics,
            findings: news,
        });
        Ok(Self { config, workshop, findings, _folder: (scratch, lock) })
    }

    /// Serves Prometheus metrics at `/metrics`, and `/healthz` and `/readyz`.
    pub fn metrics(&self) -> axum::Router {
        self.workshop.metrics.router()
    }

    /// Works with the pool's devices until it is shut down, waiting out every coordinator's absence.
    pub async fn run(self, pool: &Pool, shutdown: &Shutdown) -> Result<(), AgentError> {
        self.serve(Ok(pool), shutdown).await
    }

    /// Joins the farm with no devices, so that its operator can see why it has none.
    pub async fn report(self, problem: String, shutdown: &Shutdown) -> Result<(), AgentError> {
        self.serve(Err(problem), shutdown).await
    }

    async fn serve(
        self,
        pool: Result<&Pool, String>,
        shutdown: &Shutdown,
    ) -> Result<(), AgentError> {
        let Self { config, workshop, findings, _folder } = self;
        if let Some(store) = &config.artifacts {
            loop {
                let problem = match shutdown.drain.run_until_cancelled(store.check()).await {
                    Some(Ok(())) | None => break,
                    Some(Err(error)) if error.is_transient() => error.to_string(),
                    Some(Err(error)) => return Err(AgentError::Store(error)),
                };
                tracing::warn!(problem, "waiting for the artifact store");
                workshop.metrics.readiness.send_replace(Some(Err(problem)));
                tokio::time::sleep(STORE_CHECK).await;
            }
        }
        session::Session::new(config, workshop, pool, shutdown).run(findings).await
    }
}
