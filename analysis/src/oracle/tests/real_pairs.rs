//! Screens of real apps before and after a rotation, and on a phone and a tablet.

use std::{fs, path::PathBuf, process::Command};

use super::*;

/// Each pair's line of the index, with its two screens.
fn pairs() -> Vec<(serde_json::Value, Case)> {
    let data = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/real-pairs");
    let folder = tempfile::tempdir().unwrap();
    let mut unpack = Command::new("tar");
    unpack.arg("-xjf").arg(data.join("pairs.tar.bz2")).arg("-C").arg(folder.path());
    assert!(unpack.status().unwrap().success());
    let pair = |line: &str| {
        let about: serde_json::Value = serde_json::from_str(line).unwrap();
        let dir = folder.path().join(about["dir"].as_str().unwrap());
        let [ours, theirs] =
            ["a.xml", "b.xml"].map(|name| fs::read_to_string(dir.join(name)).unwrap());
        let case = Case::of(about["package"].as_str().unwrap_or_default(), &ours, &theirs);
        (about, case)
    };
    fs::read_to_string(data.join("pairs.jsonl")).unwrap().lines().map(pair).collect()
}

#[test]
#[ignore = "needs ../shared/data"]
fn real_data_what_was_reported_is_seen_and_another_layout_is_no_difference() {
    let mut pairs = pairs();
    let reported = pairs.iter().filter(|(about, _)| about["reported_upstream"] == true);
    let missed = reported.clone().filter(|(_, case)| case.summaries().is_empty());
    // In this one, a password only has one dot fewer.
    let missed =
        missed.filter(|(about, _)| !about["dir"].to_string().contains("2021-11-02_20-59-19"));
    assert_eq!(missed.map(|(about, _)| &about["dir"]).collect::<Vec<_>>(), [""; 0]);
    assert!(reported.count() > 100);

    let summaries = |part: &str| {
        pairs
            .iter()
            .find(|(about, _)| about["dir"].as_str().unwrap().contains(part))
            .unwrap()
            .1
            .summaries()
    };
    assert_eq!(
        summaries("canidrive_17/MainActivity_2022-01-14_01-56-54"),
        [r#""13 cL" becomes "25 cL""#]
    );
    assert_eq!(
        summaries("EditorActivity_2021-11-03_13-33-05"),
        ["the rows of a list change their order"]
    );
    assert_eq!(
        summaries("MainActivity_2021-12-14_03-29-03"),
        ["the screen loses its scroll position"]
    );
    for alike in ["LoginActivity_2021-11-04_18-35-57", "NativeScriptActivity", "PreStartActivity"] {
        assert_eq!(summaries(alike), [""; 0], "{alike}");
    }

    pairs.retain(|(about, _)| about["label"] == "no_defect_claimed");
    pairs.iter_mut().for_each(|(_, case)| case.allowed.reflowed = true);
    let differing = pairs.iter().filter(|(_, case)| !case.summaries().is_empty());
    assert_eq!(
        differing
            .map(|(about, case)| format!("{} {:?}", about["dir"], case.summaries()))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}
