//! Turns what an activity reads into Intents to send, and their crashes into causes.
//!
//! A model of `inputs` is made by `build` from a summary, or by `import` from a suite. A `plan` adds its rows,
//! and `send` makes an Intent of each. A `trial` decides which to send next, and has `explain` find
//! the combination behind each crash.

mod build;
mod cause;
mod cell;
mod explain;
mod import;
mod inputs;
mod plan;
mod reads;
mod send;
mod trial;

pub use cause::Cause;
pub use import::ImportError;
pub use plan::{Plan, PlanError, check_names, deal};
pub use reads::Read;
pub use trial::{Next, Purpose, Response, Trial};

#[cfg(test)]
mod tests;
