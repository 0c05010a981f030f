//! The `explore` kind: guided exploration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::blob::BlobId;

/// The `[explore]` table of a campaign.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Explore {}

impl Rules for Explore {}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExploreResult {}

impl ExploreResult {
    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        Vec::new()
    }
}
