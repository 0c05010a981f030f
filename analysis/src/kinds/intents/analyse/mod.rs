//! What an app's activities read from their Intents, and whether they should be exported.

mod declared;
mod exposure;
mod extra_type;
mod flow;
mod iccbot;
mod read;
mod sarif;
mod summary;
#[cfg(test)]
mod tests;

pub use exposure::{Exposure, Peer, Rules, Verdict};
pub use extra_type::{Element, ExtraType, Shape, UnknownType};
pub use iccbot::IccbotError;
pub use summary::{ActivitySummary, Extra, Gap, Input, Inputs, Path, Summary, Values};
