//! A confirmed crash, and the combination of inputs behind it.

use crate::kinds::intents::covering::Row;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// For some columns, the values that they must have.
pub(super) type Conditions = BTreeMap<usize, BTreeSet<u16>>;

/// A confirmed crash with its failure-inducing combination, in the terms of one [`Plan`](super::Plan).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    pub signature: String,
    pub(super) conditions: Conditions,
    pub(super) smallest: Row,
}
