//! The algorithms of each kind of campaign. Those of `settings` are the rest of this crate.

pub mod benchmark;
pub mod explore;
pub mod intents;
pub mod transfer;
