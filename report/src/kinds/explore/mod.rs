//! What a campaign of the `explore` kind adds to its report.

mod atlas;
mod page;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use maud::Markup;
use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    campaign::Campaign,
    kinds::explore::{Avoidance, Escapes, ExploreResult, Origin, map::AppMap},
    result::ShardResult,
    rules::RuleSet,
    stored::{FormatError, Stored},
};

use super::Section;
use crate::{
    Report,
    page::Links,
    summary::{counted, grouped},
};
pub use atlas::{Link, Place};

const MAX_POINTS: usize = 200;

/// The `explore` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExploreReport {
    /// By package.
    pub apps: BTreeMap<String, Exploration>,
}

/// What was seen of one app.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Exploration {
    /// Each after the screen that it is reached from.
    pub screens: Vec<Place>,
    pub growth: Vec<Growth>,
    /// The manifest's activities that were never reached; none without an APK.
    pub unreached: Option<BTreeSet<String>>,
    pub rules: Vec<Avoidance>,
    pub escapes: Escapes,
    /// The shards' results as one. Its model has a file of its own.
    #[serde(skip)]
    merged: Option<ExploreResult>,
}

/// How much had been reached by some time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Growth {
    /// Since the app's first shard began.
    pub millis: u64,
    pub screens: u64,
    pub activities: u64,
}

/// The id in the page of the screen on which the last step of `finding` crashed the app.
pub(crate) fn place_of(
    report: &Report,
    finding: &tandem_shared::finding::Finding,
) -> Option<String> {
    let screens = &report.sections.explore.as_ref()?.apps.get(&finding.package)?.screens;
    let [.., before, last] = &finding.steps[..] else { return None };
    let activity = &before.reference.as_ref()?.activity;
    let is_it = |place: &Place| {
        place.activity == *activity && place.crashes.contains(&last.step.to_string())
    };
    Some(page::anchor(&finding.package, screens.iter().take(page::MAX_SCREENS).position(is_it)?))
}

impl Exploration {
    fn add(&mut self, shard: &ExploreResult) {
        match &mut self.merged {
            Some(all) => all.merge(shard),
            None => self.merged = Some(shard.clone()),
        }
    }

    fn finish(&mut self) {
        let Some(all) = &self.merged else { return };
        (self.rules, self.escapes) = (all.rules.clone(), all.escapes);
        self.rules.sort_by_cached_key(|held| (held.origin, held.rule.to_string()));
        self.screens = atlas::places(&all.map);
        self.growth = growth(all);
        let mut unreached = &all.declared - &all.set_up;
        for screen in all.map.screens.values() {
            unreached.remove(&screen.activity);
        }
        self.unreached = (!all.declared.is_empty()).then_some(unreached);
    }

    fn activities(&self) -> String {
        let reached = self.growth.last().map_or(0, |last| last.activities);
        let noun = if reached == 1 { "activity" } else { "activities" };
        match &self.unreached {
            Some(rest) => {
                format!("{} {noun} reached, {} not", grouped(reached), grouped(rest.len()))
            }
            None => format!("{} {noun} reached", grouped(reached)),
        }
    }

    fn escaped(&self) -> String {
        let Escapes { tarpits, sign_outs, stalls } = self.escapes;
        format!(
            "got out of {}, {} and {}",
            counted(tarpits, "tarpit"),
            counted(sign_outs, "sign-out"),
            counted(stalls, "stall")
        )
    }
}

fn growth(all: &ExploreResult) -> Vec<Growth> {
    let mut order: Vec<_> = all.first_seen.iter().map(|(screen, &time)| (time, screen)).collect();
    order.sort_unstable();
    let mut activities = BTreeSet::new();
    let mut points = vec![Growth::default()];
    for ((time, screen), screens) in order.into_iter().zip(1..) {
        let activity = all.map.screens.get(screen).map(|screen| &screen.activity);
        activities.extend(activity.filter(|activity| !activity.is_empty()));
        let millis = time.saturating_sub(all.began);
        points.push(Growth { millis, screens, activities: activities.len() as u64 });
    }
    let last = points.last().copied().unwrap_or_default();
    let end = Growth { millis: all.ended.saturating_sub(all.began).max(last.millis), ..last };
    let stride = points.len().div_ceil(MAX_POINTS);
    let mut points: Vec<_> = points.into_iter().step_by(stride).chain([last, end]).collect();
    points.dedup();
    points
}

impl ExploreReport {
    /// `model.json` or `rules.json`; with several apps, that after the package's name.
    fn file_name(&self, package: &str, file: &str) -> String {
        let plain = package.replace(|c: char| !c.is_alphanumeric() && c != '.', "_");
        if self.apps.len() == 1 { file.to_owned() } else { format!("{plain}.{file}") }
    }

    /// What a later campaign can start from, by name.
    pub(crate) fn files(&self) -> Vec<(String, Result<Vec<u8>, FormatError>)> {
        let mut files = Vec::new();
        for (package, app) in &self.apps {
            let Some(all) = &app.merged else { continue };
            let mut model: AppMap = all.map.clone();
            if let Some(inherited) = &all.inherited {
                // What this campaign found out about an candidate replaces what an earlier one did.
                let tried: BTreeSet<_> = model.ways.iter().map(|way| way.key).collect();
                let mut older = inherited.clone();
                older.ways.retain(|way| !tried.contains(&way.key));
                model.merge(&older);
            }
            model.screens.values_mut().for_each(|screen| screen.screenshot = None);
            let rules = RuleSet { rules: app.rules.iter().map(|held| held.rule.clone()).collect() };
            files.push((self.file_name(package, "model.json"), model.encode()));
            files.push((self.file_name(package, "rules.json"), rules.encode()));
        }
        files
    }
}

impl Section for ExploreReport {
    fn add(&mut self, _: &Campaign, result: &ShardResult) {
        if let Some(shard) = &result.explore {
            self.apps.entry(result.package.clone()).or_default().add(shard);
        }
    }

    fn finish(&mut self, _: &Campaign) {
        self.apps.values_mut().for_each(Exploration::finish);
    }

    fn lines(&self) -> Vec<String> {
        let line = |(package, app): (&String, &Exploration)| {
            let mut rules = counted(app.rules.len(), "rule");
            // A misspelt widget blocks nothing, and nothing else would say so.
            let given = app.rules.iter().filter(|held| held.origin == Origin::File);
            if let idle @ 1.. = given.filter(|held| held.applied == 0).count() {
                rules += &format!(", of which {} from the file never applied", grouped(idle));
            }
            format!("{package}: {}; {}; {rules}", app.activities(), app.escaped())
        };
        self.apps.iter().map(line).collect()
    }

    fn evidence(&self) -> Vec<BlobId> {
        let drawn = self.apps.values().flat_map(|app| app.screens.iter().take(page::MAX_SCREENS));
        drawn.filter_map(|place| place.screenshot).collect()
    }

    fn page(&self, _: &Report, links: &Links<'_>) -> Markup {
        page::sections(self, links)
    }
}
