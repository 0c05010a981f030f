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
        Self { bar, state: None, waiting: None, last_line: Instant::now() }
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
        let line = format!("{}: {}", state_name(campaign), counters(&campaign.kind, &progress));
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
