//! A simulated Android behind the adb protocol, and its apps.
//!
//! ```
//! use tandem_sim::{DeviceConfig, Farm, FarmConfig, Fault, ScriptedFault};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), tandem_sim::FarmError> {
//! let farm = Farm::start(FarmConfig::new(vec![DeviceConfig::new(34); 2])).await?;
//! println!("point an adb client at {:?}", farm.adb_server());
//!
//! let device = &farm.devices()[0];
//! device.script(ScriptedFault::new(Fault::Hang).matching("screencap").after(3));
//! device.shell("cmd uimode night yes").await;
//! assert!(device.settings().in_force.night);
//! # Ok(())
//! # }
//! ```

mod android;
pub mod app;
mod clock;
mod commands;
mod config;
mod device;
mod farm;
mod faults;
mod generated;
pub mod jvm;
mod shell;
mod u2;
pub mod ui;
mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use app::{App, AppError, Defect};
pub use clock::{Latency, Operation};
pub use config::{API_LEVELS, DeviceConfig, FarmConfig};
pub use device::{Device, Settings, ShellOutput};
pub use farm::{Farm, FarmError};
pub use faults::{Fault, RandomFaults, ScriptedFault, UnknownFault};

/// A panic in one call must not take the device away from all the others.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
