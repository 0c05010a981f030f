//! The `benchmark` kind: tools against known bugs.

mod clues;

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KindTable;
use crate::{
    blob::BlobId,
    campaign::{
        App, Campaign, CampaignError, Cell, FileRef,
        check::{once_each, within, wrong},
        wildcard_match,
    },
};
pub use clues::*;

/// The names of Tandem's own explorer among the tools: with the campaign's policy, and with random input.
pub const EXPLORERS: [&str; 2] = ["tandem", "tandem-random"];
const REPEATS: u64 = 5;
/// For installing, logging in, cleaning up and uploading, around each run.
const OVERHEAD: Duration = Duration::from_mins(30);

/// The `[benchmark]` table of a campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Benchmark {
    /// The tools to compare: `monkey`, `tandem`, `tandem-random`, and those that agents declare.
    pub tools: Vec<String>,
    /// How long each run of a tool lasts.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub time_limit: Duration,
    /// A folder laid out as Themis is. Each instrumented APK in it is tested, with what `app` says.
    pub bug_set: Option<FileRef>,
    /// The login script, as agents name it, for the bugs that fit a pattern such as `nextcloud#*`.
    pub logins: BTreeMap<String, String>,
}

/// The known bug of an app in a `benchmark` campaign.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BugRef {
    /// The app's name and the bug's number, such as `AnkiDroid#4707`.
    pub name: String,
    /// Its automaton, saved by JFLAP.
    pub automaton: Option<FileRef>,
    /// The JSON file that describes its events.
    pub configuration: Option<FileRef>,
    /// Its crash stack.
    pub stack: Option<FileRef>,
}

impl BugRef {
    /// The app's name and the number, if both can be part of a file's name.
    pub fn parts(&self) -> Option<(&str, &str)> {
        let (app, number) = self.name.split_once('#')?;
        let is_number =
            (1..=12).contains(&number.len()) && number.bytes().all(|b| b.is_ascii_digit());
        (is_plain_name(app, 64) && is_number).then_some((app, number))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &FileRef> {
        [&self.automaton, &self.configuration, &self.stack].into_iter().flatten()
    }

    pub(crate) fn files_mut(&mut self) -> impl Iterator<Item = &mut FileRef> {
        [&mut self.automaton, &mut self.configuration, &mut self.stack].into_iter().flatten()
    }
}

fn is_plain_name(name: &str, longest: usize) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    name.len() <= longest
        && name.starts_with(is_alphanumeric)
        && name.ends_with(is_alphanumeric)
        && name.chars().all(|c| is_alphanumeric(c) || "._-".contains(c))
}

/// What an agent can have and a campaign can name. Agents give their devices a label for each, and
/// a cell's selector asks for it, so the coordinator needs to know of neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Tool,
    Login,
}

impl Offer {
    /// The label of a device whose agent has this under `name`.
    pub fn label(self, name: &str) -> (String, String) {
        let kind = if self == Self::Tool { "tool" } else { "login" };
        (format!("{kind}.{name}"), "yes".to_owned())
    }

    /// Whether `key` is that of such a label.
    pub fn is_label(key: &str) -> bool {
        [Self::Tool, Self::Login].iter().any(|offer| key.starts_with(&offer.label("").0))
    }

    /// Why `name` cannot be that of a tool or a login script, if it cannot.
    pub fn fault_in(name: &str) -> Option<String> {
        // A result folder's name is read back by these two words.
        let is_fit = is_plain_name(name, 32) && !name.contains(".result") && !name.contains(".apk");
        (!is_fit).then(|| {
            format!("has the name `{name}`; use up to 32 letters and digits, with `.`, `_` or `-` between")
        })
    }
}

impl Default for Benchmark {
    fn default() -> Self {
        Self {
            tools: Vec::new(),
            time_limit: Duration::from_hours(6),
            bug_set: None,
            logins: BTreeMap::new(),
        }
    }
}

impl Benchmark {
    /// The name of the app's login script. Of several patterns that fit, the longest decides.
    pub fn login_of(&self, app: &App) -> Option<&str> {
        let name = &app.bug.as_ref()?.name;
        let fitting = self.logins.iter().filter(|(pattern, _)| wildcard_match(pattern, name));
        fitting.max_by_key(|(pattern, _)| pattern.len()).map(|(_, login)| login.as_str())
    }

    /// The least `attempt_timeout` for shards of so many runs.
    pub fn shard_time(&self, runs: u32) -> Duration {
        self.time_limit.saturating_add(OVERHEAD).saturating_mul(runs)
    }
}

impl KindTable for Benchmark {
    fn check(&self, campaign: &Campaign) -> Result<(), CampaignError> {
        if self.tools.is_empty() {
            return wrong(
                "benchmark.tools",
                "is missing; name some, such as [\"monkey\", \"tandem\"]",
            );
        }
        within("benchmark.tools' length", self.tools.len() as u64, 1..=64)?;
        once_each("benchmark.tools", &self.tools)?;
        if let Some(fault) = self.tools.iter().find_map(|name| Offer::fault_in(name)) {
            return wrong("benchmark.tools", fault);
        }
        if let Some(fault) = self.logins.values().find_map(|name| Offer::fault_in(name)) {
            return wrong("benchmark.logins", fault);
        }
        if !(Duration::from_secs(1)..=Duration::from_hours(7 * 24)).contains(&self.time_limit) {
            return wrong("benchmark.time_limit", "must be from a second to a week");
        }
        let needed = self.shard_time(campaign.scheduling.runs_per_shard);
        if campaign.scheduling.attempt_timeout < needed {
            let needed = humantime_serde::re::humantime::format_duration(needed);
            return wrong(
                "scheduling.attempt_timeout",
                format!("is too short for a shard's runs; make it at least {needed}"),
            );
        }
        if self.bug_set.is_some() {
            return wrong(
                "benchmark.bug_set",
                "is read by `tandem submit`; give each app its `bug`",
            );
        }
        let unbound = self.tools.iter().find(|tool| !EXPLORERS.contains(&tool.as_str()));
        let mut names = Vec::new();
        for app in campaign.all_apps() {
            if let Some(tool) = unbound.filter(|_| !app.never_tap.is_empty()) {
                let problem = format!(
                    "cannot hold for `{tool}`, which taps whatever it likes; leave out the one or the other"
                );
                return wrong("app.never_tap", problem);
            }
            match &app.bug {
                None => return wrong("app.bug", "is missing; give it, or an APK of a bug set"),
                Some(bug) if bug.parts().is_none() => {
                    let problem = format!("is `{}`; expected one such as `Notes#114`", bug.name);
                    return wrong("app.bug.name", problem);
                }
                Some(bug) if bug.files().next().is_none() => {
                    return wrong("app.bug", "needs an `automaton`, a `stack` or both");
                }
                Some(bug) => names.push(&bug.name),
            }
        }
        once_each("apps.bug.name", &names)?;
        let is_used = |pattern: &str| names.iter().any(|name| wildcard_match(pattern, name));
        match self.logins.keys().find(|pattern| !is_used(pattern)) {
            Some(idle) => {
                wrong("benchmark.logins", format!("has `{idle}`, which fits no bug's name"))
            }
            None => Ok(()),
        }
    }

    fn files(&self) -> Vec<&FileRef> {
        self.bug_set.iter().collect()
    }

    fn files_mut(&mut self) -> Vec<&mut FileRef> {
        self.bug_set.iter_mut().collect()
    }

    fn cells<'a>(&self, mut cell: Cell<'a>) -> Vec<Cell<'a>> {
        cell.selector.labels.extend(self.login_of(cell.app).map(|name| Offer::Login.label(name)));
        let with_tool = |(variant, tool): (usize, &String)| {
            let mut cell = Cell { variant, ..cell.clone() };
            cell.selector.labels.extend([Offer::Tool.label(tool)]);
            cell
        };
        self.tools.iter().enumerate().map(with_tool).collect()
    }

    fn runs(&self, campaign: &Campaign) -> Option<u64> {
        Some(campaign.runs.unwrap_or(REPEATS))
    }
}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BenchmarkResult {
    pub bug: Bug,
    pub runs: Vec<Run>,
    /// By the run's `dir`: the pieces, in order, of its result folder as a gzipped tar archive.
    pub archives: BTreeMap<String, Vec<BlobId>>,
}

impl BenchmarkResult {
    pub(crate) fn merge(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.archives.extend(other.archives);
    }

    /// The stored blobs that it refers to.
    pub(crate) fn evidence(&self) -> Vec<BlobId> {
        self.archives.values().flatten().copied().collect()
    }
}
