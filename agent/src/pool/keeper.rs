//! The tasks that follow the adb server and look after each device.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use tandem_shared::device::DeviceInfo;
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use super::{Health, Shared, Slot, claims::Claim};
use crate::{
    adb::{AdbError, Listed},
    device::{Device, DeviceError},
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const BOOT_POLL: Duration = Duration::from_secs(1);
/// A device that takes longer to boot is reported as unfit, though it is still tried.
const BOOT_DEADLINE: Duration = Duration::from_mins(3);
/// How long a device that has left, and was not named, is still shown with that reason.
const FORGET_AFTER: Duration = Duration::from_mins(10);
const LAST_RESTORE_DEADLINE: Duration = Duration::from_secs(20);

/// The adb server's devices by serial, or why they are not known.
type Listing = Result<BTreeMap<String, Listed>, String>;

fn listing(answer: Result<Vec<Listed>, AdbError>) -> Listing {
    let devices = answer.map_err(|error| error.to_string())?;
    Ok(devices.into_iter().map(|device| (device.serial.clone(), device)).collect())
}

/// Starts a keeper for each device that is there now, and a task that does so for later ones.
pub(super) async fn start(pool: Arc<Shared>) -> AbortOnDropHandle<()> {
    let (lists, mut list) = watch::channel(listing(pool.adb.devices().await));
    let mut keepers = JoinSet::new();
    adopt(&pool, &list, &mut keepers);
    AbortOnDropHandle::new(tokio::spawn(async move {
        let mut following = std::pin::pin!(follow(&pool, &lists));
        loop {
            tokio::select! {
                () = &mut following => {}
                _ = list.changed() => {}
                Some(_) = keepers.join_next() => {}
                () = pool.closing.cancelled() => break,
            }
            adopt(&pool, &list, &mut keepers);
        }
        while keepers.join_next().await.is_some() {}
    }))
}

/// Keeps `lists` current, through restarts of the adb server. Never returns.
async fn follow(pool: &Shared, lists: &watch::Sender<Listing>) {
    loop {
        let error = match pool.adb.track().await {
            Ok(mut tracker) => loop {
                match tracker.next().await {
                    Ok(devices) => drop(lists.send_replace(listing(Ok(devices)))),
                    Err(error) => break error,
                }
            },
            Err(error) => error,
        };
        pool.adb_outages.fetch_add(1, Relaxed);
        let problem = error.to_string();
        if lists.borrow().as_ref().err() != Some(&problem) {
            tracing::warn!(problem, "waiting for the adb server");
            drop(lists.send_replace(Err(problem)));
        }
        sleep(FIRST_PAUSE).await;
    }
}

fn adopt(pool: &Arc<Shared>, list: &watch::Receiver<Listing>, keepers: &mut JoinSet<()>) {
    let wanted = match &*list.borrow() {
        Ok(listed) if pool.config.serials.is_empty() => listed.keys().cloned().collect(),
        _ => pool.config.serials.clone(),
    };
    for serial in wanted {
        if pool.slots.borrow().contains_key(&serial) {
            continue;
        }
        let slot = Slot {
            info: DeviceInfo { serial: serial.clone(), ..DeviceInfo::default() },
            health: Health::Starting("it is being checked".into()),
            busy: false,
            changed: false,
        };
        pool.slots.send_modify(|slots| drop(slots.insert(serial.clone(), slot)));
        let named = pool.config.serials.contains(&serial);
        let keeper = Keeper { pool: pool.clone(), list: list.clone(), serial, named, claim: None };
        keepers.spawn(keeper.run());
    }
}

/// Why a device was not let into the pool.
enum Refusal {
    Booting,
    /// It stays so until the adb server lists it anew.
    Settled(String),
    Failed(String),
}

struct Keeper {
    pool: Arc<Shared>,
    list: watch::Receiver<Listing>,
    serial: String,
    named: bool,
    claim: Option<Claim>,
}

impl Keeper {
    async fn run(mut self) {
        let closing = self.pool.closing.clone();
        closing.run_until_cancelled(self.keep()).await;
        if closing.is_cancelled() && self.is_changed() {
            let restored = timeout(LAST_RESTORE_DEADLINE, self.open()).await;
            let problem = restored
                .map_or(Some("it does not answer".to_owned()), |it| Some(it.err()?.to_string()));
            if let Some(problem) = problem {
                tracing::warn!(
                    serial = self.serial,
                    problem,
                    "a device's settings could not be restored; \
                     they will be when Tandem next uses it with the same data folder"
                );
            }
        }
        self.claim = None;
        self.pool.slots.send_modify(|slots| drop(slots.remove(&self.serial)));
    }

    /// Returns once the device has been gone for good.
    async fn keep(&mut self) {
        let (mut pause, mut trying_since) = (FIRST_PAUSE, Instant::now());
        loop {
            let entry = self.entry();
            let wait = match self.admit(&entry).await {
                Ok(device) => {
                    self.watch_over(device, &entry).await;
                    (pause, trying_since) = (FIRST_PAUSE, Instant::now());
                    continue;
                }
                Err(Refusal::Booting) if trying_since.elapsed() < BOOT_DEADLINE => {
                    let booting = Health::Starting("it is still booting".into());
                    self.pool.update(&self.serial, |slot| slot.health = booting);
                    BOOT_POLL
                }
                Err(Refusal::Booting) => self.unfit("it has not finished booting".into(), pause),
                Err(Refusal::Failed(problem)) => self.unfit(problem, pause),
                Err(Refusal::Settled(problem)) => self.unfit(problem, FORGET_AFTER),
            };
            pause = LONGEST_PAUSE.min(pause * 2);
            if timeout(wait, self.relisted(&entry)).await.is_ok() {
                (pause, trying_since) = (FIRST_PAUSE, Instant::now());
            } else if entry == Ok(None) && !self.named {
                return;
            }
        }
    }

    fn unfit(&self, problem: String, wait: Duration) -> Duration {
        self.pool.set_unfit(&self.serial, problem);
        wait
    }

    async fn admit(&mut self, entry: &Entry) -> Result<Arc<Device>, Refusal> {
        let listed = entry.clone().map_err(Refusal::Settled)?;
        let listed = listed.ok_or_else(|| Refusal::Settled("adb does not list it".into()))?;
        if let Some(problem) = listed.problem() {
            return Err(Refusal::Settled(problem));
        }
        // A phone on a cable is not even asked what it is.
        if !self.named && !listed.is_emulator() && !self.serial.contains(':') {
            return Err(self.needs_naming());
        }
        if self.claim.is_none() {
            let claim = self.pool.claims.claim(&self.serial, self.named);
            self.claim = Some(claim.map_err(Refusal::Failed)?);
        }
        let device = self.open().await.map_err(|error| match error {
            DeviceError::NotBooted => Refusal::Booting,
            error => Refusal::Failed(format!("it could not be opened: {error}")),
        })?;
        if !self.named && !device.info().emulator {
            self.claim = None;
            return Err(self.needs_naming());
        }
        match self.other_serial(&device).await {
            Ok(None) => Ok(device),
            Ok(Some(other)) => Err(Refusal::Failed(format!("it is the same device as {other}"))),
            Err(error) => Err(Refusal::Failed(format!("it could not be opened: {error}"))),
        }
    }

    /// The serial under which the pool has this device already. Emulators of one snapshot share
    /// every id, so only something that is left on the device can tell.
    async fn other_serial(&self, device: &Device) -> Result<Option<String>, DeviceError> {
        let token = format!("{:016x}", rand::random::<u64>());
        self.pool.tokens.lock().await.insert(self.serial.clone(), token.clone());
        let found = device.swap_token(&token).await?;
        let mut tokens = self.pool.tokens.lock().await;
        let is_listed = |serial: &str| matches!(entry_in(&self.list.borrow(), serial), Ok(Some(it)) if it.problem().is_none());
        tokens.retain(|serial, _| is_listed(serial));
        let other =
            tokens.iter().find(|(_, left)| **left == found).map(|(serial, _)| serial.clone());
        if let Some(other) = &other {
            // The device stays the other serial's, which the new token must now say.
            tokens.remove(&self.serial);
            tokens.insert(other.clone(), token);
        }
        Ok(other)
    }

    fn needs_naming(&self) -> Refusal {
        Refusal::Settled(format!(
            "it is a physical device; to use it, give --device {}",
            self.serial
        ))
    }

    /// Opening puts back whatever the device's journal lists.
    async fn open(&self) -> Result<Arc<Device>, DeviceError> {
        let device = Device::open(&self.pool.adb, &self.serial, &self.pool.config.options).await?;
        self.pool.update(&self.serial, |slot| slot.changed = false);
        Ok(device)
    }

    /// Offers the device until it fails, and then waits for whoever has it to let go.
    async fn watch_over(&self, device: Arc<Device>, entry: &Entry) {
        tracing::info!(serial = self.serial, kind = device.info().likeness(), "a device is ready");
        self.pool.update(&self.serial, |slot| {
            slot.info = device.info().clone();
            slot.health = Health::Ready(device.clone());
        });
        let problem = tokio::select! {
            () = self.until(|slot| slot.problem().is_some()) => None,
            () = self.relisted(entry) => Some("its adb connection was lost".to_owned()),
            error = self.first_failed_probe(&device) => Some(format!("it failed a health check: {error}")),
        };
        if let Some(problem) = problem {
            self.pool.set_unfit(&self.serial, problem);
        }
        self.until(|slot| !slot.busy).await;
    }

    async fn first_failed_probe(&self, device: &Device) -> DeviceError {
        loop {
            sleep(self.pool.config.health_interval).await;
            // A busy device is checked by every step.
            if !self.is(|slot| slot.busy)
                && let Err(error) = device.probe().await
            {
                return error;
            }
        }
    }

    fn is(&self, condition: impl Fn(&Slot) -> bool) -> bool {
        self.pool.slots.borrow().get(&self.serial).is_some_and(condition)
    }

    fn is_changed(&self) -> bool {
        self.is(|slot| slot.changed)
    }

    async fn until(&self, condition: impl Fn(&Slot) -> bool) {
        let mut slots = self.pool.slots.subscribe();
        drop(slots.wait_for(|slots| slots.get(&self.serial).is_none_or(&condition)).await);
    }

    fn entry(&self) -> Entry {
        entry_in(&self.list.borrow(), &self.serial)
    }

    /// Waits until the adb server says something else about the device.
    async fn relisted(&self, known: &Entry) {
        let mut list = self.list.clone();
        drop(list.wait_for(|list| entry_in(list, &self.serial) != *known).await);
    }
}

/// What the adb server says about one device.
type Entry = Result<Option<Listed>, String>;

fn entry_in(list: &Listing, serial: &str) -> Entry {
    list.as_ref().map(|devices| devices.get(serial).cloned()).map_err(Clone::clone)
}
