//! Maestro's selectors, with the meaning that its `Filters.kt` gives them.

use fancy_regex::Regex;
use tandem_shared::{
    flow::{Selector, write::literal},
    screen::{Node, Rect},
};

use super::view::View;

type IsBeside = fn(Rect, Rect) -> bool;

/// Matches whole values in any letter case. What is no regular expression stands for itself.
fn matcher(pattern: &str) -> impl Fn(&str) -> bool {
    let whole = |pattern: &str| Regex::new(&format!(r"(?ism)\A(?:{pattern})\z")).ok();
    let regex = whole(pattern).or_else(|| whole(&literal(pattern)));
    move |value| regex.as_ref().is_some_and(|regex| regex.is_match(value).unwrap_or(false))
}

/// The test of the keys that look at one node alone.
fn own_keys(selector: &Selector) -> impl Fn(&Node) -> bool {
    let text = selector.text.as_deref().map(|pattern| (pattern, matcher(pattern)));
    let id = selector.id.as_deref().map(matcher);
    move |node| {
        let has_text = text.as_ref().is_none_or(|(pattern, matches)| {
            let labels = [&node.text, &node.hint, &node.description].into_iter();
            let mut labels = labels.flat_map(|label| [label.clone(), label.replace('\n', " ")]);
            labels.any(|label| label == *pattern || matches(&label))
        });
        let states = [
            (selector.enabled, node.enabled),
            (selector.checked, node.checked),
            (selector.selected, node.selected),
            (selector.focused, node.focused),
        ];
        has_text
            && id.as_ref().is_none_or(|is| is(&node.resource_id) || is(node.short_id()))
            && states.into_iter().all(|(wanted, state)| wanted.is_none_or(|it| it == state))
    }
}

impl View {
    /// The node that Maestro would pick.
    pub fn select(&self, selector: &Selector) -> Option<usize> {
        self.selected(selector, &self.shown_nodes()).first().copied()
    }

    fn shown_nodes(&self) -> Vec<usize> {
        let mut nodes: Vec<_> = self.app_nodes().filter(|&node| self.node(node).visible).collect();
        nodes.sort_unstable();
        nodes
    }

    /// Those of `nodes`, which are in order, that `selector` picks, the best first.
    fn selected(&self, selector: &Selector, nodes: &[usize]) -> Vec<usize> {
        let inside = |outer: usize, node: usize| (outer..self.node(outer).end).contains(&node);
        let mut scope = nodes.to_vec();
        if let Some(parent) = &selector.child_of {
            let parent = self.selected(parent, nodes).first().copied();
            scope.retain(|&node| parent.is_some_and(|parent| inside(parent, node)));
        }
        let (fits, mut found) = (own_keys(selector), scope.clone());
        let Selector { text, id, enabled, checked, selected, focused, .. } = selector;
        if text.is_some()
            || id.is_some()
            || enabled.or(*checked).or(*selected).or(*focused).is_some()
        {
            found.retain(|&node| fits(self.node(node)));
            // Only the deepest counts, where a widget and one inside it both fit.
            let next = found.iter().copied().skip(1).map(Some).chain([None]);
            let deepest = found
                .iter()
                .zip(next)
                .filter(|(node, next)| next.is_none_or(|it| !inside(**node, it)));
            found = deepest.map(|(&node, _)| node).collect();
        }
        let sides: [(_, IsBeside); 4] = [
            (&selector.below, |own, other| own.top > other.top),
            (&selector.above, |own, other| own.top < other.top),
            (&selector.left_of, |own, other| own.left < other.left),
            (&selector.right_of, |own, other| own.left > other.left),
        ];
        // An intersection keeps the order of its first filter, so the nearest does not come first.
        for (other, is_beside) in
            sides.into_iter().filter_map(|(it, test)| Some((it.as_ref()?, test)))
        {
            let others = self.selected(other, &scope);
            let bounds = |node: usize| self.node(node).bounds;
            found
                .retain(|&node| others.iter().any(|&other| is_beside(bounds(node), bounds(other))));
        }
        if let Some(child) = &selector.contains_child {
            let children = self.selected(child, &scope);
            found.retain(|&node| children.iter().any(|&it| self.node(it).parent == Some(node)));
        }
        for descendant in &selector.contains_descendants {
            let inner = self.selected(descendant, &scope);
            found.retain(|&node| inner.iter().any(|&it| it != node && inside(node, it)));
        }
        let Some(index) = selector.index else {
            found.sort_by_key(|&node| !self.node(node).clickable);
            return found;
        };
        found.sort_by_key(|&node| (self.node(node).bounds.top, self.node(node).bounds.left));
        let position = if index < 0 { found.len() as i64 + index } else { index };
        Vec::from_iter(usize::try_from(position).ok().and_then(|at| found.get(at).copied()))
    }

    /// A selector for which Maestro picks `node`, or a label inside it that takes the same touch.
    pub fn selector_for(&self, node: usize) -> Option<Selector> {
        let all = self.shown_nodes();
        let touched_alike = |&inner: &usize| inner == node || self.control_of(inner) == Some(node);
        (node..self.node(node).end).filter(touched_alike).find_map(|inner| {
            let own = self.node(inner);
            // A field's text is its content, which the flow is about to change.
            let label = if own.is_editable() { &own.hint } else { own.label() };
            let key = |value: &str| (!value.is_empty()).then(|| literal(value));
            let mut selector =
                Selector { text: key(label), id: key(own.short_id()), ..Selector::default() };
            let mut alike = self.selected(&selector, &all);
            alike.sort_by_key(|&it| (self.node(it).bounds.top, self.node(it).bounds.left));
            let position = alike
                .iter()
                .position(|&it| it == inner)
                .filter(|_| selector != Selector::default())?;
            selector.index = (alike.len() > 1).then_some(position as i64);
            Some(selector)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;
    use tandem_shared::screen::Screen;

    use super::*;

    fn list() -> View {
        let row = |top: i32, name: &str, checked: bool| {
            let (bottom, rest) = (top + 50, r#"package="a" enabled="true""#);
            format!(
                r#"<node {rest} content-desc="{name}" bounds="[0,{top}][400,{bottom}]">
                <node {rest} resource-id="a:id/done" checked="{checked}" bounds="[0,{top}][50,{bottom}]"/>
                <node {rest} text="{name}" bounds="[50,{top}][300,{bottom}]"/>
                <node {rest} resource-id="a:id/bin" clickable="true" bounds="[300,{top}][400,{bottom}]"/></node>"#
            )
        };
        let rows =
            [row(0, "Milk (2%)", false), row(50, "Rye&#10;bread", true), row(100, "bin", false)];
        let xml = format!(
            r#"<hierarchy><node package="a" bounds="[0,0][400,800]">{}</node></hierarchy>"#,
            rows.concat()
        );
        View::new(Arc::new(Screen::parse(xml).unwrap()), "a")
    }

    #[test]
    fn a_selector_means_what_it_means_to_maestro() {
        let view = list();
        for (selector, corner) in [
            (json!({"text": "milk.*"}), Some((50, 0))),
            (json!({"text": "Milk"}), None),
            (json!({"text": "Milk (2%)"}), Some((50, 0))),
            (json!({"text": "Milk (2%"}), None),
            (json!({"text": "rye bread"}), Some((50, 50))),
            (json!({"text": "(?!Milk).*e.*"}), Some((50, 50))),
            (json!({"id": "bin"}), Some((300, 0))),
            (json!({"id": "a:id/bin", "index": -1}), Some((300, 100))),
            (json!({"id": "bin", "index": 3}), None),
            (json!({"id": "done|bin", "below": {"text": "Milk.*"}}), Some((300, 50))),
            (json!({"id": "done", "checked": true}), Some((0, 50))),
            (json!({"id": "done", "rightOf": {"text": "bin"}}), None),
            (
                json!({"id": "bin", "childOf": {"containsChild": {"text": "bin", "leftOf": {"id": "bin"}, "below": {"text": "Rye.*"}}}}),
                Some((300, 100)),
            ),
        ] {
            let found = view.select(&serde_json::from_value(selector.clone()).unwrap());
            let bounds = found.map(|node| view.node(node).bounds);
            assert_eq!(bounds.map(|it| (it.left, it.top)), corner, "{selector}");
        }
    }

    #[test]
    fn the_selector_for_a_widget_picks_that_widget_among_its_like() {
        let view = list();
        for node in view.app_nodes().filter(|&node| view.node(node).end == node + 1) {
            assert_eq!(view.select(&view.selector_for(node).unwrap()), Some(node));
        }
    }
}
