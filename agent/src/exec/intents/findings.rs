//! Keeps one finding for each root cause, and the causes that later shards need not find again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tandem_analysis::{intent_model::Cause, oracle::Difference};
use tandem_shared::{
    action::{Action, Step},
    blob::fingerprint,
    crash::Crash,
    finding::{Finding, Status},
    kinds::intents::{Condition, Intent, Trigger},
    result::{Lesson, ShardResult},
    trace::Moment,
};

use crate::{device::adb_command, exec::evidence::site_words};

/// The body of a [`Lesson`].
#[derive(Serialize, Deserialize)]
struct Learnt {
    /// Cells can have different models of one activity.
    cell: usize,
    activity: String,
    cause: Cause,
}

/// The known causes, by activity.
pub(super) struct Causes {
    cell: usize,
    pub by_activity: BTreeMap<String, Vec<Cause>>,
}

impl Causes {
    pub fn new(cell: usize, lessons: &[Lesson]) -> Self {
        let mut by_activity = BTreeMap::<_, Vec<_>>::new();
        let all = lessons.iter().filter_map(|it| serde_json::from_str::<Learnt>(&it.body).ok());
        for learnt in all.filter(|learnt| learnt.cell == cell) {
            by_activity.entry(learnt.activity).or_default().push(learnt.cause);
        }
        Self { cell, by_activity }
    }

    /// Those that are not among `old`.
    pub fn lessons(self, old: &[Lesson]) -> Vec<Lesson> {
        let all = self.by_activity.into_iter().flat_map(|(activity, causes)| {
            causes.into_iter().map(move |cause| Learnt { cell: self.cell, activity: activity.clone(), cause })
        });
        let bodies = all.filter_map(|learnt| serde_json::to_string(&learnt).ok());
        let lessons = bodies.map(|body| Lesson { key: fingerprint([&body]), body });
        lessons.filter(|lesson| !old.contains(lesson)).collect()
    }
}

/// The step that starts the app with an Intent.
pub(super) fn moment(text: String, notes: Vec<String>, millis: u64) -> Moment {
    Moment { step: Step::Event(Action::Launch), text, notes, reference: None, mutant: None, millis }
}

/// `org.app.Links.code` as `Links.code`, for two parts.
fn last_parts(name: &str, parts: usize) -> &str {
    name.rmatch_indices('.').nth(parts - 1).map_or(name, |(dot, _)| &name[dot + 1..])
}

/// A finding with no occurrence yet: confirmed if it has a combination, else with that doubt.
pub(super) fn describe(
    result: &ShardResult,
    crash: &Crash,
    intent: Intent,
    combination: Result<Vec<Condition>, String>,
) -> Finding {
    let Difference { site, summary, expected, actual, .. } = Difference::of_crash(crash);
    let mut title = summary.replacen("the app", last_parts(&intent.activity, 1), 1);
    if let Some((_, method)) = crash.signature.split_once(" at ") {
        title = format!("{title} in {}", last_parts(method, 2));
    }
    let command = adb_command(&result.package, &intent);
    Finding {
        id: fingerprint(site_words(&result.package, &site)),
        status: if combination.is_ok() { Status::Confirmed } else { Status::Suspicion },
        kind: site.symptom,
        package: result.package.clone(),
        strategies: Vec::new(),
        title,
        expected,
        actual,
        activity: intent.activity.clone(),
        site,
        crash: Some(crash.clone()),
        doubt: combination.as_ref().err().cloned(),
        occurrences: 0,
        steps: vec![moment(command.clone(), Vec::new(), 0)],
        device: result.devices[0].clone(),
        triggers: vec![Trigger { intent, combination: combination.ok(), incidental: Vec::new(), command }],
    }
}

/// Merges it with the finding of the same root cause. A later doubt replaces an earlier one.
pub(super) fn keep(result: &mut ShardResult, new: Finding) {
    match result.findings.iter_mut().find(|known| known.id == new.id) {
        Some(known) if known.status == Status::Confirmed => known.merge(new),
        Some(known) => *known = Finding { occurrences: known.occurrences, ..new },
        None => result.findings.push(new),
    }
}
