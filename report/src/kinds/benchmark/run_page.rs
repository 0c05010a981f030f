//! The page of one run.

use maud::{Markup, html};
use tandem_shared::kinds::benchmark::{Bug, Run};

use super::{
    diagram, overview,
    standing::percent,
    text::{self, clock},
};
use crate::{page::document, summary::grouped};

pub(super) fn page(bug: &Bug, run: &Run, bar: &Markup) -> Markup {
    let verdict = text::verdict(run);
    let mut figures =
        vec![("Run time", clock(run.elapsed_s)), ("Matching traces", grouped(run.stack_matches))];
    if let Some((least, start)) = run.min_distance.zip(run.start_distance) {
        figures.insert(0, ("Minimal distance", format!("{least} of {start}")));
    }
    let clues = text::clues(bug, run);
    let content = html! {
        (overview::style())
        section.verdict {
            h1 class=(if run.found { "good" } else { "accent" }) { (verdict) }
            dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        @if !run.notes.is_empty() { ul.notice { @for note in &run.notes { li { (note) } } } }
        @if !clues.is_empty() { ul.card { @for clue in clues { li { (clue) } } } }
        @if !bug.states.is_empty() {
            section { h2 { "How far it got" } figure.card { (diagram::draw(bug, run)) } }
            section { h2 { "Coverage" } div.charts {
                figure.card.rings {
                    (ring("Events", run.events_covered, run.events_total))
                    (ring("Event pairs", run.pairs_covered, run.pairs_total))
                }
                figure.card { (arrivals(run)) }
                @if run.pairs_total > 0 { figure.card.scroll { (pairs(bug, run)) } }
            } }
            section { h2 { "Events" } div.card.scroll { (events(bug, run)) } }
        }
        @if !bug.signature.is_empty() {
            section { h2 { "The bug's trace" } div.card {
                p.quiet { "A logged trace matches if it holds all of these." }
                pre.scroll { (bug.signature.join("\n")) }
            } }
        }
        (overview::other_crashes(std::slice::from_ref(run)))
        p.quiet { code { (run.dir) } }
    };
    document(&verdict, &format!("{} {}", run.app, run.bug), bar, &content)
}

fn ring(name: &str, covered: usize, total: usize) -> Markup {
    let share = percent(covered, total);
    html! { div {
        svg.ring viewBox="0 0 100 100" aria-hidden="true" {
            circle cx="50" cy="50" r="42" {}
            circle.part cx="50" cy="50" r="42" pathLength="100" transform="rotate(-90 50 50)"
                stroke-dasharray={ (share.unwrap_or(0.0)) " 100" } {}
            text x="50" y="56" { (share.map_or("-".into(), |share| format!("{share:.0}%"))) }
        }
        b { (name) }
        p.quiet { (text::coverage(covered, total)) }
    } }
}

fn bar(value: u64, most: u64) -> Markup {
    html! { progress value=(value) max=(most.max(1)) {} " " (grouped(value)) }
}

fn arrivals(run: &Run) -> Markup {
    let most = run.distance_counts.values().copied().max().unwrap_or(0);
    let reached = run.distance_counts.keys().filter_map(|distance| distance.parse::<u32>().ok());
    // No automaton that is read has a longer way, but a stored report could say so.
    let farthest = reached.max().unwrap_or(0).min(128);
    html! { table {
        thead { tr { th { "Events from the bug" } th { "Arrivals" } } }
        tbody { @for distance in (0..=farthest).rev() { tr {
            th scope="row" { (distance) }
            td { (bar(run.distance_counts.get(&distance.to_string()).copied().unwrap_or(0), most)) }
        } } }
    } }
}

fn pairs(bug: &Bug, run: &Run) -> Markup {
    html! {
        table.pairs {
            thead { tr { th { "First ↓ then →" } @for event in &bug.events { th { (event.id) } } } }
            tbody { @for first in &bug.events { tr {
                th scope="row" { (first.id) }
                @for then in &bug.events {
                    @let pair = format!("{},{}", first.id, then.id);
                    @if let Some(count) = run.pair_counts.get(&pair) { td.covered { (grouped(count)) } }
                    @else if run.missed_pairs.contains(&pair) { td.missed { "0" } }
                    @else { td {} }
                }
            } } }
        }
        figcaption.quiet { "How often each pair happened. 0 is a missed pair; a blank is no pair of this bug." }
    }
}

fn events(bug: &Bug, run: &Run) -> Markup {
    let most = run.event_counts.values().copied().max().unwrap_or(0);
    html! { table.events {
        thead { tr {
            th { "Event" } th { "Description" } th { "Count" } th { "Near misses" } th { "First hit" } th { "Depends on" }
        } }
        tbody { @for event in &bug.events {
            @let (count, near_misses, first) = text::hits(run, event);
            tr {
                th scope="row" { b { (event.id) } }
                td.info {
                    (event.info.as_deref().unwrap_or_default())
                    @if !run.found && run.next_events.contains(&event.id) { " " span.badge.bad { "Needed next" } }
                }
                td { (bar(count, most)) }
                td title=[&event.warning] { (grouped(near_misses)) }
                td { @match first { Some(second) => (clock(second)), None => span.bad { "never" } } }
                td.quiet { (event.dependency.as_deref().unwrap_or_default()) }
            }
        } }
    } }
}
