//! What the scheduler needs kept, so that another leader can go on where it stopped.

use std::{collections::BTreeMap, ops::Add, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tandem_shared::{blob::BlobId, kinds::is_default, outcome::Exit, result::Lesson};

/// A campaign's id, or the name of an agent or an owner.
pub type Name = Arc<str>;

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(u64::MAX)))
    }
}

/// What never changes about a campaign, and is small enough to keep in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub id: Name,
    /// Rises with each submission.
    pub number: u64,
    pub name: String,
    pub kind: String,
    pub packages: Vec<String>,
    pub priority: u32,
    pub runs_planned: Option<u64>,
    pub shards_planned: Option<u64>,
    pub files: Vec<BlobId>,
    pub request: Option<RequestKey>,
    pub submitted: Time,
    pub traceparent: String,
    /// Who submitted it. Empty if the farm knew no names.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Name,
}

/// Makes a submission safe to repeat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RequestKey {
    pub key: String,
    /// The hash of the document as it was sent.
    pub digest: BlobId,
}

/// A checked campaign file, as agents are sent it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub json: Arc<str>,
}

/// How a campaign ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    Incomplete,
    Cancelled,
    Invalid,
}

/// The part of its life that a campaign is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Active,
    Stopping {
        ending: Ending,
        until: Time,
    },
    Ended {
        ending: Ending,
        at: Time,
    },
}

/// What changes about a campaign. It is written for each shard, so its size must not depend on the
/// campaign's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub id: Name,
    pub phase: Phase,
    pub started: Option<Time>,
    pub shards_made: u64,
    pub tally: Tally,
    pub problems: Vec<String>,
    /// None unless its whole budget was played, and for one that ended under a release without verdicts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

/// What the results of a campaign that was played to its end come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// They have yet to be read.
    Awaited,
    Given(Exit),
}

/// How far one cell of the matrix has come. Shards that were never made exist only as its cursor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellProgress {
    pub next_run: u64,
    /// Shards given up since the last that completed.
    pub failures: u32,
    pub abandoned: bool,
}

/// A cell that has been begun or given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellRecord {
    pub index: usize,
    #[serde(flatten)]
    pub progress: CellProgress,
}

/// A campaign's counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub completed: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub broken_attempts: u64,
    pub runs: u64,
    pub steps: u64,
    pub findings: u32,
    /// How long its ended attempts held devices, summed over the devices.
    #[serde(default, skip_serializing_if = "is_default")]
    pub device_millis: u64,
}

/// How a shard ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Failed,
    Cancelled,
}

/// A few runs of one cell, and every try at them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub cell: usize,
    pub first_run: u64,
    pub runs: u32,
    /// An attempt's number is its position here, from 1.
    pub attempts: Vec<Attempt>,
    pub outcome: Option<Outcome>,
    pub steps: u64,
    pub occurrences: BTreeMap<String, u64>,
    /// The hash of the accepted result, if its agent gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<BlobId>,
}

impl Shard {
    /// The number of its latest attempt.
    pub fn latest(&self) -> u32 {
        self.attempts.len() as u32
    }

    /// The attempt that is under way.
    pub fn running(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|attempt| attempt.state == AttemptState::Running)
    }

    /// The most runs that any of its attempts is known to have finished.
    pub fn runs_finished(&self) -> u32 {
        self.attempts.iter().map(|attempt| attempt.runs_finished).max().unwrap_or(0)
    }

    /// The number of the attempt whose result was accepted.
    pub fn accepted(&self) -> Option<u32> {
        let state = self.attempts.last()?.state;
        matches!(state, AttemptState::Accepted | AttemptState::Partial).then(|| self.latest())
    }
}

/// What became of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptState {
    Running,
    Accepted,
    Partial,
    Broken,
    Returned,
}

/// One try at a shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub agent: Name,
    /// The agent's process.
    pub instance: Name,
    pub serials: Vec<String>,
    pub state: AttemptState,
    pub problem: String,
    pub runs_finished: u32,
    pub started: Time,
    pub ended: Option<Time>,
    /// It broke, and yet does not use up one of the shard's attempts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_free: bool,
}

/// A shard without an outcome. These are all that a new leader has to read of a campaign's shards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenShard {
    /// Slots are reused, so that settling one shard and granting the next is one write here.
    pub slot: u32,
    pub campaign: Name,
    pub shard: Shard,
}

/// A confirmed finding in brief.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub kind: String,
    pub package: String,
    pub strategies: Vec<String>,
    pub title: String,
    pub shard: u64,
    pub attempt: u32,
}

/// The new lessons of one accepted shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lessons {
    /// The app's position in the campaign.
    pub app: usize,
    pub lessons: Vec<Lesson>,
}

/// What the farm remembers of an agent and its devices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    pub agent: Name,
    pub drained: bool,
    /// By serial.
    pub strikes: BTreeMap<String, Strikes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gone: Option<Gone>,
}

/// How an agent left the farm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gone {
    pub last_seen: Time,
    /// It did not say that it was shutting down.
    pub is_lost: bool,
    /// How many devices it had.
    pub devices: usize,
}

/// The device time of one owner's deleted campaigns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub owner: Name,
    pub device_millis: u64,
}

/// A device's faults since its last accepted attempt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strikes {
    pub count: u32,
    pub last: String,
    pub quarantined_until: Option<Time>,
}

/// A deleted campaign whose shards and artifacts are still to be freed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trash {
    pub id: Name,
    pub shards: u64,
    pub files: Vec<BlobId>,
    /// Its files stay until then, since the next submission may name them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keeps_files_until: Time,
}

/// One change to the stored state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Header(Header),
    Document(Name, Document),
    Progress(Progress),
    Cell(Name, CellRecord),
    Open(OpenShard),
    FreeSlot(u32),
    Settled(Name, Shard),
    /// With its position in the campaign's list.
    Finding(Name, u32, Finding),
    /// With the index of the shard that learnt them.
    Lessons(Name, u64, Lessons),
    /// Drops the cells and lessons of a campaign that has ended.
    DropWorkingState(Name),
    Usage(Usage),
    Marks(Marks),
    DropMarks(Name),
    /// Replaces a campaign's header and progress.
    Trash(Trash),
    /// Drops the settled shards of one block of [`SHARD_BLOCK`].
    DropShards(Name, u64),
    /// Drops all that is left of a deleted campaign.
    DropTrash(Name),
}

/// How many shards are dropped at once, so that no deletion holds up the store for long.
pub(crate) const SHARD_BLOCK: u64 = 10_000;

/// All that a new leader starts from.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub live: Vec<LiveSnapshot>,
    pub ended: Vec<(Header, Progress)>,
    pub open: Vec<OpenShard>,
    pub marks: Vec<Marks>,
    pub trash: Vec<Trash>,
    pub usage: Vec<Usage>,
}

/// A campaign that has not ended.
#[derive(Clone, Debug)]
pub struct LiveSnapshot {
    pub header: Header,
    pub progress: Progress,
    pub document: Document,
    pub plan: super::Plan,
    pub cells: Vec<CellRecord>,
    pub lessons: Vec<Lessons>,
    pub findings: Vec<Finding>,
}
