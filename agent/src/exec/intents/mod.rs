//! A shard of the `intents` kind: combinatorial tests of exported activities.

use super::{ExecError, Job, Outcome};

pub(super) async fn run(_job: Job) -> Result<Outcome, ExecError> {
    Err(ExecError::Input("this agent cannot run `intents` campaigns; upgrade it".into()))
}
