//! One screen of an app: its widgets, how they are named, and how they are found again.

mod flow_player;
mod given_player;
pub(crate) mod locate;
pub mod never_tap;
mod observation;
mod selectors;
mod target;
mod test_player;
pub(crate) mod view;

pub use given_player::GivenPlayer;
pub use observation::{NoScreenshot, Observation};
pub use test_player::{Cue, TestFailure, TestPlayer};
pub use view::View;
