//! The devices of one adb server that this process may drive.
//!
//! One task follows the server's list, and one keeps each device: it locks it against other
//! processes, opens it, and checks its health while it is idle.

mod claims;
mod keeper;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::future::join_all;
use tandem_shared::device::DeviceInfo;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    adb::Adb,
    device::{Device, Options},
};
pub(crate) use claims::Claims;
pub(crate) use claims::server_name;

/// Which devices to take, and how to treat them.
#[derive(Clone)]
pub struct Config {
    /// Exactly these. Left empty: every emulator, and no physical device.
    pub serials: BTreeSet<String>,
    pub options: Options,
    /// Where the processes of this host lock devices against each other.
    pub lock_dir: PathBuf,
    /// How often an idle device must answer a command.
    pub health_interval: Duration,
}

impl Config {
    pub fn new(options: Options) -> Self {
        Self {
            serials: BTreeSet::new(),
            options,
            lock_dir: std::env::temp_dir(),
            health_interval: Duration::from_secs(30),
        }
    }
}

/// How a device is.
#[derive(Clone)]
pub enum Health {
    /// Not known yet, or still booting. It may soon be ready.
    Starting(String),
    Ready(Arc<Device>),
    /// It cannot be used, for this reason. It is tried again from time to time.
    Unfit(String),
}

/// A device of the pool.
#[derive(Clone)]
pub struct Slot {
    /// Only the serial, until the device has been opened.
    pub info: DeviceInfo,
    pub health: Health,
    /// A [`Group`] has it.
    pub busy: bool,
    /// It may have settings that are ours.
    changed: bool,
}

impl Slot {
    /// Why it cannot be given work.
    pub fn problem(&self) -> Option<&str> {
        match &self.health {
            Health::Starting(why) | Health::Unfit(why) => Some(why),
            Health::Ready(_) => None,
        }
    }
}

/// Every device, by serial.
pub type Slots = BTreeMap<String, Slot>;

struct Shared {
    adb: Adb,
    config: Config,
    claims: Claims,
    slots: watch::Sender<Slots>,
    closing: CancellationToken,
    /// How often the adb server has been found gone.
    adb_outages: AtomicU64,
    /// What was last left on each device, by serial, to know one device under two serials.
    tokens: tokio::sync::Mutex<BTreeMap<String, String>>,
}

impl Shared {
    fn update(&self, serial: &str, change: impl FnOnce(&mut Slot)) {
        self.slots.send_if_modified(|slots| slots.get_mut(serial).map(change).is_some());
    }

    fn set_unfit(&self, serial: &str, problem: String) {
        self.update(serial, |slot| {
            match &slot.health {
                Health::Ready(_) => tracing::warn!(serial, problem, "a device left the pool"),
                Health::Unfit(known) if *known == problem => {}
                _ => tracing::info!(serial, problem, "a device cannot be used"),
            }
            slot.health = Health::Unfit(problem);
        });
    }
}

/// The pool. [`Self::close`] it, so that no device is left with our settings.
pub struct Pool {
    shared: Arc<Shared>,
    keepers: AbortOnDropHandle<()>,
}

impl Pool {
    /// Starts to follow the adb server, which need not be up yet. If it is, its devices are in
    /// [`Self::slots`] when this returns.
    pub async fn start(adb: Adb, config: Config) -> Self {
        let shared = Arc::new(Shared {
            claims: Claims::new(&config.lock_dir, adb.address()),
            adb,
            config,
            slots: watch::Sender::default(),
            closing: CancellationToken::new(),
            adb_outages: AtomicU64::default(),
            tokens: Default::default(),
        });
        let keepers = keeper::start(shared.clone()).await;
        Self { shared, keepers }
    }

    /// The devices, now and as they change.
    pub fn slots(&self) -> watch::Receiver<Slots> {
        self.shared.slots.subscribe()
    }

    /// Takes all of these devices or none, and then says why not.
    pub fn take(&self, serials: &[String]) -> Result<Group, String> {
        let mut taken = Err(String::new());
        self.shared.slots.send_if_modified(|slots| {
            taken = take_from(slots, serials);
            taken.is_ok()
        });
        let adb_outages = self.shared.adb_outages.load(Relaxed);
        Ok(Group { shared: self.shared.clone(), devices: taken?, adb_outages })
    }

    /// Puts back what a failed device could not have put back earlier, and lets go of all devices.
    pub async fn close(self) {
        self.shared.closing.cancel();
        if let Err(error) = self.keepers.await {
            tracing::error!(%error, "the device pool broke");
        }
    }
}

fn take_from(slots: &mut Slots, serials: &[String]) -> Result<Vec<Arc<Device>>, String> {
    let mut devices: Vec<Arc<Device>> = Vec::new();
    for serial in serials {
        let slot = slots.get(serial).ok_or_else(|| format!("{serial} is not attached"))?;
        match &slot.health {
            Health::Starting(why) | Health::Unfit(why) => return Err(format!("{serial}: {why}")),
            _ if slot.busy || devices.iter().any(|device| device.serial() == serial) => {
                return Err(format!("{serial} is in use"));
            }
            Health::Ready(device) => devices.push(device.clone()),
        }
    }
    for (_, slot) in slots.iter_mut().filter(|(serial, _)| serials.contains(serial)) {
        (slot.busy, slot.changed) = (true, true);
    }
    Ok(devices)
}

/// Devices that one attempt has to itself.
pub struct Group {
    shared: Arc<Shared>,
    devices: Vec<Arc<Device>>,
    /// The pool's count when they were taken.
    adb_outages: u64,
}

impl Group {
    /// Whether the adb server is gone, or has been since these devices were taken.
    pub(crate) async fn lost_adb_server(&self) -> bool {
        self.shared.adb.version().await.is_err()
            || self.shared.adb_outages.load(Relaxed) != self.adb_outages
    }

    /// In the order in which they were asked for.
    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// Takes a device out of the pool until it has been opened and checked again.
    pub fn blame(&self, serial: &str, problem: String) {
        self.shared.set_unfit(serial, problem);
    }

    /// Puts the devices' settings back and frees them.
    pub async fn release(self) {
        join_all(self.devices.iter().map(|device| self.restore(device))).await;
    }

    async fn restore(&self, device: &Device) {
        let serial = device.serial();
        // Nothing waits for a device that has failed: its keeper restores it when it answers again.
        if self.shared.slots.borrow().get(serial).is_none_or(|slot| slot.problem().is_some()) {
            return;
        }
        match device.restore_all().await {
            Ok(()) => self.shared.update(serial, |slot| slot.changed = false),
            Err(error) => {
                self.blame(serial, format!("its settings could not be restored: {error}"))
            }
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        for device in &self.devices {
            self.shared.update(device.serial(), |slot| {
                slot.busy = false;
                if slot.changed && slot.problem().is_none() {
                    slot.health = Health::Unfit("its settings are being restored".into());
                }
            });
        }
    }
}
