//! Decides whether a difference is a finding: it must recur, need its cause, and be minimal.
//!
//! The `confirmer` names one experiment at a time and is told its outcome. An [`Inquiry`] reads
//! that outcome from the screens. Neither touches a device.

mod budget;
mod confirmer;
mod experiment;
mod foresight;
mod inquiry;
pub(crate) mod minimise;
mod recent;
mod routes;
#[cfg(test)]
mod tests;
mod variants;

pub use budget::Pace;
pub use confirmer::{Conclusion, Doubt, Next};
pub use experiment::{Experiment, Purpose};
pub use inquiry::{Context, Inquiry};
pub use recent::RecentPlays;
pub use routes::Routes;
pub use variants::events;
