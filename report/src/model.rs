//! A report as data: what `report.json` holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    campaign::{Campaign, Kind, SetupStep},
    finding::Finding,
    limit::{Effect, Limit, Limits},
    stored::Stored,
    work::Work,
};

use crate::{CodeCoverage, kinds::Sections, triage::Decision};

/// Everything known about one campaign.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub campaign: Overview,
    /// Why work was left undone. Empty if none was.
    pub incomplete: Vec<String>,
    /// Confirmed, gravest first.
    pub findings: Vec<Finding>,
    /// Seen but not confirmed.
    pub suspicions: Vec<Finding>,
    /// Listed under `ignore.findings` in the campaign, or muted by triage.
    pub ignored: Vec<Finding>,
    pub baseline: Option<Baseline>,
    /// By id, for each finding of this report and of its baselines.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub first_seen: BTreeMap<String, FirstSeen>,
    /// What the team has decided about its findings, by id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub triage: BTreeMap<String, Decision>,
    pub warnings: Vec<String>,
    /// By package.
    pub apps: BTreeMap<String, Coverage>,
    /// Which methods ran, for each build that was played on JVM devices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub code: Vec<CodeCoverage>,
    pub devices: Vec<DeviceModel>,
    pub shards: Vec<Shard>,
    #[serde(flatten)]
    pub sections: Sections,
}

/// The campaign, and how much was done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub id: String,
    pub kind: Kind,
    pub ending: Ending,
    /// Whether any device was simulated.
    pub simulated: bool,
    /// Whether it ran on JVM devices.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub jvm: bool,
    pub runs: u64,
    /// Fuzzing events, counted once however many devices played them.
    pub steps: u64,
    /// Events played again to confirm and minimise.
    pub replayed_steps: u64,
    pub seconds: u64,
    /// The day on which it was submitted, as `YYYY-MM-DD` in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// The name that submitted it to a farm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// How long its attempts held devices, summed over the devices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_seconds: Option<u64>,
    /// The campaign as it was submitted.
    pub definition: Campaign,
}

/// How a campaign ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", content = "reason", rename_all = "snake_case")]
pub enum Ending {
    /// Every shard was settled, though some may have failed.
    Completed,
    /// It has not ended yet.
    Running,
    Cancelled,
    /// A fault of the farm stopped it.
    Failed(String),
    /// It proved to be wrong once it met a device.
    Rejected(String),
}

/// What became of one shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub outcome: ShardOutcome,
    pub attempts: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
}

/// How a shard ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShardOutcome {
    Completed,
    /// Given up.
    Failed,
    Cancelled,
    /// Waiting or running when the report was made.
    Unfinished,
}

impl fmt::Display for ShardOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An attempt that broke. Its confirmed findings are kept, and the next attempt takes over its finished runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub attempt: u32,
    /// Empty if it is not known, or no agent was at fault.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub agent: String,
    pub reason: String,
    /// Runs whose traces stay in the artifact store under this attempt's key.
    pub finished_runs: u64,
}

/// How much of one app was tested.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub runs: u64,
    /// Runs that never got past their first screens.
    pub shallow_runs: u64,
    pub steps: u64,
    /// Distinct screens reached.
    pub screens: u64,
    pub activities: BTreeSet<String>,
    /// The manifest's other activities.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unreached: BTreeSet<String>,
    /// As `NAME (CODE)`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// By the name that the campaign uses.
    pub strategies: BTreeMap<String, StrategyCoverage>,
    /// What it wanted and JVM devices lack.
    #[serde(default, skip_serializing_if = "Limits::is_empty")]
    pub limits: Limits,
    /// What the verdict is drawn from, beside the counts above.
    #[serde(default, skip_serializing_if = "Work::is_empty")]
    pub work: Work,
}

/// What became of one strategy on one app.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StrategyCoverage {
    /// Injections that were read back from the device.
    pub injections: u64,
    /// Why some devices could not do it.
    pub unsupported: BTreeSet<String>,
    /// Why it cannot matter to this app.
    pub skipped: BTreeSet<String>,
}

/// Devices that are alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceModel {
    pub description: String,
    pub simulated: bool,
    /// Distinct serials.
    pub count: u64,
}

/// The findings set against an earlier report's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// The earlier campaign's id.
    pub campaign: String,
    /// Ids that both reports confirm. They do not fail this campaign.
    pub known: BTreeSet<String>,
    /// Titles, by id, of earlier findings that were not confirmed this time. They stay known to
    /// a campaign that has this report as its baseline.
    pub not_seen: BTreeMap<String, String>,
}

/// The campaign that first confirmed a finding.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FirstSeen {
    /// None if its report has no date.
    pub date: Option<String>,
    pub campaign: String,
    /// The app's version and commit, as far as they were known.
    pub build: String,
}

impl fmt::Display for FirstSeen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.date {
            Some(date) => write!(f, "First seen on {date}")?,
            None => write!(f, "First seen in campaign {}", self.campaign)?,
        }
        if self.build.is_empty() { Ok(()) } else { write!(f, ", in {}", self.build) }
    }
}

impl Stored for Report {
    const WHAT: &'static str = "report";
    const FORMAT: u32 = 1;
}

impl Report {
    /// Findings, then ignored findings, then suspicions.
    pub fn everything_seen(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.ignored).chain(&self.suspicions)
    }

    /// The finding or suspicion with this id.
    pub fn finding(&self, id: &str) -> Option<&Finding> {
        self.everything_seen().find(|finding| finding.id.eq_ignore_ascii_case(id))
    }

    /// The screenshots and hierarchies that the report refers to.
    pub fn evidence(&self) -> BTreeSet<BlobId> {
        let moments = self.everything_seen().flat_map(|finding| &finding.steps);
        let frames = moments.flat_map(|moment| moment.reference.iter().chain(&moment.mutant));
        let frames = frames
            .chain(self.apps.values().flat_map(|app| &app.work.failed_setup).map(|it| &it.frame));
        let of_kind = self.sections.get().into_iter().flat_map(|section| section.evidence());
        frames
            .flat_map(|frame| frame.screenshot.into_iter().chain([frame.screen]))
            .chain(of_kind)
            .collect()
    }

    /// The app's version, the commit and the tags, as far as they are known.
    pub(crate) fn build(&self, package: &str) -> String {
        let Campaign { commit, tags, .. } = &self.campaign.definition;
        let version = self.apps.get(package).and_then(|app| app.version.as_ref());
        let parts = version.map(|it| format!("version {it}")).into_iter();
        let parts = parts.chain(commit.iter().map(|it| format!("commit {it}"))).chain(tags.clone());
        parts.collect::<Vec<_>>().join(", ")
    }

    /// The steps that come before those of each of the app's findings.
    pub fn setup_of(&self, package: &str) -> &[SetupStep] {
        let mut apps = self.campaign.definition.all_apps();
        let app = apps.find(|app| app.package.as_deref().is_none_or(|it| it == package));
        app.and_then(|app| app.setup.as_ref()).map_or(&[], |setup| &setup.steps)
    }

    /// Whether the baseline has this finding too. That does not excuse one whose muting has expired.
    pub fn is_known(&self, finding: &Finding) -> bool {
        !self.triage.get(&finding.id).is_some_and(|decision| decision.has_expired)
            && self.baseline.as_ref().is_some_and(|baseline| baseline.known.contains(&finding.id))
    }

    /// The confirmed findings that fail the campaign.
    pub(crate) fn new_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !self.is_known(finding))
    }
}

impl Coverage {
    /// A sentence for each limit, gravest first.
    pub(crate) fn limit_lines(&self) -> Vec<String> {
        let mut limits: Vec<_> = self.limits.0.iter().collect();
        limits.sort_by_key(|(_, limit)| std::cmp::Reverse(limit.effect));
        let line = |(what, limit): (&String, &Limit)| {
            let names: Vec<_> =
                limit.activities.iter().filter_map(|it| it.rsplit('.').next()).collect();
            let place =
                if names.is_empty() { String::new() } else { format!(" on {}", names.join(", ")) };
            match limit.effect {
                Effect::LeftOut => format!("{what}. The app went without it{place}."),
                _ => {
                    format!("{what}. It ended the app{place}, so what comes after was not reached.")
                }
            }
        };
        limits.into_iter().map(line).collect()
    }
}

impl StrategyCoverage {
    /// Why it was not injected everywhere, in one line; empty if nothing stood in its way.
    pub(crate) fn obstacles(&self) -> String {
        let extent = if self.injections > 0 { " on some devices" } else { "" };
        let unsupported = self.unsupported.iter().map(|why| format!("unsupported{extent}: {why}"));
        let skipped = self.skipped.iter().map(|why| format!("skipped: {why}"));
        unsupported.chain(skipped).collect::<Vec<_>>().join("; ")
    }
}
