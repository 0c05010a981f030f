//! Turns shards and their stored results into a report, alike for the leader and for clients.

use std::collections::BTreeMap;

use tandem_proto::v1::{self, AttemptState, ShardState};
use tandem_report::{Failure, Fold, Shard, ShardOutcome};
use tandem_shared::{
    blob::BlobId,
    result::ShardResult,
    store::{Key, Store, StoreError},
    stored::Stored,
};

const NOT_STORED: &str =
    "its result is not in the artifact store; give agents and coordinators the same --artifacts";

/// A shard, and what the artifact store has of it.
pub struct Gathered {
    campaign: String,
    shard: v1::Shard,
    stored: BTreeMap<Key, Vec<u8>>,
    /// The accepted result does not have its hash, and is left out of `stored`.
    is_damaged: bool,
}

impl Gathered {
    /// `read` gives an artifact, or none if the store has none.
    pub async fn read<E, Reading: Future<Output = Result<Option<Vec<u8>>, E>>>(
        campaign: &str,
        mut shard: v1::Shard,
        read: impl Fn(Key) -> Reading,
    ) -> Result<Self, E> {
        let inline =
            Some(std::mem::take(&mut shard.result_json).into_bytes()).filter(|it| !it.is_empty());
        let campaign = campaign.to_owned();
        let mut this = Self { campaign, shard, stored: BTreeMap::new(), is_damaged: false };
        this.stored.extend(this.result_key().zip(inline));
        if let Some(key) = this.result_key().filter(|key| !this.stored.contains_key(key)) {
            let stored = read(key.clone()).await?;
            this.is_damaged = stored.as_ref().is_some_and(|it| !is_result_of(&this.shard, it));
            this.stored.extend(stored.filter(|_| !this.is_damaged).map(|bytes| (key, bytes)));
        }
        for key in this.partial_keys() {
            this.stored.extend(read(key.clone()).await?.map(|bytes| (key, bytes)));
        }
        Ok(this)
    }

    pub(crate) async fn from_store(
        campaign: &str,
        shard: v1::Shard,
        store: &Store,
    ) -> Result<Self, StoreError> {
        let read = |key| async move {
            match store.get(&key).await {
                Err(StoreError::NotFound(_)) => Ok(None),
                other => other.map(|bytes| Some(bytes.into())),
            }
        };
        Self::read(campaign, shard, read).await
    }

    fn result_key(&self) -> Option<Key> {
        let last = self.shard.attempts.last().filter(|_| !self.shard.result_key.is_empty())?;
        Some(Key::result(&self.campaign, self.shard.index, last.number))
    }

    /// Those of the attempts that have no accepted result or have lost it, the earliest first.
    fn partial_keys(&self) -> Vec<Key> {
        let is_lost = self.result_key().is_some_and(|key| !self.stored.contains_key(&key));
        let others = self.shard.attempts.iter().filter(|it| {
            is_lost || !matches!(it.state(), AttemptState::Accepted | AttemptState::Partial)
        });
        others
            .map(|attempt| Key::partial_result(&self.campaign, self.shard.index, attempt.number))
            .collect()
    }

    /// Adds the shard to `fold`, and says whether it has all the result that it should.
    pub fn add_to(self, fold: &mut Fold) -> bool {
        let mut summary = summarise(&self.shard);
        let decode = |key: &Key| self.stored.get(key).map(|bytes| ShardResult::decode(bytes));
        let mut partials: Vec<_> =
            self.partial_keys().iter().filter_map(|key| decode(key)?.ok()).collect();
        let accepted = self.result_key().map(|key| match self.stored.get(&key) {
            None if self.is_damaged => {
                Err(format!("its result, {key}, is damaged: it is not what its agent stored"))
            }
            Some(bytes) => ShardResult::decode(bytes).map_err(|error| error.to_string()),
            None => Err(NOT_STORED.to_owned()),
        });
        let is_whole = !matches!(accepted, Some(Err(_)));
        let result = match accepted {
            Some(Ok(result)) => Some(result),
            // Work that left no record is no pass.
            Some(Err(reason)) => {
                summary.outcome = ShardOutcome::Failed;
                summary.failures.push(Failure {
                    attempt: summary.attempts,
                    agent: String::new(),
                    reason,
                    finished_runs: 0,
                });
                None
            }
            None if summary.outcome == ShardOutcome::Unfinished => None,
            None => take_fullest(&mut partials),
        };
        fold.add(summary, result);
        partials.into_iter().for_each(|broken| fold.add_findings_of(broken));
        is_whole
    }
}

/// Whether `bytes` have the hash that the shard's agent gave, if it gave one.
pub(crate) fn is_result_of(shard: &v1::Shard, bytes: &[u8]) -> bool {
    shard.result_sha256.is_empty() || shard.result_sha256 == BlobId::of(bytes).to_string()
}

/// What stands for a shard that was given up: the attempt that got furthest, with the last screen
/// on which set-up stopped.
fn take_fullest(partials: &mut Vec<ShardResult>) -> Option<ShardResult> {
    let failed_setup = partials.iter().rev().find_map(|it| it.work.failed_setup.clone());
    let fullest = (0..partials.len()).max_by_key(|&at| partials[at].runs.len())?;
    let mut result = partials.remove(fullest);
    result.work.failed_setup = failed_setup;
    Some(result)
}

fn summarise(shard: &v1::Shard) -> Shard {
    let fruitless = shard
        .attempts
        .iter()
        .filter(|attempt| matches!(attempt.state(), AttemptState::Broken | AttemptState::Returned));
    let failure = |attempt: &v1::Attempt| Failure {
        attempt: attempt.number,
        agent: attempt.agent.clone(),
        reason: attempt.problem.clone(),
        finished_runs: attempt.runs_finished.into(),
    };
    Shard {
        index: shard.index,
        outcome: match shard.state() {
            ShardState::Completed => ShardOutcome::Completed,
            ShardState::Failed => ShardOutcome::Failed,
            ShardState::Cancelled => ShardOutcome::Cancelled,
            ShardState::Running | ShardState::Retrying | ShardState::Unspecified => {
                ShardOutcome::Unfinished
            }
        },
        attempts: shard.attempts.last().map_or(0, |attempt| attempt.number),
        failures: fruitless.map(failure).collect(),
    }
}
