//! What a campaign of the `benchmark` kind adds to its report.

use serde::{Deserialize, Serialize};

use super::Section;

/// The `benchmark` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BenchmarkReport {}

impl Section for BenchmarkReport {}
