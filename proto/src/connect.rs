//! Reaches a farm through whichever of its coordinators answers.

use std::{
    error::Error,
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tandem_shared::telemetry;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};
use tonic::{
    Code, Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::{self, Certificate, ClientTlsConfig, Endpoint, Identity},
};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
/// Pings tell a coordinator that is paused or cut off from one that has nothing to say.
const PING_EVERY: Duration = Duration::from_secs(5);
const PING_DEADLINE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// An address that has never answered is more likely mistyped than between leaders.
const FIRST_CONTACT: Duration = Duration::from_secs(2);

/// What to give a generated client's `new`.
pub type Channel = InterceptedService<transport::Channel, Headers>;

/// What a caller proves itself with, and whom it trusts. Certificates and keys are PEM.
#[derive(Clone, Default)]
pub struct Credentials {
    pub token: Option<String>,
    /// What signed the coordinators' certificates.
    pub ca: Option<String>,
    /// A certificate and its key, for mutual TLS.
    pub identity: Option<(String, String)>,
}

/// Why a farm's address or the credentials cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("no coordinator is named; give one with --coordinator")]
    NoAddress,
    #[error("a coordinator's address must be like http://HOST:PORT or https://HOST:PORT")]
    Address,
    #[error("an https coordinator needs --tls-ca, a file with the certificate that signed its own")]
    NoAuthority,
    #[error("TLS files were given for {0}; use https:// in its address")]
    NotTls(String),
    #[error("the TLS certificate or key cannot be used; each must be a PEM file")]
    Tls(#[source] transport::Error),
    #[error("the token must be one line of printable ASCII")]
    Token,
}

/// Adds the token and the current span's identity to each request.
#[derive(Clone)]
pub struct Headers(Option<AsciiMetadataValue>);

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(bearer) = &self.0 {
            request.metadata_mut().insert("authorization", bearer.clone());
        }
        let parent = telemetry::traceparent(&tracing::Span::current());
        if let Some(parent) = parent.parse().ok().filter(|_| !parent.is_empty()) {
            request.metadata_mut().insert(telemetry::TRACEPARENT, parent);
        }
        Ok(request)
    }
}

/// The way to one farm; cheap to clone.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

/// Gives the credentials as they are now. None if they cannot be read at the moment.
type Renewal = Box<dyn Fn() -> Option<Credentials> + Send + Sync>;

struct Shared {
    urls: Vec<String>,
    renewal: Renewal,
    ever_answered: AtomicBool,
    line: Mutex<Line>,
}

/// The coordinator in use. Each failure moves on to the next.
struct Line {
    turn: usize,
    channel: Option<transport::Channel>,
    settings: Settings,
}

/// The addresses with one set of credentials.
struct Settings {
    endpoints: Vec<Endpoint>,
    headers: Headers,
}

impl Settings {
    fn of(urls: &[String], credentials: &Credentials) -> Result<Self, ConnectError> {
        let endpoints = urls.iter().map(|url| endpoint(url, credentials));
        Ok(Self {
            endpoints: endpoints.collect::<Result<_, _>>()?,
            headers: Headers(credentials.token.as_deref().map(bearer).transpose()?),
        })
    }
}

impl Connection {
    /// Checks the addresses and credentials, and contacts nobody.
    pub fn new(urls: &[String], credentials: &Credentials) -> Result<Self, ConnectError> {
        Self::renewing(urls, credentials, || None)
    }

    /// The same, but each new connection first asks `renewal` for the credentials as they are then.
    pub fn renewing(
        urls: &[String],
        credentials: &Credentials,
        renewal: impl Fn() -> Option<Credentials> + Send + Sync + 'static,
    ) -> Result<Self, ConnectError> {
        if urls.is_empty() {
            return Err(ConnectError::NoAddress);
        }
        let line = Line { turn: 0, channel: None, settings: Settings::of(urls, credentials)? };
        Ok(Self(Arc::new(Shared {
            urls: urls.to_vec(),
            renewal: Box::new(renewal),
            ever_answered: false.into(),
            line: Mutex::new(line),
        })))
    }

    /// Makes one try, of at most `deadline`. If it may work elsewhere, the next try goes there.
    pub async fn try_once<T, Call>(
        &self,
        deadline: Duration,
        call: impl FnOnce(Channel) -> Call,
    ) -> Result<T, Status>
    where
        Call: Future<Output = Result<T, Status>>,
    {
        let (turn, endpoint, channel) = self.dial().await?;
        let answer = timeout(deadline, call(channel)).await.unwrap_or_else(|_| {
            Err(Status::deadline_exceeded("the coordinator did not answer in time"))
        });
        // A port that only takes connections, as one with TLS does, has not answered.
        if !answer.as_ref().is_err_and(|status| status.source().is_some()) {
            self.0.ever_answered.store(true, Ordering::Relaxed);
        }
        let answer = answer.map_err(|status| match status.source() {
            Some(cause) => broken(&endpoint, cause),
            None => status,
        });
        let needs_new_connection =
            |status: &Status| is_transient(status) || status.code() == Code::Unauthenticated;
        if answer.as_ref().is_err_and(needs_new_connection) {
            let mut line = self.0.line.lock().await;
            if line.turn == turn {
                line.move_on();
            }
        }
        answer
    }

    /// Repeats a call, which must be safe to repeat, until the farm has been away for `patience`.
    pub async fn retry<T, Call>(
        &self,
        patience: Duration,
        deadline: Duration,
        mut call: impl FnMut(Channel) -> Call,
    ) -> Result<T, Status>
    where
        Call: Future<Output = Result<T, Status>>,
    {
        let (start, mut tries) = (Instant::now(), 0);
        loop {
            let status = match self.try_once(deadline, &mut call).await {
                Err(status) if is_transient(&status) => status,
                answer => return answer,
            };
            tries += 1;
            let known = self.0.ever_answered.load(Ordering::Relaxed);
            let patience = if known { patience } else { patience.min(FIRST_CONTACT) };
            if tries >= self.0.urls.len() && start.elapsed() >= patience {
                return Err(status);
            }
            tracing::debug!(problem = status.message(), "trying the farm again");
            sleep(pause_after(tries)).await;
        }
    }

    /// Leaves the coordinator in use, which has gone quiet. Calls under way are not disturbed.
    pub async fn move_on(&self) {
        self.0.line.lock().await.move_on();
    }

    async fn dial(&self) -> Result<(usize, Endpoint, Channel), Status> {
        let mut line = self.0.line.lock().await;
        if line.channel.is_none()
            && let Some(Ok(renewed)) = (self.0.renewal)().map(|it| Settings::of(&self.0.urls, &it))
        {
            line.settings = renewed;
        }
        let endpoint = line.settings.endpoints[line.turn % self.0.urls.len()].clone();
        let connected = match line.channel.clone() {
            Some(channel) => Ok(Ok(channel)),
            None => timeout(CONNECT_DEADLINE, endpoint.connect()).await,
        };
        let status = match connected {
            Ok(Ok(channel)) => {
                line.channel = Some(channel.clone());
                let channel = InterceptedService::new(channel, line.settings.headers.clone());
                return Ok((line.turn, endpoint, channel));
            }
            Ok(Err(error)) => broken(&endpoint, &error),
            Err(elapsed) => broken(&endpoint, &elapsed),
        };
        line.move_on();
        Err(status)
    }
}

impl Line {
    fn move_on(&mut self) {
        (self.turn, self.channel) = (self.turn + 1, None);
    }
}

/// Whether the same call may work later, or on another coordinator.
pub fn is_transient(status: &Status) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, Unavailable, Unknown};
    matches!(status.code(), Unavailable | DeadlineExceeded | Cancelled | Aborted | Unknown)
        || status.source().is_some()
}

/// How long to wait after this many failures in a row.
pub fn pause_after(failures: usize) -> Duration {
    LONGEST_PAUSE.min(FIRST_PAUSE * (1 << failures.saturating_sub(1).min(8)))
}

/// Names the coordinator and the root cause of a failure below gRPC.
fn broken(endpoint: &Endpoint, error: &(dyn Error + 'static)) -> Status {
    let causes = || std::iter::successors(Some(error), |&error| error.source());
    let cause = causes().last().unwrap_or(error);
    let address = endpoint.uri().authority().map_or("", |authority| authority.as_str());
    // This is how rustls reports a handshake that either side refused.
    let refused = |error: &io::Error| error.kind() == io::ErrorKind::InvalidData;
    if causes().filter_map(|error| error.downcast_ref()).any(refused) {
        let fix = "check --tls-ca, --tls-cert and --tls-key";
        return Status::unauthenticated(format!("TLS with {address} failed ({cause}); {fix}"));
    }
    Status::unavailable(format!("no coordinator answers at {address} ({cause})"))
}

fn bearer(token: &str) -> Result<AsciiMetadataValue, ConnectError> {
    // A variable can hold a whole file, as Kubernetes fills one from a secret.
    let token = tandem_shared::text::read(token.as_bytes(), token.len());
    let token = token.as_deref().map_err(|_| ConnectError::Token)?.trim();
    if token.is_empty() || !token.chars().all(|c| c.is_ascii_graphic()) {
        return Err(ConnectError::Token);
    }
    let mut value: AsciiMetadataValue =
        format!("Bearer {token}").parse().map_err(|_| ConnectError::Token)?;
    value.set_sensitive(true);
    Ok(value)
}

fn endpoint(url: &str, credentials: &Credentials) -> Result<Endpoint, ConnectError> {
    let wants_tls = credentials.ca.is_some() || credentials.identity.is_some();
    let url = match (url.trim(), wants_tls) {
        (url, _) if url.contains("://") => url.to_owned(),
        (address, true) => format!("https://{address}"),
        (address, false) => format!("http://{address}"),
    };
    let endpoint = Endpoint::from_shared(url.clone())
        .ok()
        .filter(|endpoint| endpoint.uri().path() == "/" && !url.contains('@'))
        .ok_or(ConnectError::Address)?
        .http2_keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(PING_DEADLINE);
    match endpoint.uri().scheme_str() {
        Some("http") if wants_tls => Err(ConnectError::NotTls(url)),
        Some("http") => Ok(endpoint),
        Some("https") => {
            let ca = credentials.ca.as_ref().ok_or(ConnectError::NoAuthority)?;
            let mut tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca));
            if let Some((certificate, key)) = &credentials.identity {
                tls = tls.identity(Identity::from_pem(certificate, key));
            }
            endpoint.tls_config(tls).map_err(ConnectError::Tls)
        }
        _ => Err(ConnectError::Address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_may_leave_out_its_scheme_but_not_carry_a_password() {
        let read =
            |url| endpoint(url, &Credentials::default()).map(|found| found.uri().to_string());
        assert_eq!(read(" localhost:7400").unwrap(), "http://localhost:7400/");
        for wrong in ["", "ftp://localhost", "http://me:hunter2@localhost", "http://localhost/x"] {
            assert!(matches!(read(wrong), Err(ConnectError::Address)), "{wrong}");
        }
        assert!(matches!(read("https://localhost:7400"), Err(ConnectError::NoAuthority)));
    }

    #[test]
    fn a_token_is_read_as_editors_save_it_and_never_printed() {
        let value = bearer("\u{feff}hunter2\r\n").unwrap();
        assert_eq!(value, "Bearer hunter2");
        assert!(!format!("{value:?}").contains("hunter2"));
        assert!(bearer("two\nlines").is_err() && bearer("\n").is_err());
    }
}
