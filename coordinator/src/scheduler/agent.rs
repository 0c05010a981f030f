//! An agent and its devices.

use std::collections::{BTreeMap, BTreeSet};

use tandem_shared::{blob::BlobId, device::DeviceInfo};

use super::{
    message::{AttemptId, Inventory, Session},
    plan::Need,
    record::{Change, Marks, Name, Time},
};

pub struct Agent {
    pub marks: Marks,
    pub session: Option<Session>,
    pub instance: Name,
    pub last_seen: Time,
    /// Why it asked for no new work.
    pub draining: Option<String>,
    pub is_leaving: bool,
    pub devices: BTreeMap<String, Device>,
    /// Attempts that it has not reported the end of.
    pub held: BTreeMap<AttemptId, Held>,
}

pub struct Device {
    pub info: DeviceInfo,
    likeness: String,
    pub problem: Option<String>,
    pub screenshot: Option<Screenshot>,
}

/// A device's latest screen.
#[derive(Clone, Debug)]
pub struct Screenshot {
    /// The campaign in whose folder it lies.
    pub campaign: Name,
    pub blob: BlobId,
    pub taken: Time,
}

impl Device {
    /// Whether it has yet to say what it is, so that it may match any selector.
    pub fn is_unknown(&self) -> bool {
        self.problem.is_some() && self.info.api == 0
    }
}

pub struct Held {
    pub serials: Vec<String>,
    /// It was superseded. Its devices stay occupied until the agent says that it has let go.
    pub stale: bool,
}

impl Agent {
    /// One that is known of, but not connected.
    pub fn absent(name: Name, now: Time) -> Self {
        Self {
            marks: Marks { agent: name, ..Marks::default() },
            session: None,
            instance: Name::default(),
            last_seen: now,
            draining: None,
            is_leaving: false,
            devices: BTreeMap::new(),
            held: BTreeMap::new(),
        }
    }

    pub fn name(&self) -> &Name {
        &self.marks.agent
    }

    pub fn saved(&self) -> Change {
        Change::Marks(self.marks.clone())
    }

    /// Whether it may yet come back within its lease, with devices that are not known.
    pub(crate) fn is_awaited(&self) -> bool {
        self.session.is_none() && self.marks.gone.is_none()
    }

    pub(crate) fn take_stock(&mut self, inventory: Inventory) {
        let mut before = std::mem::take(&mut self.devices);
        (self.draining, self.is_leaving) = (inventory.draining, inventory.is_leaving);
        for (info, problem) in inventory.devices {
            let screenshot = before.remove(&info.serial).and_then(|device| device.screenshot);
            let device = Device { likeness: info.likeness(), info, problem, screenshot };
            self.devices.insert(device.info.serial.clone(), device);
        }
    }

    /// Why none of its devices gets new work.
    pub(crate) fn hindrance(&self) -> Option<&str> {
        match self.session {
            None => Some("its agent is not connected"),
            Some(_) if self.marks.drained => Some("its agent was drained"),
            Some(_) => self.draining.as_deref(),
        }
    }

    /// When a device's quarantine ends, and the fault that began it.
    pub fn quarantine(&self, serial: &str) -> Option<(Time, &str)> {
        let strikes = self.marks.strikes.get(serial)?;
        Some((strikes.quarantined_until?, &strikes.last))
    }

    /// Why a device would get no work even if it were free.
    pub fn unusable<'a>(&'a self, device: &'a Device) -> Option<&'a str> {
        let serial = &device.info.serial;
        let stuck = || self.held.values().any(|held| held.stale && held.serials.contains(serial));
        (self.hindrance().or(device.problem.as_deref()))
            .or_else(|| self.quarantine(serial).map(|_| "it is quarantined"))
            .or_else(|| stuck().then_some("an attempt that was broken off has not let go of it"))
    }

    pub fn usable(&self) -> impl Iterator<Item = &Device> {
        self.devices.values().filter(|device| self.unusable(device).is_none())
    }

    /// The devices that can be granted now.
    pub fn free(&self) -> Vec<&Device> {
        let occupied: BTreeSet<_> = self.held.values().flat_map(|held| &held.serials).collect();
        let free = self.devices.values().filter(|device| !occupied.contains(&device.info.serial));
        free.filter(|device| self.unusable(device).is_none()).collect()
    }
}

/// The serials of the first like devices that meet a need.
pub(crate) fn find_group<'a>(
    devices: impl IntoIterator<Item = &'a Device>,
    need: &Need,
) -> Option<Vec<String>> {
    let mut alike = BTreeMap::<&str, Vec<&String>>::new();
    for device in devices.into_iter().filter(|device| need.selector.matches(&device.info)) {
        let group = alike.entry(&device.likeness).or_default();
        group.push(&device.info.serial);
        if group.len() == need.size {
            return Some(group.iter().copied().cloned().collect());
        }
    }
    None
}
