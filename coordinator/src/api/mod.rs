//! The gRPC services.

mod agents;
mod artifacts;
mod campaigns;
mod farm;
mod files;
mod incoming;
pub(crate) mod outgoing;
mod submit;

use std::{path::PathBuf, sync::Arc, time::Duration};

use tandem_shared::store::{Store, StoreError};
use tokio::sync::{Semaphore, watch};
use tonic::{Request, Status, Streaming};

use crate::{
    Config,
    front::{
        reload::Current,
        tokens::{Caller, Tokens},
    },
    leader::{Leader, TermEnded, election::Role},
    scheduler::{Scheduler, message::Refusal, record::Time},
    state::StateError,
};

/// How long a caller's stream may stay silent while it has more to send.
const SILENCE: Duration = Duration::from_secs(60);
/// Leaves room below the 4 MiB that gRPC clients take unless they are told otherwise.
const PAGE_BYTES: usize = 3 << 20;

/// Implements every service. Cheap to clone.
#[derive(Clone)]
pub struct Api(Arc<Shared>);

struct Shared {
    role: watch::Receiver<Role>,
    artifacts: Store,
    /// Where files lie while they are hashed or inspected.
    scratch: PathBuf,
    agent_lease: Duration,
    /// A permit for each file in `scratch`. Slow uploads must not hold up checks of stored files.
    uploads: Semaphore,
    checks: Semaphore,
    /// A permit for each byte of the artifacts that are on their way to the store.
    buffered: Semaphore,
    files: files::Known,
    tokens: Option<Current<Tokens>>,
}

impl Api {
    pub fn new(
        config: &Config,
        role: watch::Receiver<Role>,
        tokens: Option<Current<Tokens>>,
    ) -> Self {
        Self(Arc::new(Shared {
            role,
            artifacts: config.artifacts.clone(),
            scratch: config.data_dir.clone(),
            agent_lease: config.timeouts.agent_lease,
            uploads: Semaphore::new(4),
            checks: Semaphore::new(2),
            buffered: Semaphore::new(artifacts::MAX_ARTIFACT_BYTES as usize),
            files: files::Known::default(),
            tokens,
        }))
    }

    pub fn artifacts(&self) -> &Store {
        &self.0.artifacts
    }

    pub fn leader(&self) -> Result<Arc<Leader>, TermEnded> {
        match &*self.0.role.borrow() {
            Role::Leading(leader) => Ok(leader.clone()),
            _ => Err(TermEnded),
        }
    }

    /// Runs `job` on the scheduler, and returns its answer once what it saw and did is stored.
    pub async fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Scheduler, Time) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Status> {
        Ok(self.leader()?.ask(job).await??)
    }

    /// A file that vanishes when it is closed.
    fn scratch_file(&self) -> Result<tokio::fs::File, Status> {
        tempfile::tempfile_in(&self.0.scratch).map(Into::into).map_err(disk_status)
    }
}

impl From<TermEnded> for Status {
    fn from(error: TermEnded) -> Self {
        Self::unavailable(error.to_string())
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::NoCampaign(_) | Refusal::NoAgent(_) | Refusal::NoDevice { .. } => {
                Self::not_found(message)
            }
            Refusal::NotEnded(_) | Refusal::NotGone(_) => Self::failed_precondition(message),
            Refusal::NotOwner { .. } => Self::permission_denied(message),
            Refusal::KeyReused(_) | Refusal::NameTaken(_) => Self::already_exists(message),
            Refusal::TooManyCampaigns(_) => Self::resource_exhausted(message),
        }
    }
}

impl From<StateError> for Status {
    fn from(error: StateError) -> Self {
        match error {
            StateError::Deposed | StateError::Unavailable(_) | StateError::Full => {
                Self::unavailable(error.to_string())
            }
            _ => Self::internal(error.to_string()),
        }
    }
}

/// Who makes a request, as `front` has found.
fn caller<T>(request: &Request<T>) -> Result<Caller, Status> {
    let caller = request.extensions().get().cloned();
    caller.ok_or_else(|| Status::unauthenticated("the caller is not known"))
}

fn store_status(error: StoreError) -> Status {
    let message = error.to_string();
    match error {
        StoreError::NotFound(_) => Status::not_found(message),
        StoreError::Corrupt(_) | StoreError::Format { .. } => Status::data_loss(message),
        _ if error.is_transient() => Status::unavailable(message),
        _ => Status::internal(message),
    }
}

fn disk_status(error: std::io::Error) -> Status {
    Status::internal(format!("the coordinator cannot use its data folder: {error}"))
}

async fn next_message<T>(stream: &mut Streaming<T>) -> Result<Option<T>, Status> {
    let message = tokio::time::timeout(SILENCE, stream.message()).await;
    message.map_err(|_| Status::deadline_exceeded("the stream was silent for a minute"))?
}

fn page_size(asked: u32) -> usize {
    if asked == 0 { 100 } else { asked.min(1000) as usize }
}

/// The number in a page's or a watch's token. None if it is empty.
fn token_number<T: std::str::FromStr>(token: &str) -> Result<Option<T>, Status> {
    (!token.is_empty()).then(|| token.parse()).transpose().map_err(|_| bad_token())
}

fn bad_token() -> Status {
    Status::invalid_argument("that is not a page or resume token that this call returned")
}

/// Cuts `items` to one page. If any was cut off, returns the token of the last that is left.
fn cut_page<T: prost::Message>(
    items: &mut Vec<T>,
    size: usize,
    token: impl FnOnce(usize, &T) -> String,
) -> String {
    let mut bytes = 0;
    let fitting = items.iter().take(size).take_while(|item| {
        bytes += item.encoded_len();
        bytes <= PAGE_BYTES
    });
    let length = fitting.count().max(1);
    if length >= items.len() {
        return String::new();
    }
    items.truncate(length);
    token(length - 1, &items[length - 1])
}
