//! Finds where an exploration got stuck.
//!
//! [`confinements`] is the detector alone. A [`Recording`] holds a whole trace, and turns what the
//! detector finds into a [`Timeline`] with rules. [`vet`] gives VET's own answers instead.

mod advice;
mod detect;
mod own;
mod places;
mod recording;
#[cfg(test)]
mod tests;
mod timeline;
mod tree;
pub mod vet;

pub use detect::{Visit, confinements};
pub use own::{digest, fits, vet_step};
pub use recording::Recording;
pub use timeline::{Blame, Kind, Region, Sketch, Timeline};
pub use tree::StepError;
