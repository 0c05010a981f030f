//! The `benchmark` kind: tools against known bugs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::blob::BlobId;

/// The `[benchmark]` table of a campaign.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Benchmark {}

impl Rules for Benchmark {}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BenchmarkResult {}

impl BenchmarkResult {
    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        Vec::new()
    }
}
