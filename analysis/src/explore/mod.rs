//! Explores an app on one device: chooses each action, keeps out of tarpits, and draws a map.

mod avoid;
mod journal;
mod lessons;
mod scout;
#[cfg(test)]
mod tests;

pub use scout::{Move, Scout};
