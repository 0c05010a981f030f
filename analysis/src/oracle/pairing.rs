//! Finds each widget's counterpart on the other device.

use std::collections::VecDeque;

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::screen::Rect;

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
        let sight = Sight::new(views, anchors, reflowed);
        let mut pairing = Self::default();
        for group in groups.into_values() {
            pairing.add_group(views, &sight, group);
        }
        pairing.pairs.sort_by_key(|pair| pair.reference);
        pairing.missing.sort_unstable();
        pairing.extra.sort_unstable();
        pairing
    }

    fn add_group(&mut self, views: [&View; 2], sight: &Sight<'_>, group: [Vec<usize>; 2]) {
        let [mut ours, mut theirs] = group;
        if let ([reference], [mutant]) = (&ours[..], &theirs[..]) {
            let same = views[0].context(*reference) == views[1].context(*mutant);
            let sure = same || !sight.has_moved(0, *reference) || is_named(views[0], *reference);
            return self.pairs.push(Pair { reference: *reference, mutant: *mutant, sure });
        }
        // Of equal widgets, those at a list's edge are matched last, so that they are the ones left.
        ours.sort_by_key(|&widget| sight.may_be_hidden(0, widget));
        theirs.sort_by_key(|&widget| sight.may_be_hidden(1, widget));
        let mut by_context: FnvHashMap<&str, VecDeque<usize>> = FnvHashMap::default();
        for widget in theirs {
            by_context.entry(views[1].context(widget)).or_default().push_back(widget);
        }
        ours.retain(|&reference| {
            let context = views[0].context(reference);
            let mutant = by_context.get_mut(context).and_then(VecDeque::pop_front);
            let moved = sight.has_moved(0, reference);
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
            let stayed = !sight.has_moved(0, reference);
            let mutant = stayed.then(|| by_slot.remove(&views[0].slots[reference])).flatten();
            self.pairs.extend(mutant.map(|mutant| Pair { reference, mutant, sure: true }));
            taken.extend(mutant);
            mutant.is_none()
        });
        ours.retain(|&widget| !sight.may_be_hidden(0, widget));
        theirs.retain(|&widget| !taken.contains(&widget) && !sight.may_be_hidden(1, widget));
        let common = ours.len().min(theirs.len());
        let in_order = ours.iter().zip(&theirs);
        self.pairs.extend(in_order.map(|(&reference, &mutant)| Pair {
            reference,
            mutant,
            sure: !sight.has_moved(0, reference),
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

/// Whether two lists whose rows may differ in size begin with the same row.
fn start_alike(views: [&View; 2], lists: [usize; 2], anchor: Option<[usize; 2]>) -> bool {
    if let Some(anchor) = anchor {
        let [ours, theirs] = [0, 1].map(|side| {
            views[side]
                .screen()
                .children(lists[side])
                .take_while(|&row| row <= anchor[side])
                .count()
        });
        if ours != theirs {
            return false;
        }
    }
    let [ours, theirs] = [0, 1].map(|side| -> Vec<_> {
        let rows = views[side].screen().children(lists[side]).map(|row| views[side].node(row));
        rows.map(|row| (row.index, row.bounds.height())).collect()
    });
    // The first row is cut by the list's edge, so its height alone can be equal by chance.
    let mut others = ours.iter().zip(&theirs).skip(1).peekable();
    let same_shape = ours.first() == theirs.first()
        && (others.peek().is_none() || others.any(|(ours, theirs)| ours == theirs));
    same_shape || views[0].caption(lists[0]) == views[1].caption(lists[1])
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

/// How one list stands on the two devices.
#[derive(Clone, Copy)]
struct List {
    viewports: [Rect; 2],
    /// How far the mutant's content lies from the reference's, if they show anything in common.
    shift: Option<(i32, i32)>,
    /// Whether its first rows are at different heights on the two.
    moved: bool,
}

/// Knows which widgets the other device may simply have no room for.
struct Sight<'a> {
    views: [&'a View; 2],
    /// By slot.
    lists: FnvHashMap<u64, List>,
    reflowed: bool,
}

impl<'a> Sight<'a> {
    fn new(views: [&'a View; 2], mut anchors: Vec<[usize; 2]>, reflowed: bool) -> Self {
        let scrolling: FnvHashSet<u64> = views
            .iter()
            .flat_map(|view| {
                view.app_nodes().filter(|&n| view.node(n).scrollable).map(|n| view.slots[n])
            })
            .collect();
        let [ours, theirs] = views.map(|view| -> FnvHashMap<u64, usize> {
            let lists = view.app_nodes().filter(|&node| scrolling.contains(&view.slots[node]));
            lists.map(|node| (view.slots[node], node)).collect()
        });
        anchors.sort_unstable();
        let lists = ours.iter().filter_map(|(&slot, &node)| {
            let nodes = [node, *theirs.get(&slot)?];
            let viewports = [0, 1].map(|side| views[side].node(nodes[side]).bounds);
            let inside = nodes[0]..views[0].node(nodes[0]).end;
            // The middle anchor is the least likely to be clipped.
            let anchors: Vec<_> = anchors.iter().filter(|pair| inside.contains(&pair[0])).collect();
            let shift = anchors.get(anchors.len() / 2).map(|&&[reference, mutant]| {
                let (from, to) = (views[0].node(reference).bounds, views[1].node(mutant).bounds);
                (to.left.saturating_sub(from.left), to.top.saturating_sub(from.top))
            });
            let moved = match reflowed {
                true => !start_alike(views, nodes, anchors.first().map(|&&anchor| anchor)),
                false => shift.is_some_and(|by| by != (0, 0)),
            };
            Some((slot, List { viewports, shift, moved }))
        });
        Self { views, lists: lists.collect(), reflowed }
    }

    fn lists_around(&self, side: usize, widget: usize) -> impl Iterator<Item = &List> {
        let view = self.views[side];
        view.screen().ancestors(widget).filter_map(|above| self.lists.get(&view.slots[above]))
    }

    fn has_moved(&self, side: usize, widget: usize) -> bool {
        self.lists_around(side, widget).any(|list| list.moved)
    }

    /// Whether the other device could hold this widget without its dump showing it.
    fn may_be_hidden(&self, side: usize, widget: usize) -> bool {
        let bounds = self.views[side].node(widget).bounds;
        let other = self.views[1 - side];
        // An edge-to-edge window does not shrink, so larger text can push a widget under the keys.
        let lowest = if self.reflowed { bounds.bottom.saturating_mul(2) } else { bounds.bottom };
        let keyboard =
            other.keyboard().filter(|_| self.reflowed || self.views[side].keyboard().is_none());
        keyboard.is_some_and(|keys| lowest > keys.top)
            || self.lists_around(side, widget).any(|list| {
                if self.reflowed {
                    return true;
                }
                let (dx, dy) = list.shift.unwrap_or_default();
                if (dx, dy) == (0, 0) && list.viewports[0] == list.viewports[1] {
                    // A sliver of a row shows no label by which a shift could be measured.
                    let inside = self.views[side].screen().subtree(widget);
                    let is_bare = inside.iter().all(|node| node.label().is_empty());
                    return is_bare && reaches_edge(bounds, (0, 0), list.viewports[side], false);
                }
                let sign = if side == 0 { 1 } else { -1 };
                let by = (dx.saturating_mul(sign), dy.saturating_mul(sign));
                reaches_edge(bounds, (0, 0), list.viewports[side], dx != 0)
                    || reaches_edge(bounds, by, list.viewports[1 - side], dx != 0)
            })
    }
}

fn reaches_edge(bounds: Rect, (dx, dy): (i32, i32), viewport: Rect, sideways: bool) -> bool {
    bounds.top.saturating_add(dy) <= viewport.top
        || bounds.bottom.saturating_add(dy) >= viewport.bottom
        || (sideways
            && (bounds.left.saturating_add(dx) <= viewport.left
                || bounds.right.saturating_add(dx) >= viewport.right))
}
