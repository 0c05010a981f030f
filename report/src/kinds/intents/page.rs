//! The table of activities, and the Intents beside a finding.

use maud::{Markup, html};
use tandem_shared::kinds::intents::{ActivityPlan, ActivityResult, RowOutcome, Trigger};

use super::{IntentsReport, obstacles, planned};
use crate::summary::grouped;

const OUTCOMES: [(RowOutcome, &str, &str); 7] = [
    (RowOutcome::Shown, "Shown", "It came to the front and stayed"),
    (RowOutcome::Closed, "Closed", "It closed itself"),
    (RowOutcome::Jumped, "Jumped", "It handed over to another activity"),
    (RowOutcome::Crashed, "Crashed", "The app crashed or stopped responding"),
    (RowOutcome::TimedOut, "Timed out", "Android gave up waiting for it"),
    (RowOutcome::Refused, "Refused", "Android would not start it"),
    (RowOutcome::Unsendable, "Unsendable", "The row cannot be sent to this device"),
];

/// What stands where other findings have screenshots.
pub(crate) fn triggers(all: &[Trigger]) -> Markup {
    html! {
        @for (position, trigger) in all.iter().enumerate() {
            h3 { @if position == 0 { "It crashes when" } @else { "It also crashes when" } }
            ul.card {
                li { code { (trigger.intent.activity) } " is started" }
                @match trigger.combination.as_deref() {
                    None => li.warn { "with the Intent below; which of its inputs matter is not known" },
                    Some([]) => li { b { "with any Intent" } },
                    Some(conditions) => @for condition in conditions { li { "and " b { (condition.text) } } },
                }
            }
            @if trigger.combination.is_some() { h3 { "The smallest such Intent" } }
            div.command { code { (trigger.command) } button.copy type="button" { "Copy" } }
            @if !trigger.incidental.is_empty() {
                p.quiet { "It sets " code { (trigger.incidental.join(", ")) } " only to get past another crash." }
            }
        }
    }
}

pub(super) fn activities(report: &IntentsReport) -> Markup {
    html! {
        section #activities {
            h2 { "Activities" }
            @for (package, activities) in &report.apps {
                div.card.scroll { table {
                    thead { tr {
                        th { (package) } th { "Should it be exported?" } th { "Inputs combined" } th.number { "Rows" }
                        @for (_, name, meaning) in OUTCOMES { th.number title=(meaning) { (name) } }
                        th.number title="Further rows, for combinations that a crash had hidden and for extras that the analysis had missed" { "Further" }
                    } }
                    tbody { @for (class, activity) in activities {
                        (row(class.strip_prefix(package).filter(|it| it.starts_with('.')).unwrap_or(class), activity))
                    } }
                } }
            }
            p.quiet { (report.totals()) }
            p.quiet {
                "\"2, 3 on paths\" means that the Intents hold every combination of values of any 2 inputs, "
                "and of any 3 that one path through the activity's code reads."
            }
        }
    }
}

fn row(class: &str, activity: &ActivityResult) -> Markup {
    let unknown = ActivityPlan::default();
    let plan = activity.plan.as_ref().unwrap_or(&unknown);
    let count =
        |count: u64| html! { @if count > 0 { (grouped(count)) } @else { span.quiet { "–" } } };
    html! {
        tr {
            th scope="row" {
                code { (class) }
                @if let Some(name) = &plan.permission { div.quiet { "Callers need " code { (name) } } }
                @for (label, keys) in [("Seen to read ", &activity.extras_read), ("The analysis had missed ", &activity.extras_missed)] {
                    @if !keys.is_empty() { div.quiet { (label) code { (keys.iter().cloned().collect::<Vec<_>>().join(", ")) } } }
                }
                @for what in &plan.unvaried { div.obstacle { "Not varied: " (what) } }
                @for why in obstacles(activity) { div.obstacle { "Not sent: " (why) } }
            }
            td { (match plan.exposure.as_deref() {
                Some("mustEA") => "Yes",
                Some("mayEA") => "Probably",
                Some("mayIA") => "Probably not",
                Some("mustIA") => "No",
                _ => "",
            }) }
            td.warn[plan.lowered.is_some()] { @if activity.plan.is_some() { (plan.strengths()) } }
            td.number { (count(planned(activity))) }
            @for (outcome, ..) in OUTCOMES {
                td.number.bad[outcome == RowOutcome::Crashed] { (count(activity.outcomes.get(&outcome).copied().unwrap_or(0))) }
            }
            td.number { (count(activity.repeated)) }
        }
    }
}
