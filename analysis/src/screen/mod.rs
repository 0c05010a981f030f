//! One screen of an app: its widgets, how they are named, and how they are found again.

pub(crate) mod locate;
pub mod never_tap;
mod observation;
mod target;
mod test_player;
pub(crate) mod view;

pub use observation::{NoScreenshot, Observation};
pub use test_player::{Cue, TestFailure, TestPlayer};
pub use view::View;
