//! What shows whether an app was really tested, beyond how many steps were played.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::trace::Frame;

const MAX_NEAR_LABELS: usize = 5;
const MAX_UNCHECKED: usize = 200;

/// The evidence of one shard, or of all of an app's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// Steps after which a device showed nothing of the app, though it had not crashed.
    pub blind_steps: u64,
    /// Runs that stayed on a login screen, in a campaign with no set-up.
    pub runs_at_login: u64,
    pub pictures: PictureUse,
    /// What became of each of the user's tests, in the campaign's order.
    pub tests: Vec<TestUse>,
    /// By entry.
    pub never_tap: BTreeMap<String, NeverTapUse>,
    /// Ids of suspicions whose replays were spoilt, so that they are neither confirmed nor refuted.
    pub unchecked: BTreeSet<String>,
    /// Ids of suspicions that the campaign's `time` left no room to check.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub out_of_time: BTreeSet<String>,
    pub failed_setup: Option<FailedSetup>,
}

/// The screens that the picture oracles wanted to judge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PictureUse {
    pub judged: u64,
    /// The app keeps them out of screenshots.
    pub secure: u64,
    /// A device gave no usable screenshot.
    pub lost: u64,
}

/// What became of one test on the reference.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestUse {
    /// Plays that reached its end with every check holding.
    pub passes: u64,
    /// Why one did not.
    pub problem: Option<String>,
}

/// What one entry of `never_tap` kept from being touched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NeverTapUse {
    pub matched: bool,
    /// Labels that were blocked for being close to it.
    pub near: BTreeSet<String>,
}

/// Where set-up steps stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedSetup {
    pub problem: String,
    pub frame: Frame,
}

fn add_up_to(most: usize, kept: &mut BTreeSet<String>, more: BTreeSet<String>) {
    *kept = std::mem::take(kept).union(&more).take(most).cloned().collect();
}

impl NeverTapUse {
    pub fn merge(&mut self, other: Self) {
        self.matched |= other.matched;
        add_up_to(MAX_NEAR_LABELS, &mut self.near, other.near);
    }
}

impl Work {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds another shard's. The order of shards does not matter.
    pub fn merge(&mut self, other: Self) {
        let add = |total: &mut u64, more| *total = total.saturating_add(more);
        add(&mut self.blind_steps, other.blind_steps);
        add(&mut self.runs_at_login, other.runs_at_login);
        add(&mut self.pictures.judged, other.pictures.judged);
        add(&mut self.pictures.secure, other.pictures.secure);
        add(&mut self.pictures.lost, other.pictures.lost);
        self.tests.resize(self.tests.len().max(other.tests.len()), TestUse::default());
        for (total, test) in self.tests.iter_mut().zip(other.tests) {
            add(&mut total.passes, test.passes);
            total.problem = total.problem.take().max(test.problem);
        }
        for (entry, used) in other.never_tap {
            self.never_tap.entry(entry).or_default().merge(used);
        }
        add_up_to(MAX_UNCHECKED, &mut self.unchecked, other.unchecked);
        add_up_to(MAX_UNCHECKED, &mut self.out_of_time, other.out_of_time);
        let failures = self.failed_setup.take().into_iter().chain(other.failed_setup);
        self.failed_setup =
            failures.min_by_key(|it| (it.problem.clone(), it.frame.screen, it.frame.screenshot));
    }
}
