//! The `transfer` kind: test transfer between apps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Rules;
use crate::blob::BlobId;

/// The `[transfer]` table of a campaign.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Transfer {}

impl Rules for Transfer {}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TransferResult {}

impl TransferResult {
    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        Vec::new()
    }
}
