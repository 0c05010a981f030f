//! Tandem's sender of Intents, as `app_process` runs it. Its source is in `jvm/`.

use serde_json::Value;

use super::intent::Request;
use super::{Call, Reply, am};
use crate::android::apk;
use crate::ui::{Extra, Intent};

pub(super) const CLASS: &str = "tandem.sender.Send";

pub(super) async fn run(call: &Call<'_>, json: &str) -> Reply {
    let read = |path| call.device.android().files.read(&call.path(path), call.root).ok();
    let has_jar = call.classpath.and_then(read).is_some_and(|jar| apk::has_class(&jar, CLASS));
    // The runtime of a JVM device has the sender's classes in it.
    if !has_jar && call.device.config.jvm.is_none() {
        return Reply::error(134, "Aborted");
    }
    match serde_json::from_str(json).ok().and_then(intent) {
        Some(intent) => {
            am::start(call, &Request { intent, wait: true, stop_first: true, ..Request::default() })
                .await
        }
        None => Reply::line("Error: org.json.JSONException: this is no Intent"),
    }
}

fn intent(json: Value) -> Option<Intent> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let list = |key: &str| json.get(key).and_then(Value::as_array).into_iter().flatten();
    let field = |key: &str| json.get(key).and_then(text);
    let mut intent = Intent {
        package: Some(field("package")?),
        activity: Some(field("activity")?),
        action: field("action"),
        categories: list("categories").map(text).collect::<Option<_>>()?,
        data: field("data"),
        mime_type: field("mime_type"),
        ..Intent::default()
    };
    for one in list("extras") {
        let kind = text(one.get("type")?)?;
        let value = extra(kind.split(['[', ' ']).next()?, one.get("value")?)?;
        intent.put(one.get("key")?.as_str()?, kind, value);
    }
    Some(Intent { described: Some(json), ..intent })
}

/// A simulated app cannot look into a Bundle.
fn extra(element: &str, value: &Value) -> Option<Extra> {
    Some(match (element, value) {
        (_, Value::Null) => Extra::Null,
        ("Bundle", _) => Extra::List(Vec::new()),
        (_, Value::Array(items)) => {
            Extra::List(items.iter().map(|item| extra(element, item)).collect::<Option<_>>()?)
        }
        ("boolean", _) => Extra::Bool(value == "true"),
        ("String" | "Uri" | "ComponentName" | "ParcelUuid", _) => {
            Extra::Text(value.as_str()?.into())
        }
        _ => Extra::Number(value.as_str()?.parse().ok()?),
    })
}
