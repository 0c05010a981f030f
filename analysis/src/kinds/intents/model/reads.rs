//! Extras that an activity was seen to read, and the rows for those that its plan lacks.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Plan,
    build::{MAX_DEPTH, Means, add_extra},
    send::UNRELATED,
};
use crate::kinds::intents::{
    analyse::{Extra, ExtraType},
    covering::Row,
};

/// Of one activity, in one round. An app may make up keys without end.
const MAX_UNKNOWN: usize = 20;

/// An extra that an activity asked its Intent for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Read {
    pub activity: String,
    /// The keys of the Bundles around it, then its own.
    pub keys: Vec<String>,
    /// None if it only asked whether the extra is there.
    kind: Option<ExtraType>,
}

#[derive(Deserialize)]
struct Line(String, Vec<String>);

impl Read {
    /// From a JVM device's line, such as `["getIntExtra", ["org.example.Main", "id"]]`.
    pub fn parse(line: &str) -> Option<Self> {
        let Line(getter, place) = serde_json::from_str(line).ok()?;
        let (activity, keys) = place.split_first()?;
        // An app that copies every extra reads Tandem's placeholder too.
        keys.last().filter(|key| *key != UNRELATED)?;
        let kind = getter.trim_end_matches("Extra").strip_prefix("get");
        let kind = kind.and_then(|name| name.parse().ok());
        Some(Self { activity: activity.clone(), keys: keys.to_vec(), kind })
    }
}

/// The extras that a plan does not vary as the type that they are read as, each with a row under which it was read.
#[derive(Default)]
pub(super) struct Unknown(BTreeMap<Vec<String>, (Option<ExtraType>, Row)>);

impl Unknown {
    pub fn note(&mut self, plan: &Plan, Read { keys, kind, .. }: Read, row: &Row) {
        let column = plan.model.extra(&keys).map(|at| &plan.model.columns[at]);
        let is_varied = column.is_some_and(|column| !kind.is_some_and(|kind| column.lacks(kind)));
        if is_varied || keys.len() > MAX_DEPTH {
            return;
        }
        if self.0.len() < MAX_UNKNOWN || self.0.contains_key(&keys) {
            let known = self.0.entry(keys).or_insert_with(|| (kind, row.clone()));
            known.0 = known.0.or(kind);
        }
    }

    /// A plan that gives each of them all its values, in the row under which it was read.
    pub fn plan(self, plan: &Plan, means: Means) -> Option<Plan> {
        let mut model = plan.model.clone();
        let mut added = Vec::new();
        for (mut inside, (kind, row)) in self.0 {
            let key = inside.pop()?;
            let extra =
                Extra { key, inside, types: kind.into_iter().collect(), ..Extra::default() };
            added.extend(add_extra(&mut model, &extra, means).map(|levels| (levels, row)));
        }
        let mut rows = Vec::new();
        for ((column, levels), mut row) in added {
            row.resize(model.columns.len(), 0);
            rows.extend(levels.map(|value| model.with(&row, column, value)));
        }
        rows.retain(|row| model.allows(row));
        (!rows.is_empty()).then(|| plan.with_rows(model, rows))
    }
}
