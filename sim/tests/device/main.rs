//! A simulated device, seen through its shell, its u2 server and the adb server's protocol.
#![allow(clippy::unwrap_used)]

mod activities;
mod automation;
mod faults;
mod intents;
mod logs;
mod monkey;
mod packages;
mod server;
mod settings;
mod shell;
mod support;
