//! The `intents` kind: combinatorial tests of exported activities.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::blob::BlobId;

/// The `[intents]` table of a campaign.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Intents {}

impl Rules for Intents {}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IntentsResult {}

impl IntentsResult {
    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        Vec::new()
    }
}
