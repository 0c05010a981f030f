//! Attempts as bars, in a row for each device.

use std::{collections::BTreeMap, time::SystemTime};

use maud::{Markup, html};
use tandem_proto::v1::{Attempt, AttemptState, Shard};

use super::frame::{span, time};

const MAX_PROBLEMS: usize = 50;

struct Bar<'a> {
    shard: &'a Shard,
    attempt: &'a Attempt,
    start: SystemTime,
    end: SystemTime,
}

impl Bar<'_> {
    fn state(&self) -> &'static str {
        match self.attempt.state() {
            AttemptState::Running => "running",
            AttemptState::Accepted => "accepted",
            AttemptState::Broken => "broken",
            AttemptState::Partial | AttemptState::Returned | AttemptState::Unspecified => "stopped",
        }
    }

    fn name(&self) -> String {
        format!("Shard {}, attempt {}", self.shard.index, self.attempt.number)
    }
}

pub(super) fn timeline(shards: &[Shard], now: SystemTime) -> Markup {
    let attempts =
        shards.iter().flat_map(|shard| shard.attempts.iter().map(move |attempt| (shard, attempt)));
    let bars: Vec<_> = attempts
        .filter_map(|(shard, attempt)| {
            let (start, end) = (time(attempt.start_time)?, time(attempt.end_time).unwrap_or(now));
            Some(Bar { shard, attempt, start, end })
        })
        .collect();
    let (Some(start), Some(end)) =
        (bars.iter().map(|bar| bar.start).min(), bars.iter().map(|bar| bar.end).max())
    else {
        return html! { p.quiet { "No shard has started." } };
    };
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for bar in &bars {
        for serial in &bar.attempt.serials {
            rows.entry((&bar.attempt.agent, serial)).or_default().push(bar);
        }
    }
    let seconds = |from, to: SystemTime| to.duration_since(from).unwrap_or_default().as_secs_f64();
    let percent = |from, to| 100.0 * seconds(from, to) / seconds(start, end).max(0.001);
    let problems = bars.iter().rev().filter(|bar| !bar.attempt.problem.is_empty());
    html! {
        div.timeline {
            @for ((agent, serial), bars) in rows {
                span { (serial) " " span.quiet { (agent) } }
                svg role="img" aria-label={ "Attempts: " (bars.len()) } { @for bar in bars {
                    rect class=(bar.state()) height="100%" rx="3" x=(format!("{:.2}%", percent(start, bar.start)))
                        width=(format!("{:.2}%", percent(bar.start, bar.end).max(0.1))) {
                        title { (bar.name()) ": " (bar.state()) ", " (span(bar.start, bar.end)) }
                    }
                } }
            }
            span.quiet { (format!("From {:.19} UTC", humantime::format_rfc3339_seconds(start).to_string().replace('T', " "))) }
            div.axis { @for quarter in 0..=4 {
                span { "+" (span(start, start + end.duration_since(start).unwrap_or_default() * quarter / 4)) }
            } }
        }
        p.legend {
            @for state in ["running", "accepted", "broken", "stopped"] { span class={ "key " (state) } { (state) } }
        }
        ul.plain { @for bar in problems.take(MAX_PROBLEMS) {
            li { b { (bar.name()) } " on " (bar.attempt.agent) ": " (bar.attempt.problem) }
        } }
    }
}
