//! Method coverage, merged over shards.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    coverage::{MethodList, MethodsRun},
};

use crate::{
    Report,
    summary::{counted, grouped},
};

const MAX_POINTS: u64 = 200;

/// Which methods of one build have run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeCoverage {
    pub package: String,
    /// The blob that lists the methods that count.
    pub list: BlobId,
    pub methods: u64,
    pub covered: u64,
    pub growth: Vec<Point>,
    /// By name.
    pub classes: Vec<ClassCoverage>,
    #[serde(skip)]
    ran: BTreeSet<u32>,
}

/// How many methods had run, so long after the first shard began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    pub millis: u64,
    pub methods: u64,
}

/// The coverage of one class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassCoverage {
    pub name: String,
    pub methods: u64,
    pub covered: u64,
    /// Each method with its descriptor, and whether it ran. Only `coverage.xml` keeps them.
    #[serde(skip)]
    pub(crate) each: Vec<(String, bool)>,
}

fn share(covered: u64, methods: u64) -> String {
    let percent = covered.saturating_mul(100) / methods.max(1);
    format!("{} of {} ({percent}%)", grouped(covered), counted(methods, "method"))
}

impl Report {
    /// How many methods ran in all of its builds, if that was measured.
    pub(crate) fn code_share(&self) -> Option<String> {
        let sum = |count: fn(&CodeCoverage) -> u64| self.code.iter().map(count).sum();
        (!self.code.is_empty()).then(|| share(sum(|it| it.covered), sum(|it| it.methods)))
    }
}

/// What the shards of one build have run so far.
pub(crate) struct Merged {
    began: u64,
    /// By method: when it first ran.
    first: BTreeMap<u32, u64>,
}

impl Default for Merged {
    fn default() -> Self {
        Self { began: u64::MAX, first: BTreeMap::new() }
    }
}

impl Merged {
    pub fn add(&mut self, shard: MethodsRun) {
        self.began = self.began.min(shard.began);
        for (time, methods) in shard.finds {
            for method in methods {
                let first = self.first.entry(method).or_insert(time);
                *first = time.min(*first);
            }
        }
    }

    pub fn finish(self, package: String, list: BlobId) -> CodeCoverage {
        let mut times: Vec<_> =
            self.first.values().map(|it| it.saturating_sub(self.began)).collect();
        times.sort_unstable();
        let width = times.last().map_or(1, |last| last / MAX_POINTS + 1);
        let mut growth = BTreeMap::new();
        for (millis, methods) in times.into_iter().zip(1..) {
            growth.insert(millis / width, Point { millis, methods });
        }
        CodeCoverage {
            package,
            list,
            methods: 0,
            covered: self.first.len() as u64,
            growth: growth.into_values().collect(),
            classes: Vec::new(),
            ran: self.first.into_keys().collect(),
        }
    }
}

impl CodeCoverage {
    /// Such as `120 of 400 methods (30%)`.
    pub(crate) fn share(&self) -> String {
        share(self.covered, self.methods)
    }

    /// Fills in the classes and the total, from the blob that `list` names.
    pub fn describe(&mut self, list: MethodList) {
        let mut ran = (0..).map(|position| self.ran.contains(&position));
        for class in list.classes {
            let each: Vec<_> = class.methods.into_iter().zip(&mut ran).collect();
            let covered = each.iter().filter(|(_, ran)| *ran).count() as u64;
            self.classes.push(ClassCoverage {
                name: class.name,
                methods: each.len() as u64,
                covered,
                each,
            });
        }
        self.methods = self.classes.iter().map(|class| class.methods).sum();
        self.covered = self.classes.iter().map(|class| class.covered).sum();
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn shards_merge_in_any_order_and_count_a_method_once(
            shards in vec((0..50u64, vec((0..9000u64, vec(0..300u32, 0..40)), 0..9)), 1..6),
        ) {
            let list = BlobId::of(b"");
            let merge = |shards: Vec<_>| {
                let mut merged = Merged::default();
                shards.into_iter().for_each(|(began, finds)| merged.add(MethodsRun { list, began, finds }));
                merged.finish(String::new(), list)
            };
            let all: BTreeSet<_> = shards.iter().flat_map(|it| &it.1).flat_map(|it| &it.1).collect();
            let code = merge(shards.clone());
            prop_assert_eq!(&code, &merge(shards.iter().rev().cloned().collect()));
            prop_assert_eq!(code.growth.last().map_or(0, |end| end.methods), all.len() as u64);
            prop_assert!(code.growth.len() as u64 <= MAX_POINTS);
            prop_assert!(code.growth.is_sorted_by(|a, b| a.millis < b.millis && a.methods < b.methods));
        }
    }
}
