//! A campaign's progress on standard error: a live bar on a terminal, plain lines in a pipe.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tandem_proto::v1::{self, WaitReason};

use crate::{client::state_name, output};

const LINE_EVERY: Duration = Duration::from_secs(5);
const COUNTED: &str = "{spinner:.cyan} {elapsed:>4} {bar:24.cyan/dim} {wide_msg}";
const OPEN_ENDED: &str = "{spinner:.cyan} {elapsed:>4} {wide_msg}";

pub struct Progress {
    bar: ProgressBar,
    state: Option<i32>,
    waiting: Option<String>,
    last_line: Instant,
    /// When the campaign was first seen running, and how many runs it had finished by then.
    first_seen: Option<(Instant, u64)>,
}

pub fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template);
    style.unwrap_or_else(|_| ProgressStyle::default_spinner()).progress_chars("━╸─")
}

impl Progress {
    pub fn new() -> Self {
        let bar = ProgressBar::no_length().with_style(style(OPEN_ENDED));
        let bar = bar.with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self { bar, state: None, waiting: None, last_line: Instant::now(), first_seen: None }
    }

    /// Shows the campaign's latest state, and the findings that are new with it.
    pub fn show(&mut self, campaign: &v1::Campaign, findings: &[v1::Finding]) {
        for finding in findings {
            self.say(&format!("found {}  {}: {}", finding.id, finding.package, finding.title));
        }
        let waiting = campaign.waiting.as_ref();
        let waiting = waiting.filter(|waiting| waiting.reason() != WaitReason::Retry);
        let waiting = waiting.map(|waiting| waiting.detail.clone());
        if let Some(why) = waiting.as_ref().filter(|why| self.waiting.as_ref() != Some(why)) {
            self.say(why);
        }
        self.waiting = waiting;

        let progress = campaign.progress.unwrap_or_default();
        let mut line = format!("{}: {}", state_name(campaign), counters(&campaign.kind, &progress));
        if campaign.state() == v1::CampaignState::Running {
            let (since, runs) =
                *self.first_seen.get_or_insert((Instant::now(), progress.runs_finished));
            line +=
                &outlook(&progress, since.elapsed(), progress.runs_finished.saturating_sub(runs));
        }
        let state_changed = self.state.replace(campaign.state) != Some(campaign.state);
        if !self.bar.is_hidden() {
            if let (Some(runs), None) = (progress.runs_planned, self.bar.length()) {
                self.bar.set_length(runs);
                self.bar.set_style(style(COUNTED));
            }
            self.bar.set_position(progress.runs_finished);
            self.bar.set_message(line);
        } else if state_changed || self.last_line.elapsed() >= LINE_EVERY {
            self.last_line = Instant::now();
            output::note(line);
        }
    }

    fn say(&self, text: &str) {
        self.bar.suspend(|| output::note(output::plain(text)));
    }
}

/// Such as `4/10`, or `4` for a campaign that only time limits.
pub fn runs(progress: &v1::Progress) -> String {
    let planned = progress.runs_planned.map(|runs| format!("/{runs}")).unwrap_or_default();
    format!("{}{planned}", progress.runs_finished)
}

/// What the shards are doing, and how long is left if `runs` were finished in `elapsed`.
fn outlook(progress: &v1::Progress, elapsed: Duration, runs: u64) -> String {
    let (confirming, minimising) = (progress.shards_confirming, progress.shards_minimising);
    let exploring = progress.shards_running.saturating_sub(confirming + minimising);
    let phases = [(exploring, "exploring"), (confirming, "confirming"), (minimising, "minimising")];
    let mut parts: Vec<_> =
        phases.iter().filter(|(count, _)| *count > 0).map(|(_, name)| name.to_string()).collect();
    let to_go = progress.runs_planned.map(|planned| planned.saturating_sub(progress.runs_finished));
    let estimate =
        to_go.and_then(|to_go| elapsed.as_secs().saturating_mul(to_go).checked_div(runs));
    let span = |seconds| humantime::format_duration(Duration::from_secs(seconds));
    parts.extend(match (estimate, progress.seconds_left) {
        (Some(estimate), left) if left.is_none_or(|left| estimate < left) => {
            Some(format!("about {} left", span(estimate)))
        }
        (_, left) => left.map(|left| format!("{} left", span(left))),
    });
    if parts.is_empty() { String::new() } else { format!("; {}", parts.join(", ")) }
}

fn counters(kind: &str, progress: &v1::Progress) -> String {
    let (steps, found) = (progress.steps + progress.steps_running, progress.findings);
    let mut text = match kind {
        // Other tools' steps are not known, and a known bug is no finding.
        "benchmark" => format!("{} runs", runs(progress)),
        // Its runs are only the parts that its Intents are dealt into.
        "intents" => format!("{steps} Intents, {found} found"),
        _ => format!("{} runs, {steps} steps, {found} found", runs(progress)),
    };
    if progress.attempts_broken > 0 {
        text += &format!(", {} broken off", progress.attempts_broken);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outlook_says_what_is_happening_and_how_long_is_left() {
        let minute = Duration::from_mins(1);
        let timed = v1::Progress {
            shards_running: 2,
            shards_minimising: 1,
            seconds_left: Some(90),
            ..Default::default()
        };
        assert_eq!(outlook(&timed, minute, 0), "; exploring, minimising, 1m 30s left");
        let counted =
            v1::Progress { runs_planned: Some(10), runs_finished: 2, ..Default::default() };
        assert_eq!(outlook(&counted, minute, 2), "; about 4m left");
    }
}
