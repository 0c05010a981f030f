//! VET's Excessive Local Exploration: the windows with the fewest distinct screens for each step.

use std::{collections::VecDeque, ops::Range};

use fnv::FnvHashMap;

use super::TEN_MINUTES;

pub(super) fn find(times: &[u64], groups: &[usize]) -> Vec<[u64; 3]> {
    let lasts = |steps: &Range<usize>| {
        !steps.is_empty() && times[steps.end - 1] - times[steps.start] >= TEN_MINUTES
    };
    let mut regions = Vec::new();
    let mut segments = VecDeque::new();
    segments.push_back(0..times.len());
    while let Some(segment) = segments.pop_front() {
        if !lasts(&segment) {
            continue;
        }
        let within = sparsest(&groups[segment.clone()]);
        let window = segment.start + within.start..segment.start + within.end;
        if lasts(&window) {
            let blamed = window.start - usize::from(within.start > 0);
            regions.push([times[blamed], times[window.start], times[window.end - 1]]);
            segments.extend([segment.start..window.start, window.end..segment.end]);
        }
    }
    regions
}

/// The first window with the lowest ratio of distinct groups to steps, by Dinkelbach's iteration.
pub(crate) fn sparsest(groups: &[usize]) -> Range<usize> {
    let mut last_seen = FnvHashMap::default();
    // By step: the earliest start of a window to which it brings a new group.
    let new_from: Vec<usize> = (groups.iter().enumerate())
        .map(|(step, group)| last_seen.insert(group, step).map_or(0, |earlier| earlier + 1))
        .collect();
    let mut window = 0..groups.len();
    loop {
        let distinct = new_from[window.clone()].iter().filter(|&&from| from <= window.start);
        let (lowest, better) = cheapest(&new_from, distinct.count() as i64, window.len() as i64);
        if lowest == 0 {
            return better;
        }
        window = better;
    }
}

/// The first window that minimises `per_group * distinct - per_step * length`, with that minimum.
///
/// As the end sweeps on, a start costs `per_group * distinct + per_step * start`. Later starts gain
/// a group whenever earlier ones do, so one that is no cheaper than an earlier one is dropped.
fn cheapest(new_from: &[usize], per_step: i64, per_group: i64) -> (i64, Range<usize>) {
    // The starts still in play, each with how much cheaper it is than the one before.
    let mut starts: Vec<(usize, i64)> = Vec::new();
    let mut last_cost = 0;
    let mut best = (i64::MAX, 0..0);
    for (end, &from) in new_from.iter().enumerate() {
        let first = starts.partition_point(|&(start, _)| start < from);
        if first < starts.len() {
            last_cost += per_group;
        }
        if first > 0 && first < starts.len() {
            let (mut owed, mut kept) = (per_group, first);
            while starts.get(kept).is_some_and(|&(_, saving)| saving <= owed) {
                owed -= starts[kept].1;
                kept += 1;
            }
            match starts.get_mut(kept) {
                Some((_, saving)) => *saving -= owed,
                None => last_cost -= owed,
            }
            starts.drain(first..kept);
        }
        let cost = per_group + per_step * end as i64;
        if starts.is_empty() || cost < last_cost {
            starts.push((end, last_cost - cost));
            last_cost = cost;
        }
        let start = starts.last().map_or(end, |&(start, _)| start);
        let value = last_cost - per_step * (end as i64 + 1);
        if (value, start) < (best.0, best.1.start) {
            best = (value, start..end + 1);
        }
    }
    best
}
