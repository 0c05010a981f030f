//! VET's merging: a screen joins the earliest leader to which it adds one to three views.

use fnv::FnvHashMap;

use crate::kinds::explore::tarpits::recording::{Recording, Screen, Shape};

pub(super) struct Merged {
    /// By distinct screen: its leader's row in `table`.
    pub leaders: Vec<usize>,
    /// In the order of merging: digest, first time, size and the leader's row.
    pub table: Vec<(String, u64, usize, usize)>,
}

/// `distinct` gives each screen's first time and its position in the recording.
pub(super) fn merge(recording: &Recording, distinct: &[(u64, usize)]) -> Merged {
    let screen = |number: usize| &recording.screens[distinct[number].1];
    let mut order: Vec<usize> = (0..distinct.len()).collect();
    order.sort_by_key(|&it| (screen(it).views.len(), &screen(it).activity, screen(it).digest));
    let mut merged = Merged { leaders: vec![0; distinct.len()], table: Vec::new() };
    let mut leaders: FnvHashMap<(&str, usize), Vec<usize>> = FnvHashMap::default();
    for (row, &number) in order.iter().enumerate() {
        let own = screen(number);
        let (activity, size) = (own.activity.as_str(), own.views.len());
        let smaller = (size.saturating_sub(3)..size).filter_map(|it| leaders.get(&(activity, it)));
        let leader = smaller.flatten().copied().find(|&it| extends(own, screen(order[it])));
        if leader.is_none() {
            leaders.entry((activity, size)).or_default().push(row);
        }
        let leader = leader.unwrap_or(row);
        merged.leaders[number] = leader;
        merged.table.push((hex::encode(own.digest), distinct[number].0, size, leader));
    }
    merged
}

fn extends(larger: &Screen, smaller: &Screen) -> bool {
    let same = |a: &Shape, b: &Shape| a.depth == b.depth && a.id == b.id && a.class == b.class;
    let mut matched = 0;
    for (position, view) in larger.views.iter().enumerate() {
        matched += usize::from(smaller.views.get(matched).is_some_and(|next| same(next, view)));
        if position + 1 - matched > larger.views.len() - smaller.views.len() {
            // VET takes any two views to extend any one.
            return larger.views.len() == 2;
        }
    }
    true
}
