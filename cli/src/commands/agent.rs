//! `tandem agent`

use std::{net::SocketAddr, time::Duration};

use anyhow::Context;
use tandem_agent::{Agent, Config, Shutdown};
use tandem_shared::{outcome::Exit, store::Store};
use tandem_sim::jvm::JvmError;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    client::FarmArgs,
    devices::DeviceArgs,
    failure::{OrBadInput, bad_input_cause},
    interrupt::Interrupts,
    units,
};

#[derive(clap::Args)]
pub struct Args {
    /// Unique in the farm, and the same after a restart [default: from the host's name and --data-dir]
    #[arg(long, env = "TANDEM_NAME")]
    name: Option<String>,
    /// The coordinators' artifact store, to use it directly [default: go through a coordinator]
    #[arg(long, env = "TANDEM_ARTIFACTS", value_name = "URL")]
    artifacts: Option<String>,
    /// The most disk space for cached apps [default: 4GiB]
    #[arg(long, env = "TANDEM_CACHE_SIZE", value_name = "SIZE", value_parser = units::bytes)]
    cache_size: Option<u64>,
    /// The most space for artifacts that wait to be stored [default: 1GiB]
    #[arg(long, env = "TANDEM_SPOOL_SIZE", value_name = "SIZE", value_parser = units::bytes)]
    spool_size: Option<u64>,
    /// Take no work with less disk space than this [default: 256MiB]
    #[arg(long, env = "TANDEM_MIN_FREE_SPACE", value_name = "SIZE", value_parser = units::bytes)]
    min_free_space: Option<u64>,
    /// The longest outage of the artifact store to wait out [default: 15m]
    #[arg(long, env = "TANDEM_STORE_TIMEOUT", value_name = "TIME", value_parser = units::duration)]
    store_timeout: Option<Duration>,
    /// How long running shards may go on after SIGTERM before they are handed back
    #[arg(long, env = "TANDEM_DRAIN_TIMEOUT", value_name = "TIME", default_value = "0s", value_parser = units::duration)]
    drain_timeout: Duration,
    /// Serve /metrics, /healthz and /readyz here, without authentication
    #[arg(long, env = "TANDEM_METRICS_LISTEN", value_name = "IP:PORT")]
    metrics_listen: Option<SocketAddr>,
    #[command(flatten)]
    farm: FarmArgs,
    #[command(flatten)]
    devices: DeviceArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let agent = Agent::new(args.config()?).or_bad_input()?;
    let _metrics = match args.metrics_listen {
        Some(address) => {
            let listener = TcpListener::bind(address).await;
            let listener = listener.with_context(|| format!("cannot listen on {address}"));
            let server = axum::serve(listener.or_bad_input()?, agent.metrics());
            Some(AbortOnDropHandle::new(tokio::spawn(server.into_future())))
        }
        None => None,
    };
    let mut interrupts = Interrupts::listen()?;
    let attached = match interrupts.or(args.devices.attach()).await {
        // Where something watches /readyz, ending would only have the agent started again and again.
        Err(error)
            if args.metrics_listen.is_some()
                && matches!(bad_input_cause(&error), Some(JvmError::NoSandbox(_))) =>
        {
            tracing::error!(%error, "not ready");
            Err(error.to_string())
        }
        attached => Ok(attached?),
    };
    let shutdown = Shutdown::default();
    let shutting_down = async {
        interrupts.next().await;
        tracing::info!("shutting down");
        shutdown.drain();
        // Either the time runs out or the signal is repeated.
        let _ = tokio::time::timeout(args.drain_timeout, interrupts.next()).await;
        shutdown.stop();
        std::future::pending().await
    };
    let working = async {
        match &attached {
            Ok(attached) => agent.run(&attached.pool, &shutdown).await,
            Err(problem) => agent.report(problem.clone(), &shutdown).await,
        }
    };
    let worked = tokio::select! {
        worked = working => worked,
        never = shutting_down => never,
    };
    if let Ok(attached) = attached {
        attached.close().await;
    }
    worked.map(|()| Exit::Clean).or_bad_input()
}

impl Args {
    fn config(&self) -> anyhow::Result<Config> {
        let data_dir = self.devices.data_dir()?.canonicalize()?;
        // Two agents on one host have different data folders.
        let name = self.name.clone().unwrap_or_else(|| {
            let folder =
                tandem_shared::blob::fingerprint([data_dir.as_os_str().as_encoded_bytes()]);
            format!("{}-{}", hostname::get().unwrap_or_default().display(), &folder[..6])
        });
        let mut config = Config::new(name, self.farm.connection()?, data_dir);
        config.artifacts = self.artifacts.as_deref().map(Store::open).transpose().or_bad_input()?;
        config.cache_bytes = self.cache_size.unwrap_or(config.cache_bytes);
        config.spool_bytes = self.spool_size.unwrap_or(config.spool_bytes);
        config.min_free_bytes = self.min_free_space.unwrap_or(config.min_free_bytes);
        config.store_patience = self.store_timeout.unwrap_or(config.store_patience);
        Ok(config)
    }
}
