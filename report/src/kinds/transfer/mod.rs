//! What a campaign of the `transfer` kind adds to its report.

use serde::{Deserialize, Serialize};

use super::Section;

/// The `transfer` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TransferReport {}

impl Section for TransferReport {}
