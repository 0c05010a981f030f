//! Finds each widget's counterpart on the other device.

use std::collections::VecDeque;

use fnv::{FnvHashMap, FnvHashSet};

use super::viewports::{List, Viewports};
use crate::screen::View;

/// A widget of the reference and its counterpart on the mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub reference: usize,
    pub mutant: usize,
    /// False where only their order joins them, in a list that may have moved.
    pub sure: bool,
}

/// The widgets of two screens, side by side. Those that are merely out of sight are left out.
#[derive(Debug, Default)]
pub struct Pairing {
    pub(crate) pairs: Vec<Pair>,
    /// On the reference alone.
    pub(crate) missing: Vec<usize>,
    /// On the mutant alone.
    pub(crate) extra: Vec<usize>,
    /// The lists that both screens have, in the reference's order.
    pub(super) lists: Vec<List>,
}

impl Pairing {
    /// Pairs two screens. `reflowed` says that the mutant's text may take more or less room.
    pub fn new(reference: &View, mutant: &View, reflowed: bool) -> Self {
        let views = [reference, mutant];
        let mut groups: FnvHashMap<u64, [Vec<usize>; 2]> = FnvHashMap::default();
        for (side, view) in views.iter().enumerate() {
            for &widget in &view.widgets {
                groups.entry(view.paths[widget]).or_default()[side].push(widget);
            }
        }
        let anchors = groups.values().flat_map(|group| anchors(views, group)).collect();
        let viewports = Viewports::new(views, anchors, reflowed);
        let mut pairing = Self::default();
        for group in groups.into_values() {
            pairing.add_group(views, &viewports, group);
        }
        pairing.missing.sort_unstable();
        pairing.extra.sort_unstable();
        pairing.pair_moved(views, reflowed);
        for pair in pairing.pairs.iter_mut().filter(|_| reflowed) {
            let is_cut =
                viewports.is_sliver(0, pair.reference) || viewports.is_sliver(1, pair.mutant);
            pair.sure &=
                !is_cut || reference.context(pair.reference) == mutant.context(pair.mutant);
        }
        pairing.pairs.sort_by_key(|pair| pair.reference);
        pairing.lists.extend(viewports.lists.into_values());
        pairing.lists.sort_by_key(|list| list.nodes);
        pairing
    }

    /// Pairs what is left over and differs only in its parents, as in another layout of one screen.
    /// At another size, a label may have another role there, as when a tab becomes a heading.
    fn pair_moved(&mut self, views: [&View; 2], reflowed: bool) {
        let name = |side: usize, widget: usize| {
            let node = views[side].node(widget);
            (&node.class, &node.resource_id, views[side].caption(widget))
        };
        let mut by_name: FnvHashMap<_, VecDeque<usize>> = FnvHashMap::default();
        for &widget in &self.extra {
            by_name.entry(name(1, widget)).or_default().push_back(widget);
        }
        // Nothing but its place tells one nameless widget from another.
        by_name.retain(|(_, id, caption), _| !id.is_empty() || !caption.is_empty());
        let mut taken = FnvHashSet::default();
        self.missing.retain(|&reference| {
            let mutant = by_name.get_mut(&name(0, reference)).and_then(VecDeque::pop_front);
            self.pairs.extend(mutant.map(|mutant| Pair { reference, mutant, sure: !reflowed }));
            taken.extend(mutant);
            mutant.is_none()
        });
        self.extra.retain(|widget| !taken.contains(widget));
    }

    fn add_group(&mut self, views: [&View; 2], viewports: &Viewports<'_>, group: [Vec<usize>; 2]) {
        let [mut ours, mut theirs] = group;
        if let ([reference], [mutant]) = (&ours[..], &theirs[..]) {
            let same = views[0].context(*reference) == views[1].context(*mutant);
            let sure =
                same || !viewports.has_moved(0, *reference) || is_named(views[0], *reference);
            return self.pairs.push(Pair { reference: *reference, mutant: *mutant, sure });
        }
        // Of equal widgets, those at a list's edge are matched last, so that they are the ones left.
        ours.sort_by_key(|&widget| viewports.may_be_hidden(0, widget));
        theirs.sort_by_key(|&widget| viewports.may_be_hidden(1, widget));
        let mut by_context: FnvHashMap<&str, VecDeque<usize>> = FnvHashMap::default();
        for widget in theirs {
            by_context.entry(views[1].context(widget)).or_default().push_back(widget);
        }
        ours.retain(|&reference| {
            let context = views[0].context(reference);
            let mutant = by_context.get_mut(context).and_then(VecDeque::pop_front);
            let moved = viewports.has_moved(0, reference);
            // A caption that several widgets share says little once the list has moved.
            let sure = !moved || by_context.get(context).is_none_or(VecDeque::is_empty);
            self.pairs.extend(mutant.map(|mutant| Pair { reference, mutant, sure }));
            mutant.is_none()
        });
        let mut theirs: Vec<_> = by_context.into_values().flatten().collect();
        ours.sort_unstable();
        theirs.sort_unstable();
        // Widgets that kept their place in the tree have changed their labels.
        let mut by_slot: FnvHashMap<u64, usize> =
            theirs.iter().rev().map(|&widget| (views[1].slots[widget], widget)).collect();
        let mut taken = FnvHashSet::default();
        ours.retain(|&reference| {
            let stayed = !viewports.has_moved(0, reference);
            let mutant = stayed.then(|| by_slot.remove(&views[0].slots[reference])).flatten();
            self.pairs.extend(mutant.map(|mutant| Pair { reference, mutant, sure: true }));
            taken.extend(mutant);
            mutant.is_none()
        });
        theirs.retain(|widget| !taken.contains(widget));
        // Under another language, equally many are the same widgets, wherever a keyboard stands.
        let is_list =
            |side, widgets: &[usize]| widgets.iter().any(|&it| viewports.is_in_list(side, it));
        if !viewports.reflowed
            || ours.len() != theirs.len()
            || is_list(0, &ours)
            || is_list(1, &theirs)
        {
            ours.retain(|&widget| !viewports.may_be_hidden(0, widget));
            theirs.retain(|&widget| !viewports.may_be_hidden(1, widget));
        }
        let common = ours.len().min(theirs.len());
        let in_order = ours.iter().zip(&theirs);
        self.pairs.extend(in_order.map(|(&reference, &mutant)| Pair {
            reference,
            mutant,
            sure: !viewports.has_moved(0, reference),
        }));
        self.missing.extend(&ours[common..]);
        self.extra.extend(&theirs[common..]);
    }

    /// The mutant's node that stands for the reference's `node`, if that is beyond doubt.
    pub fn counterpart(&self, reference: &View, mutant: &View, node: usize) -> Option<usize> {
        if let Ok(found) = self.pairs.binary_search_by_key(&node, |pair| pair.reference) {
            return Some(self.pairs[found]).filter(|pair| pair.sure).map(|pair| pair.mutant);
        }
        // Lists and other containers are not widgets.
        let is_container = !reference.widgets.contains(&node);
        mutant
            .app_nodes()
            .find(|&other| is_container && mutant.slots[other] == reference.slots[node])
    }

    /// The reference's other widgets that the counterpart of `node` may stand for instead. Rows
    /// whose labels differ are paired by position, and a list may be shuffled or sorted by label.
    pub(crate) fn rivals(&self, reference: &View, mutant: &View, node: usize) -> Vec<usize> {
        let is_guessed = self
            .counterpart(reference, mutant, node)
            .is_some_and(|other| mutant.context(other) != reference.context(node));
        let is_alike = |&other: &usize| reference.paths[other] == reference.paths[node];
        reference
            .app_nodes()
            .filter(|&other| is_guessed && other != node)
            .filter(is_alike)
            .collect()
    }
}

/// Whether a widget's id names it alone. In a list of like rows, any row may have one with that id.
fn is_named(view: &View, widget: usize) -> bool {
    let screen = view.screen();
    let has_twin = |(row, list): (usize, usize)| {
        view.node(list).scrollable
            && screen
                .children(list)
                .any(|other| other != row && view.paths[other] == view.paths[row])
    };
    let way_up = [widget].into_iter().chain(screen.ancestors(widget));
    !view.node(widget).resource_id.is_empty() && !way_up.zip(screen.ancestors(widget)).any(has_twin)
}

/// The widgets of a group whose label occurs once on each side.
fn anchors(views: [&View; 2], group: &[Vec<usize>; 2]) -> Vec<[usize; 2]> {
    let mut by_label: FnvHashMap<&str, [Vec<usize>; 2]> = FnvHashMap::default();
    for side in 0..2 {
        for &widget in &group[side] {
            let label = views[side].node(widget).label();
            by_label.entry(label).or_default()[side].push(widget);
        }
    }
    by_label.remove("");
    let unique =
        by_label.into_values().filter(|[ours, theirs]| ours.len() == 1 && theirs.len() == 1);
    unique.map(|[ours, theirs]| [ours[0], theirs[0]]).collect()
}
