//! A shard of the `explore` kind: guided exploration.

use super::{ExecError, Job, Outcome};

pub(super) async fn run(_job: Job) -> Result<Outcome, ExecError> {
    Err(ExecError::Input("this agent cannot run `explore` campaigns; upgrade it".into()))
}
