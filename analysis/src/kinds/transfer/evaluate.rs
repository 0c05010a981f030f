//! Scores a transferred test against a solution, by CraftDroid's rules.

use std::{collections::BTreeMap, io::Read, ops::AddAssign};

use serde::Serialize;
use tandem_shared::{
    gui_test::{Act, Event, EventType, Selector, Test},
    text::{self, TextError},
};

use crate::spreadsheet::{Sheet, whole_number};

const COLUMNS: [&str; 4] = ["aid_from", "aid_to", "step_from", "step_to"];
const MAX_BYTES: usize = 16 << 20;

/// Why a test cannot be scored.
#[derive(Debug, thiserror::Error)]
pub enum SolutionError {
    #[error(transparent)]
    Text(#[from] TextError),
    #[error("it must be CSV with the columns {}", COLUMNS.join(", "))]
    Columns,
    #[error("line {0} must have two apps and two whole numbers")]
    Row(u64),
    #[error("it has two rows for step {step} from {from} to {to}")]
    Twice { from: String, to: String, step: usize },
    #[error("the solution has no row for step {0}")]
    NoRow(usize),
    #[error("the solution names step {0}, which the target's test does not have")]
    NoStep(usize),
}

/// For each step of one app's test, the step of another app's that answers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Solution {
    pub from: String,
    pub to: String,
    steps: BTreeMap<usize, Option<usize>>,
}

/// Steps that were matched rightly or wrongly, missed, and rightly left without a match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub tp: u32,
    pub fp: u32,
    #[serde(rename = "fn")]
    pub fn_: u32,
    pub tn: u32,
}

/// The score of one transfer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Evaluation {
    pub gui: Counts,
    pub oracle: Counts,
    /// It ends with the event that the target's own test ends with.
    pub finished: bool,
}

impl Counts {
    /// None if nothing was matched.
    pub fn precision(&self) -> Option<f64> {
        share(self.tp, self.fp)
    }

    /// None if there was nothing to find. A wrong match does not lower it.
    pub fn recall(&self) -> Option<f64> {
        share(self.tp, self.fn_)
    }
}

fn share(part: u32, rest: u32) -> Option<f64> {
    (part + rest > 0).then(|| f64::from(part) / f64::from(part + rest))
}

impl AddAssign for Counts {
    fn add_assign(&mut self, Self { tp, fp, fn_, tn }: Self) {
        *self = Self { tp: self.tp + tp, fp: self.fp + fp, fn_: self.fn_ + fn_, tn: self.tn + tn };
    }
}

impl Solution {
    /// Reads a solution file: one solution for each pair of apps.
    pub fn parse(file: impl Read) -> Result<Vec<Self>, SolutionError> {
        let is_column = |name: &str| COLUMNS.iter().any(|known| known.eq_ignore_ascii_case(name));
        let sheet =
            Sheet::read(&text::read(file, MAX_BYTES)?, is_column).ok_or(SolutionError::Columns)?;
        let column = |name| sheet.header.iter().position(|cell| cell.eq_ignore_ascii_case(name));
        let [Some(from), Some(to), Some(step_from), Some(step_to)] = COLUMNS.map(column) else {
            return Err(SolutionError::Columns);
        };
        let mut pairs: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for (line, cells) in &sheet.rows {
            let number = |at: usize| whole_number(cells.get(at)?).parse::<i64>().ok();
            let row = || {
                let step = usize::try_from(number(step_from)?).ok()?;
                Some((cells.get(from)?.clone(), cells.get(to)?.clone(), step, number(step_to)?))
            };
            let (from, to, step, step_to) = row().ok_or(SolutionError::Row(*line))?;
            let steps = pairs.entry((from.clone(), to.clone())).or_default();
            if steps.insert(step, usize::try_from(step_to).ok()).is_some() {
                return Err(SolutionError::Twice { from, to, step });
            }
        }
        Ok(pairs.into_iter().map(|((from, to), steps)| Self { from, to, steps }).collect())
    }

    /// The step of the target's own test that answers the source's `step`.
    pub fn answer(&self, step: usize) -> Option<usize> {
        self.steps.get(&step).copied().flatten()
    }

    /// Scores `generated`, which was made from `source` for the app whose own test is `reference`.
    pub fn evaluate(
        &self,
        source: &Test,
        reference: &Test,
        generated: &Test,
    ) -> Result<Evaluation, SolutionError> {
        let last = generated.events.last().zip(reference.events.last());
        let finished = last.is_some_and(|(ours, theirs)| is_equal(ours, theirs, false));
        let mut evaluation = Evaluation { finished, ..Evaluation::default() };
        let groups =
            generated.events.split_inclusive(|event| event.event_type != EventType::Stepping);
        for (step, (event, group)) in source.events.iter().zip(groups).enumerate() {
            let counts = match event.event_type {
                EventType::Gui => &mut evaluation.gui,
                EventType::Oracle => &mut evaluation.oracle,
                EventType::System | EventType::Stepping => continue,
            };
            let answer = self.steps.get(&step).ok_or(SolutionError::NoRow(step))?;
            let expected =
                answer.map(|at| reference.events.get(at).ok_or(SolutionError::NoStep(at)));
            let is_empty = group.iter().all(|event| event.action.is_none());
            *match expected.transpose()? {
                None if is_empty => &mut counts.tn,
                Some(_) if is_empty => &mut counts.fn_,
                Some(expected)
                    if group
                        .iter()
                        .any(|event| is_equal(event, expected, place_counts(expected))) =>
                {
                    &mut counts.tp
                }
                _ => &mut counts.fp,
            } += 1;
        }
        Ok(evaluation)
    }
}

fn place_counts(expected: &Event) -> bool {
    let is_up = expected.get("content-desc") == "Navigate up";
    match &expected.action {
        Some(Act::Wait(oracle)) if oracle.present => {
            !is_up && !matches!(oracle.selector, Selector::Text(_))
        }
        Some(Act::Click) => !is_up,
        _ => true,
    }
}

fn is_equal(generated: &Event, expected: &Event, with_place: bool) -> bool {
    let id = |event: &Event| event.keys.get("resource-id").map(|_| event.resource_id());
    let count = generated.get("text").strip_prefix("Inbox ").and_then(|count| count.parse().ok());
    let is_counted_inbox = count.is_some_and(|count: u8| (1..=20).contains(&count))
        && generated.resource_id().ends_with("folder_name");
    let same = |key: &&str| match *key {
        "text" if is_counted_inbox => expected.get("text") == "Inbox",
        key => generated.keys.get(key) == expected.keys.get(key),
    };
    id(generated) == id(expected)
        && ["class", "text", "content-desc", "clickable", "password"].iter().all(same)
        && (!with_place || ["package", "activity"].iter().all(same))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn test(events: &[Value]) -> Test {
        Test::read(json!(events).to_string().as_bytes()).unwrap()
    }

    fn tap(event_type: &str, id: &str) -> Value {
        json!({"event_type": event_type, "resource-id": id, "activity": ".A", "action": ["click"]})
    }

    #[test]
    fn each_group_is_counted_once_and_a_cut_off_tail_not_at_all() {
        let gui = |id| tap("gui", id);
        let empty = json!({"event_type": "gui", "class": "EMPTY_EVENT"});
        let back = json!({"event_type": "SYS_EVENT", "class": "SYS_EVENT", "action": ["KEY_BACK"]});
        let mut source = vec![gui("any"); 7];
        source[4] = back.clone();
        let rows = "\u{feff}AID_FROM,aid_to,step_from,step_to\r\n\r\n\
            a,b,0,0\r\na,b,1,-1\r\na,b,2,1\r\na,b,3,-1\r\na,b,5, 1\r\na,b,6,1\r\n";
        let [solution] = &Solution::parse(rows.as_bytes()).unwrap()[..] else { panic!() };
        let mut elsewhere = gui("two");
        elsewhere["activity"] = ".B".into();
        let stepping = tap("stepping", "one");
        let generated = [
            stepping.clone(),
            gui("x"),
            empty.clone(),
            empty.clone(),
            stepping,
            empty,
            back,
            elsewhere,
        ];
        let reference = test(&[gui("one"), gui("two")]);
        let scored = solution.evaluate(&test(&source), &reference, &test(&generated)).unwrap();
        assert_eq!(scored.gui, Counts { tp: 1, fp: 2, fn_: 1, tn: 1 });
        assert!(scored.finished);
    }
}
