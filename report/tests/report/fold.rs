//! What is counted, and how a campaign ends.

use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};
use tandem_report::{Ending, Failure, Fold, Shard, ShardOutcome};
use tandem_shared::{
    campaign::Campaign,
    finding::{
        Finding,
        Status::{Confirmed, Suspicion},
        Symptom,
    },
    outcome::Exit,
    result::{ShardResult, StrategyUse},
};

use crate::samples::{completed, finding, report, result};

#[test]
fn a_defect_is_one_finding_however_it_was_seen() {
    let sighting = ShardResult { sightings: [("aa".into(), 5)].into(), ..result(vec![]) };
    let doubted = result(vec![finding("aa", Suspicion), finding("bb", Suspicion)]);
    let report = report("", [sighting, doubted, result(vec![finding("aa", Confirmed)])]);
    let [found] = report.findings.as_slice() else { panic!("{report}") };
    assert_eq!((found.id.as_str(), found.occurrences, &found.doubt), ("aa", 7, &None));
    assert_eq!(report.suspicions.iter().map(|doubt| &doubt.id).collect::<Vec<_>>(), ["bb"]);
    assert_eq!((report.campaign.steps, report.exit()), (150, Exit::Findings));
}

#[test]
fn suspicions_and_ignored_findings_pass() {
    let results = [result(vec![finding("aa", Confirmed), finding("bb", Suspicion)])];
    let report = report("ignore.findings = ['AA']", results);
    assert_eq!((report.ignored.len(), report.suspicions.len(), report.exit()), (1, 1, Exit::Clean));
}

#[test]
fn only_findings_that_the_baseline_did_not_confirm_fail() {
    let confirming =
        |ids: &[&str]| report("", [result(ids.iter().map(|id| finding(id, Confirmed)).collect())]);
    let mut baseline = confirming(&["aa", "bb"]);
    baseline.suspicions.push(finding("cc", Suspicion));
    for (ids, exit) in [(&["aa"][..], Exit::Clean), (&["aa", "cc"], Exit::Findings)] {
        let mut report = confirming(ids);
        report.compare_with(std::slice::from_ref(&baseline));
        assert_eq!(report.exit(), exit);
        assert_eq!(report.baseline.unwrap().not_seen.keys().collect::<Vec<_>>(), ["bb"]);
    }
}

#[test]
fn a_named_strategy_that_was_never_injected_outranks_findings() {
    let mut result = result(vec![finding("aa", Confirmed)]);
    let unsupported = Some("it needs API 29".into());
    result.strategies.insert("dark_mode".into(), StrategyUse { unsupported, ..Default::default() });
    let named = report("strategies = ['display_immediate_1', 'dark_mode']", [result.clone()]);
    assert_eq!(
        named.incomplete,
        ["`dark_mode` was never injected (unsupported: it needs API 29)."]
    );
    assert_eq!(named.exit(), Exit::Incomplete);
    assert_eq!(report("", [result]).exit(), Exit::Findings);
}

#[test]
fn work_that_was_not_done_is_never_a_pass() {
    let no_injection = ShardResult { strategies: Default::default(), ..result(vec![]) };
    assert_eq!(report("", [no_injection]).exit(), Exit::Incomplete);
    let second_app = report("apps = [{ package = 'org.example.other' }]", [result(vec![])]);
    assert_eq!(second_app.incomplete, ["No step was played on org.example.other."]);
    assert_eq!(report("", []).exit(), Exit::Incomplete);
    for (outcome, ending, exit) in [
        (ShardOutcome::Completed, Ending::Completed, Exit::Clean),
        (ShardOutcome::Failed, Ending::Completed, Exit::Incomplete),
        (ShardOutcome::Unfinished, Ending::Completed, Exit::Incomplete),
        (ShardOutcome::Completed, Ending::Cancelled, Exit::Incomplete),
        (ShardOutcome::Completed, Ending::Running, Exit::Incomplete),
        (ShardOutcome::Completed, Ending::Failed("no devices".into()), Exit::Incomplete),
        (ShardOutcome::Failed, Ending::Rejected("no such app".into()), Exit::BadInput),
    ] {
        let mut fold = Fold::new("c1", Campaign::default());
        fold.add(completed(0), Some(result(vec![])));
        let failures = vec![Failure {
            attempt: 1,
            agent: String::new(),
            reason: "é".repeat(900),
            finished_runs: 1,
        }];
        fold.add(Shard { outcome, failures, ..completed(1) }, None);
        assert_eq!(
            fold.finish(ending.clone(), Duration::ZERO).exit(),
            exit,
            "{outcome} {ending:?}"
        );
    }
}

#[test]
fn a_run_that_stayed_on_its_first_screens_is_warned_of() {
    let mut stuck = result(vec![]);
    stuck.runs[0].screens = 1;
    let warnings = report("", [stuck, result(vec![])]).warnings;
    assert!(
        warnings[0].starts_with("1 of 2 runs of org.example.trip never got past"),
        "{warnings:?}"
    );
    assert!(report("", [result(vec![])]).warnings.is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn neither_order_nor_repetition_changes_a_report(
        seen in prop::collection::vec(prop::collection::vec((0..4u8, any::<bool>(), 1..4usize), 0..3), 8),
        order in Just((0..8usize).chain(0..4).collect::<Vec<_>>()).prop_shuffle(),
    ) {
        let results: Vec<_> = seen.iter().map(|findings| {
            result(findings.iter().map(|(id, confirmed, steps)| {
                let mut finding = finding(&id.to_string(), if *confirmed { Confirmed } else { Suspicion });
                finding.steps.truncate(*steps);
                finding
            }).collect())
        }).collect();
        let expected = report("", results.clone());
        let mut fold = Fold::new("c1", expected.campaign.definition.clone());
        for index in order {
            fold.add(completed(index as u64), Some(results[index].clone()));
        }
        prop_assert_eq!(fold.finish(Ending::Completed, Duration::from_secs(61)), expected);
    }
}

#[test]
fn a_mistake_that_is_repeated_counts_once_and_a_new_place_of_it_still_fails() {
    let at = |id: &str, kind, screen: &str| {
        let mut found = Finding { kind, title: format!("{id} is wrong"), ..finding(id, Confirmed) };
        found.site.screen = screen.into();
        found
    };
    let labels = [at("aa", Symptom::Untranslated, "one"), at("bb", Symptom::Untranslated, "two")];
    let input = [at("cc", Symptom::LostValue, "one"), at("dd", Symptom::LostValue, "two")];
    let mut whole = report("", [result([labels.clone(), input].concat())]);
    let repeats: Vec<_> =
        whole.findings.iter().map(|it| (&*it.id, it.repeat_of.as_deref())).collect();
    assert_eq!(repeats, [("cc", None), ("dd", None), ("aa", None), ("bb", Some("aa"))]);
    let said = whole.to_string();
    assert!(
        said.contains("also bb") && said.contains("3 confirmed findings at 4 places"),
        "{said}"
    );

    whole.findings.drain(..2);
    whole.compare_with(&[report("", [result(labels[..1].to_vec())])]);
    assert_eq!(whole.exit(), Exit::Findings);
}
