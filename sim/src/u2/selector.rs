//! Finding nodes by a u2 selector, and describing them.

use serde_json::{Value, json};

use super::methods::Failure;
use crate::ui::{Node, Window};

const INSTANCE: u64 = 0x100_0000;

type Matcher = fn(&Value, &str, &Node) -> bool;

fn text_is(wanted: &Value, check: impl Fn(&str) -> bool) -> bool {
    wanted.as_str().is_some_and(check)
}

/// Each field with its bit in the mask. A field whose bit is clear is ignored.
const FIELDS: [(&str, u64, Matcher); 18] = [
    ("text", 0x1, |wanted, _, node| *wanted == node.text),
    ("textContains", 0x2, |wanted, _, node| text_is(wanted, |part| node.text.contains(part))),
    ("textStartsWith", 0x8, |wanted, _, node| {
        text_is(wanted, |start| node.text.starts_with(start))
    }),
    ("className", 0x10, |wanted, _, node| *wanted == *node.class),
    ("description", 0x40, |wanted, _, node| *wanted == node.description),
    ("descriptionContains", 0x80, |wanted, _, node| {
        text_is(wanted, |part| node.description.contains(part))
    }),
    ("checkable", 0x400, |wanted, _, node| *wanted == node.checkable),
    ("checked", 0x800, |wanted, _, node| *wanted == node.checked),
    ("clickable", 0x1000, |wanted, _, node| *wanted == node.clickable),
    ("longClickable", 0x2000, |wanted, _, node| *wanted == node.long_clickable),
    ("scrollable", 0x4000, |wanted, _, node| *wanted == node.scrollable),
    ("enabled", 0x8000, |wanted, _, node| *wanted == node.enabled),
    ("focusable", 0x1_0000, |wanted, _, node| *wanted == node.focusable),
    ("focused", 0x2_0000, |wanted, _, node| *wanted == node.focused),
    ("selected", 0x4_0000, |wanted, _, node| *wanted == node.selected),
    ("packageName", 0x8_0000, |wanted, package, _| *wanted == package),
    ("resourceId", 0x20_0000, |wanted, _, node| *wanted == node.resource_id),
    ("index", 0x80_0000, |wanted, _, node| *wanted == node.index),
];

/// The matching nodes with their packages, in document order, the active window's first.
pub(super) fn find<'a>(
    windows: &'a [Window],
    selector: &Value,
) -> Result<Vec<(&'a str, &'a Node)>, Failure> {
    let known = FIELDS.iter().fold(INSTANCE, |known, (_, bit, _)| known | bit);
    let mask = selector["mask"]
        .as_u64()
        .filter(|mask| mask & !known == 0)
        .ok_or(Failure::BadParameters)?;
    if selector["childOrSibling"].as_array().is_some_and(|relatives| !relatives.is_empty()) {
        return Err(Failure::BadParameters);
    }
    let mut pending: Vec<_> = windows.iter().collect();
    pending.sort_by_key(|window| window.active);
    let mut pending: Vec<_> =
        pending.into_iter().map(|window| (window.package.as_str(), &window.root)).collect();
    let mut found = Vec::new();
    while let Some((package, node)) = pending.pop() {
        if FIELDS
            .iter()
            .all(|(name, bit, matches)| mask & bit == 0 || matches(&selector[name], package, node))
        {
            found.push((package, node));
        }
        pending.extend(node.children.iter().rev().map(|child| (package, child)));
    }
    if mask & INSTANCE != 0 {
        let instance = selector["instance"].as_u64().unwrap_or_default() as usize;
        found = found.into_iter().nth(instance).into_iter().collect();
    }
    Ok(found)
}

/// The result of `objInfo`.
pub(super) fn describe(package: &str, node: &Node) -> Value {
    let area = node.bounds;
    let bounds =
        json!({"left": area.left, "top": area.top, "right": area.right, "bottom": area.bottom});
    json!({
        "bounds": bounds, "visibleBounds": bounds, "childCount": node.children.len(), "className": node.class,
        "contentDescription": node.description, "packageName": package, "resourceName": node.resource_id,
        "text": node.text, "checkable": node.checkable, "checked": node.checked, "clickable": node.clickable,
        "enabled": node.enabled, "focusable": node.focusable, "focused": node.focused,
        "longClickable": node.long_clickable, "scrollable": node.scrollable, "selected": node.selected,
    })
}

pub(super) fn has_instance(selector: &Value) -> bool {
    selector["mask"].as_u64().is_some_and(|mask| mask & INSTANCE != 0)
}
