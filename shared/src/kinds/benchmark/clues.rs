//! Known bugs, and how close a testing tool's run came to one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A known bug, as reports show it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bug {
    /// The name of the app's folder in the bug set.
    pub app: String,
    /// Its number, after a `#`.
    pub bug: String,
    /// The automaton's alphabet, in order.
    pub events: Vec<Event>,
    /// A hint for when every event ran and nothing crashed.
    pub all_events_happened: Option<String>,
    /// What a logged trace must contain to be this bug's.
    pub signature: Vec<String>,
    /// The automaton as it was drawn, before determinisation. Empty if the bug has none.
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
}

/// A step that matters to a bug, which the app logs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub id: String,
    pub info: Option<String>,
    /// A hint for when it is missed.
    pub reason: Option<String>,
    pub dependency: Option<String>,
    /// What a near miss of it means.
    pub warning: Option<String>,
}

/// A state of a bug's automaton.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub x: i32,
    pub y: i32,
    pub initial: bool,
    pub accepting: bool,
    /// The fewest events from here to the bug, if any lead there.
    pub distance: Option<u32>,
}

/// A move between two positions in [`Bug::states`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transition {
    pub from: usize,
    pub to: usize,
    /// None for a move that needs no event.
    pub event: Option<String>,
}

/// What one run of one tool did about one bug. Times are seconds from the tool's start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub dir: String,
    pub app: String,
    pub bug: String,
    pub tool: String,
    pub events_covered: usize,
    pub events_total: usize,
    pub pairs_covered: usize,
    pub pairs_total: usize,
    /// The fewest events that were ever left to the bug. None without an automaton.
    pub min_distance: Option<u32>,
    pub start_distance: Option<u32>,
    /// Whether the app logged `Crash!`.
    pub crashed: bool,
    pub first_crash_s: Option<i64>,
    pub elapsed_s: i64,
    pub event_counts: BTreeMap<String, u64>,
    pub warning_counts: BTreeMap<String, u64>,
    pub first_hit_s: BTreeMap<String, Option<i64>>,
    /// The covered pairs, as `a,b`.
    pub pair_counts: BTreeMap<String, u64>,
    /// Arrivals at each distance.
    pub distance_counts: BTreeMap<String, u64>,
    /// Logged traces that hold the bug's signature.
    pub stack_matches: usize,
    pub stack_minutes: Vec<i64>,
    /// Whether it `crashed` or a trace matched.
    pub found: bool,
    /// When the first of those happened.
    pub found_s: Option<i64>,
    /// When an event first brought it to `min_distance`.
    pub closest_s: Option<i64>,
    pub missed_pairs: Vec<String>,
    /// Any one of these would have brought it closer than it came.
    pub next_events: Vec<String>,
    /// A shortest way from its closest point to the bug.
    pub still_needed: Vec<String>,
    pub path: Path,
    pub other_crashes: Vec<OtherCrash>,
    /// What limits these figures, in plain words.
    pub notes: Vec<String>,
}

/// Where a run went in its bug's automaton.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Path {
    /// Positions in [`Bug::states`].
    pub reached: Vec<usize>,
    /// Positions in [`Bug::transitions`].
    pub taken: Vec<usize>,
    /// The transitions of [`Run::next_events`].
    pub needed: Vec<usize>,
}

/// A crash of the app that is not the known bug.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherCrash {
    /// Equal for traces with the same frames outside the platform, line numbers included.
    pub id: String,
    pub exception: String,
    /// The first frame outside the platform, or else the first.
    pub frame: String,
    pub count: u64,
    pub first_s: i64,
    /// The first trace, which may be cut short.
    pub stack: String,
}
