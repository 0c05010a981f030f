//! Describes a difference as a finding.

use tandem_analysis::{
    confirm::Doubt,
    episode::{Playback, StepResult, topics},
    oracle::Difference,
};
use tandem_shared::{
    action::{Action, Step},
    device::DeviceInfo,
    finding::{Finding, Status},
    strategy::{Strategy, Timing},
    trace::Moment,
};

/// How a title ends if no setting is needed.
pub const UNCHANGED: &str = "with no setting changed";

/// The finding for a difference at the last of `steps`. `doubt` makes it a suspicion.
pub fn finding(
    package: &str,
    device: &DeviceInfo,
    (played, difference): (&[StepResult], &Difference),
    steps: Vec<Moment>,
    doubt: Option<Doubt>,
) -> Finding {
    let script: Vec<_> = steps.iter().map(|moment| moment.step.clone()).collect();
    let mut strategies: Vec<_> = script.iter().filter_map(Step::injected).cloned().collect();
    strategies.sort();
    strategies.dedup();
    let symptom = &difference.site.symptom;
    // A suspicion's cause is not known.
    let causes = if doubt.is_none() { topics(&script) } else { Default::default() };
    let mut title = difference.summary.clone();
    if let Some(first) = title.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    if doubt.is_none() {
        title = format!("{title} {}", circumstances(&strategies, &script));
    }
    Finding {
        id: difference.site.finding_id(package, &causes),
        status: if doubt.is_some() { Status::Suspicion } else { Status::Confirmed },
        kind: *symptom,
        package: package.to_owned(),
        strategies,
        title,
        expected: difference.expected.clone(),
        actual: difference.actual.clone(),
        activity: Playback::activity_at_fault(played),
        site: difference.site.clone(),
        crash: played.last().and_then(|last| last.crash.clone()),
        doubt: doubt.map(|doubt| doubt.to_string()),
        occurrences: 1,
        steps,
        device: device.clone(),
        triggers: Vec::new(),
        log: Vec::new(),
        repeat_of: None,
    }
}

/// When it happens, for a title: `after a rotation`.
fn circumstances(strategies: &[Strategy], script: &[Step]) -> String {
    let is_passing =
        |strategy: &Strategy| matches!(strategy.timing(), Timing::Immediate | Timing::Kill);
    let is_turn = |step: &Step| matches!(step, Step::Event(Action::Rotate { .. }));
    let mut ordered: Vec<_> = strategies.iter().collect();
    ordered.sort_by_key(|strategy| !is_passing(strategy));
    match ordered.iter().map(|strategy| strategy.circumstance()).collect::<Vec<_>>().join(" and ") {
        words if words.is_empty() && script.iter().any(is_turn) => {
            "after the device is turned".to_owned()
        }
        words if words.is_empty() => UNCHANGED.to_owned(),
        words => words,
    }
}
