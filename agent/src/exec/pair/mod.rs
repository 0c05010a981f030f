//! A reference and a mutant: the same steps on both, and a setting changed on one.

mod group;
mod looks;
mod step;

pub use group::{DeviceGroup, Mode, ReplayOptions};
pub use step::PairSession;
