//! Starts a hosted app's activities from outside it.

use serde_json::{Value, json};

use super::events;
use crate::jvm::protocol::{Command, Outcome};
use crate::ui::{Death, Display, Extra, Intent, LaunchState, StartError, Started};

impl Display {
    /// The hosted app that `intent` is for. One that names no app is for the app that has a JVM,
    /// unless an app of the system takes it.
    pub(in crate::ui) fn hosted_for(&self, intent: &Intent) -> Option<String> {
        let mut hosted = self.hosted_packages().into_iter();
        match &intent.package {
            Some(named) => hosted.find(|package| package == named),
            None if self.find_screen(intent).is_ok() => None,
            None => {
                hosted.max_by_key(|it| self.hosted(it).is_some_and(|it| it.jvm.phone().is_some()))
            }
        }
    }

    pub(in crate::ui) fn start_hosted(
        &mut self,
        package: &str,
        intent: &Intent,
    ) -> Result<Started, StartError> {
        let was_running = self.pid(package).is_some();
        if let Err(error) = self.wake(package) {
            self.absorb(package, events::of_failure(error), Death::Crashed);
        }
        let outcome = self.tell(package, &Command::Start { intent: for_jvm(package, intent) });
        self.close_settled_request(package);
        let brought_to_front = match outcome {
            Some(Outcome::Unresolved) => return Err(StartError::Unresolved),
            Some(Outcome::NoSuchActivity) => return Err(StartError::NoSuchActivity),
            Some(Outcome::NotExported) => return Err(StartError::NotExported),
            Some(Outcome::Requires(permission)) => return Err(StartError::Requires(permission)),
            outcome => outcome == Some(Outcome::BroughtToFront),
        };
        let state = match was_running {
            _ if self.pid(package).is_none() => LaunchState::Died,
            false => LaunchState::Cold,
            true if brought_to_front => LaunchState::Hot,
            true => LaunchState::Warm,
        };
        let (package, activity) = (package.to_owned(), self.class_of(package, "main"));
        Ok(Started { package, activity, state, brought_to_front, drawn_at: self.now })
    }
}

fn for_jvm(package: &str, intent: &Intent) -> Value {
    if let Some(described) = &intent.described {
        return described.clone();
    }
    let Intent { activity, action, data, mime_type, categories, extras, extra_types, .. } = intent;
    let extra =
        |(key, value)| json!({"key": key, "type": extra_types.get(key), "value": json(value)});
    let extras = (!extras.is_empty()).then(|| Value::from_iter(extras.iter().map(extra)));
    json!({
        "package": package, "activity": activity, "action": action, "data": data,
        "mime_type": mime_type, "categories": categories, "extras": extras,
    })
}

/// Numbers go as text, since JSON has none for infinity.
fn json(extra: &Extra) -> Value {
    match extra {
        Extra::Null => Value::Null,
        Extra::Bool(value) => value.to_string().into(),
        Extra::Number(number) => number.to_string().replace("inf", "Infinity").into(),
        Extra::Text(text) => text.clone().into(),
        Extra::List(items) => items.iter().map(json).collect(),
    }
}
