//! The app on one device. Nothing here knows of pairs or findings.

mod app;
mod build;
mod dialog;
mod driver;
mod observer;
mod secrets;
pub mod setup;
mod single;
mod wait;

pub use app::InstalledApp;
pub use driver::{AppDriver, Input, Reset};
pub use secrets::{Secrets, check_secrets};
pub use single::{Player, Session};
pub use wait::{Cause, QUIET_AFTER_CHANGE, Source, Watcher};
