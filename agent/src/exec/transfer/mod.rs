//! A shard of the `transfer` kind: test transfer between apps.

use super::{ExecError, Job, Outcome};

pub(super) async fn run(_job: Job) -> Result<Outcome, ExecError> {
    Err(ExecError::Input("this agent cannot run `transfer` campaigns; upgrade it".into()))
}
