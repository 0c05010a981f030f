//! Tandem's decisions, as plain functions. Nothing here has a runtime, a socket or a clock.
//!
//! Each module imports only those that come before it here: [`screen`] reads one screen, [`oracle`]
//! compares two, [`episode`] holds what was played, [`policy`] chooses the next step, [`confirm`]
//! decides what a finding is, [`export`] writes one as a flow, [`code`] names an app's methods,
//! and [`kinds`] has the algorithms of the other kinds of campaign.

pub mod code;
pub mod confirm;
mod dex;
pub mod episode;
pub mod export;
pub mod kinds;
pub mod logcat;
pub mod oracle;
pub mod policy;
pub mod screen;
mod spreadsheet;
mod text;
