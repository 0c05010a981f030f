//! Drives Android devices through adb and runs the shards a coordinator grants.

pub mod adb;
mod attempt;
pub mod device;
mod disk;
pub mod doctor;
pub mod emulator;
pub mod exec;
pub mod helpers;
mod link;
mod metrics;
pub mod model;
pub mod pool;
mod tools;
mod upload;

pub use disk::Scratch;
pub use link::{Agent, AgentError, Config, Shutdown};
pub use tools::{Tools, ToolsError};
