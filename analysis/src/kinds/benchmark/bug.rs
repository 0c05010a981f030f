//! A known bug, from its three files.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tandem_shared::{
    campaign::FileRef,
    kinds::benchmark::{Bug, BugRef, Event, Transition},
    text::{self, TextError},
};

use super::{
    automaton::{Automaton, AutomatonError},
    event::EventId,
    jflap,
    signature::Signature,
};

/// The largest of a bug's files, and the largest time file.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// A bug's files, by name or by content. Each may be missing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BugFiles<T> {
    pub automaton: Option<T>,
    pub configuration: Option<T>,
    pub stack: Option<T>,
}

impl<'a> BugFiles<&'a FileRef> {
    /// The files that a campaign gives for a bug.
    pub fn of(bug: &'a BugRef) -> Self {
        let BugRef { automaton, configuration, stack, .. } = bug;
        Self {
            automaton: automaton.as_ref(),
            configuration: configuration.as_ref(),
            stack: stack.as_ref(),
        }
    }
}

impl<T> BugFiles<T> {
    /// The automaton, the configuration and the stack.
    pub fn all(self) -> [Option<T>; 3] {
        [self.automaton, self.configuration, self.stack]
    }

    /// The same files in another form.
    pub fn try_map<U, E>(self, mut map: impl FnMut(T) -> Result<U, E>) -> Result<BugFiles<U>, E> {
        Ok(BugFiles {
            automaton: self.automaton.map(&mut map).transpose()?,
            configuration: self.configuration.map(&mut map).transpose()?,
            stack: self.stack.map(&mut map).transpose()?,
        })
    }
}

/// Why a bug's files cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum BugError {
    #[error("it has no automaton, configuration or crash stack")]
    NoFiles,
    #[error("its {0} is refused: {1}")]
    Text(&'static str, TextError),
    #[error("its automaton is refused: {0}")]
    Automaton(#[from] AutomatonError),
    #[error("its configuration is not valid: {0}")]
    Configuration(#[from] serde_json::Error),
    #[error("its configuration gives methods to `{0}`, which is no event of its automaton")]
    NoSuchEvent(String),
    #[error(
        "its configuration names methods, but none for event {0}, which could then never happen"
    )]
    NoMethods(String),
}

/// The rest of the file is for display, or is stale.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration {
    events: Option<BTreeMap<String, BTreeMap<String, Value>>>,
    warnings: Option<BTreeMap<String, Value>>,
    all_events_happened: Value,
}

/// An event that the device logs whenever a method is called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MethodEvent {
    /// Such as `org.example.Main.onCreate`.
    pub method: String,
    /// To be logged under [`super::EVENT_TAG`].
    pub message: String,
}

impl Configuration {
    fn method_events(&self, alphabet: &[EventId]) -> Result<Vec<MethodEvent>, BugError> {
        let (mut events, mut silent) = (Vec::new(), alphabet.to_vec());
        for (key, fields) in self.events.iter().flatten() {
            let Some((_, given)) =
                fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("methods"))
            else {
                continue;
            };
            let id = EventId::parse(key.as_bytes()).filter(|id| alphabet.contains(id));
            let id = id.ok_or_else(|| BugError::NoSuchEvent(key.clone()))?;
            for method in Vec::<String>::deserialize(given)? {
                silent.retain(|other| *other != id);
                events.push(MethodEvent { message: format!("Event {id}: {method}"), method });
            }
        }
        match silent.first().filter(|_| !events.is_empty()) {
            Some(id) => Err(BugError::NoMethods(id.to_string())),
            None => Ok(events),
        }
    }

    fn describe(&self, id: EventId) -> Event {
        fn of<T>(table: &Option<BTreeMap<String, T>>, id: EventId) -> Option<&T> {
            let mut entries = table.iter().flatten();
            entries.find(|(key, _)| EventId::parse(key.as_bytes()) == Some(id)).map(|entry| entry.1)
        }
        let field = |name| wording(of(&self.events, id)?.get(name)?);
        Event {
            id: id.to_string(),
            info: field("info"),
            reason: field("reason"),
            dependency: field("dependency"),
            warning: of(&self.warnings, id).and_then(wording),
        }
    }
}

fn wording(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    }
}

/// A bug that runs can be held against.
pub struct KnownBug {
    pub(super) about: Bug,
    pub(super) automaton: Option<Automaton>,
    pub(super) signature: Option<Signature>,
    /// What cannot be said of any run, for want of a file.
    pub(super) notes: Vec<String>,
    /// Empty if the app logs its events by itself.
    pub method_events: Vec<MethodEvent>,
}

impl KnownBug {
    /// Bug `number` of `app`.
    pub fn new(app: &str, number: &str, files: &BugFiles<Vec<u8>>) -> Result<Self, BugError> {
        if *files == BugFiles::default() {
            return Err(BugError::NoFiles);
        }
        let automaton = text(&files.automaton, "automaton")?.map(|xml| {
            let (states, edges) = jflap::read(&xml)?;
            Automaton::new(states, edges)
        });
        let automaton = automaton.transpose()?;
        let configuration = text(&files.configuration, "configuration")?;
        let configuration = configuration.map(|json| serde_json::from_str(&json)).transpose()?;
        let configuration: Configuration = configuration.unwrap_or_default();
        let signature = text(&files.stack, "crash stack")?.and_then(|it| Signature::derive(&it));

        let mut about = Bug {
            app: app.to_owned(),
            bug: format!("#{number}"),
            all_events_happened: wording(&configuration.all_events_happened),
            signature: signature.as_ref().map(|it| it.strings.clone()).unwrap_or_default(),
            ..Bug::default()
        };
        let mut notes = Vec::new();
        match &automaton {
            Some(Automaton { drawn, edges, alphabet, .. }) => {
                about.events = alphabet.iter().map(|&id| configuration.describe(id)).collect();
                about.states.clone_from(drawn);
                about.transitions.extend(edges.iter().map(|edge| Transition {
                    from: edge.from,
                    to: edge.to,
                    event: edge.event.map(|id| id.to_string()),
                }));
            }
            None => notes.push("The bug has no automaton, so there is no coverage or distance."),
        }
        if signature.is_none() {
            notes.push("The bug has no crash stack with Java frames, so no trace can match it.");
        }
        let alphabet: Vec<_> = automaton.iter().flat_map(|it| &it.alphabet).copied().collect();
        let method_events = configuration.method_events(&alphabet)?;
        let notes = notes.into_iter().map(Into::into).collect();
        Ok(Self { about, automaton, signature, notes, method_events })
    }

    /// What reports show of it.
    pub fn about(&self) -> &Bug {
        &self.about
    }
}

fn text(file: &Option<Vec<u8>>, what: &'static str) -> Result<Option<String>, BugError> {
    let read =
        |bytes| text::read_lossy(bytes, MAX_FILE_BYTES).map_err(|why| BugError::Text(what, why));
    // Callers cut a file one byte past the limit, and UTF-16 that is cut there shrinks to fit it.
    if file.as_ref().is_some_and(|bytes| bytes.len() > MAX_FILE_BYTES) {
        return Err(BugError::Text(what, TextError::TooLarge(MAX_FILE_BYTES)));
    }
    file.as_deref().map(read).transpose()
}
