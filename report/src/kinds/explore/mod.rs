//! What a campaign of the `explore` kind adds to its report.

use serde::{Deserialize, Serialize};

use super::Section;

/// The `explore` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExploreReport {}

impl Section for ExploreReport {}
