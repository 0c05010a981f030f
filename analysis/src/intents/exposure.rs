//! Predicts whether an activity was exported by mistake, by the rules of Mist.

use serde::{Deserialize, Serialize};

/// Whether an export looks intended, from the surest yes to the surest no.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Exposure {
    #[serde(rename = "mustEA")]
    MustExport,
    #[serde(rename = "mayEA")]
    MayExport,
    #[serde(rename = "mayIA")]
    MayBeInternal,
    #[serde(rename = "mustIA")]
    MustBeInternal,
}

impl std::fmt::Display for Exposure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::MustExport => "mustEA",
            Self::MayExport => "mayEA",
            Self::MayBeInternal => "mayIA",
            Self::MustBeInternal => "mustIA",
        })
    }
}

/// The first rule that matches an activity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub class: Exposure,
    /// From 0 to 10.
    pub rule: u8,
    /// What made the rule match, as a sentence.
    pub evidence: String,
}

/// What the user can set.
#[derive(Clone, Debug, Default)]
pub struct Rules {}
