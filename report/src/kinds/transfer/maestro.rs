//! A test as a flow for Maestro.

use serde_json::{Value, json};
use tandem_shared::{
    flow::write::{FlowWriter, literal},
    gui_test::{Act, AfterTyping, Event, Selector},
    kinds::transfer::Row,
};

pub(super) fn flow(package: &str, rows: &[Row]) -> String {
    let mut flow = FlowWriter::new(package);
    flow.command("launchApp", json!({"clearState": true}));
    for Row { target, selector, .. } in rows {
        flow.comment(&target.to_string());
        add(
            &mut flow,
            target,
            selector.as_ref().map_or_else(|| by_keys(target), |it| it.to_value()),
        );
    }
    flow.finish()
}

fn add(flow: &mut FlowWriter, event: &Event, widget: Value) {
    match &event.action {
        Some(Act::Click) => flow.command("tapOn", widget),
        Some(Act::LongPress) => flow.command("longPressOn", widget),
        Some(Act::SwipeRight) => flow.command("swipe", json!({"from": widget, "direction": "RIGHT"})),
        Some(Act::SwipeUp) => flow.command("scroll", Value::Null),
        Some(Act::Type { text, clear, then }) => {
            if *clear {
                flow.replace_text(widget, event.get("text").chars().count(), text);
            } else {
                flow.command("tapOn", widget);
                flow.command("inputText", json!(text));
            }
            match then {
                AfterTyping::Enter => flow.command("pressKey", json!("Enter")),
                _ => flow.hide_keyboard(),
            }
        }
        Some(Act::Back) => flow.command("back", Value::Null),
        // Maestro has no command that only sleeps.
        Some(Act::Sleep(time)) => flow.command(
            "extendedWaitUntil",
            json!({"visible": {"id": "never_shown"}, "timeout": time.as_millis(), "optional": true}),
        ),
        Some(Act::RestartApp) => flow.command("launchApp", json!({"stopApp": false})),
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
            flow.command("extendedWaitUntil", json!({state: selector, "timeout": oracle.timeout.as_millis()}));
        }
        None => {}
    }
}

/// For a step that was not played, or whose widget has neither an id nor a label.
fn by_keys(event: &Event) -> Value {
    let id = event.resource_id();
    let keys: &[_] = match event.typed() {
        Some(_) if !id.is_empty() => &[],
        Some(_) => &["hint", "content-desc", "text"],
        None => &["text", "content-desc"],
    };
    let label = keys.iter().map(|key| event.get(key)).find(|label| !label.is_empty());
    let parts = [
        (!id.is_empty()).then(|| ("id", json!(literal(&id)))),
        label.map(|label| ("text", json!(literal(label)))),
        (id.is_empty() && label.is_none())
            .then(|| ("below", json!({"text": literal(event.get("nearby"))}))),
    ];
    parts.into_iter().flatten().collect()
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
        let test = tandem_shared::gui_test::Test::read(events.to_string().as_bytes()).unwrap();
        let row = |target| serde_json::from_value(json!({"target": target})).unwrap();
        let mut rows: Vec<Row> = test.events.iter().map(row).collect();
        rows[2].selector = serde_json::from_value(json!({"id": "bin", "index": 2})).unwrap();
        let flow = flow("org.app", &rows);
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
- tapOn: {"id":"bin","index":2}
# Check that "6.5" is gone
- extendedWaitUntil: {"notVisible":{"text":".*6\\.5.*"},"timeout":10000}
"#;
        assert_eq!(flow, expected);
    }
}
