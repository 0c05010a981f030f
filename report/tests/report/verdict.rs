//! A pass needs evidence that the app was tested.

use std::{fs, path::Path};

use tandem_report::{Folder, Report};
use tandem_shared::{outcome::Exit, result::ShardResult, stored::Stored};

use crate::samples::{report, result};

#[test]
fn work_that_was_not_really_done_is_incomplete_and_says_why() {
    let sample = result(vec![]);
    let (steps, runs) = (sample.steps(), sample.runs.len());
    for (work, reason) in [
        (r#"{"blind_steps": 1, "pictures": {"judged": 2, "secure": 1, "lost": 0}}"#, None),
        (r#"{"tests": [{"passes": 1, "problem": "step 1 failed once"}]}"#, None),
        (&format!(r#"{{"blind_steps": {steps}}}"#), Some("never showed a screen")),
        (&format!(r#"{{"blind_steps": {}}}"#, steps - 1), Some("showed nothing")),
        (&format!(r#"{{"runs_at_login": {runs}}}"#), Some("its login")),
        (r#"{"pictures": {"judged": 9, "secure": 0, "lost": 1}}"#, Some("no usable screenshot")),
        (r#"{"pictures": {"judged": 1, "secure": 2, "lost": 0}}"#, Some("FLAG_SECURE")),
        (r#"{"tests": [{"passes": 0, "problem": "step 1 failed"}]}"#, Some("step 1 failed")),
        (r#"{"tests": [{"passes": 0, "problem": null}]}"#, Some("never played to its end")),
    ] {
        let report = report(
            "",
            [ShardResult { work: serde_json::from_str(work).unwrap(), ..sample.clone() }],
        );
        assert_eq!(report.exit(), reason.map_or(Exit::Clean, |_| Exit::Incomplete), "{work}");
        assert!(report.incomplete.concat().contains(reason.unwrap_or_default()), "{report}");
    }
}

#[test]
fn a_stored_report_with_evidence_of_work_opens_whole() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/report-work.json");
    let stored = include_bytes!("../../../shared/tests/golden/result-1-work.json");
    let work = ShardResult::decode(stored).unwrap().work;
    let report = report("", [ShardResult { work, ..result(vec![]) }]);
    if std::env::var_os("TANDEM_UPDATE_GOLDEN").is_some() {
        let dir = tempfile::tempdir().unwrap();
        Folder::create(dir.path()).unwrap().finish(&report).unwrap();
        fs::copy(dir.path().join("report.json"), &golden).unwrap();
    }
    assert_eq!(Report::read(&golden).unwrap(), report);
}
