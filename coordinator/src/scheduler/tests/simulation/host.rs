//! An agent that keeps to the protocol, but never stops an attempt of its own accord.

use std::collections::{BTreeMap, VecDeque};

use tandem_shared::device::DeviceInfo;

use crate::scheduler::{
    Plan,
    message::{Assignment, AttemptId, FromAgent, Hello, Inventory, Session, ToAgent},
    record::Name,
    tests::ledger::{Verdict, promise},
};

#[derive(Default)]
pub struct Host {
    pub name: Name,
    pub restarts: u32,
    pub inventory: Inventory,
    pub stream: Option<Stream>,
    /// Nothing gets through, either way.
    pub cut_off: bool,
    /// Each with whether it has been asked to stop.
    pub running: BTreeMap<AttemptId, (Assignment, bool)>,
    /// The ends of attempts, until they are acknowledged.
    ended: BTreeMap<AttemptId, FromAgent>,
}

pub struct Stream {
    pub session: Session,
    pub up: VecDeque<FromAgent>,
    pub down: VecDeque<ToAgent>,
}

impl Host {
    pub fn new(name: &str, devices: impl Iterator<Item = DeviceInfo>) -> Self {
        let devices = devices.map(|device| (device, None)).collect();
        Self {
            name: name.into(),
            inventory: Inventory { devices, ..Inventory::default() },
            ..Self::default()
        }
    }

    pub fn dial(&mut self, session: Session) -> Hello {
        let up = self.ended.values().cloned().collect();
        self.stream = Some(Stream { session, up, down: VecDeque::new() });
        let running = self.running.iter().map(|(id, (job, _))| (id.clone(), job.serials.clone()));
        Hello {
            name: self.name.clone(),
            instance: self.restarts.to_string().into(),
            version: String::new(),
            inventory: self.inventory.clone(),
            attempts: running.chain(self.ended.keys().map(|id| (id.clone(), Vec::new()))).collect(),
        }
    }

    pub fn crash(&mut self) {
        self.restarts += 1;
        self.running.clear();
        self.ended.clear();
    }

    pub fn say(&mut self, message: FromAgent) {
        if let FromAgent::Ended { attempt, .. } = &message {
            self.running.remove(attempt);
            self.ended.insert(attempt.clone(), message.clone());
        }
        if let Some(stream) = &mut self.stream {
            stream.up.push_back(message);
        }
    }

    pub fn hear(&mut self, message: ToAgent, plans: &BTreeMap<Name, Plan>) -> Verdict {
        match message {
            ToAgent::Assignment(job) => {
                self.check(&job, &plans[&job.attempt.campaign])?;
                self.running.insert(job.attempt.clone(), (job, false));
            }
            ToAgent::Stop { attempt, .. } => {
                self.running.entry(attempt).and_modify(|(_, stopped)| *stopped = true);
            }
            ToAgent::Acknowledged { attempt, .. } => drop(self.ended.remove(&attempt)),
            ToAgent::Dismissed => self.stream = None,
            ToAgent::Welcome | ToAgent::LeaseRenewed(_) => {}
        }
        Ok(())
    }

    fn check(&self, job: &Assignment, plan: &Plan) -> Verdict {
        let need = &plan.needs[plan.cells[job.cell].need];
        let devices = self.inventory.devices.iter().map(|(device, _)| device);
        let group: Vec<_> = devices.filter(|device| job.serials.contains(&device.serial)).collect();
        let fit = group.iter().all(|one| one.api == group[0].api && need.selector.matches(one));
        promise(group.len() == need.size && fit, "a group is whole, alike and as selected")?;
        let mut busy = self.running.values().flat_map(|(other, _)| &other.serials);
        promise(!busy.any(|one| job.serials.contains(one)), "a device serves one attempt at a time")
    }
}
