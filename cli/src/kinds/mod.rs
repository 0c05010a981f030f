//! The client's part in each kind of campaign.

pub mod benchmark;
mod explore;
mod intents;
mod transfer;

use tandem_shared::campaign::{Campaign, Kind};

pub use transfer::{find_model, read_test, test_name};

/// Fills in and checks what depends on files of this machine.
pub fn prepare(campaign: &mut Campaign) -> anyhow::Result<()> {
    match campaign.kind {
        Kind::Benchmark => benchmark::prepare(campaign),
        Kind::Explore => explore::prepare(campaign),
        Kind::Intents => intents::prepare(campaign),
        Kind::Transfer => transfer::prepare(campaign),
        Kind::Settings => Ok(()),
    }
}
