//! What a campaign of the `transfer` kind adds to its report.

mod maestro;
mod page;

use maud::Markup;
use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    campaign::Campaign,
    gui_test::EventType,
    kinds::transfer::{MatcherKind, TransferResult, Verdict},
    result::ShardResult,
};

use super::Section;
use crate::{
    Report,
    junit::{Case, Outcome},
    page::Links,
    summary::counted,
};

const BY_WORDS: &str =
    "Labels were compared by the words that they share, without the language model.";

/// The `transfer` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TransferReport {
    pub transfers: Vec<Transferred>,
}

/// One test on one app.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transferred {
    /// The transferred test, from the report's folder. Its Maestro flow lies beside it, as `.yaml`.
    pub file: String,
    /// The width and the height of its screenshots.
    pub display: (u32, u32),
    #[serde(flatten)]
    pub result: TransferResult,
}

impl Transferred {
    fn flow(&self) -> String {
        format!("{}.yaml", self.file.trim_end_matches(".json"))
    }

    /// Such as `4 of 5 steps carried over, 1 added`.
    fn extent(&self) -> String {
        let steps = self.result.rows.iter().filter(|row| row.source.is_some());
        let kept = steps.clone().filter(|row| row.target.action.is_some()).count();
        let added = self.result.count(EventType::Stepping);
        format!("{kept} of {} carried over, {added} added", counted(steps.count(), "step"))
    }
}

impl TransferReport {
    fn lacked_the_model(&self) -> bool {
        self.transfers.iter().any(|transfer| transfer.result.matcher == MatcherKind::Words)
    }
}

impl Section for TransferReport {
    fn add(&mut self, _campaign: &Campaign, shard: &ShardResult) {
        let display =
            shard.devices.first().map(|device| (device.width, device.height)).unwrap_or_default();
        let transferred = |result| Transferred { file: String::new(), display, result };
        self.transfers.extend(shard.transfer.clone().map(transferred));
    }

    fn finish(&mut self, _campaign: &Campaign) {
        self.transfers.sort_by_key(|transfer| transfer.result.cell);
        let mut stems = std::collections::BTreeSet::new();
        for Transferred { file, result, .. } in &mut self.transfers {
            let stem = result.file_stem();
            // One test meets one app twice if there are several device selectors.
            *file = match stems.insert(stem.to_lowercase()) {
                true => format!("tests/{stem}.json"),
                false => format!("tests/{stem}.{}.json", result.cell),
            };
        }
    }

    fn headline(&self) -> Option<String> {
        let successes =
            self.transfers.iter().filter(|one| one.result.verdict == Verdict::Success).count();
        Some(format!("{successes} of {} succeeded", counted(self.transfers.len(), "transfer")))
    }

    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for transfer in &self.transfers {
            let TransferResult { name, package, verdict, problems, .. } = &transfer.result;
            lines.push(format!(
                "{:9}{name} to {package}: {}",
                verdict.to_string(),
                transfer.extent()
            ));
            lines.extend(problems.iter().map(|problem| format!("{:9}{problem}", "")));
        }
        lines.extend(self.lacked_the_model().then(|| BY_WORDS.to_owned()));
        lines
    }

    fn has_failures(&self) -> bool {
        self.transfers.iter().any(|transfer| transfer.result.verdict != Verdict::Success)
    }

    fn evidence(&self) -> Vec<BlobId> {
        self.transfers.iter().flat_map(|transfer| transfer.result.evidence()).collect()
    }

    fn files(&self) -> Vec<(String, String)> {
        let files = |transfer: &Transferred| {
            let test = transfer.result.test();
            [
                (transfer.file.clone(), test.to_json()),
                (transfer.flow(), maestro::flow(&transfer.result.package, &transfer.result.rows)),
            ]
        };
        self.transfers.iter().flat_map(files).collect()
    }

    fn cases(&self) -> Vec<(&str, Case)> {
        let case = |transfer: &Transferred| {
            let TransferResult { name, verdict, problems, rows, .. } = &transfer.result;
            Case {
                name: format!("Transfer of {name}"),
                result: if *verdict == Verdict::Success {
                    Outcome::Passed
                } else {
                    Outcome::Failure
                },
                message: problems.first().cloned().unwrap_or_else(|| transfer.extent()),
                detail: rows.iter().map(|row| format!("{}\n", row.target)).collect(),
            }
        };
        self.transfers.iter().map(|transfer| (&*transfer.result.package, case(transfer))).collect()
    }

    fn page(&self, _report: &Report, links: &Links<'_>) -> Markup {
        page::section(self, links)
    }
}
