//! What a shard tells later ones: its rules, and as much of its map as finding the way needs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::fingerprint,
    kinds::explore::{Origin, map::AppMap},
    result::Lesson,
    rules::Rule,
};

use crate::policy::lessons;

/// One that this release cannot read only costs the time to learn it again.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fact {
    Rule(Rule, Origin),
    FirstRun(String),
}

/// What shards have told, or have to tell.
#[derive(Default)]
pub(super) struct Told {
    pub map: AppMap,
    pub rules: Vec<(Rule, Origin)>,
    /// Names the finished runs of a first phase.
    pub first_runs: BTreeSet<String>,
}

impl Told {
    pub fn read(lessons: &[Lesson]) -> Self {
        let mut told = Self { map: lessons::read_map(lessons), ..Self::default() };
        for fact in lessons.iter().filter_map(|lesson| serde_json::from_str(&lesson.body).ok()) {
            match fact {
                Fact::Rule(rule, origin) => told.rules.push((rule, origin)),
                Fact::FirstRun(name) => drop(told.first_runs.insert(name)),
            }
        }
        told
    }

    /// The most needed first, since the coordinator drops what does not fit. `taken` is the size of
    /// the lessons that it is known to hold.
    pub fn lessons(&self, taken: usize) -> Vec<Lesson> {
        let rules = self.rules.iter().map(|(rule, origin)| {
            (fingerprint([format!("{rule:?}")]), Fact::Rule(rule.clone(), *origin))
        });
        let runs =
            self.first_runs.iter().map(|run| (format!("r{run}"), Fact::FirstRun(run.clone())));
        let lesson = |(key, fact)| Some(Lesson { key, body: serde_json::to_string(&fact).ok()? });
        rules.chain(runs).filter_map(lesson).chain(lessons::of_map(&self.map, taken)).collect()
    }
}

#[cfg(test)]
mod tests {
    use tandem_shared::{
        ids::{ActionId, LayoutId, ScreenId, StateId, WidgetId},
        kinds::explore::map::{ActionCandidate, State, Way},
        rules::ScreenPattern,
    };

    use super::*;
    use crate::policy::lessons::{ROOM_FOR_STATES, ROOM_FOR_WAYS};

    #[test]
    fn states_and_then_ways_make_room_for_rules_as_the_coordinator_fills() {
        let candidates = vec![ActionCandidate {
            key: ActionId(7),
            widget: WidgetId(8),
            family: WidgetId(9),
            prior: 0.25,
        }];
        let mut told = Told::default();
        told.map
            .states
            .insert(StateId(1), State { screen: ScreenId(2), layout: LayoutId(3), candidates });
        told.map.ways.insert(Way { from: StateId(1), key: ActionId(7), ..Way::default() });
        told.rules.push((Rule::Restart { screen: ScreenPattern::default() }, Origin::Tarpit));

        let whole = Told::read(&told.lessons(0));
        assert_eq!((&whole.map.states, &whole.map.ways), (&told.map.states, &told.map.ways));
        let kept = [0, ROOM_FOR_STATES, ROOM_FOR_WAYS].map(|taken| {
            let read = Told::read(&told.lessons(taken));
            (read.map.states.len(), read.map.ways.len(), read.rules.len())
        });
        assert_eq!(kept, [(1, 1, 1), (0, 1, 1), (0, 0, 1)]);
    }
}
