//! A running coordinator.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use tokio::{net::TcpListener, sync::watch, task::JoinSet};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{
    service::Routes,
    transport::{
        Certificate, ClientTlsConfig, Identity, Server, ServerTlsConfig, server::TcpIncoming,
    },
};

use crate::{
    Config,
    api::Api,
    config::Tls,
    front::{
        access::{Access, Tokens},
        forward::Dialler,
        routes,
    },
    leader::election::{Candidate, Role},
    metrics::Metrics,
    state::{StateError, StateStore, embedded::Embedded},
};

/// How long calls that are under way may take once the coordinator has been stopped.
const LAST_CALLS: Duration = Duration::from_secs(2);
const HANDSHAKE: Duration = Duration::from_secs(10);

/// Why a coordinator could not start, or had to stop.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is wrong.
    #[error("{0}")]
    Config(String),
    /// The state store or the server failed.
    #[error("{0}")]
    Fault(String),
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Refused(problem) => Self::Config(problem),
            error => Self::Fault(error.to_string()),
        }
    }
}

fn wrong<T>(problem: impl Into<String>) -> Result<T, Error> {
    Err(Error::Config(problem.into()))
}

/// A running coordinator. Dropping it stops it.
pub struct Coordinator {
    address: SocketAddr,
    scheme: &'static str,
    tasks: JoinSet<Result<(), Error>>,
    stop: DropGuard,
}

impl Coordinator {
    /// Starts serving. With the embedded store, it takes calls as soon as this returns.
    pub async fn start(config: Config) -> Result<Self, Error> {
        let metrics = Arc::new(Metrics::default());
        let access = access(&config, metrics.clone())?;
        let store = open_state(&config)?;
        let (server, dialler) = transport(config.tls.as_ref())?;
        let (listener, address) = listen(config.listen).await?;
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        let url = advertised(&config, scheme, address)?;
        if let Err(error) = dialler.peer(url.clone()) {
            return wrong(crate::describe(&format!("cannot advertise {url}"), Some(&error)));
        }

        let (role_sender, mut role) = watch::channel(Role::Starting);
        let api = Api::new(&config, role.clone());
        let (health, _) = tonic_health::server::health_reporter();
        let probes = routes::probes(api.clone(), metrics.clone(), health.clone());
        let all = routes::all(api, probes.clone(), role.clone(), access);
        let all = all.map_err(|error| Error::Fault(error.to_string()))?;

        let (mut tasks, stop) = (JoinSet::new(), CancellationToken::new());
        let reporting = routes::report_health(health, role.clone());
        tasks.spawn(async {
            reporting.await;
            Ok(())
        });
        if let Some(address) = config.probe_listen {
            tasks.spawn(serve(Server::builder(), listen(address).await?.0, probes, stop.clone()));
        }
        tasks.spawn(serve(server, listener, all, stop.clone()));
        let candidate = Candidate {
            store,
            url,
            dialler,
            config,
            metrics,
            role: role_sender,
            stop: stop.clone(),
        };
        tasks.spawn(async { Ok(candidate.run().await?) });

        let mut this = Self { address, scheme, tasks, stop: stop.drop_guard() };
        if role.wait_for(|role| !matches!(role, Role::Starting)).await.is_err() {
            return Err(this.failure().await);
        }
        Ok(this)
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The URL for clients and agents on this host.
    pub fn url(&self) -> String {
        let mut address = self.address;
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        format!("{}://{address}", self.scheme)
    }

    /// Returns if the coordinator cannot go on, such as when its disk fails.
    pub async fn failure(&mut self) -> Error {
        while let Some(outcome) = self.tasks.join_next().await {
            match outcome {
                Ok(Ok(())) => {}
                Ok(Err(error)) => return error,
                Err(panic) => return Error::Fault(panic.to_string()),
            }
        }
        Error::Fault("the coordinator has stopped".into())
    }

    /// Hands over leadership, closes every stream and waits until the state store is closed.
    pub async fn shutdown(mut self) {
        drop(self.stop);
        while self.tasks.join_next().await.is_some() {}
    }
}

fn access(config: &Config, metrics: Arc<Metrics>) -> Result<Access, Error> {
    let tokens = config.tokens.as_ref().map(|text| Tokens::parse(&text.0)).transpose();
    let tokens = tokens.map_err(|error| Error::Config(error.to_string()))?;
    let mutual_tls = config.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
    let local_only = tokens.is_none() && !mutual_tls && !config.allow_unauthenticated;
    let exposed = !config.listen.ip().to_canonical().is_loopback();
    if exposed && local_only {
        return wrong(format!(
            "anyone who can reach {} could use the farm's devices; give --tokens-file or \
             --tls-client-ca, or else --allow-unauthenticated",
            config.listen
        ));
    }
    if exposed && tokens.is_some() && config.tls.is_none() {
        tracing::warn!("tokens cross the network in plain text; give --tls-cert and --tls-key");
    }
    Ok(Access { tokens, local_only, metrics })
}

fn open_state(config: &Config) -> Result<Box<dyn StateStore>, Error> {
    if let Err(error) = std::fs::create_dir_all(&config.data_dir) {
        return wrong(format!("cannot use the folder {}: {error}", config.data_dir.display()));
    }
    match &config.etcd {
        None if config.is_ephemeral => Ok(Box::new(Embedded::in_memory()?)),
        None => {
            let state = Embedded::open(&config.data_dir)?;
            // There is no other coordinator, so no upload can be under way.
            config.artifacts.remove_broken_uploads(std::time::Duration::ZERO);
            Ok(Box::new(state))
        }
        Some(etcd) if etcd.leader_lease.as_secs() < 2 => {
            wrong("--leader-lease must be at least 2s")
        }
        #[cfg(feature = "etcd")]
        Some(etcd) => Ok(Box::new(crate::state::etcd::EtcdStore::new(etcd.clone()))),
        #[cfg(not(feature = "etcd"))]
        Some(_) => wrong(
            "this build has no etcd support; install protoc (on Debian: protobuf-compiler and \
             libprotobuf-dev) and build with `--features etcd`",
        ),
    }
}

fn advertised(config: &Config, scheme: &str, address: SocketAddr) -> Result<String, Error> {
    match &config.advertise {
        Some(url) if url.starts_with(&format!("{scheme}://")) => Ok(url.clone()),
        Some(_) => wrong(format!("--advertise must be a URL such as {scheme}://HOST:PORT")),
        None if config.etcd.is_some() && address.ip().is_unspecified() => {
            wrong(format!("other coordinators cannot dial {address}; give --advertise URL"))
        }
        None => Ok(format!("{scheme}://{address}")),
    }
}

fn transport(tls: Option<&Tls>) -> Result<(Server, Dialler), Error> {
    let Some(tls) = tls else { return Ok((Server::builder(), Dialler(None))) };
    let identity = Identity::from_pem(&tls.identity.certificate, &tls.identity.key.0);
    let mut own = ServerTlsConfig::new().identity(identity.clone()).timeout(HANDSHAKE);
    if let Some(ca) = &tls.client_ca {
        own = own.client_ca_root(Certificate::from_pem(ca));
    }
    let server = Server::builder().tls_config(own).map_err(|error| {
        Error::Config(crate::describe("cannot use the TLS certificates and key", Some(&error)))
    })?;
    let ca = tls.peer_ca.as_ref().or(tls.client_ca.as_ref()).unwrap_or(&tls.identity.certificate);
    let mut peers =
        ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)).identity(identity);
    if let Some(name) = &tls.peer_name {
        peers = peers.domain_name(name);
    }
    Ok((server, Dialler(Some(peers.timeout(HANDSHAKE)))))
}

async fn listen(address: SocketAddr) -> Result<(TcpIncoming, SocketAddr), Error> {
    let bound = TcpListener::bind(address).await.and_then(|listener| {
        let address = listener.local_addr()?;
        Ok((TcpIncoming::from(listener).with_nodelay(Some(true)), address))
    });
    bound.map_err(|error| Error::Config(format!("cannot listen on {address}: {error}")))
}

async fn serve(
    server: Server,
    listener: TcpIncoming,
    router: axum::Router,
    stop: CancellationToken,
) -> Result<(), Error> {
    let serving = server
        .accept_http1(true)
        .http2_keepalive_interval(Some(Duration::from_secs(10)))
        // Uploads that wait their turn must not use up the window of the agent's stream beside them.
        .initial_connection_window_size(64 << 20)
        .serve_with_incoming_shutdown(Routes::from(router), listener, stop.cancelled());
    let overdue = async {
        stop.cancelled().await;
        tokio::time::sleep(LAST_CALLS).await;
    };
    tokio::select! {
        outcome = serving => outcome.map_err(|error| {
            Error::Fault(crate::describe("the server failed", Some(&error)))
        }),
        () = overdue => Ok(()),
    }
}
