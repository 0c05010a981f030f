//! `junit.xml`: a case for each finding, for each strategy, and for the campaign's completion.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};
use tandem_shared::finding::{Finding, Status};

use crate::{
    Report,
    summary::{bug_report, counted, one_line},
};

const COMPLETION: &str = "The campaign is complete";

pub(crate) struct Case {
    pub name: String,
    pub result: Outcome,
    /// One line.
    pub message: String,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Passed,
    Failure,
    Error,
    Skipped,
}

/// XML 1.0 cannot hold most control characters, even escaped.
pub(crate) fn legal(text: &str) -> String {
    let is_illegal = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(is_illegal, "\u{fffd}")
}

fn finding_case(report: &Report, finding: &Finding) -> Case {
    let decision = report.triage.get(&finding.id).map(ToString::to_string);
    let (result, message) = if report.ignored.iter().any(|ignored| ignored.id == finding.id) {
        (Outcome::Skipped, decision.as_deref().unwrap_or("Ignored by the campaign"))
    } else if finding.status == Status::Suspicion {
        (Outcome::Skipped, "A suspicion that was not confirmed")
    } else if report.is_known(finding) {
        (Outcome::Skipped, "Already in the baseline")
    } else {
        (Outcome::Failure, finding.actual.as_str())
    };
    let name = format!("{} [{}]", finding.title, finding.id);
    Case {
        name,
        result,
        message: message.to_owned(),
        detail: bug_report(finding, report.setup_of(&finding.package)),
    }
}

/// So that a campaign on a flaky farm does not look like one that ran clean.
fn retries(report: &Report) -> Vec<String> {
    const MOST: usize = 100;
    let mut lines = report.shards.iter().flat_map(|shard| {
        shard.failures.iter().map(|failure| {
            let (index, attempt, reason) = (shard.index, failure.attempt, &failure.reason);
            format!("Shard {index}, attempt {attempt} did not finish: {reason}")
        })
    });
    let mut shown: Vec<_> = lines.by_ref().take(MOST).collect();
    let more = lines.count();
    shown.extend((more > 0).then(|| format!("Nor did {more} more.")));
    shown
}

fn suites(report: &Report) -> Vec<(&str, Vec<Case>)> {
    let simulated = report.campaign.simulated.then_some("The devices were simulated.");
    let jvm = report.campaign.jvm.then_some("The app ran on JVM devices.");
    let limits = report.apps.values().flat_map(|app| app.limit_lines());
    let mut remarks = retries(report);
    remarks.extend(limits.map(|line| format!("Not supported on JVM devices: {line}")));
    let notes =
        report.incomplete.iter().chain(&report.warnings).chain(&remarks).map(String::as_str);
    let completion = Case {
        name: COMPLETION.to_owned(),
        result: if report.incomplete.is_empty() { Outcome::Passed } else { Outcome::Error },
        message: report.incomplete.first().cloned().unwrap_or_default(),
        detail: notes.chain(simulated).chain(jvm).collect::<Vec<_>>().join("\n"),
    };
    let mut suites = std::collections::BTreeMap::<&str, Vec<Case>>::new();
    for finding in report.everything_seen() {
        suites.entry(&finding.package).or_default().push(finding_case(report, finding));
    }
    for (package, app) in &report.apps {
        let cases = app.strategies.iter().map(|(name, used)| Case {
            name: format!("{name} was injected"),
            result: if used.injections > 0 { Outcome::Passed } else { Outcome::Skipped },
            message: used.obstacles(),
            detail: counted(used.injections, "verified injection"),
        });
        suites.entry(package).or_default().extend(cases);
    }
    for (package, case) in report.sections.get().into_iter().flat_map(|section| section.cases()) {
        suites.entry(package).or_default().push(case);
    }
    suites.into_iter().chain([("tandem", vec![completion])]).collect()
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> [(&'static str, String); 4] {
    let with = |result| cases.clone().filter(|case| case.result == result).count().to_string();
    [
        ("tests", cases.clone().count().to_string()),
        ("failures", with(Outcome::Failure)),
        ("errors", with(Outcome::Error)),
        ("skipped", with(Outcome::Skipped)),
    ]
}

fn write_case(xml: &mut Writer<Vec<u8>>, suite: &str, case: &Case) -> io::Result<()> {
    let element = xml.create_element("testcase");
    let names = [("classname", &*legal(suite)), ("name", &*legal(&case.name))];
    element.with_attributes(names).write_inner_content(|xml| {
        let (message, detail) = (legal(&case.message), legal(&case.detail));
        let element = match case.result {
            Outcome::Passed => xml.create_element("system-out"),
            Outcome::Failure => {
                xml.create_element("failure").with_attribute(("message", &*message))
            }
            Outcome::Error => xml.create_element("error").with_attribute(("message", &*message)),
            Outcome::Skipped => {
                xml.create_element("skipped").with_attribute(("message", &*message))
            }
        };
        element.write_text_content(BytesText::new(&detail)).map(drop)
    })?;
    Ok(())
}

pub(crate) fn render(report: &Report) -> io::Result<Vec<u8>> {
    document(&suites(report), report.campaign.seconds)
}

/// What came of replaying a finding.
pub enum Replayed {
    Gone,
    /// It recurs, or another defect has taken its place, as the text says.
    Failed(String),
    /// It recurs, and this decision mutes it.
    Muted(String),
    /// Its steps could not be played, for this reason.
    Unplayable(String),
}

/// JUnit for a regression suite, with a case for each of the report's findings that was replayed.
pub fn render_replays(
    report: &Report,
    replays: &[(&Finding, Replayed)],
    seconds: u64,
) -> io::Result<Vec<u8>> {
    let mut suites = std::collections::BTreeMap::<&str, Vec<Case>>::new();
    for (finding, replayed) in replays {
        let (result, message) = match replayed {
            Replayed::Gone => (Outcome::Passed, String::new()),
            Replayed::Failed(why) => (Outcome::Failure, why.clone()),
            Replayed::Muted(why) => (Outcome::Skipped, why.clone()),
            Replayed::Unplayable(why) => (Outcome::Error, why.clone()),
        };
        suites.entry(&finding.package).or_default().push(Case {
            result,
            message,
            ..finding_case(report, finding)
        });
    }
    document(&Vec::from_iter(suites), seconds)
}

/// For a run that has no report: one case, in error.
pub fn render_failure(why: &str) -> io::Result<Vec<u8>> {
    let message = one_line(why);
    let case = Case {
        name: COMPLETION.to_owned(),
        result: Outcome::Error,
        message,
        detail: why.to_owned(),
    };
    document(&[("tandem", vec![case])], 0)
}

fn document(suites: &[(&str, Vec<Case>)], seconds: u64) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all = totals(suites.iter().flat_map(|(_, cases)| cases));
    xml.create_element("testsuites")
        .with_attributes([("name", "tandem"), ("time", &seconds.to_string())])
        .with_attributes(all.iter().map(|(key, count)| (*key, count.as_str())))
        .write_inner_content(|xml| {
            for (name, cases) in suites {
                xml.create_element("testsuite")
                    .with_attribute(("name", &*legal(name)))
                    .with_attributes(totals(cases.iter()).iter().map(|(key, n)| (*key, n.as_str())))
                    .write_inner_content(|xml| {
                        cases.iter().try_for_each(|case| write_case(xml, name, case))
                    })?;
            }
            Ok(())
        })?;
    let mut bytes = xml.into_inner();
    bytes.push(b'\n');
    Ok(bytes)
}
