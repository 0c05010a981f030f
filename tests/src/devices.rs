//! Simulated devices inside the test's process, where it can break them and see their true state.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::{Context, ensure};
use tandem_sim::{App, Device, DeviceConfig, Farm, FarmConfig, Fault, Settings};
use tokio::runtime::{Builder, Runtime};

use crate::{Relay, repository};

/// The package of [`tally`].
pub const TALLY: &str = "org.tandem.tally";

/// A tiny app with two defects: a label that a rotation changes, and a crash.
pub fn tally() -> anyhow::Result<App> {
    Ok(App::load(&repository().join("tests/apps/tally.toml"))?)
}

/// Devices behind the simulator's adb server.
pub struct Devices {
    pub farm: Farm,
    /// Stands before the adb server.
    pub relay: Relay,
    originals: Vec<Settings>,
    runtime: Runtime,
}

impl Devices {
    /// `count` like emulators with the helpers and [`tally`] installed.
    pub fn with_tally(count: usize) -> anyhow::Result<Self> {
        Self::changed(count, |_| {})
    }

    /// The same after `change`.
    pub fn changed(count: usize, change: impl FnOnce(&mut DeviceConfig)) -> anyhow::Result<Self> {
        let mut config = DeviceConfig { apps: vec![tally()?], ..DeviceConfig::new(34) };
        change(&mut config);
        Self::start(vec![config; count])
    }

    pub fn start(devices: Vec<DeviceConfig>) -> anyhow::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let farm = runtime.block_on(Farm::start(FarmConfig::new(devices)))?;
        let server = farm.adb_server().context("no adb server")?;
        let relay = Relay::start(Ipv4Addr::LOCALHOST.into(), server)?;
        let originals = farm.devices().iter().map(|device| device.settings()).collect();
        Ok(Self { farm, relay, originals, runtime })
    }

    /// What to give `--adb-server`.
    pub fn address(&self) -> String {
        self.relay.address.to_string()
    }

    pub fn all(&self) -> &[Arc<Device>] {
        self.farm.devices()
    }

    /// Runs `command` on each device, and gives all that they printed.
    pub fn shell(&self, command: &str) -> String {
        self.all()
            .iter()
            .map(|device| self.runtime.block_on(device.shell(command)).stdout)
            .collect()
    }

    /// Gives each device the fault.
    pub fn with(self, fault: Fault) -> Self {
        self.all().iter().for_each(|device| device.cause(fault));
        self
    }

    /// Fails unless every setting of every device is as it was at the start.
    pub fn check_restored(&self) -> anyhow::Result<()> {
        for (device, original) in self.all().iter().zip(&self.originals) {
            let now = device.settings();
            ensure!(now == *original, "{} has\n{now:?}\nand had\n{original:?}", device.serial());
        }
        Ok(())
    }
}
