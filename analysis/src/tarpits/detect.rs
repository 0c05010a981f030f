//! The detector: where did the explorer stay in a few screens far longer than it usually does?
//!
//! The run is its own yardstick. Its *pace* for `k` is the effort that it usually spends before it
//! has seen more than `k` screens. A stretch with `k` screens earns its effort, less a multiple of
//! that pace, and the regions are the stretches whose earnings have the highest sum. So a stray
//! screen does not split a region, two traps in a row stay two, and a small app has none.

use std::ops::Range;

use fnv::{FnvHashMap, FnvHashSet};

/// How many times its usual pace the explorer must have lingered.
const LINGERING: f64 = 6.0;
/// What any region must earn besides, in steps. A short stay on one screen is ordinary.
const ENTRY_FEE: f64 = 20.0;
/// The most screens that a tarpit can have, and never more than half of those seen.
const MOST_SCREENS: usize = 100;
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
    let run = Run { effort: efforts(visits), distinct: numbers.len(), screens };
    let mut found: Vec<Range<usize>> = Vec::new();
    for stretch in run.best_stretches(&run.paces()) {
        let stretch = run.with_true_entrance(stretch, found.last().map_or(0, |last| last.end));
        if active_millis(&visits[stretch.clone()]) >= shortest {
            found.push(stretch);
        }
    }
    found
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
        let sizes = 1..=(self.distinct / 2).min(MOST_SCREENS);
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

    /// Moves the start past the screens before the door, which the explorer never returned to.
    fn with_true_entrance(&self, stretch: Range<usize>, _earliest: usize) -> Range<usize> {
        let opening = stretch.start..stretch.start + stretch.len() / 8;
        let kept: FnvHashSet<_> = self.screens[opening.end..stretch.end].iter().collect();
        let is_left_behind = |step: &usize| !kept.contains(&self.screens[*step]);
        let start = opening.clone().find(|step| !is_left_behind(step)).unwrap_or(opening.start);
        start..stretch.end
    }
}
