//! Describes a screen's widgets as a test does.

use std::collections::BTreeSet;

use tandem_shared::{
    gui_test::{Act, Event, EventType},
    screen::Node,
};

use super::words::tokens;
use crate::screen::Observation;
use crate::screen::View;

impl Observation {
    /// The ids and captions of the `wanted` nodes of the window in front.
    pub(super) fn names(&self, wanted: &dyn Fn(usize) -> bool) -> BTreeSet<(&str, &str)> {
        let view = &self.view;
        let name = |node| (view.node(node).resource_id.as_str(), view.caption(node));
        view.app_nodes().filter(|&node| wanted(node)).map(name).collect()
    }

    /// Whether a field holds just `text`.
    pub(super) fn has_in_field(&self, text: &str) -> bool {
        let mut nodes = self.view.app_nodes().map(|at| self.view.node(at));
        nodes.any(|node| node.is_editable() && node.text == text)
    }

    /// The words of the label in the bar at the top. Nothing else tells apart the screens of an app
    /// that has one activity.
    fn title(&self) -> Option<Vec<String>> {
        let view = &self.view;
        let window = view.node(view.app_nodes().next()?).bounds;
        let is_title = |&at: &usize| {
            let node = view.node(at);
            node.bounds.bottom.saturating_sub(window.top) <= window.height() / 7
                && node.visible
                && !node.label().is_empty()
                && view.control_of(at).is_none()
        };
        let topmost = view.app_nodes().filter(is_title).min_by_key(|&at| view.node(at).bounds.top);
        topmost.map(|at| tokens(view.node(at).label()))
    }

    /// Whether both show one activity on one tab under one title, and neither or both a dialog.
    pub(super) fn is_same_screen(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|shown| {
            let width =
                shown.view.app_nodes().next().map(|root| shown.view.node(root).bounds.width());
            (&shown.activity, width, shown.names(&|node| shown.view.node(node).selected))
        });
        ours == theirs && self.title().zip(other.title()).is_none_or(|(own, other)| own == other)
    }

    /// `event` with its widget's keys as they are on this screen; unchanged if it is not there.
    pub fn record(&self, event: &Event) -> Event {
        let Some(act) = event.action.clone().filter(|act| !act.is_system()) else {
            return event.clone();
        };
        let node = match (self.view.locate(event), &act) {
            (None, Act::Wait(oracle)) if !oracle.present => None,
            (None, _) => return event.clone(),
            (Some(node), Act::Click | Act::LongPress | Act::SwipeRight) => {
                Some(self.view.face(node))
            }
            (node, _) => node,
        };
        let mut recorded = event.clone();
        for stale in ["id-prefix", "hint", "nearby", "checkable", "instance"] {
            recorded.keys.remove(stale);
        }
        recorded.keys.extend(self.event(node, event.event_type, act).keys);
        recorded
    }

    /// An event that does `act` to `node`.
    pub(super) fn event(&self, node: Option<usize>, event_type: EventType, act: Act) -> Event {
        let mut event = self.describe(node, event_type, act);
        let fitting = self.view.fitting(&event);
        let instance = fitting.iter().position(|&other| Some(other) == node);
        if let Some(instance) = instance.filter(|&instance| instance > 0) {
            event.keys.insert("instance".into(), instance.into());
        }
        event
    }

    /// The same, without telling it from its like.
    pub(super) fn describe(&self, node: Option<usize>, event_type: EventType, act: Act) -> Event {
        let view = &self.view;
        let package = view.app_nodes().next().map_or("", |root| &view.node(root).package);
        let activity = self.activity.strip_prefix(package).filter(|rest| rest.starts_with('.'));
        let blank = Node::default();
        let own = node.map_or(&blank, |node| view.node(node));
        let flag = |value: Option<bool>| value.map(|value| value.to_string()).unwrap_or_default();
        let text =
            |read: fn(&View, usize) -> &str| node.map_or("", |node| read(view, node)).to_owned();
        let keys = [
            ("class", own.class.clone()),
            ("resource-id", own.resource_id.clone()),
            ("text", own.text.clone()),
            ("content-desc", own.description.clone()),
            ("clickable", flag(node.map(|node| view.control_of(node).is_some()))),
            ("password", flag(node.map(|_| own.password))),
            ("parent_text", node.map(|node| view.parent_text(node)).unwrap_or_default()),
            ("sibling_text", text(View::sibling_text)),
            ("package", package.to_owned()),
            ("activity", activity.unwrap_or(&self.activity).to_owned()),
        ];
        let optional = [
            ("hint", text(View::hint)),
            ("nearby", text(View::nearby)),
            ("checkable", text(|view, node| if view.labels_a_box(node) { "true" } else { "" })),
        ];
        let keys =
            keys.into_iter().chain(optional.into_iter().filter(|(_, text)| !text.is_empty()));
        let keys = keys.map(|(key, value)| (key.to_owned(), value.into())).collect();
        Event { event_type, action: Some(act), keys }
    }
}
