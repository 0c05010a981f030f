//! A report for a pull request or a job's summary, and a finding for a tracker.

use std::fmt::Write;

use tandem_shared::{campaign::SetupStep, finding::Finding};

use crate::{
    Report,
    repeats::by_mistake,
    summary::{cause, counted, one_line, replay_command},
};

/// GitHub takes a comment of up to 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_LINES: usize = 30;
const LONGEST_TEXT: usize = 1000;

fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Any text as a code span. Escapes would not do, since trackers find mentions and links in the
/// text after they have rendered it, but not in code.
fn span(text: &str) -> String {
    let text: String = one_line(text).chars().take(LONGEST_TEXT).collect();
    let fence = backticks(&text, 1);
    format!("{fence} {} {fence}", text.trim())
}

fn block<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let cut = |line| one_line(line).chars().take(LONGEST_TEXT).collect::<String>();
    let text = lines.into_iter().map(cut).collect::<Vec<_>>().join("\n");
    let fence = backticks(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}

/// A finding as a bug report. `setup` comes before its steps, and `build` names the app's build.
pub(crate) fn bug_report(finding: &Finding, setup: &[SetupStep], build: &str) -> String {
    let Finding { title, expected, actual, device, .. } = finding;
    let place = if finding.activity.is_empty() { &finding.package } else { &finding.activity };
    let mut text = format!(
        "### {}\n\n- Where: {}\n- Needs: {}\n",
        span(title),
        span(place),
        span(&cause(finding))
    );
    let simulated = if device.simulated { " (simulated)" } else { "" };
    let _ = writeln!(text, "- Device: {}{simulated}", span(&device.likeness()));
    text.extend((!build.is_empty()).then(|| format!("- Build: {}\n", span(build))));
    text.extend(finding.doubt.iter().map(|doubt| format!("- Not confirmed: {}\n", span(doubt))));
    let steps =
        setup.iter().map(ToString::to_string).chain(finding.steps.iter().map(|it| it.text.clone()));
    let steps: Vec<_> =
        (1..).zip(steps).map(|(number, step)| format!("{number}. {step}")).collect();
    let _ = write!(text, "\nSteps:\n\n{}", block(steps.iter().map(String::as_str)));
    let _ = write!(text, "\n- Expected: {}\n- Actual: {}\n", span(expected), span(actual));
    if let Some(crash) = &finding.crash {
        let _ = write!(text, "\n{}", block(crash.root_cause().lines().take(MAX_LINES)));
    }
    text + &format!(
        "\nReplay it from the report's folder: {}\n",
        span(&replay_command(".", finding))
    )
}

/// One of the report's findings, for a tracker.
pub fn finding(report: &Report, finding: &Finding) -> String {
    let mut text =
        bug_report(finding, report.setup_of(&finding.package), &report.build(&finding.package));
    let first_seen = report.first_seen.get(&finding.id).map(ToString::to_string);
    for line in
        first_seen.into_iter().chain(report.triage.get(&finding.id).map(ToString::to_string))
    {
        let _ = write!(text, "\n{}\n", span(&line));
    }
    text
}

fn list(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().collect();
    let shown: String = lines
        .iter()
        .take(MAX_LINES)
        .map(|line| format!("- {}\n", span(&line.chars().take(250).collect::<String>())))
        .collect();
    let more = if lines.len() > MAX_LINES { "- The report has the rest.\n" } else { "" };
    match lines.len() {
        0 => String::new(),
        count => {
            format!("\n<details><summary>{title}: {count}</summary>\n\n{shown}{more}\n</details>\n")
        }
    }
}

/// `report.md`.
pub(crate) fn summary(report: &Report) -> String {
    let mut text = format!("## Tandem: {}\n\n", report.headline());
    for package in report.apps.keys().take(MAX_LINES) {
        let _ = writeln!(text, "- {}", span(&format!("{package} {}", report.build(package))));
    }
    let mut extent =
        vec![counted(report.campaign.runs, "run"), counted(report.campaign.steps, "step")];
    extent.extend(report.reach());
    extent.extend(report.code_share());
    extent.extend(report.campaign.definition.seed.map(|seed| format!("seed {seed}")));
    extent.extend(report.campaign.jvm.then(|| "on JVM devices".to_owned()));
    extent.extend(report.campaign.simulated.then(|| "on simulated devices".to_owned()));
    let _ = writeln!(text, "- {}", extent.join(", "));
    for reason in report.incomplete.iter().take(5) {
        let _ = writeln!(text, "- **Incomplete:** {}", span(reason));
    }
    let line = |it: &Finding| {
        let decision = report.triage.get(&it.id).map(|decision| format!(". {decision}"));
        format!("{} {}{}", it.id, it.title, decision.unwrap_or_default())
    };
    let lists = [
        list(
            "Already in the baseline",
            report.findings.iter().filter(|it| report.is_known(it)).map(line),
        ),
        list("Muted or ignored", report.ignored.iter().map(line)),
        list("Suspicions, not confirmed", report.suspicions.iter().map(line)),
        list("Warnings", report.warnings.iter().cloned()),
    ]
    .concat();
    let mistakes = by_mistake(report.new_findings());
    for (position, group) in mistakes.iter().enumerate() {
        let [first, repeats @ ..] = &group[..] else { continue };
        let part = format!(
            "\n{}{}",
            finding(report, first),
            list("The same mistake elsewhere", repeats.iter().map(|it| line(it)))
        );
        if text.len() + part.len() + lists.len() > MAX_BYTES {
            let _ = writeln!(text, "\nThe report has {} more.", mistakes.len() - position);
            break;
        }
        text += &part;
    }
    text + &lists
}
