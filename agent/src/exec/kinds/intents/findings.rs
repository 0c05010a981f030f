//! Keeps one finding for each root cause, and the causes that later shards need not find again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tandem_analysis::{
    kinds::intents::model::{Cause, Plan},
    oracle::Difference,
};
use tandem_shared::{
    action::{Action, Step},
    blob::fingerprint,
    crash::Crash,
    device::DeviceInfo,
    finding::{Finding, Status},
    kinds::intents::{Intent, Trigger},
    result::Lesson,
    trace::Moment,
};

use tandem_analysis::confirm::Doubt;

use crate::device::adb_command;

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
    by_activity: BTreeMap<String, Vec<Cause>>,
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

    pub fn of(&mut self, plan: &Plan) -> &mut Vec<Cause> {
        self.by_activity.entry(plan.activity().to_owned()).or_default()
    }

    /// The causes as lessons, but for those among `old`.
    pub fn lessons(self, old: &[Lesson]) -> Vec<Lesson> {
        let all = self.by_activity.into_iter().flat_map(|(activity, causes)| {
            causes.into_iter().map(move |cause| Learnt {
                cell: self.cell,
                activity: activity.clone(),
                cause,
            })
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

/// A suspicion that was seen once, and has not been looked into unless it has a `doubt`.
pub(super) fn describe(
    package: &str,
    device: &DeviceInfo,
    crash: &Crash,
    intent: Intent,
    doubt: Option<String>,
) -> Finding {
    let Difference { site, summary, expected, actual, .. } = Difference::of_crash(crash);
    let mut title = summary.replacen("the app", last_parts(&intent.activity, 1), 1);
    if let Some((_, method)) = crash.signature.split_once(" at ") {
        title = format!("{title} in {}", last_parts(method, 2));
    }
    let command = adb_command(package, &intent, device.api);
    Finding {
        id: site.finding_id(package, &Default::default()),
        status: Status::Suspicion,
        kind: site.symptom,
        package: package.to_owned(),
        strategies: Vec::new(),
        title,
        expected,
        actual,
        activity: intent.activity.clone(),
        site,
        crash: Some(crash.clone()),
        doubt: doubt.or_else(|| Some("the campaign ended before the Intent was sent again".into())),
        occurrences: 1,
        steps: vec![moment(command.clone(), Vec::new(), 0)],
        device: device.clone(),
        triggers: vec![Trigger { intent, combination: None, incidental: Vec::new(), command }],
        log: Vec::new(),
        repeat_of: None,
    }
}

/// The suspicion of the cause's smallest Intent, as a confirmed finding. On a JVM device that
/// takes another Intent that the activity survives.
pub(super) fn confirm(mut found: Finding, cause: &Cause, plan: &Plan) -> Finding {
    for trigger in &mut found.triggers {
        trigger.combination = Some(cause.combination(plan));
        trigger.incidental = cause.incidental(plan);
    }
    if found.device.jvm && cause.combination(plan).is_empty() {
        return Finding { doubt: Some(Doubt::Unattributed.to_string()), ..found };
    }
    Finding { status: Status::Confirmed, doubt: None, ..found }
}

/// Takes in what an inquiry has shown of a crash that was counted already.
pub(super) fn conclude(findings: &mut [Finding], new: Finding) {
    match findings.iter_mut().find(|known| known.id == new.id) {
        Some(known) if known.status == Status::Confirmed => {
            known.merge(Finding { occurrences: 0, ..new })
        }
        Some(known) => *known = Finding { occurrences: known.occurrences, ..new },
        None => {}
    }
}
