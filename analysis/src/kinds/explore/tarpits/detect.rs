//! The detector: where did the explorer stay in a few screens far longer than it usually does?
//!
//! The run is its own yardstick. Its *pace* for `k` is the effort that it usually spends before it
//! has seen more than `k` screens. A stretch with `k` screens earns its effort, less a multiple of
//! that pace, and the candidates are the stretches whose earnings have the highest sum. So a stray
//! screen does not split a region, and a small app has none. Each candidate then gets its exact
//! ends, and is tested.

use std::ops::Range;

use fnv::{FnvHashMap, FnvHashSet};

/// How many times its usual pace the explorer must have lingered, on screens seen nowhere else.
const LINGERING: f64 = 4.0;
/// The same on screens that it has left freely at other times, where chance is the likelier cause.
const LINGERING_ON_FAMILIAR: f64 = 24.0;
/// What any region must earn besides, in steps. A short stay on one screen is ordinary.
const ENTRY_FEE: f64 = 20.0;
/// The most screens that a tarpit can have, and never more than half of those seen.
const MAX_SCREENS: usize = 100;
/// A run with more screens than this can be judged by itself.
const FEW_SCREENS: usize = 20;
/// A pause this long is a stall, in milliseconds.
pub(super) const STALL: u64 = 120_000;

/// The screen that an action was taken on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Visit {
    /// When; never less than that of the visit before.
    pub millis: u64,
    /// Any number that is equal for equal screens.
    pub screen: u64,
}

/// The stretches in which the explorer was confined for `shortest` milliseconds or more, in order.
///
/// The action of the visit before a stretch led into it. The cost is linear in the visits.
pub fn confinements(visits: &[Visit], shortest: u64) -> Vec<Range<usize>> {
    let mut numbers = FnvHashMap::default();
    let number = |visit: &Visit| {
        let next = numbers.len();
        *numbers.entry(visit.screen).or_insert(next)
    };
    let screens: Vec<usize> = visits.iter().map(number).collect();
    let distinct = numbers.len();
    let run = Run { effort: efforts(visits), distinct, screens };
    let paces = run.paces();
    let lasts = |stretch: &Range<usize>| active_millis(&visits[stretch.clone()]) >= shortest;
    let candidates = run.best_stretches(&paces).into_iter();
    let mut found = run.with_exact_ends(candidates.flat_map(|it| run.parts(it, lasts)).collect());
    found.retain(lasts);
    let mut is_familiar = vec![false; distinct];
    let starts = [0].into_iter().chain(found.iter().map(|stretch| stretch.end));
    let ends = found.iter().map(|stretch| stretch.start).chain([visits.len()]);
    for step in starts.zip(ends).flat_map(|(start, end)| start..end) {
        is_familiar[run.screens[step]] = true;
    }
    found.retain(|stretch| run.is_significant(stretch, &paces, &is_familiar));
    // A small app passes for a tarpit among stray screens, such as passing dialogs.
    if matches!(&found[..], [only] if !run.has_outside(only)) {
        found.clear();
    }
    found
}

/// The rest of a run that left its first screens for good, and saw too few to be its own yardstick.
///
/// A small app with a welcome page looks the same, so only another run can show it to be a tarpit.
pub(super) fn behind_early_door(visits: &[Visit], shortest: u64) -> Option<Range<usize>> {
    let (early, late) = visits.split_at(visits.len() / 8);
    let haunts: FnvHashSet<u64> = late.iter().map(|visit| visit.screen).collect();
    let start = early.iter().position(|visit| haunts.contains(&visit.screen))?;
    let lasts = late.len() as f64 >= 4.0 * ENTRY_FEE && active_millis(&visits[start..]) >= shortest;
    (start > 0 && lasts && haunts.len() <= FEW_SCREENS).then_some(start..visits.len())
}

fn gaps(visits: &[Visit]) -> impl Iterator<Item = u64> {
    visits.windows(2).map(|pair| pair[1].millis.saturating_sub(pair[0].millis))
}

/// The time from the first visit to the last, without stalls.
pub(super) fn active_millis(visits: &[Visit]) -> u64 {
    gaps(visits).filter(|&gap| gap < STALL).sum()
}

/// The effort spent before each visit, and in all. A visit weighs its time, so that a burst of
/// touches counts for little, but no more than a slow one does, so that a pause counts for little
/// too. The mean weight is 1.
fn efforts(visits: &[Visit]) -> Vec<f64> {
    let mut sorted: Vec<u64> = gaps(visits).collect();
    sorted.sort_unstable();
    let slow = sorted.get(sorted.len() * 9 / 10).map_or(1, |&gap| gap.clamp(1, STALL));
    let weights = || gaps(visits).chain([slow]).map(|gap| gap.clamp(1, slow) as f64);
    let scale = visits.len() as f64 / weights().sum::<f64>();
    let sums = weights().scan(0.0, |sum, weight| {
        *sum += weight * scale;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
}

struct Run {
    /// Numbered from 0, in the order first seen.
    screens: Vec<usize>,
    distinct: usize,
    effort: Vec<f64>,
}

impl Run {
    /// The pace for 1 screen, 2 screens and so on, as far as the run gives evidence.
    fn paces(&self) -> Vec<f64> {
        let sizes = 1..=(self.distinct / 2).min(MAX_SCREENS);
        let mut paces: Vec<f64> = sizes.map_while(|size| self.pace(size)).collect();
        // A tarpit slows the pace for fewer screens than its own, but fewer never take longer each.
        for size in (1..paces.len()).rev() {
            paces[size - 1] = paces[size - 1].min(paces[size] * size as f64 / (size + 1) as f64);
        }
        paces
    }

    /// Cuts the run into pieces of `size` screens. A tarpit is only one piece, however long.
    fn pace(&self, size: usize) -> Option<f64> {
        let mut piece_of = vec![usize::MAX; self.distinct];
        let (mut pieces, mut start, mut seen) = (Vec::new(), 0, 0);
        for (step, &screen) in self.screens.iter().enumerate() {
            if piece_of[screen] == pieces.len() {
                continue;
            }
            if seen == size {
                pieces.push(self.effort[step] - self.effort[start]);
                (start, seen) = (step, 0);
            }
            piece_of[screen] = pieces.len();
            seen += 1;
        }
        pieces.sort_by(f64::total_cmp);
        let median = *pieces.get(pieces.len().checked_sub(1)? / 2)?;
        let usual = &pieces[..pieces.partition_point(|&piece| piece <= 3.0 * median)];
        Some(usual.iter().sum::<f64>() / usual.len() as f64)
    }

    /// Of the stretches that end at a step with `k` screens, only the longest can be the best.
    fn best_stretches(&self, paces: &[f64]) -> Vec<Range<usize>> {
        // By number of steps: the most that they earn, and where a stretch that ends there starts.
        let mut best: Vec<(f64, Option<usize>)> = vec![(0.0, None)];
        // The last step on each of the latest screens, latest first.
        let mut latest: Vec<usize> = Vec::new();
        for (step, &screen) in self.screens.iter().enumerate() {
            latest.retain(|&earlier| self.screens[earlier] != screen);
            latest.insert(0, step);
            latest.truncate(paces.len() + 1);
            let mut choice = (best[step].0, None);
            for (size, pace) in (1..=latest.len()).zip(paces) {
                let start = latest.get(size).map_or(0, |other| other + 1);
                let effort = self.effort[step + 1] - self.effort[start];
                let earned = best[start].0 + effort - LINGERING * pace - ENTRY_FEE;
                if earned > choice.0 {
                    choice = (earned, Some(start));
                }
            }
            best.push(choice);
        }
        let (mut stretches, mut end) = (Vec::new(), self.screens.len());
        while end > 0 {
            stretches.extend(best[end].1.map(|start| start..end));
            end = best[end].1.unwrap_or(end - 1);
        }
        stretches.reverse();
        stretches
    }

    /// Cuts a stretch where the explorer left one set of screens for good, if both parts last.
    fn parts(
        &self,
        stretch: Range<usize>,
        lasts: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        // By screen: its last step, and how many it has.
        let mut stays: FnvHashMap<usize, (usize, usize)> = FnvHashMap::default();
        for step in stretch.clone() {
            let stay = stays.entry(self.screens[step]).or_default();
            *stay = (step, stay.1 + 1);
        }
        let stands = |part: Range<usize>| part.len() as f64 >= 4.0 * ENTRY_FEE && lasts(&part);
        let (mut parts, mut start, mut open_until) = (Vec::new(), stretch.start, stretch.start);
        for step in stretch.clone() {
            let (last, steps) = stays[&self.screens[step]];
            if steps * 50 < stretch.len() {
                continue;
            }
            if step > open_until && stands(start..step) && stands(step..stretch.end) {
                parts.push(start..step);
                start = step;
            }
            open_until = open_until.max(last);
        }
        parts.push(start..stretch.end);
        parts
    }

    /// The screens that the explorer came back to, and did not merely pass or pause on.
    fn haunts(&self, stretch: &Range<usize>) -> FnvHashSet<usize> {
        let mut first = FnvHashMap::default();
        let is_return = |&step: &usize| {
            step - *first.entry(self.screens[step]).or_insert(step) >= stretch.len() / 8
        };
        stretch.clone().filter(is_return).map(|step| self.screens[step]).collect()
    }

    /// Moves the ends of each stretch to where its haunts end, and joins those that are one.
    fn with_exact_ends(&self, mut stretches: Vec<Range<usize>>) -> Vec<Range<usize>> {
        const NEAR: usize = 10;
        let mut floor = 0;
        for number in 0..stretches.len() {
            let ceiling = stretches.get(number + 1).map_or(self.screens.len(), |next| next.start);
            let stretch = &mut stretches[number];
            let (middle, haunts) = (stretch.start.midpoint(stretch.end), self.haunts(stretch));
            stretch.start = self.reach(&haunts, (floor..=middle).rev()).unwrap_or(middle);
            stretch.end = self.reach(&haunts, middle..ceiling).unwrap_or(middle) + 1;
            floor = stretch.end;
        }
        let is_mostly_in = |stretch: &Range<usize>, other: &Range<usize>| {
            let haunts = self.haunts(other);
            self.share(stretch, |screen| haunts.contains(&screen)) > 0.5
        };
        let is_one = |a: &Range<usize>, b: &Range<usize>| {
            b.start - a.end <= NEAR && (is_mostly_in(a, b) || is_mostly_in(b, a))
        };
        stretches.chunk_by(is_one).map(|parts| parts[0].start..parts[parts.len() - 1].end).collect()
    }

    /// The furthest step up to which two in three are on `haunts`, short of any long absence.
    fn reach(
        &self,
        haunts: &FnvHashSet<usize>,
        steps: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        const LONG_ABSENCE: i32 = 12;
        let (mut owed, mut reached) = (0, None);
        for step in steps {
            owed += if haunts.contains(&self.screens[step]) { -1 } else { 2 };
            if owed < 0 {
                (owed, reached) = (0, Some(step));
            } else if owed > 2 * LONG_ABSENCE {
                break;
            }
        }
        reached
    }

    fn is_significant(&self, stretch: &Range<usize>, paces: &[f64], is_familiar: &[bool]) -> bool {
        let familiar = self.share(stretch, |screen| is_familiar[screen]);
        let needed = LINGERING + (LINGERING_ON_FAMILIAR - LINGERING) * familiar;
        let effort = self.effort[stretch.end] - self.effort[stretch.start];
        let pace = paces.get(self.haunts(stretch).len().saturating_sub(1));
        pace.is_some_and(|pace| effort >= needed * pace + ENTRY_FEE)
    }

    /// Whether the rest of the run shows that the app has more to it than the stretch.
    fn has_outside(&self, stretch: &Range<usize>) -> bool {
        let haunts = self.haunts(stretch);
        let rest = self.screens[..stretch.start].iter().chain(&self.screens[stretch.end..]);
        let others: FnvHashSet<_> = rest.filter(|screen| !haunts.contains(screen)).collect();
        others.len() >= (haunts.len() / 2).max(2)
    }

    fn share(&self, stretch: &Range<usize>, counts: impl Fn(usize) -> bool) -> f64 {
        let screens = &self.screens[stretch.clone()];
        screens.iter().filter(|&&screen| counts(screen)).count() as f64 / screens.len() as f64
    }
}
