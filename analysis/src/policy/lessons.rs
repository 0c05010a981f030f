//! What a policy tells later shards: as much of its map as finding the way needs, and what it tried.
//!
//! Each state and way is a lesson of its own, named by what it is about, so that the coordinator
//! keeps it once however many devices came upon it.

use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::fingerprint,
    ids::{ActionId, LayoutId, ScreenId, StateId},
    kinds::explore::map::{ActionCandidate, AppMap, State, Way},
    result::Lesson,
};

/// The coordinator keeps 1 MiB of lessons for an app. States are most of that, and stop at this
/// size, so that there is room left to tell of rules, findings and what has been tried.
pub(crate) const ROOM_FOR_STATES: usize = 600 << 10;
pub(crate) const ROOM_FOR_WAYS: usize = 850 << 10;
/// Roughly what the coordinator adds to a lesson's size.
const FRAMING: usize = 32;

/// One that this release cannot read only costs the time to learn it again.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fact {
    Way(StateId, ActionId, Option<StateId>, bool),
    State(StateId, ScreenId, LayoutId, Vec<ActionCandidate>),
    /// A cell, and how often each counter was raised in it.
    Tried(usize, Vec<(u64, u16)>),
}

fn facts(lessons: &[Lesson]) -> impl Iterator<Item = Fact> {
    lessons.iter().filter_map(|lesson| serde_json::from_str(&lesson.body).ok())
}

pub(crate) fn size(lessons: &[Lesson]) -> usize {
    lessons.iter().map(|lesson| lesson.key.len() + lesson.body.len() + FRAMING).sum()
}

pub(crate) fn read_map(lessons: &[Lesson]) -> AppMap {
    let mut map = AppMap::default();
    for fact in facts(lessons) {
        match fact {
            Fact::Way(from, key, to, found) => {
                map.ways.insert(Way { from, key, to, found, text: String::new() });
            }
            Fact::State(id, screen, layout, candidates) => {
                map.screens.entry(screen).or_default();
                map.states.insert(id, State { screen, layout, candidates });
            }
            Fact::Tried(..) => {}
        }
    }
    map
}

/// The most needed first, since the coordinator drops what does not fit. `taken` is the size of
/// the lessons that it is known to hold.
pub(crate) fn of_map(map: &AppMap, taken: usize) -> Vec<Lesson> {
    let ways = map.ways.iter().filter(|_| taken < ROOM_FOR_WAYS).map(|way| {
        (format!("{:x}>{:x}", way.from, way.key), Fact::Way(way.from, way.key, way.to, way.found))
    });
    let states = map.states.iter().filter(|_| taken < ROOM_FOR_STATES).map(|(&id, state)| {
        (format!("s{id:x}"), Fact::State(id, state.screen, state.layout, state.candidates.clone()))
    });
    let lesson = |(key, fact)| Some(Lesson { key, body: serde_json::to_string(&fact).ok()? });
    ways.chain(states).filter_map(lesson).collect()
}

/// What was tried in `cell`. Another cell has other devices or strategies, and so must try it again.
pub(super) fn read_tries(lessons: &[Lesson], cell: usize) -> impl Iterator<Item = (u64, u16)> {
    facts(lessons).flat_map(move |fact| match fact {
        Fact::Tried(own, tries) if own == cell => tries,
        _ => Vec::new(),
    })
}

pub(super) fn of_tries(tries: Vec<(u64, u16)>, cell: usize, taken: usize) -> Option<Lesson> {
    let body =
        serde_json::to_string(&Fact::Tried(cell, tries)).ok().filter(|_| taken < ROOM_FOR_WAYS)?;
    Some(Lesson { key: fingerprint([&body]), body })
}
