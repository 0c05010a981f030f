//! Tandem's own screens, in VET's terms.

use tandem_shared::{
    action::Action,
    campaign::wildcard_match,
    rules::ScreenPattern,
    screen::{Rect, Screen},
};

use super::tree::{Id, Text, Tree};
use crate::screen::View;

/// VET's digest of the window that takes input: its classes and ids, and the activity.
pub fn digest(view: &View, activity: &str) -> String {
    let tree = tree(view, activity, None);
    let screen = tree.abstracted().ok().flatten();
    screen.map(|screen| hex::encode(screen.digest)).unwrap_or_default()
}

/// Whether `pattern` picks out this screen.
pub fn fits(pattern: &ScreenPattern, view: &View, activity: &str) -> bool {
    (pattern.activity.is_empty() || wildcard_match(&pattern.activity, activity))
        && pattern.shows.iter().all(|widget| view.find(widget).is_some())
        && pattern.digest.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&digest(view, activity)))
}

/// The file that VET's recorder would have written just before `action`.
pub fn vet_step(view: &View, activity: &str, action: &Action) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&tree(view, activity, Some(&view.as_received(action))))
}

pub(super) fn tree<'a>(view: &'a View, activity: &'a str, action: Option<&Action>) -> Tree<'a> {
    let source = action.and_then(Action::target).and_then(|target| view.resolve(target));
    let root = match view.app_nodes().next() {
        Some(root) => subtree(view.screen(), root, source),
        // Another app is in front, and VET's recorder would see nothing of it.
        None => Tree {
            hash: Some(0),
            class: Some(Text("android.view.View".into())),
            bound: Some(bound(Rect::default())),
            ..Tree::default()
        },
    };
    let ua_type = match action {
        Some(Action::Tap { .. }) => 0,
        Some(Action::LongTap { .. }) => 1,
        Some(Action::Back) => 100,
        _ => 2,
    };
    let activity = if activity.is_empty() { "unknown" } else { activity };
    Tree { act_id: Some(Text(activity.into())), focus: Some(true), ua_type: Some(ua_type), ..root }
}

fn subtree(screen: &Screen, index: usize, source: Option<usize>) -> Tree<'_> {
    fn given(text: &str) -> Option<Text<'_>> {
        (!text.is_empty()).then(|| Text(text.into()))
    }
    let node = &screen.nodes[index];
    let child = |child: usize| {
        if screen.nodes[child].visible { subtree(screen, child, source) } else { Tree::default() }
    };
    Tree {
        id: given(&node.resource_id).map(|name| Id::Name(name.0)),
        hash: Some(index as i64),
        class: Some(Text(node.class.as_str().into())),
        bound: Some(bound(node.bounds)),
        en: Some(node.enabled),
        text: given(&node.text),
        cdesc: given(&node.description),
        is_source: (source == Some(index)).then_some(true),
        ch: screen.children(index).map(child).collect(),
        ..Tree::default()
    }
}

fn bound(Rect { left, top, right, bottom }: Rect) -> Text<'static> {
    Text(format!("[{left},{top}][{right},{bottom}]").into())
}
