//! The `transfer` kind: test transfer between apps.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::KindTable;
use crate::{
    blob::BlobId,
    campaign::{
        Campaign, CampaignError, Cell, FileRef,
        check::{once_each, within, wrong},
    },
    gui_test::{Event, EventType, Test},
    trace::Frame,
};

/// The `[transfer]` table of a campaign. Each test is carried to each app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Transfer {
    /// The tests to carry over, in CraftDroid's format.
    pub tests: Vec<FileRef>,
    /// A name for each test, as `FEATURE/APP`. Left out: its folder's name and its own.
    pub names: Vec<String>,
    /// The score, from 0 to 1, below which a step has no counterpart.
    pub threshold: f32,
    /// How many candidates one transfer may try on a device.
    pub tries: u32,
    /// How many like devices one transfer tries its candidates on at once.
    pub devices_at_once: u32,
    /// How labels are compared.
    pub matcher: MatcherKind,
    /// A folder with the model's `model.onnx` and `tokenizer.json`; once submitted, `model.onnx`
    /// itself. Left out: the model is downloaded on first use.
    pub model: Option<FileRef>,
    /// The model's `tokenizer.json`, if `model` is a file.
    pub tokenizer: Option<FileRef>,
    /// CraftDroid's `sa_info` folders, one for each app that has one.
    pub sa_info: Vec<FileRef>,
}

/// How labels are compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MatcherKind {
    /// By meaning, with all-MiniLM-L6-v2; as `words` if the model cannot be had.
    #[default]
    Model,
    /// By the words that they share.
    Words,
}

impl Default for Transfer {
    fn default() -> Self {
        Self {
            tests: Vec::new(),
            names: Vec::new(),
            threshold: 0.4,
            tries: 200,
            devices_at_once: 1,
            matcher: MatcherKind::default(),
            model: None,
            tokenizer: None,
            sa_info: Vec::new(),
        }
    }
}

impl Transfer {
    /// The name of the test at `position`.
    pub fn name(&self, position: usize) -> String {
        self.names.get(position).cloned().unwrap_or_else(|| format!("test{}", position + 1))
    }
}

impl KindTable for Transfer {
    fn check(&self, campaign: &Campaign) -> Result<(), CampaignError> {
        if self.tests.is_empty() {
            return wrong("transfer.tests", "is missing; name the test files to carry over");
        }
        if !self.names.is_empty() && self.names.len() != self.tests.len() {
            return wrong("transfer.names", "must have one name for each of `transfer.tests`");
        }
        if !(0.0..=1.0).contains(&self.threshold) {
            return wrong("transfer.threshold", "must be from 0 to 1");
        }
        if campaign.runs.is_some_and(|runs| runs != 1) {
            return wrong("runs", "has no meaning for a transfer; see `transfer.tries`");
        }
        if self.model.is_some() != self.tokenizer.is_some() {
            return wrong(
                "transfer.model",
                "must be a folder, or a file with `transfer.tokenizer`",
            );
        }
        once_each("transfer.names", &self.names)?;
        within("transfer.tries", self.tries.into(), 1..=10_000)?;
        within("transfer.devices_at_once", self.devices_at_once.into(), 1..=16)
    }

    fn files(&self) -> Vec<&FileRef> {
        self.tests.iter().chain(&self.model).chain(&self.tokenizer).chain(&self.sa_info).collect()
    }

    fn files_mut(&mut self) -> Vec<&mut FileRef> {
        let model = self.model.iter_mut().chain(&mut self.tokenizer);
        self.tests.iter_mut().chain(model).chain(&mut self.sa_info).collect()
    }

    fn cells<'a>(&self, cell: Cell<'a>) -> Vec<Cell<'a>> {
        let group_size = self.devices_at_once as usize;
        (0..self.tests.len()).map(|variant| Cell { variant, group_size, ..cell.clone() }).collect()
    }

    fn runs(&self, _campaign: &Campaign) -> Option<u64> {
        Some(1)
    }
}

/// What a shard of this kind hands in: one test, as far as it carried over to one app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TransferResult {
    /// The source test's.
    pub name: String,
    /// The target's.
    pub package: String,
    /// A position in the campaign's cells.
    pub cell: usize,
    pub verdict: Verdict,
    /// Why it is no success, a sentence for each reason.
    pub problems: Vec<String>,
    pub rows: Vec<Row>,
    pub matcher: MatcherKind,
    /// Candidates tried on a device.
    pub tries: u32,
}

/// How far a transferred test can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It passed from a reset app with every oracle, and each was false before.
    Success,
    /// It passed, but an oracle is missing or was never seen to be false.
    Partial,
    /// It did not pass, or no oracle carried over.
    Failed,
}

/// A step of the source beside its counterpart, or a step that only the target needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    /// None beside a stepping event.
    pub source: Option<Event>,
    /// An empty event if there is no counterpart.
    pub target: Event,
    /// From 0 to 1. For a step with no counterpart, that of the best candidate.
    pub score: Option<f32>,
    /// Why there is no counterpart, or what to know about it.
    pub note: Option<String>,
    /// For an oracle, the position of a row before which it was false.
    pub false_before: Option<usize>,
    /// Or that of a row without which it is false.
    pub false_without: Option<usize>,
    /// The screen on which the step was played in the replay, with its widget marked.
    pub frame: Option<Frame>,
    /// What picks out that widget for Maestro.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<crate::flow::Selector>,
}

impl TransferResult {
    /// The transferred test.
    pub fn test(&self) -> Test {
        Test { events: self.rows.iter().map(|row| row.target.clone()).collect() }
    }

    /// The name of its files, as `APP-PACKAGE-FEATURE`. Safe in a path.
    pub fn file_stem(&self) -> String {
        let stem = match self.name.rsplit_once('/') {
            Some((feature, app)) => format!("{app}-{}-{feature}", self.package),
            None => format!("{}-{}", self.name, self.package),
        };
        let is_safe = |c: char| c.is_alphanumeric() || "._-".contains(c);
        stem.trim_start_matches('.').replace(|c| !is_safe(c), "_")
    }

    /// How many of its events are of `event_type`, leaving out the empty ones.
    pub fn count(&self, event_type: EventType) -> usize {
        let events = self.rows.iter().map(|row| &row.target);
        events.filter(|event| event.event_type == event_type && event.action.is_some()).count()
    }

    /// The stored blobs that it refers to.
    pub fn evidence(&self) -> Vec<BlobId> {
        let frames = self.rows.iter().flat_map(|row| &row.frame);
        frames.flat_map(|frame| frame.screenshot.into_iter().chain([frame.screen])).collect()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
