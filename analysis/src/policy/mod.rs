//! Chooses what a run does next: events for every device, and injections for the mutant.

pub(crate) mod abstraction;
mod api;
pub(crate) mod choices;
pub mod defaults;
pub(crate) mod forms;
mod given_tests;
mod graph;
mod guided;
pub(crate) mod input;
pub(crate) mod journal;
pub(crate) mod lessons;
pub mod links;
mod model;
mod navigate;
mod plan;
pub(crate) mod planner;
pub(crate) mod random;
pub(crate) mod tracker;

pub use api::{Ending, Policy, RunPlan, Situation, Wait};
pub use given_tests::GivenTests;
pub(crate) use graph::ActionGraph;
pub use guided::Guided;
pub use random::Random;
