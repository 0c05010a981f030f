//! The page of a batch: tools by bugs by repeats.

use std::collections::BTreeMap;

use maud::{Markup, PreEscaped, html};
use tandem_shared::kinds::benchmark::Run;

use super::{
    Batch, Standing,
    files::page_of,
    text::{self, clock},
};
use crate::{
    page::document,
    summary::{counted, grouped},
};

pub(super) fn style() -> Markup {
    html! { style { (PreEscaped(include_str!("clues.css"))) } }
}

pub(super) fn downloads() -> Markup {
    html! { nav aria-label="Report" { a href="clues.json" { "JSON" } a href="clues.csv" { "CSV" } } }
}

pub(super) fn page(batch: &Batch) -> Markup {
    let hours = batch.runs.iter().map(|run| run.elapsed_s as f64).sum::<f64>() / 3600.0;
    let figures = [
        ("Runs", grouped(batch.runs.len())),
        ("Tools", grouped(by_tool(batch).len())),
        ("Device-hours", format!("{hours:.1}")),
    ];
    let content = html! {
        section.verdict {
            h1 class=(if batch.unreadable.is_empty() { "accent" } else { "warn" }) { (batch.headline()) }
            dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        @if !batch.unreadable.is_empty() {
            section.notice role="alert" {
                b { (counted(batch.unreadable.len(), "run")) " could not be read, and no figure counts them." }
                ul { @for run in &batch.unreadable { li { code { (run.dir) } ": " (run.error) } } }
            }
        }
        (sections(batch))
    };
    document(&batch.headline(), "Clues", &downloads(), &content)
}

pub(super) fn sections(batch: &Batch) -> Markup {
    html! {
        (style())
        @if !batch.runs.is_empty() {
            @let notes = text::notes(&batch.runs);
            @if !notes.is_empty() { ul.notice { @for note in notes { li { (note) } } } }
            (tools(batch))
            (matrix(batch))
            (other_crashes(&batch.runs))
        }
    }
}

fn by_tool(batch: &Batch) -> BTreeMap<&str, Vec<&Standing>> {
    let mut tools: BTreeMap<_, Vec<_>> = BTreeMap::new();
    batch.best.iter().for_each(|best| tools.entry(best.tool.as_str()).or_default().push(best));
    tools
}

fn tools(batch: &Batch) -> Markup {
    let share = |part: usize, all: usize| html! { progress value=(part) max=(all) {} " " (part) " of " (all) };
    html! {
        section #tools {
            h2 { "Tools" }
            div.card.scroll { table {
                thead { tr { th { "Tool" } th { "Bugs found" } th { "Runs that found their bug" } } }
                tbody { @for (tool, bugs) in by_tool(batch) { tr {
                    th scope="row" { b { (tool) } }
                    td { (share(bugs.iter().filter(|bug| bug.found > 0).count(), bugs.len())) }
                    td { (share(bugs.iter().map(|bug| bug.found).sum(), bugs.iter().map(|bug| bug.runs).sum())) }
                } } }
            } }
        }
    }
}

fn figures(standing: &Standing) -> Markup {
    let [events, pairs, _] = standing.figures();
    let to_go = standing.min_distance.map_or("-".to_owned(), |events| format!("{events} to go"));
    html! { @for figure in [events, pairs, to_go] { span { (figure) } " " } }
}

fn matrix(batch: &Batch) -> Markup {
    let widest = batch.best.iter().map(|best| best.runs).max().unwrap_or(0);
    let row = |runs: &[Run], bug_rows: Option<usize>| {
        let best = Standing::of(runs);
        html! { tr {
            @if let Some(rows) = bug_rows {
                th scope="rowgroup" rowspan=(rows) { b { (best.app) } " " (best.bug) }
            }
            th scope="row" { (best.tool) }
            td.good[best.found > 0] { (best.found) " of " (best.runs) }
            td { (best.found_s.map_or("-".into(), clock)) }
            td { b.trio { (figures(&best)) } }
            @for run in runs { td {
                a.trio.found[run.found] href=(page_of(run)) title=(text::verdict(run)) {
                    (figures(&Standing::of_one(run))) span.mark { @if run.found { "✓" } }
                }
            } }
            @if runs.len() < widest { td colspan=(widest - runs.len()) {} }
        } }
    };
    html! {
        section #runs {
            h2 { "Runs" }
            p.quiet.matrix-key {
                "Each run shows its event coverage, its event-pair coverage, and the events that were still "
                "needed when it came closest to the bug. ✓ marks a run that found the bug. "
                "Open a run for its clues."
            }
            div.card.scroll { table.matrix {
                thead { tr {
                    th { "Bug" } th { "Tool" } th { "Found in" } th { "Soonest" } th { "Best of each" }
                    @for repeat in 1..=widest { th { "Run " (repeat) } }
                } }
                @for runs in batch.by_bug() {
                    @let tools: Vec<_> = runs.chunk_by(|one, other| one.tool == other.tool).collect();
                    tbody { @for (position, runs) in tools.iter().enumerate() {
                        (row(runs, (position == 0).then_some(tools.len())))
                    } }
                }
            } }
        }
    }
}

pub(super) fn other_crashes(runs: &[Run]) -> Markup {
    let crashes = text::other_crashes(runs);
    html! {
        section #other-crashes {
            h2 { "Other crashes" }
            @if crashes.is_empty() { p.card.quiet { "No other Java crash of the app was logged." } }
            @for other in &crashes {
                details.card.app {
                    summary {
                        b { (other.run.app) " " (other.run.bug) }
                        (other.crash.exception) " at " code { (other.crash.frame) }
                        span.quiet { " · " (other.causes()) }
                    }
                    pre.scroll { (other.crash.stack) }
                }
            }
        }
    }
}
