//! What an app wanted and a JVM device lacks. It is never the app's defect.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

const MAX_LIMITS: usize = 50;
const MAX_ACTIVITIES: usize = 20;

/// What a limit did to the app, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// It ran on without it.
    LeftOut,
    /// Its process ended.
    EndsApp,
    /// Its process ended for want of its own native code.
    NativeCode,
}

/// One thing that is not supported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub effect: Effect,
    /// Those that were on top when the app met it.
    pub activities: BTreeSet<String>,
}

/// An app's limits, by what is not supported, such as `drawing a WebView`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits(pub BTreeMap<String, Limit>);

impl Limits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in one more. If there are too many, the mildest goes.
    pub fn add(&mut self, what: String, more: Limit) {
        let none = Limit { effect: more.effect, activities: BTreeSet::new() };
        let limit = self.0.entry(what).or_insert(none);
        limit.effect = limit.effect.max(more.effect);
        limit.activities =
            limit.activities.union(&more.activities).take(MAX_ACTIVITIES).cloned().collect();
        let mildest = self.0.iter().min_by_key(|(what, limit)| (limit.effect, *what));
        if let Some(what) = mildest.filter(|_| self.0.len() > MAX_LIMITS).map(|it| it.0.clone()) {
            self.0.remove(&what);
        }
    }

    /// One that has ended the app's process, if any has.
    pub fn ending_app(&self) -> Option<&str> {
        self.0
            .iter()
            .find(|(_, limit)| limit.effect > Effect::LeftOut)
            .map(|(what, _)| what.as_str())
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(what, limit)| self.add(what, limit));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_mild_limits_does_not_push_out_a_grave_one() {
        let limit = |effect, activity: &str| Limit { effect, activities: [activity.into()].into() };
        let mut limits = Limits::default();
        limits.add("a".into(), limit(Effect::NativeCode, "Main"));
        limits.add("a".into(), limit(Effect::LeftOut, "Other"));
        (0..200).for_each(|n| limits.add(format!("b{n}"), limit(Effect::LeftOut, "Main")));
        assert_eq!(limits.0.len(), MAX_LIMITS);
        assert_eq!((limits.0["a"].effect, limits.0["a"].activities.len()), (Effect::NativeCode, 2));
    }
}
