//! What an app's activities read from their Intents, and whether they should be exported.

mod exposure;
mod extra_type;
mod summary;

pub use exposure::{Exposure, Rules, Verdict};
pub use extra_type::{Element, ExtraType, Shape, UnknownType};
pub use summary::{ActivitySummary, Extra, Gap, Input, Inputs, Path, Summary, Values};
