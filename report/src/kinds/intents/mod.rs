//! What a campaign of the `intents` kind adds to its report.

mod page;

use std::collections::BTreeMap;

use maud::Markup;
use serde::{Deserialize, Serialize};
use tandem_shared::{
    campaign::Campaign,
    kinds::intents::{ActivityResult, Trigger},
    result::ShardResult,
};

use super::Section;
use crate::{
    Report,
    junit::{Case, Outcome},
    page::Links,
    summary::{counted, grouped},
};
pub(crate) use page::triggers;

/// The `intents` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct IntentsReport {
    /// By package, and then by class.
    pub apps: BTreeMap<String, BTreeMap<String, ActivityResult>>,
    /// The parts of the rows that were begun.
    pub runs: u64,
}

/// What it takes to crash, as a noun phrase.
pub(crate) fn needs(trigger: &Trigger) -> String {
    match trigger.combination.as_deref() {
        None => "an Intent whose guilty inputs are not known".to_owned(),
        Some([]) => "any Intent".to_owned(),
        Some(all) => {
            let clauses: Vec<_> = all.iter().map(|condition| condition.text.as_str()).collect();
            format!("an Intent where {}", clauses.join(" and "))
        }
    }
}

fn sum(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, u64::saturating_add)
}

fn planned(activity: &ActivityResult) -> u64 {
    activity.plan.as_ref().map_or(0, |plan| plan.rows)
}

fn tried(activity: &ActivityResult) -> u64 {
    sum(activity.outcomes.values().copied())
}

fn delivered(activity: &ActivityResult) -> u64 {
    sum(activity.outcomes.iter().filter(|(it, _)| it.is_delivered()).map(|(_, count)| *count))
}

/// Each reason why rows were not delivered, with the first of those rows.
fn obstacles(activity: &ActivityResult) -> Vec<String> {
    const MAX_ROWS: usize = 12;
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for (row, why) in &activity.undelivered {
        rows.entry(why).or_default().push(row.to_string());
    }
    let line = |(why, rows): (_, Vec<_>)| {
        let (first, more) = rows.split_at(rows.len().min(MAX_ROWS));
        let noun = if rows.len() == 1 { "row" } else { "rows" };
        format!(
            "{why} ({noun} {}{})",
            first.join(", "),
            if more.is_empty() { "" } else { " and more" }
        )
    };
    rows.into_iter().map(line).collect()
}

impl IntentsReport {
    fn activities(&self) -> impl Iterator<Item = (&String, &ActivityResult)> {
        self.apps.values().flatten()
    }

    fn total(&self, of: fn(&ActivityResult) -> u64) -> u64 {
        sum(self.activities().map(|(_, activity)| of(activity)))
    }

    fn totals(&self) -> String {
        let activities = self.activities().count();
        format!(
            "Sent {} of {} to {} {}, {} more for what crashes or the analysis hid, and {} to explain crashes.",
            grouped(self.total(delivered)),
            counted(self.total(planned), "planned Intent"),
            grouped(activities),
            if activities == 1 { "activity" } else { "activities" },
            grouped(self.total(|activity| activity.repeated)),
            grouped(self.total(|activity| activity.experiments)),
        )
    }
}

impl Section for IntentsReport {
    fn add(&mut self, _campaign: &Campaign, result: &ShardResult) {
        self.runs += result.runs.len() as u64;
        for (class, activity) in result.intents.iter().flat_map(|intents| &intents.activities) {
            let app = self.apps.entry(result.package.clone()).or_default();
            app.entry(class.clone()).or_default().merge(activity.clone());
        }
    }

    fn lines(&self) -> Vec<String> {
        const MAX_LINES: usize = 10;
        let mut lines = Vec::new();
        for (class, activity) in self.activities() {
            let unvaried = activity.plan.iter().flat_map(|plan| &plan.unvaried);
            lines.extend(unvaried.map(|what| format!("not varied: {class}: {what}")));
            lines.extend(obstacles(activity).iter().map(|why| format!("not sent: {class}: {why}")));
        }
        let more = lines.drain(lines.len().min(MAX_LINES)..).count();
        lines.extend((more > 0).then(|| format!("The report has {more} more such lines.")));
        lines.extend((!self.apps.is_empty()).then(|| self.totals()));
        lines
    }

    fn undone(&self, campaign: &Campaign) -> Vec<String> {
        let runs = campaign.runs_per_cell().unwrap_or(0) * campaign.cells().len() as u64;
        let left = self.total(|activity| planned(activity).saturating_sub(tried(activity)));
        let mut reasons = Vec::from_iter(match left {
            0 if self.runs >= runs => None,
            0 => Some(format!("Only {} of {} were played.", self.runs, counted(runs, "run"))),
            _ => Some(format!("The campaign ended with {} left.", counted(left, "row"))),
        });
        for (class, activity) in self.activities() {
            // No other app can start such an activity either, unless it holds the permission.
            let is_guarded = activity.plan.as_ref().is_some_and(|plan| plan.permission.is_some());
            if let Some(why) = activity.undelivered.values().next()
                && delivered(activity) == 0
                && (!is_guarded || self.total(delivered) == 0)
            {
                reasons.push(format!("No Intent reached {class}: {why}"));
            }
        }
        reasons
    }

    fn counts_steps(&self) -> bool {
        false
    }

    fn cases(&self) -> Vec<(&str, Case)> {
        let case = |class: &str, activity: &ActivityResult| {
            let (sent, all) = (delivered(activity), planned(activity));
            let unvaried = activity.plan.iter().flat_map(|plan| &plan.unvaried);
            let notes = unvaried.map(|what| format!("Not varied: {what}"));
            let message = format!("{} of {} sent", grouped(sent), counted(all, "row"));
            let detail = [message.clone()].into_iter().chain(obstacles(activity)).chain(notes);
            Case {
                name: format!("{class} got its Intents"),
                result: if sent >= all && sent > 0 { Outcome::Passed } else { Outcome::Skipped },
                detail: detail.collect::<Vec<_>>().join("\n"),
                message,
            }
        };
        let apps = self.apps.iter().flat_map(|(package, activities)| {
            activities.iter().map(move |(class, it)| (package.as_str(), case(class, it)))
        });
        apps.collect()
    }

    fn page(&self, _report: &Report, _links: &Links<'_>) -> Markup {
        page::activities(self)
    }
}
