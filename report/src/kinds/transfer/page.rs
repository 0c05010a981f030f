//! Each source test beside what it became.

use maud::{Markup, PreEscaped, html};
use tandem_shared::{
    gui_test::{Event, EventType},
    kinds::transfer::{Row, Verdict},
};

use super::{BY_WORDS, TransferReport, Transferred};
use crate::{
    page::{Links, phone},
    summary::counted,
};

/// With more transfers, only those that did not succeed start open.
const MAX_OPEN: usize = 6;

pub(super) fn section(report: &TransferReport, links: &Links<'_>) -> Markup {
    html! {
        section #transfers {
            style { (PreEscaped(include_str!("page.css"))) }
            h2 { "Transfers" }
            p.quiet { "A step is kept if it works in its place in the test, so a counterpart need not have the highest score." }
            @if report.lacked_the_model() { p.notice { (BY_WORDS) } }
            @for transfer in &report.transfers {
                (card(transfer, report.transfers.len() <= MAX_OPEN, links))
            }
        }
    }
}

fn card(transfer: &Transferred, is_open: bool, links: &Links<'_>) -> Markup {
    let result = &transfer.result;
    let (tone, word) = match result.verdict {
        Verdict::Success => ("good", "Success"),
        Verdict::Partial => ("warn", "Partial"),
        Verdict::Failed => ("bad", "Failed"),
    };
    let ordinal = |is_counted: fn(&Row) -> bool, at: usize| {
        result.rows.iter().take(at + 1).filter(|row| is_counted(row)).count()
    };
    let in_source = |at| ordinal(|row| row.source.is_some(), at);
    let in_target = |at| ordinal(|row| row.target.action.is_some(), at);
    html! {
        details.card.transfer open[is_open || result.verdict != Verdict::Success] {
            summary {
                span class={ "badge " (tone) } { (word) }
                b { (result.name) " → " (result.package) }
                span.quiet { (transfer.extent()) ", " (counted(result.tries, "candidate")) " tried" }
                @if links.remote_campaign.is_none() {
                    span.files { a href=(transfer.file) { "Test" } a href=(transfer.flow()) { "Maestro flow" } }
                }
            }
            @if !result.problems.is_empty() { ul.notice { @for problem in &result.problems { li { (problem) } } } }
            div.scroll { table {
                thead { tr { th { "Source" } th { "Target" } th.number { "Score" } } }
                tbody {
                    @for (at, row) in result.rows.iter().enumerate() {
                        tr {
                            td {
                                @match &row.source {
                                    Some(source) => (step(in_source(at), source)),
                                    None => span.badge.accent { "Added" },
                                }
                            }
                            td {
                                @match (&row.target.action, row.target.event_type) {
                                    (Some(_), _) => (step(in_target(at), &row.target)),
                                    (None, EventType::Oracle) => span.badge.bad { "Dropped" },
                                    (None, _) => span.badge.warn { "No counterpart" },
                                }
                                @if let Some(cause) = row.false_before {
                                    p.good { "False before step " (in_target(cause)) ", and true here." }
                                }
                                @if let Some(cause) = row.false_without {
                                    p.good { "False without step " (in_target(cause)) ", and true with it." }
                                }
                                @if let Some(note) = &row.note { p.quiet { (note) } }
                            }
                            td.number.quiet[row.target.action.is_none()] {
                                @if let Some(score) = row.score.filter(|_| row.target.action.is_some()) {
                                    progress value=(score) max="1" {} " " (format!("{score:.2}"))
                                }
                            }
                        }
                    }
                }
            } }
            div.film {
                @for (at, row) in result.rows.iter().enumerate() {
                    @if let Some(frame) = &row.frame {
                        figure {
                            figcaption { "Step " (in_target(at)) }
                            (phone(transfer.display, frame, frame.acted_on, "Target", links))
                        }
                    }
                }
            }
        }
    }
}

fn step(number: usize, event: &Event) -> Markup {
    let id = event.resource_id();
    let class = event
        .get("class")
        .rsplit('.')
        .next()
        .filter(|_| !event.action.as_ref().is_some_and(|act| act.is_system()));
    html! {
        span.step { (number) } (event)
        code.quiet { (class.unwrap_or_default()) " " (id.rsplit('/').next().unwrap_or_default()) }
    }
}
