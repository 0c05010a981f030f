//! What becomes of a finding from one campaign to the next, and in other tools.

use std::fs;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;
use tandem_report::{
    Folder, Report,
    triage::{Choice, Decision},
};
use tandem_shared::{finding::Status::Confirmed, outcome::Exit};

use crate::samples::{finding, report, result};

fn night(day: u32, ids: &[&str], earlier: &[Report]) -> Report {
    let mut night = report("", [result(ids.iter().map(|id| finding(id, Confirmed)).collect())]);
    night.campaign.date = Some(format!("2027-01-{day:02}"));
    night.compare_with(earlier);
    night
}

#[test]
fn a_baseline_carries_forward_what_a_night_missed_and_when_it_was_first_seen() {
    let second = night(2, &["aa"], &[night(1, &["aa", "bb"], &[])]);
    let third = night(3, &["bb"], &[second]);
    assert_eq!(third.exit(), Exit::Clean);
    let fourth = night(4, &["aa", "cc"], &[third]);
    let days: Vec<_> = fourth.first_seen.values().filter_map(|it| it.date.as_deref()).collect();
    assert_eq!(days, ["2027-01-01", "2027-01-01", "2027-01-04"]);
    assert_eq!(fourth.exit(), Exit::Findings);
}

#[test]
fn only_a_muting_that_holds_lets_a_finding_pass_and_a_stale_entry_is_named() {
    for (decision, has_expired, is_known, exit) in [
        (Choice::Mute, false, false, Exit::Clean),
        (Choice::NotABug, false, false, Exit::Clean),
        (Choice::Fix, false, false, Exit::Findings),
        (Choice::Fix, false, true, Exit::Clean),
        (Choice::Mute, true, true, Exit::Findings),
    ] {
        let decision = Decision {
            decision,
            has_expired,
            reason: "why".into(),
            ticket: None,
            owner: None,
            expires: None,
        };
        let mut report = night(2, &["aa"], &[]);
        report.apply_triage(&["aa", "dd"].map(|id| (id.to_owned(), decision.clone())).into());
        report.compare_with(&Vec::from_iter(is_known.then(|| night(1, &["aa"], &[]))));
        assert_eq!(report.exit(), exit, "{decision}");
        assert!(
            report.warnings.iter().any(|it| it.contains("match nothing") && it.ends_with("dd."))
        );
    }
}

#[test]
fn an_apps_text_makes_no_mention_link_or_markup_in_markdown_or_sarif()
-> Result<(), Box<dyn std::error::Error>> {
    const TEXT: &str =
        "`@bait`` [bait](http://bait.example) <b>bait</b> {0}\n\n```\n# bait www.bait.example";
    let spoilt = |id: &str| {
        let mut it = finding(id, Confirmed);
        (it.title, it.expected, it.actual, it.activity) =
            (format!("{id}{TEXT}"), TEXT.into(), TEXT.into(), TEXT.into());
        it.site.screen = id.to_owned();
        it.steps.iter_mut().for_each(|step| step.text = TEXT.into());
        it
    };
    let mut report = report("", [result((0..500).map(|n| spoilt(&format!("{n:012}"))).collect())]);
    report.warnings.push(TEXT.into());
    report.campaign.definition.tags.push(TEXT.into());
    let folder = tempfile::tempdir()?;
    Folder::create(folder.path())?.finish(&report)?;

    let markdown = fs::read_to_string(folder.path().join("report.md"))?;
    assert!(markdown.contains("bait") && markdown.len() < 65_536, "{}", markdown.len());
    let mut is_code = false;
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Start(tag) => is_code = matches!(tag, Tag::CodeBlock(_)),
            Event::End(_) => is_code = false,
            Event::Code(_) => {}
            other => assert!(is_code || !format!("{other:?}").contains("bait"), "{other:?}"),
        }
    }

    let sarif: Value = serde_json::from_slice(&fs::read(folder.path().join("findings.sarif"))?)?;
    let results = sarif["runs"][0]["results"].as_array().ok_or("no results")?;
    let hashes = results
        .iter()
        .filter_map(|it| it["partialFingerprints"]["primaryLocationLineHash"].as_str());
    assert_eq!(hashes.collect::<std::collections::BTreeSet<_>>().len(), 500);
    let message = results[0]["message"]["text"].as_str().ok_or("no message")?;
    for active in ["@b", " [", "://", "<b", " {0}", "www."] {
        assert!(!message.contains(active), "{active} in {message}");
    }
    Ok(())
}

#[test]
fn a_bug_report_has_the_set_up_but_not_what_that_types() -> Result<(), Box<dyn std::error::Error>> {
    let mut report = night(1, &["aa"], &[]);
    let setup = r#"{"steps": [{"type": {"into": "PIN", "text": "hunter2"}}], "until": "Home"}"#;
    for app in report.campaign.definition.all_apps_mut() {
        app.setup = Some(serde_json::from_str(setup)?);
    }
    let text = tandem_report::markdown::finding(&report, &report.findings[0]);
    assert!(text.contains("into \"PIN\"") && !text.contains("hunter2"), "{text}");
    Ok(())
}
