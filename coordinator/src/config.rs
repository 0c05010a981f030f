//! What a coordinator is started with.

use std::{fmt, net::SocketAddr, path::PathBuf, time::Duration};

use tandem_shared::{store::Store, text};

const MAX_SOURCE_BYTES: usize = 16 << 20;

/// A coordinator's settings. Start from [`Config::new`].
#[derive(Clone)]
pub struct Config {
    /// Where to serve gRPC, the dashboard and `/metrics`. Port 0 picks a free one.
    pub listen: SocketAddr,
    /// Holds the embedded state store.
    pub data_dir: PathBuf,
    /// Keep the embedded state in memory, where a full disk cannot stop it.
    pub is_ephemeral: bool,
    pub artifacts: Store,
    /// Keep state in etcd, and share it with other coordinators.
    pub etcd: Option<Etcd>,
    /// The URL at which other coordinators reach this one. Left out: the listening address.
    pub advertise: Option<String>,
    /// A second address, with health and metrics only, in plain text and without tokens.
    pub probe_listen: Option<SocketAddr>,
    pub tls: Option<Tls>,
    /// The tokens file. Left out: a caller without a certificate has every role.
    pub tokens: Option<Source>,
    /// Serve callers from other hosts even though nothing authenticates them.
    pub allow_unauthenticated: bool,
    /// Delete campaigns this long after they end. Left out: never.
    pub retention: Option<Duration>,
    pub timeouts: Timeouts,
}

impl Config {
    /// One coordinator with the embedded state store, no TLS and no tokens.
    pub fn new(listen: SocketAddr, data_dir: impl Into<PathBuf>, artifacts: Store) -> Self {
        Self {
            listen,
            data_dir: data_dir.into(),
            is_ephemeral: false,
            artifacts,
            etcd: None,
            advertise: None,
            probe_listen: None,
            tls: None,
            tokens: None,
            allow_unauthenticated: false,
            retention: None,
            timeouts: Timeouts::default(),
        }
    }
}

/// How long the scheduler waits for things.
#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// Silence after which an agent's attempts go to others.
    pub agent_lease: Duration,
    /// How long an attempt may make no progress.
    pub stall: Duration,
    /// How long a stopping campaign waits for partial results.
    pub stop_grace: Duration,
    /// A device's first quarantine. Each further one in a row is twice as long.
    pub quarantine: Duration,
    /// How long a deleted campaign's uploads stay, for the next submission to name.
    pub upload_grace: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            agent_lease: Duration::from_secs(30),
            stall: Duration::from_mins(20),
            stop_grace: Duration::from_mins(1),
            quarantine: Duration::from_mins(1),
            upload_grace: Duration::from_hours(1),
        }
    }
}

/// The coordinator's certificate, as PEM.
#[derive(Clone, Debug)]
pub struct Tls {
    pub identity: Identity,
    /// Callers must show a certificate signed by one of these.
    pub client_ca: Option<Source>,
    /// What signed the other coordinators' certificates. Left out: `client_ca`, or else the
    /// certificates of `identity`.
    pub peer_ca: Option<Source>,
    /// The name in the other coordinators' certificates. Left out: the host that each advertises.
    pub peer_name: Option<String>,
}

/// A certificate chain and its private key, as PEM.
#[derive(Clone, Debug)]
pub struct Identity {
    pub certificate: Source,
    pub key: Source,
}

impl Identity {
    pub(crate) fn read(&self) -> Result<(String, String), Unreadable> {
        Ok((self.certificate.read()?, self.key.read()?))
    }
}

/// Where tokens, a key or certificates come from. A file is read again while the coordinator runs.
#[derive(Clone, Debug)]
pub enum Source {
    Text(Secret),
    File(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", path.display())]
pub(crate) struct Unreadable {
    path: PathBuf,
    cause: String,
}

impl Source {
    pub(crate) fn read(&self) -> Result<String, Unreadable> {
        match self {
            Self::Text(Secret(text)) => Ok(text.clone()),
            Self::File(path) => text::read_file(path, MAX_SOURCE_BYTES)
                .map_err(|cause| Unreadable { path: path.clone(), cause: cause.to_string() }),
        }
    }
}

/// How to reach etcd. Start from [`Etcd::new`].
#[derive(Clone, Debug)]
pub struct Etcd {
    pub endpoints: Vec<String>,
    /// Every key of this farm starts with this.
    pub prefix: String,
    /// How long a dead leader keeps its place. Whole seconds.
    pub leader_lease: Duration,
    /// Discard etcd's history once it is this old. Left out: that is left to etcd's operator.
    pub compact_after: Option<Duration>,
    /// What signed etcd's certificates, as PEM.
    pub ca: Option<Source>,
    pub identity: Option<Identity>,
    /// A user's name and password.
    pub login: Option<(String, Secret)>,
}

impl Etcd {
    /// A cluster without TLS or authentication.
    pub fn new(endpoints: Vec<String>) -> Self {
        Self {
            endpoints,
            prefix: "/tandem/".into(),
            leader_lease: Duration::from_secs(3),
            compact_after: Some(Duration::from_mins(5)),
            ca: None,
            identity: None,
            login: None,
        }
    }
}

/// Text that is never printed.
#[derive(Clone)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
