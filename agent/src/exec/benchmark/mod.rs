//! A shard of the `benchmark` kind: tools against known bugs.

use super::{ExecError, Job, Outcome};

pub(super) async fn run(_job: Job) -> Result<Outcome, ExecError> {
    Err(ExecError::Input("this agent cannot run `benchmark` campaigns; upgrade it".into()))
}
