//! What the scheduler is told, and what it asks for.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use tandem_shared::{
    blob::BlobId,
    device::DeviceInfo,
    result::{Lesson, WorkPhase},
};

use super::record::{AttemptState, Change, Ending, Finding, Name};

/// Names one stream of one agent. A message from or for an earlier stream goes nowhere.
pub type Session = u64;

/// Names one try at one shard.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    pub campaign: Name,
    pub shard: u64,
    pub number: u32,
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.campaign, self.shard, self.number)
    }
}

/// Who an agent is and what it holds.
#[derive(Clone, Debug, Default)]
pub struct Hello {
    pub name: Name,
    pub instance: Name,
    pub version: String,
    pub inventory: Inventory,
    /// With the serials that each still occupies.
    pub attempts: BTreeMap<AttemptId, Vec<String>>,
}

/// An agent's devices, each with why it cannot be used.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub devices: Vec<(DeviceInfo, Option<String>)>,
    /// Why the agent wants no work.
    pub draining: Option<String>,
    /// It is shutting down.
    pub is_leaving: bool,
}

/// What a connected agent says.
#[derive(Clone, Debug)]
pub enum FromAgent {
    Inventory(Inventory),
    Heartbeat { sequence: u64, attempts: Vec<Pulse> },
    Finding(AttemptId, Finding),
    Ended { attempt: AttemptId, runs_finished: u32, end: Result<Gist, Failure> },
    Closed,
}

/// How far an attempt has come.
#[derive(Clone, Debug)]
pub struct Pulse {
    pub attempt: AttemptId,
    pub counters: Counters,
    pub screenshots: Vec<(String, BlobId)>,
}

/// An attempt is making progress as long as one of these changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub steps: u64,
    pub runs_finished: u32,
    pub activity: u64,
    pub phase: WorkPhase,
}

/// What the scheduler needs to know of a stored result.
#[derive(Clone, Debug, Default)]
pub struct Gist {
    pub partial: bool,
    pub steps: u64,
    pub findings: Vec<Finding>,
    pub occurrences: BTreeMap<String, u64>,
    pub lessons: Vec<Lesson>,
    pub hash: Option<BlobId>,
}

/// Why an attempt has no result.
#[derive(Clone, Debug)]
pub struct Failure {
    pub blame: Blame,
    pub problem: String,
}

/// What a failure is put down to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The campaign, which cannot go on.
    Input,
    Setup,
    /// Set-up, after it had typed a secret.
    Login,
    Device(String),
    /// This device is healthy, and cannot take the app.
    Unfit(String),
    /// The host, or its way to the artifact store.
    Host,
    /// The agent or the attempt went silent, and nobody knows why.
    Silence,
    /// Nothing went wrong with the attempt itself.
    Returned,
}

/// What an agent is told.
#[derive(Clone, Debug)]
pub enum ToAgent {
    Welcome,
    LeaseRenewed(u64),
    Assignment(Assignment),
    Stop {
        attempt: AttemptId,
        want_result: bool,
        reason: String,
    },
    Acknowledged {
        attempt: AttemptId,
        accepted: bool,
    },
    /// Close the stream.
    Dismissed,
}

/// An attempt to run.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub time_limit: Option<Duration>,
    pub attempt: AttemptId,
    pub document: Arc<str>,
    pub cell: usize,
    pub first_run: u64,
    pub runs: u32,
    pub serials: Vec<String>,
    pub lessons: Arc<Vec<Lesson>>,
    pub traceparent: String,
    pub owner: Name,
}

/// Something worth a log line or a count.
#[derive(Clone, Debug)]
pub enum News {
    AttemptEnded {
        attempt: AttemptId,
        agent: Name,
        state: AttemptState,
        problem: String,
    },
    ResultRefused {
        attempt: AttemptId,
        agent: Name,
    },
    /// A campaign awaits its verdict.
    PlayedOut,
    CampaignEnded {
        campaign: Name,
        ending: Ending,
    },
    Quarantined {
        agent: Name,
        serial: String,
    },
    AgentLost {
        agent: Name,
    },
    /// Someone changed the farm.
    Audit {
        by: Name,
        action: &'static str,
        subject: String,
    },
}

/// What the scheduler asks for. Each effect must wait until the changes before it are stored.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Store these together or not at all. The state after any such step is one to restart from.
    Store(Vec<Change>),
    Send(Session, ToAgent),
    Tell(News),
}

/// Why the scheduler will not do something.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no campaign `{0}`")]
    NoCampaign(String),
    #[error("there is no agent `{0}`")]
    NoAgent(String),
    #[error("agent `{agent}` has no device `{serial}`")]
    NoDevice { agent: String, serial: String },
    #[error("campaign `{0}` has not ended; cancel it first")]
    NotEnded(Name),
    #[error("campaign `{id}` belongs to {owner}; only its owner or an operator may do that")]
    NotOwner { id: Name, owner: Name },
    #[error("agent `{0}` is neither lost nor stopped; stop it first")]
    NotGone(Name),
    #[error("the request key was used for campaign `{0}`, whose document is different")]
    KeyReused(Name),
    #[error("another agent is connected as `{0}`; give each agent a name of its own")]
    NameTaken(Name),
    #[error("{0} campaigns are unfinished already; submit this one when some have ended")]
    TooManyCampaigns(usize),
}
