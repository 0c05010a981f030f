//! A running coordinator.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use futures::{Stream, StreamExt};
use tandem_shared::store::Store;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    sync::{mpsc, watch},
    task::JoinSet,
};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::{
    service::Routes,
    transport::{
        Server,
        server::{Connected, TcpIncoming},
    },
};

use crate::{
    Config,
    api::Api,
    front::{
        access::Access,
        forward::Dialler,
        reload::{self, Current},
        routes,
        tls::{self, Pem},
        tokens::Tokens,
    },
    leader::election::{Candidate, Role},
    metrics::Metrics,
    state::{Address, StateError, StateStore, embedded::Embedded},
};

/// How long calls that are under way may take once the coordinator has been stopped.
const LAST_CALLS: Duration = Duration::from_secs(2);
/// How long the start waits for the artifact store, and then how often it is tried again.
const STORE_CHECK: Duration = Duration::from_secs(3);
const WAITING_PLAIN_CALLERS: usize = 64;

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
    _reloading: JoinSet<()>,
    stop: DropGuard,
}

impl Coordinator {
    /// Starts serving. With the embedded store, it takes calls as soon as this returns.
    pub async fn start(config: Config) -> Result<Self, Error> {
        let metrics = Arc::new(Metrics::default());
        let mut reloading = JoinSet::new();
        let tokens = follow_tokens(&config, &metrics, &mut reloading)?;
        let tls = follow_certificates(&config, &metrics, &mut reloading)?;
        let key = hex::encode(rand::random::<[u8; 16]>());
        let access = access(&config, tokens.clone(), &key, metrics.clone())?;
        let store = open_state(&config, &metrics)?;
        let (listener, address) = listen(config.listen).await?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let own = Address { url: advertised(&config, scheme, address)?, key };
        let dialler = Dialler(tls.clone());
        if let Err(error) = dialler.peer(own.clone()) {
            return wrong(crate::describe(&format!("cannot advertise {}", own.url), Some(&error)));
        }

        let (mut tasks, stop) = (JoinSet::new(), CancellationToken::new());
        let (reached, has_reached_store) = watch::channel(false);
        let mut checking = Box::pin(reach_store(config.artifacts.clone(), reached));
        match tokio::time::timeout(STORE_CHECK, &mut checking).await {
            Ok(checked) => checked?,
            Err(_) => {
                let checking = stop.clone().run_until_cancelled_owned(checking);
                tasks.spawn(async { checking.await.unwrap_or(Ok(())) });
            }
        }

        let (role_sender, mut role) = watch::channel(Role::Starting);
        let api = Api::new(&config, role.clone(), tokens.clone());
        let (health, _) = tonic_health::server::health_reporter();
        let probes = routes::probes(api.clone(), metrics.clone(), health.clone());
        let all = routes::all(api, probes.clone(), role.clone(), access);
        let all = all.map_err(|error| Error::Fault(error.to_string()))?;
        let reporting = routes::report_health(health, role.clone(), has_reached_store);
        tasks.spawn(async {
            reporting.await;
            Ok(())
        });
        if let Some(address) = config.probe_listen {
            tasks.spawn(serve(listen(address).await?.0, probes, stop.clone()));
        }
        match tls {
            Some(tls) => {
                let (plain, mistaken) = mpsc::channel(WAITING_PLAIN_CALLERS);
                let mistaken = ReceiverStream::new(mistaken).map(Ok::<_, std::io::Error>);
                tasks.spawn(serve(mistaken, routes::needs_tls(), stop.clone()));
                tasks.spawn(serve(tls::accept(listener, tls, plain), all, stop.clone()))
            }
            None => tasks.spawn(serve(listener, all, stop.clone())),
        };
        let candidate = Candidate {
            store,
            address: own,
            dialler,
            config,
            tokens,
            metrics,
            role: role_sender,
            stop: stop.clone(),
        };
        tasks.spawn(async { Ok(candidate.run().await?) });

        let mut this =
            Self { address, scheme, tasks, _reloading: reloading, stop: stop.drop_guard() };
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

/// Returns once the store has worked, or has refused. One that is down is waited for.
async fn reach_store(store: Store, reached: watch::Sender<bool>) -> Result<(), Error> {
    loop {
        match store.check().await {
            Ok(()) => {
                reached.send_replace(true);
                return Ok(());
            }
            Err(error) if error.is_transient() => {
                tracing::warn!(%error, "not ready, since the artifact store does not answer");
            }
            Err(error) => return wrong(error.to_string()),
        }
        tokio::time::sleep(STORE_CHECK).await;
    }
}

fn follow_tokens(
    config: &Config,
    metrics: &Metrics,
    tasks: &mut JoinSet<()>,
) -> Result<Option<Current<Tokens>>, Error> {
    let Some(source) = config.tokens.clone() else { return Ok(None) };
    let parse = |text: &String| {
        let tokens = Tokens::parse(text).map_err(|error| error.to_string())?;
        for name in tokens.strangers() {
            tracing::warn!(
                name = &**name,
                "the tokens give a secret or a quota to a name with no role"
            );
        }
        Ok(tokens)
    };
    reload::follow("tokens", (move || source.read(), parse), metrics.reloads_failing.clone(), tasks)
        .map(Some)
}

fn follow_certificates(
    config: &Config,
    metrics: &Metrics,
    tasks: &mut JoinSet<()>,
) -> Result<Option<Current<tls::Settings>>, Error> {
    let Some(files) = config.tls.clone() else { return Ok(None) };
    let peer_name = files.peer_name.clone();
    let parse = move |pem: &Pem| tls::Settings::of(pem, peer_name.as_deref());
    let failing = metrics.reloads_failing.clone();
    reload::follow("certificates", (move || Pem::read(&files), parse), failing, tasks).map(Some)
}

fn access(
    config: &Config,
    tokens: Option<Current<Tokens>>,
    key: &str,
    metrics: Arc<Metrics>,
) -> Result<Access, Error> {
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
    Ok(Access { tokens, local_only, peer_key: mutual_tls.then(|| key.to_owned()), metrics })
}

fn open_state(
    config: &Config,
    #[cfg_attr(not(feature = "etcd"), expect(unused))] metrics: &Metrics,
) -> Result<Box<dyn StateStore>, Error> {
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
        Some(etcd) => Ok(Box::new(crate::state::etcd::EtcdStore::new(
            etcd.clone(),
            metrics.compactions_failed.clone(),
        ))),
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

async fn listen(address: SocketAddr) -> Result<(TcpIncoming, SocketAddr), Error> {
    let bound = TcpListener::bind(address).await.and_then(|listener| {
        let address = listener.local_addr()?;
        Ok((TcpIncoming::from(listener).with_nodelay(Some(true)), address))
    });
    bound.map_err(|error| Error::Config(format!("cannot listen on {address}: {error}")))
}

async fn serve<Io, E>(
    listener: impl Stream<Item = Result<Io, E>>,
    router: axum::Router,
    stop: CancellationToken,
) -> Result<(), Error>
where
    Io: AsyncRead + AsyncWrite + Connected + Unpin + Send + 'static,
    E: std::error::Error + Send + Sync + 'static,
{
    let serving = Server::builder()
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
