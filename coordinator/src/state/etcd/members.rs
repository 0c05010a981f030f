//! Calls etcd through whichever member answers.
//!
//! etcd-client spreads calls over dead members as well as live ones and retries nothing, so each
//! member gets a client of its own here.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use etcd_client::{Certificate, Client, ConnectOptions, Error, Identity, TlsOptions};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};
use tonic::Code;

use crate::{
    config::{Etcd, Source},
    state::StateError,
};

const PAUSE_BETWEEN_ROUNDS: Duration = Duration::from_millis(100);

pub struct Members {
    members: Vec<Member>,
    config: Etcd,
    /// The member that last answered.
    preferred: AtomicUsize,
}

struct Member {
    url: String,
    /// With the certificates that it was made with.
    client: Mutex<Option<(Client, Certificates)>>,
}

/// The authority, and a certificate with its key, as PEM.
type Certificates = (Option<String>, Option<(String, String)>);

/// How long to go on trying.
#[derive(Clone, Copy)]
pub struct Patience {
    pub per_member: Duration,
    pub until: Instant,
}

impl Members {
    pub fn new(config: Etcd) -> Self {
        let member = |url: &String| Member { url: url.clone(), client: Mutex::default() };
        let members = config.endpoints.iter().map(member).collect();
        Self { members, config, preferred: AtomicUsize::new(0) }
    }

    fn certificates(&self) -> Result<Certificates, Error> {
        let unreadable = |error: crate::config::Unreadable| Error::InvalidArgs(error.to_string());
        let ca = self.config.ca.as_ref().map(Source::read).transpose().map_err(unreadable)?;
        let identity = self.config.identity.as_ref().map(|it| it.read()).transpose();
        Ok((ca, identity.map_err(unreadable)?))
    }

    fn options(&self, (ca, identity): &Certificates) -> ConnectOptions {
        let mut options = ConnectOptions::new()
            .with_connect_timeout(Duration::from_secs(2))
            .with_keep_alive(Duration::from_secs(10), Duration::from_secs(5))
            // A member that is cut off from the others then fails at once, rather than hanging.
            .with_require_leader(true)
            .with_auto_token_refresh(true);
        if ca.is_some() || identity.is_some() {
            let mut tls = TlsOptions::new().ca_certificates(ca.iter().map(Certificate::from_pem));
            if let Some((certificate, key)) = identity {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            options = options.with_tls(tls);
        }
        if let Some((user, password)) = &self.config.login {
            options = options.with_user(user, &password.0);
        }
        options
    }

    /// Makes a call that is safe to repeat, on one member after another. Each gets at least one try.
    pub async fn call<T, F: Future<Output = Result<T, Error>>>(
        &self,
        patience: Patience,
        call: impl Fn(Client) -> F,
    ) -> Result<T, StateError> {
        loop {
            let mut problems = Vec::new();
            let first = self.preferred.load(Ordering::Relaxed);
            for position in (first..self.members.len()).chain(0..first) {
                let member = &self.members[position];
                let attempt = async { call(self.client(member).await?).await };
                let problem = match timeout(patience.per_member, attempt).await {
                    Ok(Ok(answer)) => {
                        self.preferred.store(position, Ordering::Relaxed);
                        return Ok(answer);
                    }
                    Ok(Err(error)) => match passing_problem(&error) {
                        Ok(problem) => problem,
                        Err(refusal) => {
                            // The next call logs in afresh.
                            *member.client.lock().await = None;
                            return Err(refusal);
                        }
                    },
                    Err(_) => "no answer in time".to_owned(),
                };
                // It may be failing for certificates that have been renewed since.
                let renewed = self.certificates().ok();
                member
                    .client
                    .lock()
                    .await
                    .take_if(|(_, used)| renewed.is_some_and(|it| it != *used));
                problems.push(format!("etcd at {}: {problem}", member.url));
            }
            if Instant::now() >= patience.until {
                return Err(StateError::Unavailable(problems.join("; ")));
            }
            sleep(PAUSE_BETWEEN_ROUNDS).await;
        }
    }

    async fn client(&self, member: &Member) -> Result<Client, Error> {
        let mut slot = member.client.lock().await;
        if let Some((client, _)) = &*slot {
            return Ok(client.clone());
        }
        let certificates = self.certificates()?;
        let client = Client::connect([&member.url], Some(self.options(&certificates))).await?;
        Ok(slot.insert((client, certificates)).0.clone())
    }
}

/// Describes a problem that another try may not meet, and fails for any other.
fn passing_problem(error: &Error) -> Result<String, StateError> {
    let refused = |problem: &str, advice: &str| {
        Err(StateError::Refused(format!("etcd refused: {problem}; {advice}")))
    };
    match error {
        Error::GRpcStatus(status) => match status.code() {
            Code::InvalidArgument | Code::PermissionDenied | Code::FailedPrecondition => refused(
                status.message(),
                "check the user, its password and its permission for the prefix, and that etcd's \
                 limits are not below their defaults",
            ),
            // etcd has the same code for too many requests.
            Code::ResourceExhausted if status.message().contains("space exceeded") => {
                Err(StateError::Full)
            }
            _ => Ok(crate::describe(status.message(), std::error::Error::source(status))),
        },
        Error::InvalidArgs(_) | Error::InvalidUri(_) => {
            refused(&error.to_string(), "check its URLs and files")
        }
        Error::TransportError(error) => {
            refused(&crate::describe("TLS", Some(error)), "check its certificates and key")
        }
        _ => Ok(error.to_string()),
    }
}
