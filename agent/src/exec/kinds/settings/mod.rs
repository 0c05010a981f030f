//! The `settings` kind: plays the same events on a reference and a mutant, and changes settings on one.

mod fuzz;
mod strategies;

pub use fuzz::Fuzzer;
