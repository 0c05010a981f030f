//! What a shard hands in: its screens, its traces and its findings.

mod archive;
mod coverage;
mod finding;
mod recorder;

pub use archive::Archive;
pub use coverage::{Coverage, now};
pub use finding::{UNCHANGED, finding};
pub use recorder::ShardRecorder;
