//! Clues in words, for a terminal and for the pages.

use std::{collections::BTreeMap, fmt};

use tandem_shared::kinds::benchmark::{Bug, Event, OtherCrash, Run};

use super::{Batch, Standing, standing::percent};
use crate::summary::{columns, counted, grouped, one_line};

/// `H:MM:SS` from the tool's start.
pub(super) fn clock(seconds: i64) -> String {
    let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
    format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub(super) fn verdict(run: &Run) -> String {
    let Run { tool, app, bug, .. } = run;
    match run.found_s {
        Some(second) => format!("{tool} found {app} {bug} after {}", clock(second)),
        None => format!("{tool} missed {app} {bug}"),
    }
}

pub(super) fn coverage(covered: usize, total: usize) -> String {
    percent(covered, total).map_or("undefined".into(), |it| format!("{covered} of {total} ({it}%)"))
}

/// An event's count, near misses and first hit.
pub(super) fn hits(run: &Run, event: &Event) -> (u64, u64, Option<i64>) {
    let count = |counts: &BTreeMap<String, u64>| counts.get(&event.id).copied().unwrap_or(0);
    let first = run.first_hit_s.get(&event.id).copied().flatten();
    (count(&run.event_counts), count(&run.warning_counts), first)
}

fn named(bug: &Bug, id: &str) -> String {
    match bug.events.iter().find(|event| event.id == id).and_then(|event| event.info.as_ref()) {
        Some(info) => format!("event {id} ({})", info.trim_end_matches('.')),
        None => format!("event {id}"),
    }
}

/// What showed the bug, or why it was missed: a sentence for each clue.
pub(super) fn clues(bug: &Bug, run: &Run) -> Vec<String> {
    let mut clues = Vec::new();
    clues.extend(run.first_crash_s.map(|at| format!("The app logged `Crash!` at {}.", clock(at))));
    if let Some(first) = run.stack_minutes.first() {
        let traces = counted(run.stack_matches, "trace");
        clues.push(format!("{traces} matched the bug's stack, the first in minute {first}."));
    }
    if run.found {
        return clues;
    }
    if run.min_distance == Some(0) {
        clues.push(
            "The events happened in an order that the automaton accepts, yet nothing crashed."
                .into(),
        );
    }
    if !run.next_events.is_empty() {
        let next: Vec<_> = run.next_events.iter().map(|id| named(bug, id)).collect();
        let place = match run.closest_s {
            Some(second) => format!("It came closest at {}", clock(second)),
            None => "It never came closer than the start".to_owned(),
        };
        clues.push(format!("{place}, and then needed {}.", next.join(" or ")));
    }
    if run.still_needed.len() > 1 {
        clues
            .push(format!("A shortest way on from there: events {}.", run.still_needed.join(", ")));
    }
    for event in &bug.events {
        let (count, near_misses, _) = hits(run, event);
        if count == 0 {
            let hint = event.reason.as_ref().map(|reason| format!(" Hint: {reason}"));
            clues.push(format!(
                "It never caused {}.{}",
                named(bug, &event.id),
                hint.unwrap_or_default()
            ));
        }
        if let Some(warning) = event.warning.as_ref().filter(|_| near_misses > 0) {
            let times = counted(near_misses, "time");
            clues.push(format!("Near miss of event {}, {times}: {warning}", event.id));
        }
    }
    if run.events_covered == run.events_total {
        clues.extend(bug.all_events_happened.iter().map(|hint| format!("Hint: {hint}")));
    }
    clues
}

/// One crash that is not a known bug, over all the runs on one APK.
pub(super) struct Elsewhere<'a> {
    /// The first run that it was seen in, and what that run saw.
    pub run: &'a Run,
    pub crash: &'a OtherCrash,
    /// How often each tool caused it.
    pub tools: BTreeMap<&'a str, u64>,
}

impl Elsewhere<'_> {
    pub fn causes(&self) -> String {
        let tools =
            self.tools.iter().map(|(tool, times)| format!("{tool} {}", counted(times, "time")));
        tools.collect::<Vec<_>>().join(", ")
    }
}

pub(super) fn other_crashes(runs: &[Run]) -> Vec<Elsewhere<'_>> {
    let mut seen = BTreeMap::new();
    for run in runs {
        for crash in &run.other_crashes {
            let first = || Elsewhere { run, crash, tools: BTreeMap::new() };
            let tools =
                &mut seen.entry((&run.app, &run.bug, &crash.id)).or_insert_with(first).tools;
            let times = tools.entry(run.tool.as_str()).or_default();
            *times = times.saturating_add(crash.count);
        }
    }
    seen.into_values().collect()
}

fn crash_lines(runs: &[Run]) -> impl Iterator<Item = String> {
    other_crashes(runs).into_iter().map(|other| {
        let Elsewhere { run, crash, .. } = other;
        let (exception, frame) = (&crash.exception, &crash.frame);
        format!(
            "Other crash of {} {}: {exception} at {frame}, by {}",
            run.app,
            run.bug,
            other.causes()
        )
    })
}

/// Each note once, with the number of runs that have it.
pub(super) fn notes(runs: &[Run]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    runs.iter().flat_map(|run| &run.notes).for_each(|note| *counts.entry(note).or_default() += 1);
    counts.into_iter().map(|(note, runs)| format!("{note} ({})", counted(runs, "run"))).collect()
}

/// The table of bugs by tools by repeats, and the other crashes.
pub(super) fn overview(batch: &Batch) -> Vec<String> {
    let row = |(best, runs): (&Standing, &[Run])| {
        let [events, pairs, distance] = best.figures();
        let repeat = |run: &Run| {
            format!(
                "{}{}",
                Standing::of_one(run).figures().join(" "),
                if run.found { " *" } else { "" }
            )
        };
        [
            format!("{} {}", best.app, best.bug),
            best.tool.clone(),
            format!("{} of {}", best.found, best.runs),
            events,
            pairs,
            distance,
            runs.iter().map(repeat).collect::<Vec<_>>().join(" | "),
        ]
    };
    let header = ["BUG", "TOOL", "FOUND", "EVENTS", "PAIRS", "DISTANCE", "EACH RUN (* found)"];
    let mut lines = columns(header, batch.best.iter().zip(batch.repeats()).map(row));
    lines.push(String::new());
    lines.extend(crash_lines(&batch.runs));
    lines.extend(notes(&batch.runs).iter().map(|note| format!("note: {note}")));
    lines
}

fn detail(bug: &Bug, run: &Run) -> Vec<String> {
    let mut lines = vec![format!("{}, in a run of {}.", verdict(run), clock(run.elapsed_s))];
    if let Some((least, start)) = run.min_distance.zip(run.start_distance) {
        let row = |event: &Event| {
            let (count, near_misses, first) = hits(run, event);
            let (first, info) = (first.map_or("never".into(), clock), event.info.clone());
            [
                event.id.clone(),
                grouped(count),
                grouped(near_misses),
                first,
                info.unwrap_or_default(),
            ]
        };
        lines.extend([
            String::new(),
            format!("Event coverage       {}", coverage(run.events_covered, run.events_total)),
            format!("Event-pair coverage  {}", coverage(run.pairs_covered, run.pairs_total)),
            format!("Minimal distance     {least}, from {start} at the start"),
            String::new(),
        ]);
        let header = ["EVENT", "COUNT", "NEAR MISSES", "FIRST", "DESCRIPTION"];
        lines.extend(columns(header, bug.events.iter().map(row)));
    }
    lines.push(String::new());
    lines.extend(clues(bug, run));
    if !run.missed_pairs.is_empty() {
        lines.push(format!("Missed pairs: {}", run.missed_pairs.join("  ")));
    }
    lines.extend(crash_lines(std::slice::from_ref(run)));
    lines.extend(run.notes.iter().map(|note| format!("note: {note}")));
    lines
}

/// One run in full, or else the table.
impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = match self.only_run() {
            Some((bug, run)) => detail(bug, run),
            None if self.runs.is_empty() => Vec::new(),
            None => overview(self),
        };
        lines.extend(
            self.unreadable.iter().map(|run| format!("unreadable: {}: {}", run.dir, run.error)),
        );
        if self.only_run().is_none() && !self.runs.is_empty() {
            lines.push(format!("{} in {}.", self.headline(), counted(self.runs.len(), "run")));
        }
        lines.iter().try_for_each(|line| writeln!(f, "{}", one_line(line)))
    }
}
