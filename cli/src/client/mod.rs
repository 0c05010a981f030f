//! A client of a farm.

mod artifacts;
mod campaigns;
mod report;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, anyhow};
use tandem_proto::connect::{Channel, Connection, Credentials};
use tonic::{Code, Response, Status};

use crate::{
    failure::{OrBadInput, bad_input},
    units,
};
pub use campaigns::{describe, state_name};
pub use report::{ARTIFACTS, DEFAULT_OUT, ReportArgs, Written, reporting_to};

const CALL_DEADLINE: Duration = Duration::from_secs(60);
/// For a call that may move a whole file. A dead connection is noticed much sooner, by its pings.
const TRANSFER_DEADLINE: Duration = Duration::from_hours(48);
const LARGEST_MESSAGE: usize = 64 << 20;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Farm")]
pub struct FarmArgs {
    /// A coordinator's address; repeatable, and any one that answers will do
    #[arg(
        long,
        env = "TANDEM_COORDINATOR",
        value_name = "URL",
        required = true,
        value_delimiter = ','
    )]
    coordinator: Vec<String>,
    /// The token to show. Other users can see a flag, so prefer the variable or a file
    #[arg(long, env = "TANDEM_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file that holds the token
    #[arg(long, env = "TANDEM_TOKEN_FILE", value_name = "FILE", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// The certificate that signed the coordinator's
    #[arg(long, env = "TANDEM_TLS_CA", value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// The certificate to show, for mutual TLS
    #[arg(long, env = "TANDEM_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "TANDEM_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

/// The text of a file of tokens, a key or certificates, if one is named.
fn read_credential(path: Option<&Path>) -> anyhow::Result<Option<String>> {
    let read = |path: &Path| {
        let text = tandem_shared::text::read_file(path, 16 << 20);
        text.with_context(|| format!("cannot read {}", path.display()))
    };
    path.map(read).transpose()
}

impl FarmArgs {
    /// The files are read again for each new connection, so that they can be renewed.
    pub fn connection(&self) -> anyhow::Result<Connection> {
        let this = self.clone();
        let renewal = move || this.credentials().ok();
        Connection::renewing(&self.coordinator, &self.credentials()?, renewal).or_bad_input()
    }

    fn credentials(&self) -> anyhow::Result<Credentials> {
        let read = |path: &Option<PathBuf>| read_credential(path.as_deref()).or_bad_input();
        Ok(Credentials {
            token: read(&self.token_file)?.or_else(|| self.token.clone()),
            ca: read(&self.tls_ca)?,
            identity: read(&self.tls_cert)?.zip(read(&self.tls_key)?),
        })
    }
}

/// What every command that asks a farm takes.
#[derive(clap::Args)]
pub struct ClientArgs {
    /// Print JSON
    #[arg(long, env = "TANDEM_JSON")]
    pub json: bool,
    #[command(flatten)]
    farm: FarmArgs,
    /// How long to wait for a farm that has lost its leader or a store
    #[arg(long, env = "TANDEM_RETRY_FOR", value_name = "TIME", default_value = "2m", value_parser = units::duration)]
    retry_for: Duration,
}

impl ClientArgs {
    pub fn connect(&self) -> anyhow::Result<Client> {
        Ok(Client::new(self.farm.connection()?, self.retry_for))
    }
}

/// Calls a farm, and repeats the calls that an outage breaks.
pub struct Client {
    farm: Connection,
    patience: Duration,
}

impl Client {
    pub fn new(farm: Connection, patience: Duration) -> Self {
        Self { farm, patience }
    }

    /// Makes a call that is safe to repeat.
    pub async fn call<Request: Clone, Answer>(
        &self,
        request: Request,
        call: impl AsyncFn(Channel, Request) -> Result<Response<Answer>, Status>,
    ) -> anyhow::Result<Answer> {
        let answer =
            self.farm.retry(self.patience, CALL_DEADLINE, |channel| call(channel, request.clone()));
        answer.await.map(Response::into_inner).map_err(refusal)
    }

    /// Every item of a list. `page` takes a page's token, and gives its items and the next token.
    pub async fn all<Item>(
        &self,
        page: impl AsyncFn(Channel, String) -> Result<(Vec<Item>, String), Status>,
    ) -> anyhow::Result<Vec<Item>> {
        let (mut all, mut token) = (Vec::new(), String::new());
        loop {
            let (items, next) =
                self.call(token, async |to, it| page(to, it).await.map(Response::new)).await?;
            all.extend(items);
            if next.is_empty() {
                return Ok(all);
            }
            token = next;
        }
    }
}

/// A status as an error with the right exit code.
fn refusal(status: Status) -> anyhow::Error {
    let message = crate::output::plain_lines(status.message());
    match status.code() {
        Code::InvalidArgument
        | Code::NotFound
        | Code::AlreadyExists
        | Code::FailedPrecondition
        | Code::OutOfRange
        | Code::Unauthenticated
        | Code::PermissionDenied => bad_input(message),
        Code::Unimplemented => bad_input("that address is not a coordinator that knows this call"),
        code if message.is_empty() => anyhow!("the coordinator failed: {code}"),
        _ => anyhow!(message),
    }
}
