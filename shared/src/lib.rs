//! What every part of Tandem means by campaign, screen, action, trace and finding.

pub mod action;
pub mod blob;
pub mod campaign;
pub mod crash;
pub mod device;
pub mod finding;
pub mod flow;
pub mod gui_test;
pub mod ids;
pub mod kinds;
pub mod limit;
pub mod outcome;
pub mod result;
pub mod rules;
pub mod screen;
pub mod setting;
#[cfg(feature = "io")]
pub mod store;
pub mod stored;
pub mod strategy;
pub mod suggest;
#[cfg(feature = "io")]
pub mod telemetry;
pub mod text;
pub mod trace;
pub mod work;
