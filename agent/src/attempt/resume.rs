//! Finds the runs that earlier attempts at a shard finished, so that they are not played again.

use bytes::Bytes;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tandem_proto::v1;
use tandem_shared::{result::ShardResult, store::Key, stored::Stored};

use crate::upload::{ArtifactError, Artifacts};

/// What an earlier attempt left.
pub struct Checkpoint {
    attempt: v1::AttemptId,
    pub result: ShardResult,
}

/// Whether `partial` holds the first runs of this very shard. After a restore from a backup, the
/// same key can hold another's.
fn fits(partial: &ShardResult, assignment: &v1::Assignment) -> bool {
    let count = partial.runs.len() as u64;
    partial.checkpoint_of_cell == Some(assignment.cell as usize)
        && (1..=assignment.runs.into()).contains(&count)
        && partial
            .runs
            .iter()
            .map(|run| run.run)
            .eq(assignment.first_run..assignment.first_run + count)
}

impl Checkpoint {
    /// The latest that fits. Each attempt's includes those of the attempts before it.
    pub async fn find(
        artifacts: &Artifacts,
        id: &v1::AttemptId,
        assignment: &v1::Assignment,
    ) -> Result<Option<Self>, ArtifactError> {
        for number in (1..id.number).rev() {
            let stored =
                artifacts.read(&Key::partial_result(&id.campaign_id, id.shard, number)).await?;
            let partial = stored.and_then(|bytes| ShardResult::decode(&bytes).ok());
            if let Some(mut result) = partial.filter(|partial| fits(partial, assignment)) {
                (result.checkpoint_of_cell, result.work.failed_setup) = (None, None);
                return Ok(Some(Self { attempt: v1::AttemptId { number, ..id.clone() }, result }));
            }
        }
        Ok(None)
    }

    /// Each run's number and trace. A benchmark's runs have none.
    pub fn traces<'a>(
        &'a self,
        artifacts: &'a Artifacts,
    ) -> impl Stream<Item = Result<(u64, Bytes), ArtifactError>> + Send + 'a {
        let v1::AttemptId { campaign_id, shard, number } = &self.attempt;
        let runs: Vec<_> = self.result.runs.iter().map(|run| Ok(run.run)).collect();
        let traces = stream::iter(runs).try_filter_map(move |run| async move {
            let trace = artifacts.read(&Key::trace(campaign_id, *shard, *number, run)).await?;
            Ok(trace.map(|trace| (run, trace)))
        });
        traces.boxed()
    }
}

#[cfg(test)]
mod tests {
    use tandem_shared::result::RunSummary;

    use super::*;

    #[test]
    fn only_the_first_whole_runs_of_the_same_shard_are_taken_over() {
        let assignment = v1::Assignment { cell: 1, first_run: 4, runs: 2, ..Default::default() };
        for (cell, runs, expected) in [
            (Some(1), &[4][..], true),
            (Some(1), &[4, 5], true),
            (Some(1), &[], false),
            (Some(1), &[5], false),
            (Some(1), &[4, 5, 6], false),
            (Some(0), &[4], false),
            (None, &[4], false),
        ] {
            let runs = runs.iter().map(|&run| RunSummary { run, ..Default::default() }).collect();
            let partial = ShardResult { checkpoint_of_cell: cell, runs, ..Default::default() };
            assert_eq!(fits(&partial, &assignment), expected, "{partial:?}");
        }
    }
}
