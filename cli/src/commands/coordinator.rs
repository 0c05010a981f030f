//! `tandem coordinator`

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
    time::Duration,
};

use anyhow::Context;
use tandem_coordinator::{
    Config, Coordinator, Error,
    config::{Etcd, Identity, Secret, Source, Tls},
};
use tandem_shared::{outcome::Exit, store::Store};

use crate::{
    failure::{OrBadInput, bad_input},
    interrupt::Interrupts,
    output,
    units::interval,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve gRPC, the dashboard and /metrics
    #[arg(long, env = "TANDEM_LISTEN", value_name = "HOST:PORT", value_parser = address)]
    #[arg(default_value = "127.0.0.1:7400")]
    listen: SocketAddr,
    /// The folder for state, and for artifacts unless --artifacts is given
    #[arg(long, env = "TANDEM_DATA_DIR", value_name = "DIR")]
    data_dir: PathBuf,
    /// The artifact store: file:///DIR or s3://BUCKET/PREFIX
    #[arg(long, env = "TANDEM_ARTIFACTS", value_name = "URL", hide_env_values = true)]
    artifacts: Option<String>,
    /// Delete campaigns and their artifacts this long after they end, such as `30d` [default: never]
    #[arg(long, env = "TANDEM_RETENTION", value_name = "TIME", value_parser = interval)]
    retention: Option<Duration>,
    /// How long a deleted campaign's uploaded files stay, for the next submission to name [default: 1h]
    #[arg(long, env = "TANDEM_UPLOAD_GRACE", value_name = "TIME", value_parser = interval)]
    upload_grace: Option<Duration>,
    /// Also serve health and /metrics here, in plain text and without tokens
    #[arg(long, env = "TANDEM_PROBE_LISTEN", value_name = "HOST:PORT", value_parser = address)]
    probe_listen: Option<SocketAddr>,
    #[command(flatten)]
    scheduling: Scheduling,
    #[command(flatten)]
    security: Security,
    #[command(flatten)]
    cluster: Cluster,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scheduling")]
struct Scheduling {
    /// Give a silent agent's shards to others after this long [default: 30s]
    #[arg(long, env = "TANDEM_AGENT_LEASE", value_name = "TIME", value_parser = interval)]
    agent_lease: Option<Duration>,
    /// Break off an attempt that makes no progress for this long [default: 20m]
    #[arg(long, env = "TANDEM_STALL_TIMEOUT", value_name = "TIME", value_parser = interval)]
    stall_timeout: Option<Duration>,
    /// How long a cancelled campaign waits for partial results [default: 1m]
    #[arg(long, env = "TANDEM_STOP_GRACE", value_name = "TIME", value_parser = interval)]
    stop_grace: Option<Duration>,
    /// A device's first quarantine; each further one in a row is twice as long [default: 1m]
    #[arg(long, env = "TANDEM_QUARANTINE", value_name = "TIME", value_parser = interval)]
    quarantine: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Security")]
struct Security {
    /// Admit only these callers: a line of `ROLE NAME TOKEN` for each. Changes take effect at once
    #[arg(long, env = "TANDEM_TOKENS_FILE", value_name = "FILE")]
    tokens_file: Option<PathBuf>,
    /// Serve TLS with this certificate chain, in PEM
    #[arg(long, env = "TANDEM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key of --tls-cert
    #[arg(long, env = "TANDEM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Admit only callers with a certificate that this authority signed
    #[arg(long, env = "TANDEM_TLS_CLIENT_CA", value_name = "FILE", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
    /// The authority that signed other coordinators' certificates [default: --tls-client-ca, else --tls-cert]
    #[arg(long, env = "TANDEM_TLS_PEER_CA", value_name = "FILE", requires = "tls_cert")]
    tls_peer_ca: Option<PathBuf>,
    /// The name in other coordinators' certificates [default: the host that each advertises]
    #[arg(long, env = "TANDEM_TLS_PEER_NAME", value_name = "NAME", requires = "tls_cert")]
    tls_peer_name: Option<String>,
    /// Listen on an address other than loopback with neither tokens nor client certificates
    #[arg(long, env = "TANDEM_ALLOW_UNAUTHENTICATED")]
    allow_unauthenticated: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Several coordinators")]
struct Cluster {
    /// Keep state in etcd; name each member
    #[arg(long, env = "TANDEM_ETCD", value_name = "URL", value_delimiter = ',')]
    etcd: Vec<String>,
    /// The URL at which the other coordinators reach this one [default: that of --listen]
    #[arg(long, env = "TANDEM_ADVERTISE", value_name = "URL")]
    advertise: Option<String>,
    /// How long a dead leader keeps its place, in whole seconds [default: 3s]
    #[arg(long, env = "TANDEM_LEADER_LEASE", value_name = "TIME", value_parser = interval)]
    leader_lease: Option<Duration>,
    /// What this farm's keys start with [default: /tandem/]
    #[arg(long, env = "TANDEM_ETCD_PREFIX", value_name = "PREFIX", requires = "etcd")]
    etcd_prefix: Option<String>,
    /// Leave compacting etcd's history, which affects all its users, to its operator
    #[arg(long, env = "TANDEM_ETCD_NO_COMPACTION")]
    etcd_no_compaction: bool,
    /// The authority that signed etcd's certificates
    #[arg(long, env = "TANDEM_ETCD_CA", value_name = "FILE", requires = "etcd")]
    etcd_ca: Option<PathBuf>,
    /// The certificate to show etcd
    #[arg(long, env = "TANDEM_ETCD_CERT", value_name = "FILE", requires = "etcd_key")]
    etcd_cert: Option<PathBuf>,
    /// The private key of --etcd-cert
    #[arg(long, env = "TANDEM_ETCD_KEY", value_name = "FILE", requires = "etcd_cert")]
    etcd_key: Option<PathBuf>,
    /// The user to log in to etcd as
    #[arg(long, env = "TANDEM_ETCD_USER", value_name = "NAME", requires = "etcd_password")]
    etcd_user: Option<String>,
    /// Its password; prefer the variable, as other users of a host can read flags
    #[arg(long, env = "TANDEM_ETCD_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    #[arg(requires = "etcd_user")]
    etcd_password: Option<String>,
}

fn address(text: &str) -> anyhow::Result<SocketAddr> {
    let mut found = text.to_socket_addrs().context("expected HOST:PORT, such as 127.0.0.1:7400")?;
    found.next().context("that host has no address")
}

fn identity(certificate: Option<PathBuf>, key: Option<PathBuf>) -> Option<Identity> {
    Some(Identity { certificate: Source::File(certificate?), key: Source::File(key?) })
}

impl Security {
    fn tls(self) -> Option<Tls> {
        Some(Tls {
            identity: identity(self.tls_cert, self.tls_key)?,
            client_ca: self.tls_client_ca.map(Source::File),
            peer_ca: self.tls_peer_ca.map(Source::File),
            peer_name: self.tls_peer_name,
        })
    }
}

impl Cluster {
    fn etcd(self) -> anyhow::Result<Option<Etcd>> {
        if self.etcd.is_empty() {
            return Ok(None);
        }
        anyhow::ensure!(
            !self.etcd.iter().any(|url| url.contains('@')),
            "give etcd's user with --etcd-user and --etcd-password, not in its URL"
        );
        let mut etcd = Etcd::new(self.etcd);
        etcd.prefix = self.etcd_prefix.unwrap_or(etcd.prefix);
        etcd.leader_lease = self.leader_lease.unwrap_or(etcd.leader_lease);
        etcd.compact_after = etcd.compact_after.filter(|_| !self.etcd_no_compaction);
        etcd.ca = self.etcd_ca.map(Source::File);
        etcd.identity = identity(self.etcd_cert, self.etcd_key);
        etcd.login = self.etcd_user.zip(self.etcd_password.map(Secret));
        Ok(Some(etcd))
    }
}

impl Args {
    fn config(self) -> anyhow::Result<Config> {
        let artifacts = match &self.artifacts {
            Some(url) => Store::open(url)?,
            None if self.cluster.etcd.is_empty() => {
                Store::folder(&self.data_dir.join("artifacts"))?
            }
            None => {
                anyhow::bail!("--etcd needs --artifacts, as coordinators must share artifacts too")
            }
        };
        let mut config = Config::new(self.listen, self.data_dir, artifacts);
        config.retention = self.retention;
        config.probe_listen = self.probe_listen;
        config.tokens = self.security.tokens_file.clone().map(Source::File);
        config.allow_unauthenticated = self.security.allow_unauthenticated;
        config.tls = self.security.tls();
        config.advertise = self.cluster.advertise.clone();
        config.etcd = self.cluster.etcd()?;
        let (given, timeouts) = (self.scheduling, &mut config.timeouts);
        timeouts.agent_lease = given.agent_lease.unwrap_or(timeouts.agent_lease);
        timeouts.stall = given.stall_timeout.unwrap_or(timeouts.stall);
        timeouts.stop_grace = given.stop_grace.unwrap_or(timeouts.stop_grace);
        timeouts.quarantine = given.quarantine.unwrap_or(timeouts.quarantine);
        timeouts.upload_grace = self.upload_grace.unwrap_or(timeouts.upload_grace);
        Ok(config)
    }
}

fn blame(error: Error) -> anyhow::Error {
    match error {
        Error::Config(problem) => bad_input(problem),
        error => error.into(),
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.config().or_bad_input()?;
    let mut interrupts = Interrupts::listen()?;
    let mut coordinator = Coordinator::start(config).await.map_err(blame)?;
    output::line(serde_json::json!({ "url": coordinator.url() }))?;
    let outcome = tokio::select! {
        error = coordinator.failure() => Err(blame(error)),
        () = interrupts.next() => Ok(Exit::Clean),
    };
    coordinator.shutdown().await;
    outcome
}
