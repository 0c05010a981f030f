//! Merges the screens that a person would call one: a longer list, a banner, one view for another.

use std::cmp::Reverse;

use fnv::FnvHashMap;

use super::recording::{Identity, Recording, Screen};
use crate::text::{join, mix};

/// A screen is compared with this many of its activity's places, the most visited ones.
const RIVALS: usize = 256;

/// By screen: its place, which is the position of the most visited screen that is like it.
pub(super) fn places(recording: &Recording) -> Vec<usize> {
    let screens = &recording.screens;
    let mut visits = vec![0_usize; screens.len()];
    recording.usable().for_each(|(_, step)| visits[step.screen] += 1);
    let mut order: Vec<usize> = (0..screens.len()).collect();
    order.sort_by_key(|&screen| (Reverse(visits[screen]), screens[screen].captured));

    let mut places = vec![0; screens.len()];
    let mut leaders: FnvHashMap<_, Vec<(usize, Vec<u64>)>> = FnvHashMap::default();
    let (mut by_kind, mut by_title) = (FnvHashMap::default(), FnvHashMap::default());
    for screen in order {
        let Screen { activity, identity, .. } = &screens[screen];
        if let &Some(Identity { kind, title }) = identity {
            let known = by_kind.get(&(activity, kind)).or(by_title.get(&title));
            places[screen] = known.copied().unwrap_or(screen);
            by_kind.entry((activity, kind)).or_insert(places[screen]);
            by_title.entry(title).or_insert(places[screen]);
            continue;
        }
        let (rivals, marks) = (leaders.entry(activity).or_default(), marks(&screens[screen]));
        let alike = rivals.iter().filter_map(|(leader, its)| Some((gap(&marks, its)?, *leader)));
        places[screen] = alike.min_by_key(|&(gap, _)| gap).map_or(screen, |(_, leader)| leader);
        if places[screen] == screen && rivals.len() < RIVALS {
            rivals.push((screen, marks));
        }
    }
    places
}

/// What kinds of view it has, sorted. One without an id is known by its way down from one with.
fn marks(screen: &Screen) -> Vec<u64> {
    let mut above: Vec<u64> = Vec::new();
    let mut marks = Vec::with_capacity(screen.views.len());
    for view in &screen.views {
        above.truncate(view.depth.into());
        let own = mix(mix(0, &view.class), &view.id);
        let parent = above.last().filter(|_| &*view.id == "-1");
        above.push(parent.map_or(own, |&parent| join(parent, own)));
        marks.extend(above.last());
    }
    marks.sort_unstable();
    marks.dedup();
    marks
}

/// How many marks differ, if few enough. Two screens that each have several of their own are two.
fn gap(a: &[u64], b: &[u64]) -> Option<usize> {
    let (fewer, more) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let swapped = fewer.iter().filter(|mark| more.binary_search(mark).is_err()).take(3).count();
    let gap = more.len() - fewer.len() + 2 * swapped;
    (swapped < 3 && gap <= (more.len() / 4).max(3)).then_some(gap)
}
