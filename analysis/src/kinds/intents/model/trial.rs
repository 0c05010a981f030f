//! Decides which Intent an activity gets next.
//!
//! First come the planned rows. Each crash is then explained, and each cause is challenged by rows
//! that avoid the other crashes, which may have hidden one of its conditions. A row that crashed
//! tested nothing else, so its combinations are covered again by rows that avoid all known causes,
//! and so on until such rows pass.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use tandem_shared::kinds::intents::Intent;

use super::{
    Cause, Plan,
    explain::{Inquiry, Open, Verdict},
    reads::{Read, Unknown},
};
use crate::kinds::intents::covering::Row;

/// Of covering again. Each uncovers at least one more layer of crashes that hide each other.
const MAX_ROUNDS: usize = 10;
/// Into one crash. One that ends with no cause counts as several.
const MAX_INQUIRIES: usize = 12;
const WEIGHT_OF_FLAKY: usize = 6;

/// Why an Intent is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is the plan's row at this position.
    Planned(usize),
    /// It covers what a crash hid, or an extra that the plan lacked.
    Again,
    /// It is part of explaining a crash, and must meet a reset app.
    Experiment,
}

/// What to do, or to take note of.
#[derive(Debug)]
pub enum Next {
    /// Send it if it can be sent, and [`Trial::record`] the response.
    Send(Result<Intent, String>, Purpose),
    /// The last response was this cause's crash, to its smallest Intent.
    Explained(Cause),
    /// An Intent with this cause has passed. Its crash will be explained anew.
    Refuted(Cause),
    /// The Intent crashed a reset app only some of the times, if at all.
    Flaky { signature: String, intent: Intent, crashed: usize, tries: usize },
    /// Crashes may still hide others.
    GaveUp,
}

/// What the app did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Response {
    Passed,
    /// With the crash's signature.
    Crashed(String),
    NotDelivered,
}

/// The testing of one share of a plan's rows.
pub struct Trial<'a> {
    plan: &'a Plan,
    causes: Vec<Cause>,
    waiting: VecDeque<(Row, Purpose)>,
    in_flight: Option<(Row, Purpose)>,
    passed: Vec<Row>,
    crashed: Vec<Row>,
    /// The rows of earlier shares, whose combinations are for those to cover.
    earlier: &'a [Row],
    /// Each with its signature. The first is being explained, and `answers` are for that.
    unexplained: VecDeque<(Row, String)>,
    answers: Vec<Verdict>,
    inquiries: HashMap<String, usize>,
    is_inquiring: bool,
    /// Whether a cause has been found since all were last challenged.
    has_news: bool,
    refuted: Vec<Cause>,
    rounds: usize,
    unknown: Unknown,
}

impl<'a> Trial<'a> {
    /// `known` are causes that were found with the same plan before.
    pub fn new(plan: &'a Plan, rows: Range<usize>, mut known: Vec<Cause>) -> Self {
        known.retain(|cause| cause.fits(&plan.model));
        let numbered = plan.rows.iter().enumerate().take(rows.end).skip(rows.start);
        Self {
            plan,
            causes: known,
            waiting: numbered.map(|(at, row)| (row.clone(), Purpose::Planned(at))).collect(),
            in_flight: None,
            passed: Vec::new(),
            crashed: Vec::new(),
            earlier: plan.rows.get(..rows.start).unwrap_or_default(),
            unexplained: VecDeque::new(),
            answers: Vec::new(),
            inquiries: HashMap::new(),
            is_inquiring: false,
            has_news: false,
            refuted: Vec::new(),
            rounds: 0,
            unknown: Unknown::default(),
        }
    }

    /// The trial of all of a plan that [`Self::into_further_plan`] gave.
    pub fn further(plan: &'a Plan) -> Self {
        let waiting = plan.rows.iter().map(|row| (row.clone(), Purpose::Again)).collect();
        Self { waiting, ..Self::new(plan, 0..0, Vec::new()) }
    }

    /// Takes, before [`Self::record`], an extra that the last Intent made the activity read.
    pub fn note(&mut self, read: Read) {
        if let Some((row, _)) = &self.in_flight {
            self.unknown.note(self.plan, read, row);
        }
    }

    /// Rows for the extras that were read although the plan lacks them.
    pub fn into_further_plan(self) -> Option<Plan> {
        self.unknown.plan(self.plan, self.plan.means?)
    }

    /// None when all is done.
    pub fn advance(&mut self) -> Option<Next> {
        loop {
            if let Some(cause) = self.refuted.pop() {
                return Some(Next::Refuted(cause));
            }
            if let Some((row, purpose)) = self.waiting.pop_front() {
                return Some(self.send(row, purpose));
            }
            if let Some(next) = self.inquire() {
                return Some(next);
            }
            if std::mem::take(&mut self.has_news) {
                self.challenge();
                continue;
            }
            let sound = [self.earlier, &self.passed].concat();
            match self.plan.again(&std::mem::take(&mut self.crashed), &sound, &self.causes) {
                Ok(rows) if rows.is_empty() => return None,
                Ok(rows) if self.rounds < MAX_ROUNDS => {
                    self.waiting.extend(rows.into_iter().map(|row| (row, Purpose::Again)));
                }
                _ => return Some(Next::GaveUp),
            }
            self.rounds += 1;
        }
    }

    fn challenge(&mut self) {
        for cause in &self.causes {
            let others = self.causes.iter().filter(|other| other.signature != cause.signature);
            if others.clone().next().is_some() {
                let rows = self.plan.challenge(cause, others).unwrap_or_default();
                self.waiting.extend(rows.into_iter().map(|row| (row, Purpose::Experiment)));
            }
        }
    }

    fn send(&mut self, row: Row, purpose: Purpose) -> Next {
        let intent = self.plan.model.intent(&row);
        self.in_flight = Some((row, purpose));
        Next::Send(intent, purpose)
    }

    fn inquire(&mut self) -> Option<Next> {
        loop {
            let (row, signature) = self.unexplained.front()?.clone();
            let same = self.causes.iter().filter(|cause| cause.signature == signature);
            let known: Vec<_> = same.cloned().collect();
            let inquiries = self.inquiries.entry(signature.clone()).or_default();
            if *inquiries >= MAX_INQUIRIES || known.iter().any(|cause| cause.explains(&row)) {
                self.unexplained.pop_front();
                continue;
            }
            let (model, hints, answers) = (&self.plan.model, &self.passed[..], &self.answers[..]);
            let inquiry = Inquiry { model, signature: &signature, hints, known: &known, answers };
            let next = match inquiry.explain(&row) {
                Err(Open::Needs(row)) => {
                    self.is_inquiring = true;
                    return Some(self.send(row, Purpose::Experiment));
                }
                // The row stays, since its smallest form may have come by another way to the crash.
                Ok(cause) => {
                    *inquiries += 1;
                    self.has_news = true;
                    self.causes.push(cause.clone());
                    Next::Explained(cause)
                }
                Err(Open::Flaky { row, crashed, tries }) => {
                    *inquiries += WEIGHT_OF_FLAKY;
                    self.unexplained.pop_front();
                    let intent = model.intent(&row).unwrap_or_default();
                    Next::Flaky { signature, intent, crashed, tries }
                }
            };
            self.answers.clear();
            return Some(next);
        }
    }

    /// Takes the response to the last Intent.
    pub fn record(&mut self, response: Response) {
        let Some((row, purpose)) = self.in_flight.take() else { return };
        if std::mem::take(&mut self.is_inquiring) {
            let sought = self.unexplained.front().map(|(_, signature)| signature);
            let verdict = match &response {
                Response::Crashed(signature) if Some(signature) == sought => Verdict::Same,
                Response::Passed => Verdict::Passed,
                _ => Verdict::Unknown,
            };
            self.answers.push(verdict);
            if let (Verdict::Unknown, Response::Crashed(other)) = (verdict, response) {
                self.unexplained.push_back((row, other));
            }
            return;
        }
        match response {
            Response::Passed => {
                for cause in self.causes.extract_if(.., |cause| cause.explains(&row)) {
                    self.unexplained.push_back((cause.smallest.clone(), cause.signature.clone()));
                    self.refuted.push(cause);
                }
                self.passed.insert(0, row);
            }
            Response::Crashed(signature) => {
                self.crashed.extend((purpose != Purpose::Experiment).then(|| row.clone()));
                self.unexplained.push_back((row, signature));
            }
            Response::NotDelivered => {}
        }
    }
}
