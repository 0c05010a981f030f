//! The timeline page: each trace over time, and each region with its screens and its cause.

use std::time::Duration;

use maud::{Markup, PreEscaped, html};
use tandem_analysis::kinds::explore::tarpits::{Kind, Region, Sketch, Timeline};

use super::{Tarpits, drawing, extent, what, when};
use crate::{
    page::document,
    summary::{counted, grouped},
};

/// The traces that are drawn; `tarpits.json` has them all.
const MAX_TRACES: usize = 100;

pub(super) fn render(tarpits: &Tarpits) -> Markup {
    let is_vet = tarpits.vet.is_some();
    let bar = html! {
        @if is_vet { span.badge.warn title="They report healthy stretches too" { "VET's detectors" } }
        nav aria-label="Results" {
            a href="tarpits.json" { "JSON" }
            @if !is_vet { a href="rules.json" { "Rules" } }
        }
    };
    let mut drawn: Vec<_> = tarpits.timelines.iter().enumerate().collect();
    drawn.sort_by_key(|(_, timeline)| std::cmp::Reverse(lost(timeline)));
    let rules = tarpits.ranked_rules();
    let content = html! {
        style { (PreEscaped(include_str!("page.css"))) }
        (verdict(tarpits))
        @if !rules.is_empty() {
            details.card.app open[rules.len() <= 6] {
                summary { b { (counted(rules.len(), "rule")) } span.quiet { "in rules.json, the costliest first" } }
                table {
                    thead { tr { th { "Rule" } th.number { "Time lost" } } }
                    tbody { @for (rule, cost) in &rules { tr { td { (rule) } td.number { (span(*cost)) } } } }
                }
            }
        }
        section {
            h2 { "Traces" }
            p.quiet.explains {
                "A dot is a step. Screens stand in the order first seen, from the bottom up. "
                "The traces that lost most time come first."
                @if drawn.len() > MAX_TRACES { " Only the first " (MAX_TRACES) " are drawn." }
            }
            @for (number, timeline) in drawn.iter().take(MAX_TRACES) { (trace(*number, timeline)) }
        }
    };
    document(&tarpits.headline(), "Tarpits", &bar, &content)
}

fn verdict(tarpits: &Tarpits) -> Markup {
    let tone = match (tarpits.regions().next(), tarpits.problems.first()) {
        (_, Some(_)) => "warn",
        (Some(_), None) => "bad",
        (None, None) => "good",
    };
    let sum =
        |of: fn(&Timeline) -> u64| tarpits.timelines.iter().map(of).fold(0, u64::saturating_add);
    let figures = [
        ("Steps", grouped(sum(|timeline| timeline.visits.len() as u64))),
        ("Recorded", span(sum(Timeline::millis))),
        ("Lost", span(sum(lost))),
    ];
    html! {
        section.verdict {
            h1 class=(tone) { (tarpits.headline()) }
            dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        @if !tarpits.problems.is_empty() {
            section.notice role="alert" {
                b { "Some input could not be read." }
                ul { @for problem in &tarpits.problems { li { (problem) } } }
            }
        }
    }
}

fn trace(number: usize, timeline: &Timeline) -> Markup {
    let anchor = |region: usize| format!("region-{number}-{region}");
    html! {
        article.card.trace {
            header {
                h3 { (timeline.trace) }
                span.quiet {
                    (counted(timeline.visits.len(), "step")) " on " (counted(timeline.screens(), "screen"))
                    " in " (span(timeline.millis()))
                }
                @if timeline.regions.is_empty() { span.badge.good { "No tarpit" } }
                @else { span.badge.bad { (span(lost(timeline))) " lost" } }
            }
            (drawing::chart(timeline, anchor))
            @for (number, it) in timeline.regions.iter().enumerate() { (region(&anchor(number), timeline, it)) }
        }
    }
}

fn region(anchor: &str, timeline: &Timeline, region: &Region) -> Markup {
    let meaning = match region.kind {
        Kind::Partition => "The explorer did not get back to the rest of the app",
        Kind::Trap => "The explorer went round a few screens",
        Kind::Stall => "The tool or the device stood still",
    };
    let unseen = region.screens - region.sketches.len();
    html! {
        div.region id=(anchor) {
            div {
                p { span class={ "badge " (region.kind) } title=(meaning) { (region.kind) } " " b { (when(timeline, region)) } }
                p { (what(region)) }
                ul.plain {
                    @for rule in &region.rules { li.accent { (rule) } }
                    @for note in &region.notes { li.quiet { (note) } }
                }
            }
            div.sketches {
                @if let Some(action) = &region.action {
                    figure.blamed { (drawing::screen(&action.screen, action.touched)) (caption(&action.screen, "To blame")) }
                }
                @for (sketch, steps) in &region.sketches {
                    figure { (drawing::screen(sketch, None)) (caption(sketch, &counted(steps, "step"))) }
                }
                @if unseen > 0 { span.quiet { "and " (grouped(unseen)) " more" } }
            }
        }
    }
}

fn caption(sketch: &Sketch, text: &str) -> Markup {
    let activity = sketch.activity.rsplit('.').next().unwrap_or_default();
    html! { figcaption { b { (text) } span.quiet title=(sketch.activity) { (activity) } } }
}

/// The time that a trace spent in regions. VET's overlap.
fn lost(timeline: &Timeline) -> u64 {
    let (mut lost, mut counted_to) = (0, 0);
    for [begin, end] in timeline.regions.iter().map(|region| extent(timeline, region)) {
        lost += end.saturating_sub(begin.max(counted_to));
        counted_to = counted_to.max(end);
    }
    lost
}

fn span(millis: u64) -> String {
    let rounded = if millis < 1000 { millis } else { millis - millis % 1000 };
    humantime::format_duration(Duration::from_millis(rounded)).to_string()
}
