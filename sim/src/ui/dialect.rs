//! Rewrites a tree of Views as Compose and Flutter report the same screen.

use super::Node;
use super::element::class;
use crate::app::format::Toolkit;

/// Translates all that lies inside a window's `android:id/content`.
pub(super) fn translate(toolkit: Toolkit, node: &mut Node) {
    if node.resource_id != "android:id/content" {
        return node.children.iter_mut().for_each(|child| translate(toolkit, child));
    }
    let (host, rule): (_, fn(Node) -> Vec<Node>) = match toolkit {
        Toolkit::Views => return,
        Toolkit::Compose => ("androidx.compose.ui.platform.ComposeView", compose),
        Toolkit::Flutter => (class::FRAME, flutter),
    };
    let mut inner: Vec<_> = std::mem::take(&mut node.children).into_iter().flat_map(rule).collect();
    for class in [class::VIEW, class::VIEW, host] {
        inner = vec![Node { children: numbered(inner), ..blank(class, node) }];
    }
    node.children = inner;
}

fn blank(class: &'static str, like: &Node) -> Node {
    Node { class: class.into(), bounds: like.bounds, enabled: true, ..Node::default() }
}

fn numbered(nodes: Vec<Node>) -> Vec<Node> {
    nodes.into_iter().enumerate().map(|(index, node)| Node { index, ..node }).collect()
}

/// Neither toolkit reports a node that only arranges or decorates.
fn has_semantics(node: &Node) -> bool {
    let acts =
        node.clickable || node.long_clickable || node.checkable || node.selected || node.focusable;
    acts || node.class == class::PROGRESS || !node.text.is_empty() || !node.description.is_empty()
}

fn compose(mut node: Node) -> Vec<Node> {
    let mut children: Vec<_> =
        std::mem::take(&mut node.children).into_iter().flat_map(compose).collect();
    if !has_semantics(&node) {
        return children;
    }
    let label = |text, node: &Node| Node { text, ..blank(class::TEXT, node) };
    match &*node.class {
        class::TEXT | class::PROGRESS | class::IMAGE => {}
        class::EDIT => {
            if node.text == node.hint {
                node.text.clear();
            }
            children.push(label(std::mem::take(&mut node.hint), &node));
        }
        class::BUTTON | class::IMAGE_BUTTON | class::SWITCH | class::CHECKBOX | class::RADIO => {
            if !node.description.is_empty() {
                children.push(Node {
                    description: std::mem::take(&mut node.description),
                    ..blank(class::VIEW, &node)
                });
            }
            if !node.text.is_empty() {
                children.push(label(std::mem::take(&mut node.text), &node));
            }
            let role = std::mem::replace(&mut node.class, class::VIEW.into());
            let role = if role == class::IMAGE_BUTTON { class::BUTTON.into() } else { role };
            children.push(Node { class: role, ..blank(class::VIEW, &node) });
        }
        _ => node.class = class::VIEW.into(),
    }
    vec![Node { resource_id: String::new(), children: numbered(children), ..node }]
}

fn flutter(mut node: Node) -> Vec<Node> {
    let mut children: Vec<_> =
        std::mem::take(&mut node.children).into_iter().flat_map(flutter).collect();
    if !has_semantics(&node) {
        return children;
    }
    if node.class != class::EDIT {
        let mut labels =
            vec![std::mem::take(&mut node.description), std::mem::take(&mut node.text)];
        if node.clickable || node.selected {
            for merged in
                children.extract_if(.., |child| !child.clickable && child.children.is_empty())
            {
                node.checkable |= merged.checkable;
                node.checked |= merged.checked;
                labels.push(merged.description);
            }
        }
        labels.retain(|label| !label.is_empty());
        labels.dedup();
        node.description = labels.join("\n");
    } else if node.text == node.hint {
        node.text.clear();
    }
    let class = match &*node.class {
        class::IMAGE_BUTTON => class::BUTTON.into(),
        class::RECYCLER => class::SCROLL.into(),
        class::TEXT | class::LINEAR | class::FRAME => class::VIEW.into(),
        _ => node.class.clone(),
    };
    vec![Node {
        class,
        resource_id: String::new(),
        focusable: true,
        children: numbered(children),
        ..node
    }]
}
