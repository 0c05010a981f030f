//! What JVM devices lack is named, and is never a pass for an app that it kept untested.

use std::{fs, path::Path};

use tandem_report::{Folder, Report};
use tandem_shared::{
    finding::{Finding, Status},
    limit::{Effect, Limit},
    outcome::Exit,
    result::ShardResult,
};

use crate::samples::{finding, report, result};

fn on_jvm(effect: Effect, screens: u32) -> Report {
    let screens = (0..screens).map(|number| number.to_string()).collect();
    let mut result = ShardResult { screens, ..result(vec![]) };
    let limit = Limit { effect, activities: result.activities.clone() };
    result.limits.add("the thing".into(), limit);
    result.devices.iter_mut().for_each(|device| (device.jvm, device.simulated) = (true, false));
    report("jvm = true", [result])
}

#[test]
fn a_limit_makes_a_campaign_incomplete_if_it_kept_the_app_from_being_tested() {
    for (effect, screens, exit) in [
        (Effect::LeftOut, 3, Exit::Clean),
        (Effect::LeftOut, 1, Exit::Incomplete),
        (Effect::EndsApp, 3, Exit::Clean),
        (Effect::EndsApp, 2, Exit::Incomplete),
        (Effect::NativeCode, 9, Exit::Incomplete),
    ] {
        let report = on_jvm(effect, screens);
        assert_eq!(report.exit(), exit, "{report}");
        assert!(report.to_string().contains("not supported on JVM devices: the thing"), "{report}");
    }
    let never_opened = ShardResult { activities: [].into(), ..result(vec![]) };
    assert_eq!(report("jvm = true", [never_opened]).exit(), Exit::Incomplete);
    let crash = serde_json::from_str(r#"{"kind": "java", "process": "", "exception": "Error", "message": "", "causes": [], "signature": "", "stack": ""}"#).unwrap();
    let dies_at_once = result(vec![Finding { crash, ..finding("aa", Status::Suspicion) }]);
    assert_eq!(report("jvm = true", [dies_at_once]).exit(), Exit::Incomplete);
}

#[test]
fn a_stored_report_from_jvm_devices_opens_whole() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/report-jvm.json");
    let report = on_jvm(Effect::EndsApp, 3);
    if std::env::var_os("TANDEM_UPDATE_GOLDEN").is_some() {
        let dir = tempfile::tempdir().unwrap();
        Folder::create(dir.path()).unwrap().finish(&report).unwrap();
        fs::copy(dir.path().join("report.json"), &golden).unwrap();
    }
    assert_eq!(Report::read(&golden).unwrap(), report);
}
