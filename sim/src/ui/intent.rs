//! Requests to start an activity, and how they end.

use std::collections::BTreeMap;

/// A request to start an activity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    /// The package, from `-n` or `-p`.
    pub package: Option<String>,
    /// The class from `-n`, in full or starting with a dot.
    pub activity: Option<String>,
    /// The action.
    pub action: Option<String>,
    /// The categories.
    pub categories: Vec<String>,
    /// The data URI.
    pub data: Option<String>,
    /// The MIME type.
    pub mime_type: Option<String>,
    /// The extras, by key.
    pub extras: BTreeMap<String, Extra>,
    /// The Java type of each extra, such as `long`, `Uri`, `int[]` or `String list`.
    pub extra_types: BTreeMap<String, String>,
    /// The whole of it, if it was given to Tandem's sender.
    pub described: Option<serde_json::Value>,
}

impl Intent {
    /// What the launcher sends when the icon of `package` is tapped.
    pub fn launcher(package: &str) -> Self {
        Self {
            package: Some(package.into()),
            action: Some("android.intent.action.MAIN".into()),
            categories: vec!["android.intent.category.LAUNCHER".into()],
            ..Self::default()
        }
    }

    pub(crate) fn put(&mut self, key: &str, kind: String, value: Extra) {
        self.extras.insert(key.to_owned(), value);
        self.extra_types.insert(key.to_owned(), kind);
    }

    /// Whether it asks for the launcher's activity, if it names none.
    pub(super) fn is_main(&self) -> bool {
        self.action.as_deref().is_none_or(|action| action == "android.intent.action.MAIN")
    }
}

/// The value of an intent extra.
#[derive(Clone, Debug, PartialEq)]
pub enum Extra {
    /// A null string.
    Null,
    /// A boolean.
    Bool(bool),
    /// An int, long, float or double.
    Number(f64),
    /// A string, URI or component name.
    Text(String),
    /// An array or `ArrayList`.
    List(Vec<Extra>),
}

/// An activity that was started or brought back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Started {
    /// The package.
    pub package: String,
    /// The full class of the activity now on top of the task.
    pub activity: String,
    /// How much had to be created.
    pub state: LaunchState,
    /// Whether an existing task was merely brought to the front, which `am start` warns of.
    pub brought_to_front: bool,
    /// When its first frame is complete, on the monotonic clock.
    pub drawn_at: u64,
}

/// The `LaunchState` of `am start -W`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchState {
    /// The process was started.
    Cold,
    /// The activity was created in a running process.
    Warm,
    /// The activity was still alive.
    Hot,
    /// The app died before it drew anything.
    Died,
}

/// Why nothing started.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    /// The named component is not installed.
    #[error("the activity class does not exist")]
    NoSuchActivity,
    /// No activity accepts the intent.
    #[error("no activity accepts the intent")]
    Unresolved,
    /// The activity is private to its app.
    #[error("the activity is not exported")]
    NotExported,
    /// The shell lacks the permission that the activity asks of its callers.
    #[error("the activity requires {0}")]
    Requires(String),
}
