//! Finds the combination of inputs behind a crash, by experiment.
//!
//! It starts with no conditions and looks for an Intent that meets them and yet passes. Somewhere
//! between that one and one that crashes, a single input makes the difference, and trying all of its
//! values gives the next condition. An Intent that crashes in another way may have hidden this crash,
//! and so counts neither way.

use std::collections::{BTreeSet, HashMap};

use tandem_shared::kinds::intents::{Condition, Intent};

use super::cause::{Cause, Conditions};
use super::{Plan, cell::Part, inputs::IntentModel};
use crate::kinds::intents::covering::Row;

/// Past this, the combination is left as it is.
const MAX_EXPERIMENTS: usize = 1000;
/// How often an Intent must do the same to be believed, and how often it is tried if it does not.
const REPEATS: usize = 3;
const TRIES_OF_FLAKY: usize = 5;
/// Rows that passed earlier, but not from a reset app, are tried again; so many for a condition.
const MAX_HINTS: usize = 3;

/// What an Intent did to a reset app.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Same,
    Passed,
    /// It crashed in another way, or was not delivered.
    Unknown,
}

/// Why there is no cause yet.
pub(super) enum Open {
    Needs(Row),
    Flaky { row: Row, crashed: usize, tries: usize },
}

/// A search, replayed from its start with the answers that it has had so far.
pub(super) struct Inquiry<'a> {
    pub model: &'a IntentModel,
    pub signature: &'a str,
    /// Rows that passed while the app kept its data.
    pub hints: &'a [Row],
    /// The ways to a crash that need not be found again.
    pub known: &'a [Cause],
    pub answers: &'a [Verdict],
}

struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    model: &'a IntentModel,
    tried: Vec<(Row, Verdict)>,
    latest: HashMap<Row, Verdict>,
}

fn meets(row: &[u16], conditions: &Conditions) -> bool {
    conditions.iter().all(|(&column, values)| row.get(column).is_some_and(|it| values.contains(it)))
}

impl Inquiry<'_> {
    /// The last Intent that it asks for is the cause's smallest.
    pub fn explain(&self, row: &Row) -> Result<Cause, Open> {
        let mut search =
            Search { inquiry: self, model: self.model, tried: Vec::new(), latest: HashMap::new() };
        search.confirm(row)?;
        let smallest = search.shrink(row.clone())?;
        let mut conditions = Conditions::new();
        while let Some(passing) = search.counter_example(&smallest, &conditions)? {
            search.narrow(&mut conditions, smallest.clone(), passing)?;
        }
        let is_cut_short = search.is_spent();
        search.prune(&mut conditions, &smallest)?;
        for (column, &value) in smallest.iter().enumerate().filter(|_| is_cut_short) {
            conditions.extend((value != 0).then(|| (column, [value].into())));
        }
        search.confirm(&smallest)?;
        Ok(Cause { signature: self.signature.to_owned(), conditions, smallest })
    }
}

impl Search<'_> {
    fn run(&mut self, row: &Row) -> Result<Verdict, Open> {
        let answer = self.inquiry.answers.get(self.tried.len());
        let verdict = *answer.ok_or_else(|| Open::Needs(row.clone()))?;
        self.tried.push((row.clone(), verdict));
        self.latest.insert(row.clone(), verdict);
        Ok(verdict)
    }

    fn is_spent(&self) -> bool {
        self.tried.len() >= MAX_EXPERIMENTS
    }

    /// Runs the row only if that is allowed and can tell something new.
    fn verdict(&mut self, row: &Row) -> Result<Verdict, Open> {
        match self.latest.get(row) {
            Some(verdict) => Ok(*verdict),
            None if self.is_spent() || !self.model.allows(row) => Ok(Verdict::Unknown),
            None => self.run(row),
        }
    }

    fn find(&self, wanted: Verdict, suits: impl Fn(&Row) -> bool) -> Option<Row> {
        let found = self.tried.iter().find(|(row, verdict)| *verdict == wanted && suits(row));
        found.map(|(row, _)| row.clone())
    }

    fn passing(&self, conditions: &Conditions) -> Option<Row> {
        self.find(Verdict::Passed, |row| meets(row, conditions))
    }

    fn confirm(&mut self, row: &Row) -> Result<(), Open> {
        for _ in 0..REPEATS {
            if self.run(row)? != Verdict::Same {
                return self.give_up(row);
            }
        }
        Ok(())
    }

    fn give_up(&mut self, row: &Row) -> Result<(), Open> {
        let verdicts = |search: &Self| -> Vec<_> {
            search.tried.iter().filter(|(tried, _)| tried == row).map(|(_, it)| *it).collect()
        };
        while verdicts(self).len() < TRIES_OF_FLAKY {
            self.run(row)?;
        }
        let all = verdicts(self);
        let crashed = all.iter().filter(|&&verdict| verdict == Verdict::Same).count();
        Err(Open::Flaky { row: row.clone(), crashed, tries: all.len() })
    }

    /// Leaves out what can go, and then makes the rest as ordinary as it can be.
    fn shrink(&mut self, mut row: Row) -> Result<Row, Open> {
        for most in [1, u16::MAX] {
            let mut before = Row::new();
            while before != row {
                before.clone_from(&row);
                for column in 0..row.len() {
                    for value in 0..row[column].min(most) {
                        let smaller = self.model.with(&row, column, value);
                        let is_known = self.inquiry.known.iter().any(|it| it.explains(&smaller));
                        if !is_known && self.verdict(&smaller)? == Verdict::Same {
                            row = smaller;
                            break;
                        }
                    }
                }
            }
        }
        Ok(row)
    }

    /// A row that meets the conditions and passes.
    fn counter_example(
        &mut self,
        base: &Row,
        conditions: &Conditions,
    ) -> Result<Option<Row>, Open> {
        if let Some(row) = self.passing(conditions) {
            return Ok(Some(row));
        }
        let model = self.model;
        let hints = self.inquiry.hints.iter().filter(|row| meets(row, conditions)).take(MAX_HINTS);
        // Changing everything at once clears most values with few Intents.
        let widest = (0..base.len()).map(|column| model.levels(column).end).max().unwrap_or(0);
        let sweeps = (0..widest).map(|turn| {
            (0..base.len()).fold(base.clone(), |row, column| {
                let value = (base[column] + turn + 1) % model.levels(column).end;
                let changed = model.with(&row, column, value);
                if meets(&changed, conditions) && model.allows(&changed) { changed } else { row }
            })
        });
        for row in hints.cloned().chain(sweeps) {
            if self.verdict(&row)? == Verdict::Passed {
                return Ok(Some(row));
            }
        }
        for column in 0..base.len() {
            for value in model.levels(column) {
                let row = model.with(base, column, value);
                let clears = |other: &Row| other[column] == value && meets(other, conditions);
                if clears(&row)
                    && self.find(Verdict::Same, clears).is_none()
                    && self.verdict(&row)? == Verdict::Passed
                {
                    return Ok(Some(row));
                }
            }
        }
        Ok(None)
    }

    /// Adds a condition that `failing` meets and `passing` does not.
    fn narrow(
        &mut self,
        conditions: &mut Conditions,
        mut failing: Row,
        mut passing: Row,
    ) -> Result<(), Open> {
        let differing = |one: &Row, other: &Row| -> Vec<_> {
            (0..one.len()).filter(|&column| one[column] != other[column]).collect()
        };
        let mut apart = Vec::new();
        while apart != differing(&failing, &passing) {
            apart = differing(&failing, &passing);
            for &column in &apart {
                // Where the way from one side is blocked, that from the other may be open.
                for from_failing in [true, false] {
                    let (from, to) =
                        if from_failing { (&failing, &passing) } else { (&passing, &failing) };
                    let mut between = from.clone();
                    between[column] = to[column];
                    match self.verdict(&between)? {
                        Verdict::Same => failing = between,
                        Verdict::Passed => passing = between,
                        Verdict::Unknown => continue,
                    }
                    break;
                }
            }
        }
        // One Intent that both crashed and passed.
        if apart.is_empty() {
            return self.give_up(&failing);
        }
        for &column in &apart {
            let mut values = BTreeSet::from([failing[column]]);
            for value in self.model.levels(column).filter(|&value| value != passing[column]) {
                let is_open = conditions.get(&column).is_none_or(|known| known.contains(&value));
                let row = self.model.with(&failing, column, value);
                if is_open && self.verdict(&row)? == Verdict::Same {
                    values.insert(value);
                }
            }
            conditions.insert(column, values);
        }
        Ok(())
    }

    /// Keeps a condition only if an Intent that lacks nothing else passes each time. Gives it every
    /// value that was seen to crash.
    fn prune(&mut self, conditions: &mut Conditions, base: &Row) -> Result<(), Open> {
        let columns: Vec<_> = conditions.keys().rev().copied().collect();
        for column in columns {
            let Some(mut values) = conditions.remove(&column) else { continue };
            for value in self.model.levels(column) {
                if !values.contains(&value) {
                    self.verdict(&self.model.with(base, column, value))?;
                }
                let has_it = |row: &Row| row[column] == value && meets(row, conditions);
                if self.find(Verdict::Passed, has_it).is_none() {
                    values.extend(self.find(Verdict::Same, has_it).map(|_| value));
                }
            }
            if let Some(witness) = self.passing(conditions) {
                for _ in 0..REPEATS {
                    if self.run(&witness)? == Verdict::Same {
                        return self.give_up(&witness);
                    }
                }
                conditions.insert(column, values);
            }
        }
        Ok(())
    }
}

impl Cause {
    pub(super) fn explains(&self, row: &[u16]) -> bool {
        meets(row, &self.conditions)
    }

    /// Whether its numbers mean something in this model, as a stored one's may not.
    pub(super) fn fits(&self, model: &IntentModel) -> bool {
        let has =
            |column, value| column < model.columns.len() && model.levels(column).contains(value);
        self.smallest.len() == model.columns.len()
            && self.smallest.iter().enumerate().all(|(column, value)| has(column, value))
            && self.conditions.iter().all(|(&at, values)| values.iter().all(|it| has(at, it)))
    }

    /// The inputs that its smallest Intent has although no condition asks for them.
    pub fn incidental(&self, plan: &Plan) -> Vec<String> {
        let columns = &plan.model.columns;
        let is_set = |at: &usize| self.smallest[*at] != 0;
        let is_needed = |at: usize| {
            let opens =
                |other: usize| columns[other].part.gate().as_ref() == Some(&columns[at].part);
            let mut matter =
                (0..columns.len()).filter(is_set).chain(self.conditions.keys().copied());
            self.conditions.contains_key(&at) || matter.any(opens)
        };
        let spare = (0..columns.len()).filter(is_set).filter(|&at| !is_needed(at));
        spare.map(|at| columns[at].part.words().0).collect()
    }

    /// The smallest Intent with this cause.
    pub fn smallest(&self, plan: &Plan) -> Intent {
        plan.model.intent(&self.smallest).unwrap_or_default()
    }

    /// Its conditions, in words.
    pub fn combination(&self, plan: &Plan) -> Vec<Condition> {
        let columns = &plan.model.columns;
        let names_uri =
            self.conditions.keys().any(|&at| columns[at].part.gate() == Some(Part::Data));
        let condition = |(&at, meant): (&usize, &BTreeSet<u16>)| {
            let column = &columns[at];
            let (mut values, mut others) = (Vec::new(), Vec::new());
            for (position, value) in (0..).zip(&column.values) {
                let side = if meant.contains(&position) { &mut values } else { &mut others };
                side.push(value.words(&column.part));
            }
            // What is said of a part of the URI says that there is one.
            if names_uri && column.part == Part::Data && values == ["present"] {
                return None;
            }
            let (input, noun) = column.part.words();
            let is_exception =
                others.len() + 1 < values.len() && !others.iter().any(|it| it.starts_with("any "));
            let text = match is_exception {
                true => format!("{noun} is anything but {}", alternatives(&others)),
                false => format!("{noun} is {}", alternatives(&values)),
            };
            Some(Condition { input, values: values.into_iter().collect(), text })
        };
        self.conditions.iter().filter_map(condition).collect()
    }
}

/// `a, b or c`, with whatever is other than the rest at the end.
fn alternatives(words: &[String]) -> String {
    let mut words = words.to_vec();
    words.sort_by_key(|word| word.starts_with("any "));
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => words.concat(),
    }
}
