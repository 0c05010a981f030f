//! What was found in one trace, in the form that is printed and drawn.

use std::{cmp::Reverse, fmt, ops::Range};

use fnv::FnvHashMap;
use serde::Serialize;
use tandem_shared::{rules::Rule, screen::Rect};

use super::{
    detect::{STALL, Visit},
    places::places,
    recording::{Recording, Screen, Step},
};

/// How many times the screens behind an early door another run must have seen.
const WIDER: u64 = 10;
/// How many of a region's screens are drawn, and how many views of each.
const SKETCHES: usize = 8;
const SKETCHED_VIEWS: usize = 120;

/// How time was lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The explorer never came back, as after signing out.
    Partition,
    /// It went round a few screens, and then got out.
    Trap,
    /// It did nothing.
    Stall,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A screen, as boxes to draw.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sketch {
    pub activity: String,
    /// The window, then its innermost views, each with its label.
    pub boxes: Vec<(Rect, String)>,
}

/// The action that led into a region.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Blame {
    /// The time of its step, which names its file in VET's format.
    pub time: u64,
    /// In plain words.
    pub text: String,
    #[serde(skip)]
    pub screen: Sketch,
    /// The view acted on.
    #[serde(skip)]
    pub touched: Option<Rect>,
}

/// A stretch of lost time. Times are the trace's own, in milliseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Region {
    pub trace: String,
    pub kind: Kind,
    /// The times of its first and last steps.
    pub begin: u64,
    pub end: u64,
    /// The time lost. Of a run that ended early, that is the time after its last step.
    pub millis: u64,
    pub steps: usize,
    /// How many distinct screens it has.
    pub screens: usize,
    pub action: Option<Blame>,
    /// What would keep a later run out of it.
    pub rules: Vec<Rule>,
    /// Why a rule was left out.
    pub notes: Vec<String>,
    /// Its most visited screens, each with its number of steps.
    #[serde(skip)]
    pub sketches: Vec<(Sketch, usize)>,
}

/// One trace and its regions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Timeline {
    pub trace: String,
    /// Screens are numbered from 0, in the order first seen.
    pub visits: Vec<Visit>,
    /// By their beginnings.
    pub regions: Vec<Region>,
    /// The activity of the first step. Runs that have the same are of one app.
    pub(super) opens_on: Option<String>,
    /// A tarpit, unless the app is as small as this run makes it seem.
    pub(super) suspect: Option<Region>,
}

impl Timeline {
    /// Adds the tarpits of runs that were stuck almost at once, where other runs show a larger app.
    pub fn compare(timelines: &mut [Self]) {
        let mut widest = FnvHashMap::default();
        for timeline in timelines.iter().filter(|timeline| timeline.opens_on.is_some()) {
            let most = widest.entry(timeline.opens_on.clone()).or_insert(0);
            *most = timeline.screens().max(*most);
        }
        for timeline in timelines {
            let most = widest.get(&timeline.opens_on).copied().unwrap_or(0);
            timeline
                .regions
                .extend(timeline.suspect.take_if(|it| it.screens as u64 * WIDER <= most));
            timeline.regions.sort_by_key(|region| (region.begin, region.kind));
        }
    }

    /// The time from the first step to the last.
    pub fn millis(&self) -> u64 {
        let ends = self.visits.first().zip(self.visits.last());
        ends.map_or(0, |(first, last)| last.millis - first.millis)
    }

    /// How many distinct screens the run saw.
    pub fn screens(&self) -> u64 {
        self.visits.iter().map(|visit| visit.screen + 1).max().unwrap_or(0)
    }

    /// Adds a stall if the run should have lasted `planned` milliseconds, and ended well before.
    pub fn hold_to(&mut self, planned: u64) {
        let missing = planned.saturating_sub(self.millis());
        if let Some(last) = self.visits.last().filter(|_| missing >= STALL.max(planned / 20)) {
            let stall = Region::bare(&self.trace, Kind::Stall, last.millis, last.millis);
            self.regions.push(Region { millis: missing, ..stall });
        }
    }
}

impl Region {
    pub(super) fn bare(trace: &str, kind: Kind, begin: u64, end: u64) -> Self {
        Self {
            trace: trace.to_owned(),
            kind,
            begin,
            end,
            millis: end - begin,
            steps: 0,
            screens: 0,
            action: None,
            rules: Vec::new(),
            notes: Vec::new(),
            sketches: Vec::new(),
        }
    }
}

/// A recording's usable steps, with like screens merged.
pub(super) struct Walk<'a> {
    pub recording: &'a Recording,
    pub steps: Vec<&'a Step>,
    /// One for each step. Its screen is a position in `places`.
    pub visits: Vec<Visit>,
    /// The most visited screen of each place.
    pub places: Vec<&'a Screen>,
}

impl<'a> Walk<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let leaders = places(recording);
        let mut walk = Self { recording, steps: vec![], visits: vec![], places: vec![] };
        let mut numbers = FnvHashMap::default();
        for (millis, step) in recording.usable() {
            let leader = leaders[step.screen];
            let screen = *numbers.entry(leader).or_insert_with(|| {
                walk.places.push(&recording.screens[leader]);
                walk.places.len() as u64 - 1
            });
            walk.steps.push(step);
            walk.visits.push(Visit { millis, screen });
        }
        walk
    }

    pub fn place(&self, step: usize) -> usize {
        self.visits[step].screen as usize
    }

    /// The screen of a step as it was, before any merging.
    pub fn screen(&self, step: usize) -> &'a Screen {
        &self.recording.screens[self.steps[step].screen]
    }

    /// How many of the steps come before `millis`.
    pub fn before(&self, millis: u64) -> usize {
        self.visits.partition_point(|visit| visit.millis < millis)
    }

    /// The places of some steps, each with its number of them, the most visited first.
    pub fn tally(&self, steps: Range<usize>) -> Vec<(usize, usize)> {
        let mut counts: FnvHashMap<usize, usize> = FnvHashMap::default();
        steps.for_each(|step| *counts.entry(self.place(step)).or_default() += 1);
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_unstable_by_key(|&(place, count)| (Reverse(count), place));
        counts
    }

    pub fn region(&self, kind: Kind, [begin, end]: [u64; 2], blamed: Option<usize>) -> Region {
        let steps = self.before(begin)..self.before(end.saturating_add(1));
        let tally = self.tally(steps.clone());
        let drawn = tally.iter().take(SKETCHES);
        Region {
            steps: steps.len(),
            screens: tally.len(),
            action: blamed.map(|step| self.blame(step)),
            sketches: drawn.map(|&(place, count)| (sketch(self.places[place]), count)).collect(),
            ..Region::bare(&self.recording.id, kind, begin, end)
        }
    }

    pub(crate) fn into_timeline(self, mut regions: Vec<Region>) -> Timeline {
        regions.sort_by_key(|region| (region.begin, region.kind));
        let first = self.places.first().map(|screen| screen.activity.clone());
        let opens_on = first.filter(|activity| activity != "unknown");
        let trace = self.recording.id.clone();
        Timeline { trace, visits: self.visits, regions, opens_on, suspect: None }
    }

    fn blame(&self, step: usize) -> Blame {
        let screen = self.screen(step);
        let source = self.steps[step].source.and_then(|view| screen.views.get(view));
        Blame {
            time: self.visits[step].millis,
            text: self.steps[step].words.clone(),
            screen: sketch(screen),
            touched: source.map(|view| view.bounds),
        }
    }
}

fn sketch(screen: &Screen) -> Sketch {
    let is_drawn = |&(position, view): &(usize, &super::recording::Shape)| {
        let is_leaf = screen.views.get(position + 1).is_none_or(|next| next.depth <= view.depth);
        position == 0 || is_leaf || !view.label.is_empty()
    };
    let drawn = screen.views.iter().enumerate().filter(is_drawn).take(SKETCHED_VIEWS);
    let boxes = drawn.map(|(_, view)| (view.bounds, view.label.chars().take(60).collect()));
    Sketch { activity: screen.activity.clone(), boxes: boxes.collect() }
}
