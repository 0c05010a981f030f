//! Tandem's pure algorithms. Nothing here has a runtime, a socket or a clock.

pub mod apk;
pub mod clues;
pub mod covering;
mod dex;
pub mod explore;
pub mod intent_model;
pub mod intents;
pub mod logcat;
pub mod minimise;
pub mod never_tap;
pub mod oracle;
pub mod policy;
mod spreadsheet;
pub mod target;
pub mod tarpits;
mod text;
pub mod transfer;
pub mod view;
