//! What was tested and on what: the part of a report that says how far its findings reach.

use maud::{Markup, html};
use tandem_shared::strategy::Combination;

use super::viewer::prose;
use crate::{
    Coverage, Report, ShardOutcome,
    summary::{counted, grouped},
};

const MAX_FAILURES: usize = 200;

pub(super) fn sections(report: &Report) -> Markup {
    html! {
        @if !report.warnings.is_empty() {
            section #warnings {
                h2 { "Warnings" }
                ul.notice { @for warning in &report.warnings { li { (prose(warning)) } } }
            }
        }
        @if report.apps.values().any(|app| !app.limits.is_empty()) {
            section #limits {
                h2 { "Not supported on JVM devices" }
                div.card {
                    p.quiet { "These are not defects of the app. An emulator can test what they kept out of reach." }
                    ul { @for (package, app) in &report.apps { @for line in app.limit_lines() {
                        li { code { (package) } ": " (line) }
                    } } }
                }
            }
        }
        @if let Some(baseline) = report.baseline.as_ref().filter(|old| !old.not_seen.is_empty()) {
            section {
                h2 { "In the baseline, and not seen this time" }
                p.quiet { "Each is fixed or was not reached, and stays known. Replay it from the report that found it to know which." }
                ul.card { @for (id, title) in &baseline.not_seen { li { code { (id) } " " (title) @if let Some(seen) = report.first_seen.get(id) { span.quiet { ". " (seen) } } } } }
            }
        }
        section #coverage hidden[!report.counts_steps()] {
            h2 { "Coverage" }
            @if report.apps.is_empty() { p.quiet { "No app was reached." } }
            @for (package, coverage) in &report.apps { (app(report, package, coverage)) }
        }
        (super::code::section(&report.code))
        section #farm { h2 { "Devices and shards" } (farm(report)) }
    }
}

fn app(report: &Report, package: &str, app: &Coverage) -> Markup {
    let most = app.strategies.values().map(|used| used.injections).max().unwrap_or(0).max(1);
    let injected = app.strategies.values().filter(|used| used.injections > 0).count();
    html! {
        details.card.app open[report.apps.len() == 1] {
            summary {
                b { (package) }
                @if let Some(version) = &app.version { span { (version) " " } }
                span.quiet {
                    (counted(app.runs, "run")) ", " (counted(app.steps, "step")) ", " (counted(app.screens, "screen"))
                    @if !app.strategies.is_empty() { ", " (injected) " of " (app.strategies.len()) " strategies injected" }
                }
            }
            details {
                summary { "Activities reached: " (grouped(app.activities.len())) }
                ul.columns { @for activity in &app.activities { li { code { (activity) } } } }
            }
            @if !app.unreached.is_empty() {
                details.unreached open[app.unreached.len() <= 20] {
                    summary { "Activities not reached: " (grouped(app.unreached.len())) }
                    ul.columns { @for activity in &app.unreached { li { code { (activity) } } } }
                }
            }
            div.scroll hidden[app.strategies.is_empty()] { table {
                thead { tr {
                    th { "Strategy" } th { "What it does" } th colspan="2" { "Verified injections" }
                    th.number { "Findings" }
                } }
                tbody { @for (name, used) in &app.strategies {
                    @let combination = name.parse::<Combination>().ok();
                    @let parts = combination.as_ref().map_or(&[][..], Combination::parts);
                    @let found = report.findings.iter().filter(|finding| {
                        finding.package == package && !parts.is_empty()
                            && parts.iter().all(|part| finding.strategies.iter().any(|guilty| part.covers(guilty)))
                    }).count();
                    tr {
                        th scope="row" { code title=(name) { (Combination::label_of(name)) } }
                        td {
                            (parts.iter().map(|part| part.summary().replace('`', "")).collect::<Vec<_>>().join(" + "))
                            @if !used.obstacles().is_empty() { div.obstacle { (used.obstacles()) } }
                        }
                        td.number { (grouped(used.injections)) }
                        td { progress max=(most) value=(used.injections) aria-hidden="true" {} }
                        td.number { @if found > 0 { b.bad { (found) } } @else if used.injections > 0 { "0" } @else { "–" } }
                    }
                } }
            } }
        }
    }
}

fn farm(report: &Report) -> Markup {
    let completed = report.shards.iter().filter(|shard| shard.outcome == ShardOutcome::Completed);
    let failures = || {
        let shards = report.shards.iter();
        shards.flat_map(|shard| shard.failures.iter().map(move |failure| (shard, failure)))
    };
    let broken = failures().count();
    html! {
        div.card {
            ul.plain { @for model in &report.devices {
                li {
                    (grouped(model.count)) " × " (model.description) " "
                    @if model.simulated { span.badge.warn { "simulated" } }
                }
            } }
            p.quiet {
                (grouped(completed.count())) " of " (counted(report.shards.len(), "shard")) " completed. "
                (counted(report.campaign.replayed_steps, "step")) " replayed to confirm and minimise. "
                @if let Some(seed) = report.campaign.definition.seed { "Seed " (seed) "." }
            }
            @if broken > 0 {
                details {
                    summary { (counted(broken, "attempt")) " broke. These are not findings." }
                    div.scroll { table {
                        thead { tr {
                            th { "Shard" } th { "Attempt" } th { "Reason" } th { "Runs kept as evidence" } th { "In the end" }
                        } }
                        tbody { @for (shard, failure) in failures().take(MAX_FAILURES) {
                            tr {
                                td { (shard.index) } td { (failure.attempt) } td { (failure.reason) }
                                td { (failure.finished_runs) } td { (shard.outcome) }
                            }
                        } }
                    } }
                    @if broken > MAX_FAILURES { p.quiet { "The rest are in report.json." } }
                }
            }
        }
    }
}
