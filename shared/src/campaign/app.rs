//! The app under test, and how it is made ready.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::Path,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{blob::BlobId, kinds::benchmark::BugRef, screen::Node};

/// Set-up steps can read only the agent's environment variables that start with this.
pub const SECRET_PREFIX: &str = "TANDEM_SECRET_";

/// A secret's name or a serial as it is spelt in the name of a variable.
pub fn variable_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_uppercase()
}

/// A file: a path, relative to the campaign file, or `sha256:HEX` once it is uploaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct FileRef(pub String);

impl FileRef {
    /// Its address in the artifact store, if it has been uploaded.
    pub fn blob(&self) -> Option<BlobId> {
        self.0.strip_prefix("sha256:")?.parse().ok()
    }

    /// Its path on the submitter's machine, if it has not.
    pub fn path(&self) -> Option<&Path> {
        self.blob().is_none().then(|| Path::new(&self.0))
    }
}

impl From<BlobId> for FileRef {
    fn from(id: BlobId) -> Self {
        Self(format!("sha256:{id}"))
    }
}

/// An app to test. Give `apk`, or `package` if it is on the devices already.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct App {
    /// The APK to install, the base APK of a split app, an `.apks` archive or an `.aab` bundle.
    pub apk: Option<FileRef>,
    /// The split APKs that go with `apk`.
    pub splits: Vec<FileRef>,
    /// R8's or ProGuard's `mapping.txt` for `apk`. Stack traces and coverage then have the source's names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mapping: Option<FileRef>,
    /// The Java packages or classes whose methods count as coverage on JVM devices. `"*"` is all, and an
    /// empty list is none. Left out: the app's own packages, going by its id and its launcher.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Vec<String>>,
    /// The package name. Read from the APK if there is one.
    pub package: Option<String>,
    /// The activity to start, if not the launcher's.
    pub activity: Option<String>,
    /// Reset by stopping the app, not by clearing its data, so that a login survives.
    pub keep_data: bool,
    /// Files to put on each device first.
    pub push: Vec<PushedFile>,
    /// What to do after each reset before testing begins, such as logging in.
    pub setup: Option<Setup>,
    /// Maestro flows, or tests in CraftDroid's format. A `settings` campaign plays these, and no events of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<FileRef>,
    /// Values for the variables of its flows. They are stored with the campaign.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    /// The names of the secrets that its flows type. Tandem fills this in.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub secrets: BTreeSet<String>,
    /// Deep links from which a `settings` campaign also explores, beside those of the manifest.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<String>,
    /// Keep the app's last log lines with each finding. Left out: only if the app has no secrets and
    /// no `keep_data`, since a log may hold an account's tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_log: Option<bool>,
    /// Widgets and links that must never be touched, such as Pay or Delete account. Where an entry matches
    /// nothing on a screen, the widgets that are close to it are not touched either.
    pub never_tap: Vec<WidgetPattern>,
    /// For the kind `benchmark`: its known bug. Left out: the one whose files lie beside `apk`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bug: Option<BugRef>,
}

/// A file for the device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PushedFile {
    /// The file to push.
    pub file: FileRef,
    /// Its whole path on the device, under `/sdcard/`.
    pub to: String,
}

/// Steps that bring a freshly started app to where testing begins.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Setup {
    /// Played in order, unless `until` is already on the screen.
    pub steps: Vec<SetupStep>,
    /// A widget that shows that the steps worked. It may be left out if the last step is a flow,
    /// whose last assertion then takes its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<WidgetPattern>,
}

/// One set-up step. Each waits for its widget to appear.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum SetupStep {
    /// Tap a widget.
    Tap(WidgetPattern),
    /// Tap a widget if it is there.
    TapIfShown(WidgetPattern),
    /// Type plain text into a field.
    Type { into: WidgetPattern, text: String },
    /// Type the value of `TANDEM_SECRET_<NAME>_<SERIAL>` in the agent's environment, or else of
    /// `TANDEM_SECRET_<NAME>`.
    TypeSecret { into: WidgetPattern, name: String },
    /// Wait for a widget.
    WaitFor(WidgetPattern),
    /// Press a key.
    Press(Key),
    /// Play a test in CraftDroid's format, with its oracles.
    Test(FileRef),
    /// Play a Maestro flow.
    Flow(FileRef),
    /// Open a deep link.
    Open(String),
}

/// An instruction that a person could follow.
impl fmt::Display for SetupStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tap(widget) => write!(f, "Tap \"{}\"", widget.0),
            Self::TapIfShown(widget) => write!(f, "Tap \"{}\" if it is shown", widget.0),
            // The text may be a password, and these words go into comments and trackers.
            Self::Type { into, .. } => write!(f, "Type the campaign's text into \"{}\"", into.0),
            Self::TypeSecret { into, name } => {
                write!(f, "Type the secret {name} into \"{}\"", into.0)
            }
            Self::WaitFor(widget) => write!(f, "Wait for \"{}\"", widget.0),
            Self::Press(key) => write!(f, "Press {key:?}"),
            Self::Test(_) => f.write_str("Play the campaign's set-up test"),
            Self::Flow(_) => f.write_str("Play the campaign's set-up flow"),
            Self::Open(link) => write!(f, "Open the link {link}"),
        }
    }
}

/// A key of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Back,
    Home,
    Enter,
}

/// Picks out widgets: `id:NAME` by resource id, and anything else by whole text, description or
/// hint, in any letter case and any spelling that looks the same. `*` stands for any run of characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct WidgetPattern(pub String);

impl WidgetPattern {
    /// Whether it picks out `node`.
    pub fn matches(&self, node: &Node) -> bool {
        match self.0.strip_prefix("id:") {
            Some(id) => {
                wildcard_match(id, node.short_id()) || wildcard_match(id, &node.resource_id)
            }
            None => [&node.text, &node.description, &node.hint]
                .iter()
                // Flutter joins the labels of one widget with line breaks.
                .any(|label| {
                    wildcard_match(&self.0, label)
                        || label.lines().any(|line| wildcard_match(&self.0, line))
                }),
        }
    }
}

impl fmt::Display for WidgetPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}

/// Whether all of `text` fits `pattern` once both are [`folded`], where `*` is any run of
/// characters. Empty text fits nothing.
pub fn wildcard_match(pattern: &str, text: &str) -> bool {
    !text.is_empty()
        && wildmatch::WildMatchPattern::<'*', '\0'>::new(&folded(pattern)).matches(&folded(text))
}

/// One spelling for all texts that look the same, letter case aside.
pub fn folded(text: &str) -> String {
    let plain = |c| match c {
        '‘' | '’' | '‚' | 'ʼ' | '`' | '´' | '′' => Some('\''),
        '“' | '”' | '„' => Some('"'),
        '‐'..='―' | '−' => Some('-'),
        // Soft hyphens, joiners, marks of direction and variation selectors are not drawn.
        '\u{ad}'
        | '\u{61c}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{fe00}'..='\u{fe0f}'
        | '\u{feff}' => None,
        c => Some(c),
    };
    // By way of capitals, since a button in capitals turns ß into SS, and both Turkish i's into I's.
    let text = text.chars().filter_map(plain).nfkc().collect::<String>().to_uppercase();
    let text = text.replace('İ', "I").to_lowercase().replace('ς', "σ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl App {
    /// Whether its set-up types a secret.
    pub fn signs_in(&self) -> bool {
        self.setup.iter().flat_map(|setup| &setup.steps).any(|step| match step {
            SetupStep::TypeSecret { .. } => true,
            SetupStep::Flow(_) => !self.secrets.is_empty(),
            _ => false,
        })
    }

    /// The names of all the secrets that it needs.
    pub fn secret_names(&self) -> impl Iterator<Item = &String> {
        let steps = self.setup.iter().flat_map(|setup| &setup.steps);
        self.secrets.iter().chain(steps.filter_map(|step| match step {
            SetupStep::TypeSecret { name, .. } => Some(name),
            _ => None,
        }))
    }

    /// Whether findings get the app's last log lines.
    pub fn keeps_log(&self) -> bool {
        self.keep_log.unwrap_or(!self.keep_data && self.secret_names().next().is_none())
    }

    /// Every file that it refers to.
    pub fn files(&self) -> impl Iterator<Item = &FileRef> {
        let pushed = self.push.iter().map(|pushed| &pushed.file);
        let of_bug = self.bug.iter().flat_map(BugRef::files);
        let build = self.apk.iter().chain(&self.splits).chain(&self.mapping);
        build.chain(pushed).chain(self.test_files()).chain(of_bug)
    }

    /// The files that are tests: its own, and those among its set-up steps.
    pub fn test_files(&self) -> impl Iterator<Item = &FileRef> {
        let steps = self.setup.iter().flat_map(|setup| &setup.steps);
        self.tests.iter().chain(steps.filter_map(|step| match step {
            SetupStep::Test(file) | SetupStep::Flow(file) => Some(file),
            _ => None,
        }))
    }

    /// Every file that it refers to, so that paths can be replaced.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut FileRef> {
        let pushed = self.push.iter_mut().map(|pushed| &mut pushed.file);
        let of_bug = self.bug.iter_mut().flat_map(BugRef::files_mut);
        let steps = self.setup.iter_mut().flat_map(|setup| &mut setup.steps);
        let tests = self.tests.iter_mut().chain(steps.filter_map(|step| match step {
            SetupStep::Test(file) | SetupStep::Flow(file) => Some(file),
            _ => None,
        }));
        let build = self.apk.iter_mut().chain(&mut self.splits).chain(&mut self.mapping);
        build.chain(pushed).chain(tests).chain(of_bug)
    }
}
