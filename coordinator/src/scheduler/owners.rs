//! Who owns campaigns: their rights, their quotas, and what they have used.

use std::collections::BTreeMap;

use super::{
    Scheduler,
    campaign::Live,
    message::{Effect, News, Refusal},
    record::{Change, Ending, Name, Time, Usage},
};

/// What the scheduler keeps for one name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owner {
    /// Of all its campaigns.
    pub device_millis: u64,
    /// Of those that were deleted. The others' are stored with them.
    pub deleted_millis: u64,
    /// The scheduler's turn at which it was last given devices.
    pub last_turn: u64,
}

/// One name's use of the farm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UsageView {
    pub owner: Name,
    pub device_millis: u64,
    pub devices: u64,
    pub quota: Option<u64>,
}

impl Scheduler {
    /// Sets the most devices that each name may hold at once. Running shards are left alone.
    pub fn set_quotas(&mut self, quotas: BTreeMap<Name, u64>) {
        self.quotas = quotas;
        self.offer_everywhere();
    }

    /// Stops the campaigns whose owners no longer have their secrets.
    pub fn stop_ungranted(&mut self, grants: impl Fn(&str, &str) -> bool, now: Time) {
        let owned = self.live.values().filter(|live| !live.header.owner.is_empty());
        let ungranted = owned.filter_map(|Live { header, plan, .. }| {
            let secret = plan.secrets.iter().find(|secret| !grants(&header.owner, secret))?;
            let why = format!("{} is no longer granted the secret {secret:.100}", header.owner);
            Some((header.id.clone(), why))
        });
        for (id, why) in ungranted.collect::<Vec<_>>() {
            self.begin_stop(&id, Ending::Incomplete, Some(why), now);
        }
    }

    /// Refuses unless `may_change` holds for the campaign's owner.
    pub fn check_owner(
        &self,
        id: &str,
        may_change: impl FnOnce(&str) -> bool,
    ) -> Result<(), Refusal> {
        let (header, _) = self.records(id)?;
        if may_change(&header.owner) {
            return Ok(());
        }
        Err(Refusal::NotOwner { id: header.id.clone(), owner: header.owner.clone() })
    }

    /// Has a change logged, once it is stored.
    pub fn audit(&mut self, by: &Name, action: &'static str, subject: impl ToString) {
        let news = News::Audit { by: by.clone(), action, subject: subject.to_string() };
        self.effects.push(Effect::Tell(news));
    }

    pub(super) fn devices_by_owner(&self) -> BTreeMap<&Name, u64> {
        let mut held = BTreeMap::new();
        for live in self.live.values() {
            *held.entry(&live.header.owner).or_default() += live.devices_in_use();
        }
        held
    }

    /// Whether its owner, who holds so many devices, may have another group for this campaign.
    pub(super) fn is_within_quota(&self, live: &Live, held: u64) -> bool {
        let quota = self.quotas.get(&live.header.owner);
        quota.is_none_or(|quota| held + live.plan.group_size() <= *quota)
    }

    /// What to store with a deletion, so that the campaign's device time outlives it.
    pub(super) fn keep_usage(&mut self, owner: Name, device_millis: u64) -> Change {
        let deleted = &mut self.owners.entry(owner.clone()).or_default().deleted_millis;
        *deleted += device_millis;
        Change::Usage(Usage { owner, device_millis: *deleted })
    }

    /// By name.
    pub fn usage(&self) -> Vec<UsageView> {
        let held = self.devices_by_owner();
        let view = |(name, owner): (&Name, &Owner)| UsageView {
            owner: name.clone(),
            device_millis: owner.device_millis,
            devices: held.get(name).copied().unwrap_or(0),
            quota: self.quotas.get(name).copied(),
        };
        self.owners.iter().map(view).collect()
    }
}
