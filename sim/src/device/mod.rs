//! One simulated device: its Android, its clock and its adb link.

mod inspect;
mod trouble;

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use inspect::{Settings, ShellOutput};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tokio_util::sync::CancellationToken;

use crate::android::Android;
use crate::clock::Clock;
use crate::farm::Hub;
use crate::faults::Faults;
use crate::{DeviceConfig, Fault, jvm, locked};

/// How many calls and refusals a device remembers, and how many bytes of each.
const HISTORY: usize = 1024;

/// How adb sees a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    Online,
    Offline,
    Unauthorized,
    Gone,
}

/// A simulated device. Its methods go behind adb's back, for tests and benchmarks.
pub struct Device {
    pub(crate) index: usize,
    pub(crate) config: DeviceConfig,
    pub(crate) clock: Clock,
    pub(crate) hub: Arc<Hub>,
    serial: String,
    android: Mutex<Android>,
    faults: Mutex<Faults>,
    streams: Mutex<CancellationToken>,
    /// The state while adbd or the whole device restarts.
    restarting: Mutex<Option<Link>>,
    lost_wifi_link: AtomicBool,
    calls: Mutex<VecDeque<String>>,
    refusals: Mutex<VecDeque<String>>,
}

impl Device {
    pub(crate) fn new(index: usize, config: DeviceConfig, hub: Arc<Hub>) -> Arc<Self> {
        let mut random = ChaCha8Rng::seed_from_u64(config.seed);
        random.set_stream(index as u64);
        let clock = match config.jvm {
            Some(_) => Clock::steady(),
            None => Clock::new(config.latency, &mut random),
        };
        let serial = match &config.address {
            Some(address) => address.clone(),
            None if config.jvm.is_some() => format!("jvm-{}", index + 1),
            None if config.physical => format!("TDM{:07}", index + 1),
            None => format!("emulator-{}", 5554 + 2 * index),
        };
        Arc::new(Self {
            android: Mutex::new(Android::new(&config, &serial, &clock, random.random())),
            faults: Mutex::new(Faults::new(config.random_faults.clone(), random.random())),
            streams: Mutex::default(),
            restarting: Mutex::default(),
            lost_wifi_link: AtomicBool::new(false),
            calls: Mutex::default(),
            refusals: Mutex::default(),
            index,
            config,
            clock,
            hub,
            serial,
        })
    }

    /// The serial that the simulator's own adb server lists.
    pub fn serial(&self) -> &str {
        &self.serial
    }

    /// The API level.
    pub fn api(&self) -> u32 {
        self.config.api
    }

    /// Locks the system and brings it up to the present.
    pub(crate) fn android(&self) -> AndroidGuard<'_> {
        let mut android = match self.android.try_lock() {
            Ok(android) => android,
            Err(_) if self.config.jvm.is_some() => jvm::blocking(|| locked(&self.android)),
            Err(_) => locked(&self.android),
        };
        self.clock.resume();
        android.advance(self.clock.now().as_millis() as u64);
        AndroidGuard { android, device: self }
    }

    pub(crate) fn link(&self) -> Link {
        match *locked(&self.restarting) {
            _ if self.suffers(Fault::Die) || self.lost_wifi_link.load(Relaxed) => Link::Gone,
            Some(link) => link,
            None if self.suffers(Fault::Offline) => Link::Offline,
            None if self.suffers(Fault::Unauthorized) => Link::Unauthorized,
            None => Link::Online,
        }
    }

    /// Cancelled when the streams that are open now are cut.
    pub(crate) fn streams(&self) -> CancellationToken {
        locked(&self.streams).clone()
    }

    pub(crate) fn cut_streams(&self) {
        std::mem::take(&mut *locked(&self.streams)).cancel();
        self.hub.list_changes.send_replace(());
    }

    pub(crate) fn reboot(self: &Arc<Self>, downtime: Duration) {
        self.go_away(Link::Gone, downtime);
        self.android().reboot();
    }

    /// Goes offline as adbd does when it restarts: just after its reply has left.
    pub(crate) fn drop_link_soon(self: &Arc<Self>, downtime: Duration) {
        let device = self.clone();
        self.hub.spawn(async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            device.go_away(Link::Offline, downtime);
        });
    }

    fn go_away(self: &Arc<Self>, link: Link, downtime: Duration) {
        *locked(&self.restarting) = Some(link);
        self.cut_streams();
        let device = self.clone();
        self.hub.spawn(async move {
            tokio::time::sleep(downtime).await;
            *locked(&device.restarting) = None;
            device.hub.list_changes.send_replace(());
        });
    }

    /// Notes something that a real device might have done, and the simulator did not.
    pub(crate) fn refuse(&self, what: &str) {
        tracing::warn!(serial = self.serial, what, "not simulated");
        remember(&self.refusals, what);
    }
}

fn remember(history: &Mutex<VecDeque<String>>, text: &str) {
    let mut history = locked(history);
    if history.len() == HISTORY {
        history.pop_front();
    }
    history.push_back(text[..text.floor_char_boundary(HISTORY)].to_owned());
}

/// The locked system. Releasing it records what the holder caused.
pub(crate) struct AndroidGuard<'a> {
    android: MutexGuard<'a, Android>,
    device: &'a Device,
}

impl Deref for AndroidGuard<'_> {
    type Target = Android;

    fn deref(&self) -> &Android {
        &self.android
    }
}

impl DerefMut for AndroidGuard<'_> {
    fn deref_mut(&mut self) -> &mut Android {
        &mut self.android
    }
}

impl Drop for AndroidGuard<'_> {
    fn drop(&mut self) {
        self.android.follow_rotation();
        self.android.record_effects();
        self.device.clock.rest();
        let config = &self.device.config;
        let lost = config.physical && config.address.is_some() && !self.android.radios.wifi_is_on();
        if self.device.lost_wifi_link.swap(lost, Relaxed) != lost {
            self.device.cut_streams();
        }
    }
}
