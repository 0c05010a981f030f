//! Schedules campaigns over agents and serves the gRPC API.
//!
//! A call passes `front` (who may make it, and on which coordinator) to `api`, which puts it to
//! the `scheduler` through the `leader`. The leader answers once `state` has stored the changes.

mod api;
pub mod config;
mod dashboard;
mod front;
mod leader;
mod metrics;
pub mod results;
mod scheduler;
mod server;
mod state;

pub use config::Config;
pub use server::{Coordinator, Error};

/// A message with the deepest of its causes, which is usually the one that says what to fix.
fn describe(message: &str, cause: Option<&(dyn std::error::Error + 'static)>) -> String {
    match std::iter::successors(cause, |cause| cause.source()).last() {
        Some(root) if !message.contains(&root.to_string()) => format!("{message}: {root}"),
        _ => message.to_owned(),
    }
}
