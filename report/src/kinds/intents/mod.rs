//! What a campaign of the `intents` kind adds to its report.

use serde::{Deserialize, Serialize};

use super::Section;

/// The `intents` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IntentsReport {}

impl Section for IntentsReport {}
