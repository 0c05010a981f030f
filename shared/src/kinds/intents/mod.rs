//! The `intents` kind: combinatorial tests of exported activities.

mod intent;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::KindTable;
use crate::campaign::{
    Campaign, CampaignError, FileRef,
    check::{is_java_name, once_each, within, wrong},
};
pub use intent::*;

/// The parts that the rows are cut into, unless the campaign has `runs`.
const RUNS: u64 = 10;

/// The `[intents]` table of a campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Intents {
    /// The exported activities to test, by class. `*` stands for any characters. Left out: all.
    pub activities: Vec<String>,
    /// Activities that must never be started, such as one that wipes the app's data.
    pub skip: Vec<String>,
    /// Every combination of the values of this many inputs is sent, from 1 to 6.
    pub strength: u8,
    /// The same for inputs that meet on a path through the code.
    pub path_strength: u8,
    /// The most rows for one activity. Past it the strength is lowered, and the report says so.
    pub max_rows: u32,
    /// How long to watch for a crash once an activity has started.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "String")]
    pub wait: Duration,
    /// Suites to send in place of generated ones.
    pub suites: Vec<Suite>,
    /// Whether generated rows may need Tandem's own sender, as those with a Bundle do. Left out:
    /// only on JVM devices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<bool>,
}

/// A suite for one activity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// The whole name of its class.
    pub activity: String,
    /// ACTS CSV, as ExaDroid or `tandem intents model` writes it.
    pub file: FileRef,
}

impl Default for Intents {
    fn default() -> Self {
        Self {
            activities: Vec::new(),
            skip: Vec::new(),
            strength: 2,
            path_strength: 3,
            max_rows: 2000,
            wait: Duration::from_secs(2),
            suites: Vec::new(),
            sender: None,
        }
    }
}

impl KindTable for Intents {
    fn check(&self, campaign: &Campaign) -> Result<(), CampaignError> {
        within("intents.strength", self.strength.into(), 1..=6)?;
        within("intents.path_strength", self.path_strength.into(), 1..=6)?;
        within("intents.max_rows", self.max_rows.into(), 1..=20_000)?;
        within("runs", campaign.runs.unwrap_or(RUNS), 1..=10_000)?;
        if self.wait > Duration::from_mins(1) {
            return wrong("intents.wait", "must be at most a minute");
        }
        let classes: Vec<_> = self.suites.iter().map(|suite| &suite.activity).collect();
        once_each("intents.suites", &classes)?;
        let is_whole = |class: &str| is_java_name(class) && !class.starts_with('.');
        if let Some(class) = classes.iter().find(|class| !is_whole(class)) {
            return wrong(
                "intents.suites",
                format!("names `{class}`; expected an activity's class, with its package"),
            );
        }
        match self.suites.is_empty() {
            true if campaign.all_apps().any(|app| app.apk.is_none()) => {
                wrong("app.apk", "is missing; Intents are made from the code in the app's APK")
            }
            false if campaign.all_apps().count() > 1 => {
                wrong("intents.suites", "are for one app; give each app its own campaign")
            }
            false if !self.activities.is_empty() || !self.skip.is_empty() => {
                wrong("intents.suites", "name their activities; remove `activities` and `skip`")
            }
            _ => Ok(()),
        }
    }

    fn files(&self) -> Vec<&FileRef> {
        self.suites.iter().map(|suite| &suite.file).collect()
    }

    fn files_mut(&mut self) -> Vec<&mut FileRef> {
        self.suites.iter_mut().map(|suite| &mut suite.file).collect()
    }

    fn runs(&self, campaign: &Campaign) -> Option<u64> {
        Some(campaign.runs.unwrap_or(RUNS))
    }
}

/// What a shard of this kind hands in, besides its runs and findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IntentsResult {
    /// By class.
    pub activities: BTreeMap<String, ActivityResult>,
}

impl IntentsResult {
    pub(crate) fn merge(&mut self, other: Self) {
        for (class, activity) in other.activities {
            self.activities.entry(class).or_default().merge(activity);
        }
    }
}

/// What was meant for an activity, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ActivityResult {
    /// Only the first run of each cell gives it, so that its rows add up.
    pub plan: Option<ActivityPlan>,
    /// Of the planned rows.
    pub outcomes: BTreeMap<RowOutcome, u64>,
    /// Further rows, for combinations that a crash had hidden and for `extras_missed`.
    pub repeated: u64,
    /// Intents that were sent to confirm and explain crashes.
    pub experiments: u64,
    /// The first few of the planned rows that the app never got: why, by number from 1.
    #[serde(deserialize_with = "by_number")]
    pub undelivered: BTreeMap<u64, String>,
    /// The extras that it was seen to read on JVM devices, each as `KEY` or `BUNDLE/KEY`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub extras_read: BTreeSet<String>,
    /// Those of them that the analysis of its code had not found.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub extras_missed: BTreeSet<String>,
}

/// Serde does not turn keys back into numbers inside a flattened struct, such as a report's sections.
fn by_number<'de, D: Deserializer<'de>>(json: D) -> Result<BTreeMap<u64, String>, D::Error> {
    let rows = BTreeMap::<String, String>::deserialize(json)?.into_iter();
    rows.map(|(row, why)| Ok((row.parse().map_err(de::Error::custom)?, why))).collect()
}

/// An activity's suite.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct ActivityPlan {
    pub rows: u64,
    /// None for an imported suite.
    pub strength: Option<u8>,
    /// None if no path has a higher one.
    pub path_strength: Option<u8>,
    /// What was given up to stay within `max_rows`.
    pub lowered: Option<String>,
    /// The predicted class of its export, such as `mustEA`.
    pub exposure: Option<String>,
    /// What a caller must hold.
    pub permission: Option<String>,
    /// The inputs that could not be varied, and why.
    pub unvaried: Vec<String>,
}

/// What came of one Intent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowOutcome {
    /// The activity came to the front and stayed.
    Shown,
    /// It started, and closed itself.
    Closed,
    /// It handed over to another activity.
    Jumped,
    /// The app crashed or stopped responding.
    Crashed,
    /// Android gave up waiting for it to be drawn.
    TimedOut,
    /// Android would not start it.
    Refused,
    /// The row cannot be sent to this device.
    Unsendable,
}

impl fmt::Display for RowOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl ActivityPlan {
    /// Its strengths in words, such as `2, 3 on paths`.
    pub fn strengths(&self) -> String {
        let strengths = match (self.strength, self.path_strength) {
            (None, _) => "imported".to_owned(),
            (Some(all), None) => all.to_string(),
            (Some(all), Some(paths)) => format!("{all}, {paths} on paths"),
        };
        self.lowered.iter().fold(strengths, |strengths, what| format!("{strengths} ({what})"))
    }
}

impl RowOutcome {
    /// Whether the app got the Intent.
    pub fn is_delivered(self) -> bool {
        self < Self::Refused
    }
}

impl ActivityResult {
    const MAX_UNDELIVERED: usize = 200;
    const MAX_EXTRAS: usize = 500;

    /// Takes in more of the same activity. The result does not depend on the order of merging.
    pub fn merge(&mut self, other: Self) {
        let rows = self.plan.iter().chain(&other.plan).map(|plan| plan.rows);
        let rows = rows.fold(0, u64::saturating_add);
        // Of the plans for several levels of Android, the one with the most to warn of.
        let plans = self.plan.take().into_iter().chain(other.plan);
        let plans = plans.map(|plan| ActivityPlan { rows, ..plan });
        self.plan = plans.max_by_key(|it| (it.lowered.is_some(), it.unvaried.len(), it.clone()));
        for (outcome, count) in other.outcomes {
            let total = self.outcomes.entry(outcome).or_default();
            *total = total.saturating_add(count);
        }
        self.repeated = self.repeated.saturating_add(other.repeated);
        self.experiments = self.experiments.saturating_add(other.experiments);
        for (row, why) in other.undelivered {
            let known = self.undelivered.entry(row).or_default();
            *known = why.max(std::mem::take(known));
        }
        while self.undelivered.len() > Self::MAX_UNDELIVERED {
            self.undelivered.pop_last();
        }
        for (known, more) in [
            (&mut self.extras_read, other.extras_read),
            (&mut self.extras_missed, other.extras_missed),
        ] {
            known.extend(more);
            while known.len() > Self::MAX_EXTRAS {
                known.pop_last();
            }
        }
    }
}
