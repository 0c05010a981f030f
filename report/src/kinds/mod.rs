//! What each kind of campaign adds to a report.

pub mod benchmark;
pub mod explore;
pub mod intents;
pub mod transfer;

use maud::Markup;
use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    campaign::{Campaign, Kind},
    result::ShardResult,
};

use crate::{Report, junit::Case, page::Links};

/// A kind's part of a report.
pub(crate) trait Section {
    /// Takes in a committed result. The order of shards must not matter.
    fn add(&mut self, _campaign: &Campaign, _result: &ShardResult) {}

    /// Called once, after the last result.
    fn finish(&mut self, _campaign: &Campaign) {}

    /// The result in a few words, if it is not the number of findings.
    fn headline(&self) -> Option<String> {
        None
    }

    /// Lines for a terminal.
    fn lines(&self) -> Vec<String> {
        Vec::new()
    }

    /// Why work was left undone, a sentence for each reason.
    fn undone(&self, _campaign: &Campaign) -> Vec<String> {
        Vec::new()
    }

    /// False if other tools drive the app, so that steps and screens are not known.
    fn counts_steps(&self) -> bool {
        true
    }

    /// Whether the campaign fails although it may have no finding.
    fn has_failures(&self) -> bool {
        false
    }

    /// Further files of the report's folder, each with its path there.
    fn files(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The stored blobs that it refers to.
    fn evidence(&self) -> Vec<BlobId> {
        Vec::new()
    }

    /// JUnit cases, each with its package.
    fn cases(&self) -> Vec<(&str, Case)> {
        Vec::new()
    }

    /// Its sections of the page.
    fn page(&self, _report: &Report, _links: &Links<'_>) -> Markup {
        Markup::default()
    }
}

/// The section of the campaign's kind, under that kind's name. `settings` has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sections {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<benchmark::BenchmarkReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explore: Option<explore::ExploreReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intents: Option<intents::IntentsReport>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transfer: Option<transfer::TransferReport>,
}

impl Sections {
    pub(crate) fn get(&self) -> Option<&dyn Section> {
        let all = [
            self.benchmark.as_ref().map(|section| section as &dyn Section),
            self.explore.as_ref().map(|section| section as &dyn Section),
            self.intents.as_ref().map(|section| section as &dyn Section),
            self.transfer.as_ref().map(|section| section as &dyn Section),
        ];
        all.into_iter().flatten().next()
    }

    pub(crate) fn of(&mut self, kind: Kind) -> Option<&mut dyn Section> {
        match kind {
            Kind::Benchmark => Some(self.benchmark.get_or_insert_default()),
            Kind::Explore => Some(self.explore.get_or_insert_default()),
            Kind::Intents => Some(self.intents.get_or_insert_default()),
            Kind::Transfer => Some(self.transfer.get_or_insert_default()),
            Kind::Settings => None,
        }
    }
}
