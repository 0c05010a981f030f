//! What an attempt at a shard hands in.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    blob::BlobId,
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

impl Stored for ShardResult {
    const WHAT: &'static str = "shard result";
    const FORMAT: u32 = 1;
}
