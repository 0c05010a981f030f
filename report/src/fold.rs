//! Folds shard results into a report, one at a time and in any order.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    time::Duration,
};

use tandem_shared::{
    blob::BlobId,
    campaign::Campaign,
    finding::{Finding, Status},
    result::{RunSummary, ShardResult},
};

use crate::{
    Coverage, DeviceModel, Ending, Overview, Report, Shard, code, kinds::Sections, repeats,
    summary::counted, verdict,
};

const MAX_SUSPICIONS: usize = 200;
const MAX_WARNINGS: usize = 100;
const MAX_REASONS: usize = 5;
const MAX_ACTIVITIES: usize = 5000;
const MAX_SCREENS: usize = 200_000;
const LONGEST_REASON: usize = 500;

/// A report in the making. It keeps a few words for each shard, and nothing for a run or a step.
pub struct Fold {
    overview: Overview,
    shards: BTreeMap<u64, Shard>,
    confirmed: BTreeMap<String, Finding>,
    suspicions: BTreeMap<String, Finding>,
    /// Confirmed by attempts whose results do not count.
    uncounted: BTreeMap<String, Finding>,
    /// Apart from the findings, as a sighting may come before the shard that explains it.
    occurrences: BTreeMap<String, u64>,
    dropped_suspicions: bool,
    apps: BTreeMap<String, (Coverage, BTreeSet<String>)>,
    code: BTreeMap<(String, BlobId), code::Merged>,
    serials: BTreeMap<(String, bool), BTreeSet<String>>,
    warnings: BTreeSet<String>,
    sections: Sections,
}

/// Keeps the first `most` in sorted order, so that the order of arrival does not matter.
fn add_capped(kept: &mut BTreeSet<String>, more: impl IntoIterator<Item = String>, most: usize) {
    for item in more {
        kept.insert(item);
        if kept.len() > most {
            kept.pop_last();
        }
    }
}

fn merge_into(findings: &mut BTreeMap<String, Finding>, finding: Finding) {
    match findings.entry(finding.id.clone()) {
        Entry::Occupied(known) => known.into_mut().merge(finding),
        Entry::Vacant(free) => drop(free.insert(finding)),
    }
}

/// Long enough to have gone further, and yet it saw two screens at most.
fn is_shallow(run: &RunSummary) -> bool {
    run.steps >= 10 && run.screens <= 2
}

impl Fold {
    /// An empty report on the campaign with this id.
    pub fn new(id: impl Into<String>, campaign: Campaign) -> Self {
        Self {
            overview: Overview {
                id: id.into(),
                kind: campaign.kind,
                ending: Ending::Running,
                simulated: false,
                jvm: campaign.jvm,
                runs: 0,
                steps: 0,
                replayed_steps: 0,
                seconds: 0,
                date: None,
                owner: None,
                device_seconds: None,
                definition: campaign,
            },
            shards: BTreeMap::new(),
            confirmed: BTreeMap::new(),
            suspicions: BTreeMap::new(),
            uncounted: BTreeMap::new(),
            occurrences: BTreeMap::new(),
            dropped_suspicions: false,
            apps: BTreeMap::new(),
            code: BTreeMap::new(),
            serials: BTreeMap::new(),
            warnings: BTreeSet::new(),
            sections: Sections::default(),
        }
    }

    /// Takes in a shard and its committed result, if it has one. A shard given twice counts once.
    pub fn add(&mut self, mut shard: Shard, result: Option<ShardResult>) {
        let Entry::Vacant(place) = self.shards.entry(shard.index) else { return };
        for failure in &mut shard.failures {
            failure.reason.truncate(failure.reason.floor_char_boundary(LONGEST_REASON));
            failure.reason.shrink_to_fit();
        }
        place.insert(shard);
        let Some(mut result) = result else { return };
        if let Some(section) = self.sections.of(self.overview.kind) {
            section.add(&self.overview.definition, &result);
        }
        for device in std::mem::take(&mut result.devices) {
            self.overview.simulated |= device.simulated;
            let model = (device.likeness(), device.simulated);
            self.serials.entry(model).or_default().insert(device.serial);
        }
        for finding in std::mem::take(&mut result.findings) {
            self.add_finding(finding);
        }
        for (id, times) in std::mem::take(&mut result.sightings) {
            self.count(id, times);
        }
        add_capped(&mut self.warnings, std::mem::take(&mut result.warnings), MAX_WARNINGS);
        self.add_coverage(result);
    }

    /// Takes in the confirmed findings of an attempt that broke. Another attempt may not meet them.
    pub fn add_findings_of(&mut self, broken: ShardResult) {
        for finding in broken.findings.into_iter().filter(|it| it.status == Status::Confirmed) {
            self.overview.simulated |= finding.device.simulated;
            merge_into(&mut self.uncounted, finding);
        }
    }

    fn count(&mut self, id: String, times: u64) {
        let total = self.occurrences.entry(id).or_default();
        *total = total.saturating_add(times);
    }

    fn add_finding(&mut self, finding: Finding) {
        self.overview.simulated |= finding.device.simulated;
        self.count(finding.id.clone(), finding.occurrences);
        match finding.status {
            Status::Confirmed => merge_into(&mut self.confirmed, finding),
            Status::Suspicion => merge_into(&mut self.suspicions, finding),
        }
        if self.suspicions.len() > MAX_SUSPICIONS {
            self.suspicions.pop_last();
            self.dropped_suspicions = true;
        }
    }

    fn add_coverage(&mut self, result: ShardResult) {
        // A shard that was cancelled before it reached the app knows nothing about it.
        if result.package.is_empty() {
            return;
        }
        if let Some(ran) = result.methods {
            self.code.entry((result.package.clone(), ran.list)).or_default().add(ran);
        }
        let (app, screens) = self.apps.entry(result.package).or_default();
        for run in &result.runs {
            app.runs += 1;
            app.shallow_runs += u64::from(is_shallow(run));
            app.steps = app.steps.saturating_add(run.steps);
            let all = &mut self.overview;
            all.runs += 1;
            all.steps = all.steps.saturating_add(run.steps);
            all.replayed_steps = all.replayed_steps.saturating_add(run.replayed_steps);
        }
        add_capped(screens, result.screens, MAX_SCREENS);
        app.screens = screens.len() as u64;
        add_capped(&mut app.activities, result.activities, MAX_ACTIVITIES);
        add_capped(&mut app.unreached, result.declared, MAX_ACTIVITIES);
        app.version = app.version.take().max(result.version);
        app.limits.merge(result.limits);
        app.work.merge(result.work);
        for (name, used) in result.strategies {
            let total = app.strategies.entry(name).or_default();
            total.injections = total.injections.saturating_add(used.injections);
            add_capped(&mut total.unsupported, used.unsupported, MAX_REASONS);
            add_capped(&mut total.skipped, used.skipped, MAX_REASONS);
        }
    }

    /// The report on what has been taken in.
    pub fn finish(mut self, ending: Ending, elapsed: Duration) -> Report {
        if let Some(section) = self.sections.of(self.overview.kind) {
            section.finish(&self.overview.definition);
        }
        for (id, finding) in std::mem::take(&mut self.uncounted) {
            if !self.confirmed.contains_key(&id) {
                self.count(id.clone(), 1);
                self.confirmed.insert(id, finding);
            }
        }
        self.suspicions.retain(|id, _| !self.confirmed.contains_key(id));
        let mut seen: Vec<_> =
            self.confirmed.into_values().chain(self.suspicions.into_values()).collect();
        for finding in &mut seen {
            finding.occurrences = self.occurrences.remove(&finding.id).unwrap_or_default();
        }
        seen.sort_by_cached_key(|finding| {
            (finding.kind, finding.package.clone(), finding.title.clone(), finding.id.clone())
        });
        let unwanted = &self.overview.definition.ignore.findings;
        let (ignored, seen): (Vec<_>, Vec<_>) = seen.into_iter().partition(|finding| {
            unwanted.iter().any(|id| id.trim().eq_ignore_ascii_case(&finding.id))
        });
        let (mut findings, suspicions): (Vec<_>, _) =
            seen.into_iter().partition(|finding| finding.status == Status::Confirmed);
        repeats::mark(&mut findings);
        let model = |((description, simulated), serials): (_, BTreeSet<_>)| DeviceModel {
            description,
            simulated,
            count: serials.len() as u64,
        };
        for (app, _) in self.apps.values_mut() {
            app.unreached = &app.unreached - &app.activities;
        }
        let mut report = Report {
            campaign: Overview { ending, seconds: elapsed.as_secs(), ..self.overview },
            incomplete: Vec::new(),
            findings,
            suspicions,
            ignored,
            baseline: None,
            first_seen: BTreeMap::new(),
            triage: BTreeMap::new(),
            warnings: Vec::new(),
            apps: self.apps.into_iter().map(|(package, (app, _))| (package, app)).collect(),
            code: self.code.into_iter().map(|((app, list), ran)| ran.finish(app, list)).collect(),
            devices: self.serials.into_iter().map(model).collect(),
            shards: self.shards.into_values().collect(),
            sections: self.sections,
        };
        report.incomplete = verdict::undone(&report);
        report.warnings = verdict::thin_coverage(&report);
        if self.dropped_suspicions {
            report.warnings.push(format!(
                "Only {} are kept, and there were more. Ignore the widgets that change by themselves.",
                counted(MAX_SUSPICIONS, "suspicion")
            ));
        }
        report.warnings.extend(self.warnings);
        report
    }
}
