//! Tandem's pure algorithms. Nothing here has a runtime, a socket or a clock.

pub mod apk;
pub mod intents;
pub mod logcat;
pub mod minimise;
pub mod oracle;
pub mod policy;
pub mod target;
mod text;
pub mod view;
