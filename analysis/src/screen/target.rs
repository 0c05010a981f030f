//! Describes a widget so that it can be found again, and finds it.

use tandem_shared::{
    action::{Action, Direction, Target},
    campaign::WidgetPattern,
    screen::Rect,
};

use super::view::View;
use crate::text::shape;

impl View {
    /// Describes one of the app's nodes.
    pub fn describe(&self, node: usize) -> Target {
        let path = self.paths[node];
        let alike = self.app_nodes().filter(|&other| self.paths[other] == path);
        let own = self.node(node);
        Target {
            class: own.class.clone(),
            resource_id: own.resource_id.clone(),
            label: self.name(node).to_owned(),
            path: format!("{path:016x}"),
            ordinal: alike.take_while(|&other| other != node).count(),
        }
    }

    fn name(&self, node: usize) -> &str {
        match self.node(node) {
            list if list.scrollable && !list.clickable => "",
            switch if switch.checkable => self.context(node),
            _ => self.caption(node),
        }
    }

    /// The node that `target` describes.
    pub fn resolve(&self, target: &Target) -> Option<usize> {
        let path = u64::from_str_radix(&target.path, 16).ok();
        let on_path: Vec<_> =
            self.app_nodes().filter(|&node| Some(self.paths[node]) == path).collect();
        let in_place = on_path.get(target.ordinal).copied();
        let is_named = |&node: &usize| self.name(node) == target.label;
        let same_kind = |&node: &usize| {
            let node = self.node(node);
            node.class == target.class && node.resource_id == target.resource_id
        };
        let is_identified = path.is_none() || !target.label.is_empty();
        let has_id = !target.resource_id.is_empty();
        in_place
            .filter(is_named)
            .or_else(|| on_path.iter().copied().find(is_named))
            // The layout may have changed around it, as in another version of the app.
            .or_else(|| self.app_nodes().filter(same_kind).find(|n| is_identified && is_named(n)))
            .or_else(|| {
                in_place.filter(|&node| has_id || shape(self.name(node)) == shape(&target.label))
            })
            .or_else(|| only(self.app_nodes().filter(same_kind)).filter(|_| has_id))
    }

    /// The first of the app's nodes that `pattern` picks out.
    pub fn find(&self, pattern: &WidgetPattern) -> Option<usize> {
        self.matching(pattern).next()
    }

    /// The field that `node` is, holds, or is the label of, as in Compose and Material forms.
    pub fn field_for(&self, node: usize) -> Option<usize> {
        let around = std::iter::once(node).chain(self.screen().ancestors(node).take(2));
        let mut inside = around.flat_map(|above| above..self.node(above).end);
        inside.find(|&other| self.node(other).is_editable())
    }

    /// The app's nodes that `pattern` picks out.
    pub(crate) fn matching(&self, pattern: &WidgetPattern) -> impl Iterator<Item = usize> {
        self.app_nodes().filter(|&node| pattern.matches(self.node(node)))
    }

    /// Whether touching `node` could set off one of the widgets `named`.
    pub(crate) fn could_set_off(&self, node: usize, named: &[usize]) -> bool {
        named.iter().any(|&named| {
            // A label stands for the control that it is on.
            let mut around = std::iter::once(named).chain(self.screen().ancestors(named));
            let control = around.find(|&above| self.node(above).clickable).unwrap_or(named);
            control == node
                || self
                    .touch_point(node)
                    .is_some_and(|point| self.node(control).bounds.contains(point))
        })
    }

    /// A tap, aimed at the control that takes it. That may lie around its target, or inside it.
    pub(crate) fn as_received(&self, action: &Action) -> Action {
        let (Action::Tap { target } | Action::LongTap { target }) = action else {
            return action.clone();
        };
        let point = self.resolve(target).and_then(|node| self.touch_point(node));
        let takes_it = |&node: &usize| {
            let node = self.node(node);
            (node.clickable || node.long_clickable)
                && node.visible
                && point.is_some_and(|point| node.bounds.contains(point))
        };
        let control = self.app_nodes().filter(takes_it).last();
        action.clone().aimed_at(control.map_or_else(|| target.clone(), |node| self.describe(node)))
    }

    /// Where to touch `node`; none if the keyboard or another window covers it.
    pub fn touch_point(&self, node: usize) -> Option<(i32, i32)> {
        self.uncovered(node).map(|area| area.centre())
    }

    /// Where a swipe starts and ends that moves on through a list in `direction`.
    pub fn swipe(&self, node: usize, direction: Direction) -> Option<[(i32, i32); 2]> {
        let area = self.uncovered(node)?;
        let (x, y) = area.centre();
        let (across, down) = (area.width() / 4, area.height() / 4);
        let (dx, dy) = match direction {
            Direction::Down => (0, down),
            Direction::Up => (0, -down),
            Direction::Right => (across, 0),
            Direction::Left => (-across, 0),
        };
        Some([(x + dx, y + dy), (x - dx, y - dy)])
    }

    fn uncovered(&self, node: usize) -> Option<Rect> {
        let mut area = self.node(node).bounds;
        area.bottom = self.keyboard().map_or(area.bottom, |keys| area.bottom.min(keys.top));
        let area = self.covers(node).fold(area, |area, cover| area.beside(&cover));
        (area.area() > 0).then_some(area)
    }
}

fn only(mut nodes: impl Iterator<Item = usize>) -> Option<usize> {
    nodes.next().filter(|_| nodes.next().is_none())
}
