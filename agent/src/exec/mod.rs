//! Executors: what an agent does with a shard and a group of devices.
//!
//! `shard` runs episodes and hands their differences to `investigate`. Both play steps on a `stage`,
//! whose two parts are each played by an `actor`, a device with the app on it.

mod actor;
mod benchmark;
mod conclude;
mod episode;
mod evidence;
mod explore;
mod intents;
mod investigate;
mod job;
mod knowledge;
mod ledger;
mod look;
mod part;
mod patience;
mod repertoire;
mod rig;
mod script;
mod secrets;
mod settle;
mod setup;
mod shard;
mod solo;
mod stage;
mod subject;
mod transfer;
mod variants;

use tandem_shared::campaign::Kind;

pub use intents::replay_intents;
pub use job::{Discard, ExecError, FailedStep, Job, Outcome, Sink, SinkError};
pub use script::{Performance, Script, play_script};
pub use secrets::check_secrets;
pub use transfer::{Checked, check_test};

/// Runs one attempt at a shard. The caller restores the devices afterwards.
///
/// When the job is cancelled, the step in hand is dropped and what was done so far is returned.
pub async fn run_shard(job: Job) -> Result<Outcome, ExecError> {
    match job.campaign.kind {
        Kind::Settings => Box::pin(shard::run(job)).await,
        Kind::Benchmark => Box::pin(benchmark::run(job)).await,
        Kind::Explore => Box::pin(explore::run(job)).await,
        Kind::Intents => Box::pin(intents::run(job)).await,
        Kind::Transfer => Box::pin(transfer::run(job)).await,
        kind => {
            Err(ExecError::Input(format!("this agent cannot run `{kind}` campaigns; upgrade it")))
        }
    }
}
