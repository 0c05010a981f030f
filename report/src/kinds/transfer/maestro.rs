//! A test as a flow for Maestro.

use serde_json::{Value, json};
use tandem_shared::gui_test::{Act, AfterTyping, Event, Selector, Test};

use crate::summary::one_line;

/// Every command is written as JSON, which is YAML too and quotes any text.
pub(super) fn flow(package: &str, test: &Test) -> String {
    let mut flow =
        format!("appId: {}\n---\n- launchApp: {}\n", json!(package), json!({"clearState": true}));
    for (position, event) in test.events.iter().enumerate() {
        flow += &format!("# {}\n", one_line(&event.to_string()));
        for (name, argument) in commands(event, &test.events[..position]) {
            flow += &match argument {
                Value::Null => format!("- {name}\n"),
                argument => format!("- {name}: {argument}\n"),
            };
        }
    }
    flow
}

fn commands(event: &Event, earlier: &[Event]) -> Vec<(&'static str, Value)> {
    let (widget, plain) = (widget(event, earlier), |name| (name, Value::Null));
    match &event.action {
        Some(Act::Click) => vec![("tapOn", widget)],
        Some(Act::LongPress) => vec![("longPressOn", widget)],
        Some(Act::SwipeRight) => vec![("swipe", json!({"from": widget, "direction": "RIGHT"}))],
        Some(Act::SwipeUp) => vec![plain("scroll")],
        Some(Act::Type { text, clear, then }) => {
            let mut commands = vec![("tapOn", widget)];
            commands.extend(
                clear.then(|| ("eraseText", json!(event.get("text").chars().count().max(50)))),
            );
            // Maestro would run `${…}` as JavaScript.
            commands.push(("inputText", json!(text.replace("${", "\\${"))));
            commands.push(if *then == AfterTyping::Enter {
                ("pressKey", json!("Enter"))
            } else {
                plain("hideKeyboard")
            });
            commands
        }
        Some(Act::Back) => vec![plain("back")],
        Some(Act::Sleep(time)) => {
            vec![("waitForAnimationToEnd", json!({"timeout": time.as_millis()}))]
        }
        Some(Act::RestartApp) => vec![("launchApp", json!({"stopApp": false}))],
        Some(Act::Wait(oracle)) => {
            let selector = match &oracle.selector {
                Selector::Id(id) => json!({"id": literal(id)}),
                Selector::Description(value) | Selector::Path { value, whole: true, .. } => {
                    json!({"text": literal(value)})
                }
                Selector::Text(value) | Selector::Path { value, .. } => {
                    json!({"text": format!(".*{}.*", literal(value))})
                }
            };
            let state = if oracle.present { "visible" } else { "notVisible" };
            vec![(
                "extendedWaitUntil",
                json!({state: selector, "timeout": oracle.timeout.as_millis()}),
            )]
        }
        _ => Vec::new(),
    }
}

/// Maestro's `text` is also matched against a widget's description and hint.
fn widget(event: &Event, earlier: &[Event]) -> Value {
    let (id, nearby) = (event.resource_id(), event.get("nearby"));
    let keys: &[_] = match event.typed() {
        Some(_) if !id.is_empty() => &[],
        Some(_) => &["hint", "content-desc", "text"],
        None => &["text", "content-desc"],
    };
    let label = keys.iter().map(|key| event.get(key)).find(|label| !label.is_empty());
    let is_in_row =
        earlier.iter().filter_map(Event::typed).any(|typed| typed == nearby && !typed.is_empty());
    let parts = [
        (!id.is_empty()).then(|| ("id", json!(literal(&id)))),
        label.map(|label| ("text", json!(literal(label)))),
        (is_in_row && event.typed().is_none())
            .then(|| ("rightOf", json!({"text": literal(nearby)}))),
        (id.is_empty() && label.is_none() && !is_in_row)
            .then(|| ("below", json!({"text": literal(nearby)}))),
        event.keys.get("instance").map(|instance| ("index", instance.clone())),
    ];
    parts.into_iter().flatten().collect()
}

/// The regular expression for exactly `text`.
fn literal(text: &str) -> String {
    let escaped = |c| "\\^$.|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_in_a_flow() {
        let events = json!([
            {"event_type": "gui", "hint": "Cost ($)", "action": ["send_keys_and_enter", "a: ${b}\n- c"]},
            {"event_type": "gui", "class": "EMPTY_EVENT"},
            {"event_type": "gui", "resource-id": "bin", "nearby": "a: ${b}\n- c", "action": ["click"]},
            {"event_type": "oracle", "action": ["wait_until_text_invisible", 10, "text", "6.5"]},
        ]);
        let flow = flow("org.app", &Test::read(events.to_string().as_bytes()).unwrap());
        let expected = r#"appId: "org.app"
---
- launchApp: {"clearState":true}
# Type "a: ${b} - c" into "Cost ($)", then press Enter
- tapOn: {"text":"Cost \\(\\$\\)"}
- eraseText: 50
- inputText: "a: \\${b}\n- c"
- pressKey: "Enter"
# No counterpart
# Tap the widget `bin`
- tapOn: {"id":"bin","rightOf":{"text":"a: \\$\\{b\\}\n- c"}}
# Check that "6.5" is gone
- extendedWaitUntil: {"notVisible":{"text":".*6\\.5.*"},"timeout":10000}
"#;
        assert_eq!(flow, expected);
    }
}
