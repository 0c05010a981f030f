//! Explores an app on one device: chooses each action, keeps out of tarpits, and draws a map.

mod avoid;
mod explorer;
mod lessons;
pub mod tarpits;
#[cfg(test)]
mod tests;

pub use explorer::Explorer;
