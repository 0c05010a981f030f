//! Lists that hold the same rows, but in another order or scrolled to another place.

use fnv::FnvHashMap;
use tandem_shared::finding::Symptom;

use super::{Comparison, Difference, Pairing, listed};
use crate::screen::View;

/// A list whose rows stand otherwise on the mutant.
pub(super) struct Rearranged {
    /// The list, on the reference.
    pub list: usize,
    symptom: Symptom,
    /// What to look at, on the reference and on the mutant.
    pairs: Vec<(usize, usize)>,
}

impl Comparison<'_> {
    /// The lists that have lost their order or their position. Under another language or size,
    /// both may rightly differ.
    pub fn arrangement(&self) -> Vec<Difference> {
        let mut all = rearranged([self.reference, self.mutant], self.pairing);
        all.retain(|found| {
            // From sideways, a rotation passes through a display on which all of the list may fit.
            let had_room =
                found.symptom == Symptom::LostScroll && self.reference.screen().rotation % 2 == 1;
            !self.allowed.reflowed
                && !had_room
                && !self.noise.hides_arrangement(self.reference, found.list)
                && !self.is_ignored(self.reference, found.list)
        });
        all.dedup_by_key(|found| found.symptom);
        let describe = |Rearranged { symptom, pairs, .. }| {
            let [first, second] =
                [0, 1].map(|at| listed(self.reference, pairs.get(at).map(|pair: &(_, _)| pair.0)));
            let words = match symptom {
                Symptom::Reordered => [
                    "the rows of a list change their order".to_owned(),
                    format!("{first} comes before {second}."),
                    format!("{second} comes before {first}."),
                ],
                _ => lost_scroll(),
            };
            self.flaw(symptom, &pairs, words)
        };
        all.into_iter().filter_map(describe).collect()
    }
}

/// The summary, the expected and the actual outcome where a list has jumped.
pub(super) fn lost_scroll() -> [String; 3] {
    [
        "the screen loses its scroll position",
        "The screen stays scrolled to where it was.",
        "It shows another part of its content.",
    ]
    .map(str::to_owned)
}

pub(super) fn rearranged(views: [&View; 2], pairing: &Pairing) -> Vec<Rearranged> {
    let mut all = reordered(views, pairing);
    for list in pairing.lists.iter().filter(|list| list.viewports[0] == list.viewports[1]) {
        let ((dx, dy), viewport) = (list.shift.unwrap_or_default(), list.viewports[0]);
        // Android restores a list only to the nearest row, or to its focused widget.
        let has_jumped = dx.saturating_abs() > viewport.width() / 3
            || dy.saturating_abs() > viewport.height() / 3;
        let [ours, theirs] = list.nodes;
        // A row that has moved inside a list looks like a shift of the whole.
        if has_jumped && !all.iter().any(|it| (ours..views[0].node(ours).end).contains(&it.list)) {
            all.push(Rearranged {
                list: ours,
                symptom: Symptom::LostScroll,
                pairs: vec![(ours, theirs)],
            });
        }
    }
    all
}

/// For each list, the first two of its rows that have changed places.
fn reordered([reference, mutant]: [&View; 2], pairing: &Pairing) -> Vec<Rearranged> {
    let mut lists: FnvHashMap<u64, Vec<(usize, usize)>> = FnvHashMap::default();
    for pair in pairing.pairs.iter().filter(|pair| reference.is_repeated(pair.reference)) {
        let rows = lists.entry(reference.paths[pair.reference]).or_default();
        rows.push((pair.reference, pair.mutant));
    }
    // Where labels differ, a row may only seem to have moved.
    lists
        .retain(|_, rows| rows.iter().all(|row| reference.caption(row.0) == mutant.caption(row.1)));
    let mut found = Vec::new();
    for mut rows in lists.into_values() {
        rows.retain(|row| !reference.caption(row.0).is_empty());
        let mut times: FnvHashMap<&str, usize> = FnvHashMap::default();
        rows.iter().for_each(|row| *times.entry(reference.caption(row.0)).or_default() += 1);
        rows.retain(|row| times[reference.caption(row.0)] == 1);
        rows.sort_by_key(|row| reference.node(row.0).bounds.top);
        let is_above = |view: &View, upper: usize, lower: usize| {
            view.node(upper).bounds.bottom <= view.node(lower).bounds.top
        };
        let swapped = rows.windows(2).find(|two| {
            is_above(reference, two[0].0, two[1].0) && is_above(mutant, two[1].1, two[0].1)
        });
        found.extend(swapped.and_then(|two| {
            let holds_both =
                |&above: &usize| (above..reference.node(above).end).contains(&two[1].0);
            let list = reference.screen().ancestors(two[0].0).find(holds_both)?;
            Some(Rearranged { list, symptom: Symptom::Reordered, pairs: two.to_vec() })
        }));
    }
    found.sort_by_key(|it| it.pairs[0]);
    found
}
