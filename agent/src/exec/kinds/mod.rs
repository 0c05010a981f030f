//! One executor for each kind of campaign.

mod benchmark;
mod explore;
mod intents;
mod settings;
mod shard;
mod transfer;

use tandem_shared::campaign::Kind;

use super::{
    error::ExecError,
    job::{Job, Outcome},
};
pub use intents::replay_intents;
use shard::play_runs;
pub use transfer::{Checked, TestDevice, check_test};

/// Runs one attempt at a shard. The caller restores the devices afterwards.
///
/// When the job is cancelled, the step in hand is dropped and what was done so far is returned.
pub async fn run_shard(job: Job) -> Result<Outcome, ExecError> {
    match job.campaign.kind {
        Kind::Settings => Box::pin(play_runs(&job, settings::Fuzzer::open(&job))).await,
        Kind::Benchmark => Box::pin(play_runs(&job, benchmark::Study::open(&job))).await,
        Kind::Explore => Box::pin(play_runs(&job, explore::Exploration::open(&job))).await,
        Kind::Intents => Box::pin(play_runs(&job, intents::IntentTester::open(&job))).await,
        Kind::Transfer => Box::pin(play_runs(&job, transfer::Transfer::open(&job))).await,
    }
}
