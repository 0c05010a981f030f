//! Writes flows for Maestro, in which text from an app stays text.

use serde_json::{Value, json};

use super::Selector;

/// The lines of a flow.
pub struct FlowWriter(String);

/// YAML 1.1, which Maestro reads, ends a line at these too, or refuses them.
fn is_special(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// JSON is YAML too, and quotes any text. Maestro would run `${…}` as JavaScript.
fn yaml(value: &Value) -> String {
    let escaped = |c| if is_special(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    value.to_string().replace("${", "\\\\${").chars().map(escaped).collect()
}

impl FlowWriter {
    pub fn new(package: &str) -> Self {
        Self(format!("appId: {}\n---\n", yaml(&json!(package))))
    }

    pub fn comment(&mut self, text: &str) {
        self.0 += &format!("# {}\n", text.replace(is_special, " "));
    }

    /// `argument` is null for a command that has none.
    pub fn command(&mut self, name: &str, argument: Value) {
        self.0 += &match argument {
            Value::Null => format!("- {name}\n"),
            argument => format!("- {name}: {}\n", yaml(&argument)),
        };
    }

    /// Replaces the content of `field`, which holds `length` characters.
    pub fn replace_text(&mut self, field: Value, length: usize, text: &str) {
        self.command("tapOn", field);
        self.command("eraseText", json!(length.max(50)));
        self.command("inputText", json!(text));
    }

    /// Types the value of Maestro's variable `name`.
    pub fn type_variable(&mut self, name: &str) {
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "");
        self.0 += &format!("- inputText: ${{{name}}}\n");
    }

    /// On Android, `hideKeyboard` alone presses Back even if no keyboard is open.
    pub fn hide_keyboard(&mut self) {
        let when = json!({"visible": {"id": ".*inputmethod.*:id/.*"}});
        self.command("runFlow", json!({"when": when, "commands": ["hideKeyboard"]}));
    }

    pub fn finish(self) -> String {
        self.0
    }
}

/// The regular expression for exactly `text`.
pub fn literal(text: &str) -> String {
    let escaped = |c| "\\^$.|?*+()[]{}".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

impl Selector {
    /// As the argument of a command.
    pub fn to_value(&self) -> Value {
        fn prune(value: &mut Value) {
            if let Value::Object(keys) = value {
                keys.retain(|_, it| !it.is_null() && *it != json!([]));
                keys.values_mut().for_each(prune);
            }
        }
        let mut value = json!(self);
        prune(&mut value);
        value
    }
}
