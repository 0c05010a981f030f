//! A report in a few lines of plain text.

use std::fmt;

use tandem_shared::{
    campaign::{Kind, SetupStep},
    finding::Finding,
    outcome::Exit,
    strategy::Strategy,
};

use crate::{Coverage, Report, kinds::intents::needs, repeats::by_mistake};
use unicode_width::UnicodeWidthStr;

/// `12345` as `12,345`.
pub(crate) fn grouped(number: impl fmt::Display) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 run`, `2 runs`.
pub(crate) fn counted(number: impl fmt::Display, noun: &str) -> String {
    let number = grouped(number);
    let plural = if number == "1" { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// The strategies that a finding needs, as a user would name them; or else the Intent.
pub(crate) fn cause(finding: &Finding) -> String {
    if let Some(trigger) = finding.triggers.first() {
        return needs(trigger);
    }
    if finding.strategies.is_empty() {
        return "no setting change".to_owned();
    }
    finding.strategies.iter().map(Strategy::label).collect::<Vec<_>>().join("+")
}

/// The command that replays a finding from the report in `folder`. Safe to paste, whatever the id.
pub(crate) fn replay_command(folder: &str, finding: &Finding) -> String {
    let id = finding.id.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    format!("tandem replay {folder} {id}{}", if finding.device.jvm { " --jvm" } else { "" })
}

/// A finding in plain text. `setup` comes before its steps.
pub(crate) fn bug_report(finding: &Finding, setup: &[SetupStep]) -> String {
    let Finding { title, expected, actual, device, .. } = finding;
    let steps = (1..).zip(&finding.steps).map(|(n, moment)| format!("{n}. {}", moment.text));
    let simulated = if device.simulated { " (simulated)" } else { "" };
    let mut parts = vec![
        format!("{title}\nNeeds {}. Seen on {}{simulated}.", cause(finding), device.likeness()),
        setup
            .iter()
            .map(|step| format!("Set-up: {step}"))
            .chain(steps)
            .collect::<Vec<_>>()
            .join("\n"),
        format!("Expected: {expected}\nActual: {actual}"),
    ];
    let other_ways = finding.triggers.iter().skip(1);
    parts.extend(other_ways.map(|way| format!("Also with {}:\n{}", needs(way), way.command)));
    parts.extend(finding.doubt.iter().map(|doubt| format!("Not confirmed: {doubt}")));
    parts.extend(finding.crash.iter().map(|crash| crash.stack.clone()));
    parts.push(format!("From the report's folder: {}", replay_command(".", finding)));
    parts.join("\n\n")
}

/// Text from an app or a device, with nothing left in it that a terminal would obey.
pub(crate) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The lines of a table for a terminal.
pub fn columns<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let rows = rows.into_iter().map(|row| row.map(|cell| one_line(&cell)));
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        // Not `{:width$}`, which panics on a width above 65,535.
        let pad =
            |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.width());
        row.iter().zip(widths).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

impl Report {
    /// Whether its runs were played by Tandem, which then knows their steps and screens.
    pub(crate) fn counts_steps(&self) -> bool {
        self.sections.get().is_none_or(|section| section.counts_steps())
    }

    /// Such as `8 of 32 activities`, if the manifest has some that were not reached.
    pub(crate) fn reach(&self) -> Option<String> {
        let sum = |count: fn(&Coverage) -> usize| self.apps.values().map(count).sum::<usize>();
        let (reached, unreached) =
            (sum(|app| app.activities.len()), sum(|app| app.unreached.len()));
        let is_explored = matches!(self.campaign.kind, Kind::Settings | Kind::Explore);
        (unreached > 0 && is_explored)
            .then(|| format!("{reached} of {} activities", reached + unreached))
    }

    /// The result in a few words.
    pub(crate) fn headline(&self) -> String {
        let found = match (by_mistake(self.new_findings()).len(), &self.baseline) {
            (0, None) => "No confirmed findings".to_owned(),
            (0, Some(_)) => "No new findings".to_owned(),
            (count, None) => counted(count, "confirmed finding"),
            (count, Some(_)) => counted(count, "new finding"),
        };
        let found = match self.new_findings().count() {
            places if places > by_mistake(self.new_findings()).len() => {
                format!("{found} at {places} places")
            }
            _ => found,
        };
        let found = self.sections.get().and_then(|section| section.headline()).unwrap_or(found);
        match self.exit() {
            Exit::Clean | Exit::Findings => found,
            Exit::Incomplete => format!("Incomplete, with {}", found.to_lowercase()),
            Exit::BadInput => "Not run".to_owned(),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = |finding| if self.is_known(finding) { ", in the baseline" } else { "" };
        for group in by_mistake(&self.findings) {
            let [finding, repeats @ ..] = &group[..] else { continue };
            let line = format!("{}  {}", finding.id, finding.title);
            let detail = format!("{}, {}{}", finding.package, cause(finding), known(finding));
            writeln!(f, "{}\n{:14}{}", one_line(&line), "", one_line(&detail))?;
            if let Some(decision) = self.triage.get(&finding.id) {
                writeln!(f, "{:14}{}", "", one_line(&decision.to_string()))?;
            }
            for trigger in &finding.triggers {
                writeln!(f, "{:14}{}", "", one_line(&trigger.command))?;
            }
            for repeat in repeats {
                let line = format!("also {}  {}{}", repeat.id, repeat.title, known(repeat));
                writeln!(f, "{:14}{}", "", one_line(&line))?;
            }
        }
        if !self.findings.is_empty() {
            writeln!(f)?;
        }
        for line in self.sections.get().into_iter().flat_map(|section| section.lines()) {
            writeln!(f, "{}", one_line(&line))?;
        }
        if let Some(share) = self.code_share() {
            writeln!(f, "coverage: {share}")?;
        }
        for warning in &self.warnings {
            writeln!(f, "warning: {}", one_line(warning))?;
        }
        for line in self.apps.values().flat_map(Coverage::limit_lines) {
            writeln!(f, "not supported on JVM devices: {}", one_line(&line))?;
        }
        for reason in &self.incomplete {
            writeln!(f, "incomplete: {}", one_line(reason))?;
        }
        let screens: u64 = self.apps.values().map(|app| app.screens).sum();
        write!(f, "{} in {}", self.headline(), counted(self.campaign.runs, "run"))?;
        if self.counts_steps() {
            let steps = counted(self.campaign.steps, "step");
            write!(f, ", {steps} and {}", counted(screens, "screen"))?;
        }
        f.write_str(match (self.campaign.jvm, self.campaign.simulated) {
            (true, _) => ", on JVM devices.",
            (_, true) => ", on simulated devices.",
            _ => ".",
        })?;
        if let Some(seed) = self.campaign.definition.seed {
            write!(f, " Seed {seed}.")?;
        }
        let known = self.findings.iter().filter(|finding| self.is_known(finding)).count();
        let apart = [
            (known, "known finding"),
            (self.ignored.len(), "ignored finding"),
            (self.suspicions.len(), "unconfirmed suspicion"),
        ];
        let apart: Vec<_> = apart
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(n, noun)| counted(n, noun))
            .collect();
        if !apart.is_empty() {
            write!(f, " Not counted: {}.", apart.join(", "))?;
        }
        Ok(())
    }
}
