//! What an attempt at a shard hands in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    blob::BlobId,
    coverage::MethodsRun,
    device::{DeviceInfo, Operations},
    finding::Finding,
    kinds::{
        benchmark::BenchmarkResult, explore::ExploreResult, intents::IntentsResult,
        transfer::TransferResult,
    },
    limit::Limits,
    stored::Stored,
    work::Work,
};

/// Something one shard learnt that saves later shards time. Only executors look inside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    /// A campaign keeps the first lesson with each key.
    pub key: String,
    pub body: String,
}

/// What an attempt is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WorkPhase {
    #[default]
    Exploring,
    Confirming,
    Minimising,
}

/// One finished run. Its trace is stored under the attempt's key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: u64,
    pub seed: u64,
    /// Fuzzing events, counted once however many devices played them.
    pub steps: u64,
    /// Events played again to confirm and minimise.
    pub replayed_steps: u64,
    /// Distinct screens reached.
    pub screens: u64,
}

/// What became of one strategy in one shard.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StrategyUse {
    /// Injections while fuzzing that were read back from the device.
    pub injections: u64,
    /// Why these devices cannot do it.
    pub unsupported: Option<String>,
    /// Why it cannot matter to this app.
    pub skipped: Option<String>,
}

/// When a finding was first seen and when it was ready, in the operations of the busier device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Milestone {
    pub finding: String,
    /// Fuzzing steps of this shard up to the first sighting.
    pub steps: u64,
    pub seen: Operations,
    pub minimised: Operations,
}

/// The result of one attempt at one shard.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShardResult {
    /// The shard's cell, in a partial result whose runs are all whole. A later attempt goes on from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint_of_cell: Option<usize>,
    pub package: String,
    pub devices: Vec<DeviceInfo>,
    pub runs: Vec<RunSummary>,
    /// What this shard investigated, with its own count of occurrences.
    pub findings: Vec<Finding>,
    /// Further occurrences, by id, of findings that an earlier shard explained.
    pub sightings: BTreeMap<String, u64>,
    /// By the name that the campaign uses.
    pub strategies: BTreeMap<String, StrategyUse>,
    /// Fingerprints of the screens reached.
    pub screens: BTreeSet<String>,
    pub activities: BTreeSet<String>,
    /// The activities of the app's manifest. Only a cell's first shard gives them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub declared: BTreeSet<String>,
    /// The app's version, as `NAME (CODE)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// What limits the result and what was recovered from, in plain words, such as a missing helper.
    pub warnings: BTreeSet<String>,
    /// What the app wanted and JVM devices lack.
    #[serde(default, skip_serializing_if = "Limits::is_empty")]
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "Work::is_empty")]
    pub work: Work,
    /// On JVM devices, which of the app's methods ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub methods: Option<MethodsRun>,
    /// For each step, the operations of the busier device, summed.
    pub operations: Operations,
    pub milestones: Vec<Milestone>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<BenchmarkResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explore: Option<ExploreResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intents: Option<IntentsResult>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<TransferResult>,
}

impl ShardResult {
    /// Fuzzing steps over all runs.
    pub fn steps(&self) -> u64 {
        self.runs.iter().map(|run| run.steps).sum()
    }

    /// Adds what another attempt at the same shard did in the runs after this one's.
    pub fn extend(&mut self, later: Self) {
        let Self {
            checkpoint_of_cell: _,
            package,
            devices,
            runs,
            findings,
            sightings,
            strategies,
            screens,
            activities,
            declared,
            version,
            warnings,
            limits,
            work,
            methods,
            operations,
            milestones,
            benchmark,
            explore,
            intents,
            transfer,
        } = later;
        if !package.is_empty() {
            self.package = package;
        }
        self.devices.retain(|device| !devices.contains(device));
        self.devices.splice(..0, devices);
        let steps_before = self.steps();
        self.milestones.extend(milestones.into_iter().map(|mut milestone| {
            milestone.steps += steps_before;
            milestone.seen += self.operations;
            milestone.minimised += self.operations;
            milestone
        }));
        self.runs.extend(runs);
        for finding in findings {
            match self.findings.iter_mut().find(|known| known.id == finding.id) {
                Some(known) => known.merge(finding),
                None => self.findings.push(finding),
            }
        }
        for (id, times) in sightings {
            *self.sightings.entry(id).or_default() += times;
        }
        for (name, used) in strategies {
            let total = self.strategies.entry(name).or_default();
            *total = StrategyUse { injections: total.injections + used.injections, ..used };
        }
        self.screens.extend(screens);
        self.activities.extend(activities);
        self.declared.extend(declared);
        self.version = version.or(self.version.take());
        self.warnings.extend(warnings);
        self.limits.merge(limits);
        self.work.merge(work);
        self.operations += operations;
        merge_section(&mut self.methods, methods, MethodsRun::extend);
        merge_section(&mut self.benchmark, benchmark, BenchmarkResult::merge);
        merge_section(&mut self.explore, explore, |all, more| all.merge(&more));
        merge_section(&mut self.intents, intents, IntentsResult::merge);
        self.transfer = transfer.or(self.transfer.take());
    }

    /// The screenshots and hierarchies that it refers to.
    pub fn evidence(&self) -> impl Iterator<Item = BlobId> {
        let moments = self.findings.iter().flat_map(|finding| &finding.steps);
        let frames = moments.flat_map(|moment| moment.reference.iter().chain(&moment.mutant));
        frames
            .chain(self.work.failed_setup.iter().map(|failed| &failed.frame))
            .flat_map(|frame| frame.screenshot.into_iter().chain([frame.screen]))
            .chain(self.benchmark.iter().flat_map(BenchmarkResult::evidence))
            .chain(self.explore.iter().flat_map(ExploreResult::evidence))
            .chain(self.transfer.iter().flat_map(TransferResult::evidence))
    }
}

fn merge_section<T>(all: &mut Option<T>, more: Option<T>, merge: impl FnOnce(&mut T, T)) {
    match (all.as_mut(), more) {
        (Some(all), Some(more)) => merge(all, more),
        (None, more) => *all = more,
        (Some(_), None) => {}
    }
}

impl Stored for ShardResult {
    const WHAT: &'static str = "shard result";
    const FORMAT: u32 = 1;
}
