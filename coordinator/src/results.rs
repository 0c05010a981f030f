//! Turns shards and their stored results into a report, alike for the leader and for clients.

use std::collections::BTreeMap;

use tandem_proto::v1::{self, AttemptState, ShardState};
use tandem_report::{Failure, Fold, Shard, ShardOutcome};
use tandem_shared::{result::ShardResult, store::Key, stored::Stored};

const NOT_STORED: &str =
    "its result is not in the artifact store; give agents and coordinators the same --artifacts";

/// A shard, and what the artifact store has of it.
pub struct Gathered {
    campaign: String,
    shard: v1::Shard,
    stored: BTreeMap<Key, Vec<u8>>,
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
        let mut this = Self { campaign: campaign.to_owned(), shard, stored: BTreeMap::new() };
        this.stored.extend(this.result_key().zip(inline));
        for key in this.result_key().into_iter().chain(this.partial_keys()) {
            if !this.stored.contains_key(&key) {
                this.stored.extend(read(key.clone()).await?.map(|bytes| (key, bytes)));
            }
        }
        Ok(this)
    }

    fn result_key(&self) -> Option<Key> {
        let last = self.shard.attempts.last().filter(|_| !self.shard.result_key.is_empty())?;
        Some(Key::result(&self.campaign, self.shard.index, last.number))
    }

    /// Those of the attempts whose result was not accepted, the earliest first.
    fn partial_keys(&self) -> Vec<Key> {
        let others = self
            .shard
            .attempts
            .iter()
            .filter(|it| !matches!(it.state(), AttemptState::Accepted | AttemptState::Partial));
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
        let accepted = self.result_key().map(|key| match decode(&key) {
            Some(decoded) => decoded.map_err(|error| error.to_string()),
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
