//! What speaks for a match or a move. `bench-transfer fit` writes the weights in `weights.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Something that is true, or true to a degree, of a pair of widgets or of a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    // Of a step and a widget. `docs/transfer.md` explains each.
    Control,
    Field,
    Quoted,
    SameNumber,
    Reworded,
    Name,
    Words,
    SameText,
    SameRole,
    OtherRole,
    SameData,
    SameRow,
    OtherData,
    OtherKind,
    Submits,
    SamePlace,
    Alone,
    // Of a move.
    Answer,
    Score,
    Adapted,
    InOrder,
    Ahead,
    Counts,
    Proven,
    Drop,
    DropsValue,
    AlreadyDone,
    NextIsHere,
    Tap,
    Leads,
    Confirms,
    Suits,
    Menu,
    Retreats,
    OnItem,
    Fresh,
    Again,
    Wait,
    Back,
    Scroll,
    Filler,
}

/// Features with their values.
#[derive(Clone, Debug, Default)]
pub struct Evidence(pub Vec<(Feature, f32)>);

/// A weight for each feature.
pub type Weights = BTreeMap<Feature, f32>;

impl Evidence {
    pub(super) fn of(feature: Feature) -> Self {
        Self(vec![(feature, 1.0)])
    }

    pub(super) fn with(mut self, feature: Feature, value: impl Into<f32>) -> Self {
        self.0.extend(Some((feature, value.into())).filter(|(_, value)| *value != 0.0));
        self
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.0.iter().any(|(own, _)| *own == feature)
    }

    /// The logarithm of its odds.
    pub fn weight(&self, weights: &Weights) -> f32 {
        self.0.iter().map(|(feature, value)| value * weights.get(feature).unwrap_or(&0.0)).sum()
    }
}
