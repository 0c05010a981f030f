//! What a device and its JVM say to each other: a line of JSON each way. The app can write
//! anything in a reply, so none is trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

/// The first request.
#[derive(Serialize)]
pub(super) struct Boot<'a> {
    pub runtime: PathBuf,
    /// The folder that holds `data` and `storage`.
    pub root: PathBuf,
    /// `None` starts only the framework.
    pub app: Option<AppFiles>,
    pub phone: Option<&'a Phone>,
    pub wall_ms: i64,
    pub stable_density: u32,
    pub first_pid: u32,
}

#[derive(Serialize)]
pub(super) struct AppFiles {
    pub code: PathBuf,
    pub apks: PathBuf,
}

/// The device's settings, as they concern one app.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Phone {
    pub width: u32,
    pub height: u32,
    pub density: i32,
    pub rotation: u8,
    pub split: bool,
    pub locale: String,
    pub app_locale: String,
    pub night: bool,
    pub font_scale: f32,
    pub time_zone: String,
    pub hour_format: &'static str,
    pub network: &'static str,
    pub location: bool,
    pub do_not_disturb: bool,
    pub battery_saver: bool,
    pub exempt_from_doze: bool,
    pub animations: bool,
    pub always_finish: bool,
    pub granted: BTreeSet<String>,
    /// The permissions that the user has refused, and may be asked for again.
    pub explainable: BTreeSet<String>,
}

/// By method: the tags and messages to log at each of its calls.
pub(crate) type TraceLines = BTreeMap<String, Vec<(String, String)>>;

#[derive(Serialize)]
pub(super) struct Request<'a> {
    /// The app's time that passes first.
    pub pass_ms: u64,
    /// Only if it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone: Option<&'a Phone>,
    /// Starts noting methods afresh.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<&'a TraceLines>,
    #[serde(flatten)]
    pub command: &'a Command,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(crate) enum Command {
    Wait,
    Start {
        /// As Tandem's sender takes it.
        intent: serde_json::Value,
    },
    Front {
        in_front: bool,
    },
    /// Closes the permission prompt or the other app that is on top.
    CloseOther,
    Touch {
        from: (i32, i32),
        to: (i32, i32),
        millis: u64,
        /// How long the finger rests at its end.
        rest_millis: u64,
    },
    Key {
        code: u32,
    },
    Type {
        text: String,
        replace: bool,
    },
    /// `path` starts at the shared storage.
    Write {
        path: String,
        base64: String,
    },
    Crash,
    Kill {
        how: Kill,
    },
    Screenshot {
        width: i32,
        height: i32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kill {
    /// Its tasks go too.
    Stop,
    /// And all that the system keeps of it.
    Clear,
    /// Only if Android would kill it for want of memory.
    Background,
    Revoked,
}

/// The app's state after a request. The default is that of an app with no process and no task.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Reply {
    /// Why Android's parser refuses the APK.
    pub refusal: Option<String>,
    pub outcome: Option<Outcome>,
    /// Back to front.
    pub windows: Vec<Window>,
    /// Top first.
    pub activities: Vec<String>,
    pub in_front: bool,
    pub rotation: u8,
    pub resizable: bool,
    pub light_status_bar: bool,
    /// The action that another app was opened for.
    pub other_app: Option<String>,
    pub permission_request: Option<Vec<String>>,
    /// How much of the app's time passed beyond what was asked for.
    pub ahead_ms: u32,
    pub due_in_ms: Option<u64>,
    /// Ended processes have left a thread or too much memory, so this JVM must not be used again.
    pub worn: bool,
    pub events: Vec<Event>,
    /// Methods that have been entered since the trace began, and may not have been given before.
    pub methods: Vec<String>,
    /// Likewise, the extras that were asked of the shell's Intents.
    pub extras: Vec<String>,
    /// This many bytes of RGBA follow the line.
    pub pixel_bytes: u64,
    #[serde(skip)]
    pub pixels: Vec<u8>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Started,
    BroughtToFront,
    Unresolved,
    NoSuchActivity,
    NotExported,
    Requires(String),
    Typed,
    NoField,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Window {
    pub active: bool,
    /// In document order.
    pub nodes: Vec<Node>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Node {
    pub depth: usize,
    pub index: u16,
    pub bounds: [i16; 4],
    pub class: String,
    pub text: String,
    pub resource_id: String,
    pub description: String,
    pub hint: String,
    pub checkable: bool,
    pub checked: bool,
    pub clickable: bool,
    pub enabled: bool,
    pub focusable: bool,
    pub focused: bool,
    pub scrollable: bool,
    pub long_clickable: bool,
    pub password: bool,
    pub selected: bool,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Log {
        level: char,
        #[serde(deserialize_with = "short")]
        tag: String,
        message: String,
    },
    Toast {
        text: String,
    },
    Started {
        pid: u32,
    },
    Ended {
        reason: End,
    },
    Resumed {
        #[serde(deserialize_with = "short")]
        activity: String,
    },
    Relaunched {
        #[serde(deserialize_with = "short")]
        activity: String,
    },
    ChoseLocale {
        #[serde(deserialize_with = "short")]
        tag: String,
    },
    Crash {
        #[serde(deserialize_with = "short")]
        thread: String,
        #[serde(deserialize_with = "short")]
        exception: String,
        message: String,
        trace: Vec<String>,
    },
    NotResponding {
        reason: String,
        trace: Vec<String>,
    },
    /// The process failed for want of something.
    Unsupported {
        #[serde(deserialize_with = "short")]
        what: String,
        native_code: bool,
        trace: Vec<String>,
    },
    /// The app went without something, and runs on.
    Lacks {
        #[serde(deserialize_with = "short")]
        what: String,
    },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum End {
    Stopped,
    Exited,
    Crashed,
    NotResponding,
    Unsupported,
}

/// A name that is repeated in many lines of the log, and must fit in one.
fn short<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let text = String::deserialize(from)?;
    Ok(text[..text.floor_char_boundary(300)].to_owned())
}
