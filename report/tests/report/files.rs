//! The files of a report's folder, and its tables.

use std::{fs, path::Path};

use quick_xml::{Reader, events::Event};
use tandem_report::{Failure, Folder, Report, Table};
use tandem_shared::finding::Status::{Confirmed, Suspicion};

use crate::samples::{PICTURE, finding, picture, report, result};

const HOSTILE: &str = "=<script>alert(\"x\")</script>]]>&'\x1b[2J\0";

fn written(report: &Report) -> Result<tempfile::TempDir, Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    let mut folder = Folder::create(dir.path())?;
    folder.add_evidence(PICTURE, &picture())?;
    folder.finish(report)?;
    Ok(dir)
}

fn hostile() -> Report {
    let mut bad = finding(HOSTILE, Confirmed);
    for text in [&mut bad.title, &mut bad.actual, &mut bad.package, &mut bad.steps[0].text] {
        *text = HOSTILE.into();
    }
    let mut result = result(vec![bad]);
    result.warnings.insert(HOSTILE.into());
    report("", [result])
}

#[test]
fn the_released_formats_are_still_written_and_read() {
    let findings =
        vec![finding("aa", Confirmed), finding("bb", Suspicion), finding("cc", Confirmed)];
    let mut report = report("ignore.findings = ['cc']", [result(findings)]);
    report.shards[0].failures.push(Failure {
        attempt: 1,
        agent: String::new(),
        reason: "lost".into(),
        finished_runs: 1,
    });
    let dir = written(&report).unwrap();
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    for name in ["report.json", "junit.xml"] {
        let ours = fs::read_to_string(dir.path().join(name)).unwrap();
        if std::env::var_os("TANDEM_UPDATE_GOLDEN").is_some() {
            fs::write(golden.join(name), &ours).unwrap();
        }
        assert_eq!(ours, fs::read_to_string(golden.join(name)).unwrap(), "{name}");
    }
    assert_eq!(Report::read(&golden).unwrap(), report);
    // The first release wrote this file. It is never generated again.
    assert_eq!(Report::read(&golden.join("report-1-released.json")).unwrap(), report);
}

#[test]
fn a_replaced_report_takes_its_evidence_with_it_and_nothing_else() {
    let report = report("", [result(vec![])]);
    let dir = written(&report).unwrap();
    fs::write(dir.path().join("evidence/mine.png"), "").unwrap();
    Folder::create(dir.path()).unwrap().finish(&report).unwrap();
    let left =
        fs::read_dir(dir.path().join("evidence")).unwrap().map(|file| file.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["mine.png"]);
}

#[test]
fn a_report_from_a_later_release_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, r#"{"format": 2}"#).unwrap();
    let error = Report::read(file.path()).unwrap_err();
    assert!(std::error::Error::source(&error).unwrap().to_string().contains("upgrade Tandem"));
}

#[test]
fn app_text_stays_text_in_the_page_and_on_the_terminal() {
    let report = hostile();
    let page = fs::read_to_string(written(&report).unwrap().path().join("index.html")).unwrap();
    assert_eq!(page.matches("<script>").count(), 1);
    assert!(page.contains("&lt;script&gt;alert(&quot;x&quot;)"));
    assert!(page.contains("<code>tandem replay . scriptalertxscript2J</code>"));
    assert!(!report.to_string().contains(['\x1b', '\0']));
}

#[test]
fn app_text_stays_text_in_the_junit_file() {
    let xml = fs::read_to_string(written(&hostile()).unwrap().path().join("junit.xml")).unwrap();
    assert!(!xml.contains(['\x1b', '\0']) && !xml.contains("]]>"));
    let mut reader = Reader::from_str(&xml);
    let mut messages = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) if tag.name().as_ref() == b"failure" => {
                let message = tag.try_get_attribute("message").unwrap().unwrap();
                messages.push(message.unescape_value().unwrap().into_owned());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(messages, [HOSTILE.replace(['\x1b', '\0'], "\u{fffd}")]);
}

#[test]
fn app_text_is_no_formula_in_csv_and_is_exact_in_json_lines() {
    let (report, mut csv, mut lines) = (hostile(), Vec::new(), Vec::new());
    Table::findings(&report).write_csv(&mut csv).unwrap();
    Table::findings(&report).write_json_lines(&mut lines).unwrap();
    let mut rows = csv::Reader::from_reader(csv.as_slice());
    let row: std::collections::BTreeMap<String, String> =
        rows.deserialize().next().unwrap().unwrap();
    assert_eq!(
        (&*row["title"], &*row["status"], &*row["api"]),
        (&*format!("'{HOSTILE}"), "confirmed", "30")
    );
    let row: serde_json::Value = serde_json::from_slice(&lines).unwrap();
    assert_eq!((row["title"].as_str(), row["api"].as_u64()), (Some(HOSTILE), Some(30)));
}

#[test]
fn the_page_of_a_hundred_thousand_shards_stays_small() {
    let results = (0..100_000).map(|index| {
        let noise = (index % 50 == 0).then(|| finding(&format!("{index:012x}"), Suspicion));
        let mut result = result(Vec::from_iter(noise));
        result.warnings.insert(format!("Device {index} hung"));
        result
    });
    let report = report("", results);
    assert_eq!((report.campaign.steps, report.suspicions.len()), (5_000_000, 200));
    let dir = written(&report).unwrap();
    let size = |name| fs::metadata(dir.path().join(name)).unwrap().len();
    assert!(size("index.html") < 300 << 10, "{}", size("index.html"));
    assert!(size("report.json") < 8 << 20, "{}", size("report.json"));
}
