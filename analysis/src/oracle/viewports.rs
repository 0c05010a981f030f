//! How each list is scrolled on the two devices, and so which widgets one may have no room for.

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::screen::{Node, Rect};

use crate::screen::{View, view::is_picker};

/// How one list stands on the two devices.
#[derive(Clone, Copy, Debug)]
pub(super) struct List {
    pub nodes: [usize; 2],
    pub viewports: [Rect; 2],
    /// How far the mutant's content lies from the reference's, if they show anything in common.
    pub shift: Option<(i32, i32)>,
    /// Whether its first rows are at different heights on the two.
    moved: bool,
}

/// Knows which widgets the other device may simply have no room for.
pub(super) struct Viewports<'a> {
    views: [&'a View; 2],
    /// By slot.
    pub lists: FnvHashMap<u64, List>,
    pub reflowed: bool,
}

impl<'a> Viewports<'a> {
    pub fn new(views: [&'a View; 2], mut anchors: Vec<[usize; 2]>, reflowed: bool) -> Self {
        let scrolling: FnvHashSet<u64> = views
            .iter()
            .flat_map(|view| {
                view.app_nodes().filter(|&n| is_list(view.node(n))).map(|n| view.slots[n])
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
            Some((slot, List { nodes, viewports, shift, moved }))
        });
        Self { views, lists: lists.collect(), reflowed }
    }

    fn lists_around(&self, side: usize, widget: usize) -> impl Iterator<Item = &List> {
        let view = self.views[side];
        view.screen().ancestors(widget).filter_map(|above| self.lists.get(&view.slots[above]))
    }

    pub fn is_in_list(&self, side: usize, widget: usize) -> bool {
        self.lists_around(side, widget).next().is_some()
    }

    pub fn has_moved(&self, side: usize, widget: usize) -> bool {
        self.lists_around(side, widget).any(|list| list.moved)
    }

    /// Whether the widget is in a row of which the edge of its list hides more than half.
    pub fn is_sliver(&self, side: usize, widget: usize) -> bool {
        let (view, screen) = (self.views[side], self.views[side].screen());
        let way_up = [widget].into_iter().chain(screen.ancestors(widget));
        self.lists_around(side, widget).next().is_some_and(|list| {
            way_up.take_while(|&row| row > list.nodes[side]).any(|row| {
                let Node { bounds, parent, .. } = *view.node(row);
                let siblings = parent.into_iter().flat_map(|parent| screen.children(parent));
                let mut alike = siblings.filter(|&other| view.paths[other] == view.paths[row]);
                reaches_edge(bounds, (0, 0), list.viewports[side], false)
                    && alike.any(|other| view.node(other).bounds.height() / 2 > bounds.height())
            })
        })
    }

    /// Whether the other device could hold this widget without its dump showing it.
    pub fn may_be_hidden(&self, side: usize, widget: usize) -> bool {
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

/// A picker of numbers, dates or times scrolls too, but where it stands is its value.
fn is_list(node: &Node) -> bool {
    node.scrollable && !is_picker(node)
}

fn reaches_edge(bounds: Rect, (dx, dy): (i32, i32), viewport: Rect, sideways: bool) -> bool {
    bounds.top.saturating_add(dy) <= viewport.top
        || bounds.bottom.saturating_add(dy) >= viewport.bottom
        || (sideways
            && (bounds.left.saturating_add(dx) <= viewport.left
                || bounds.right.saturating_add(dx) >= viewport.right))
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
