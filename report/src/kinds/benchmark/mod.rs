//! Runs of testing tools on known bugs: the report of `tandem clues`, and of a `benchmark` campaign.

mod diagram;
mod files;
mod overview;
mod run_page;
mod standing;
mod text;

use std::collections::BTreeMap;

use maud::Markup;
use serde::{Deserialize, Serialize};
use tandem_shared::{
    blob::BlobId,
    campaign::Campaign,
    kinds::benchmark::{Bug, Run},
    result::ShardResult,
    stored::Stored,
};

use super::Section;
use crate::{
    Report,
    junit::{Case, Outcome},
    page::Links,
    summary::counted,
};
pub use standing::Standing;

/// Any number of runs, and their bugs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// By app, bug and tool, and then by start.
    pub runs: Vec<Run>,
    pub unreadable: Vec<Unreadable>,
    /// One for each bug and tool, in the order of the runs.
    pub best: Vec<Standing>,
    pub bugs: Vec<Bug>,
}

/// A result folder that gave no figures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unreadable {
    pub dir: String,
    pub error: String,
}

impl Stored for Batch {
    const WHAT: &'static str = "clues report";
    const FORMAT: u32 = 1;
}

/// Sorts `#9` before `#10`.
fn bug_order(app: &str, bug: &str) -> (String, String, usize, String) {
    (app.to_lowercase(), app.to_owned(), bug.len(), bug.to_owned())
}

impl Batch {
    /// Puts them in order, whatever order they come in, and finds the best of each.
    pub fn new(mut bugs: Vec<Bug>, mut runs: Vec<Run>, unreadable: Vec<Unreadable>) -> Self {
        bugs.sort_by_cached_key(|bug| bug_order(&bug.app, &bug.bug));
        bugs.dedup_by(|one, other| (&one.app, &one.bug) == (&other.app, &other.bug));
        runs.sort_by_cached_key(|run| {
            let start = run.dir.rsplit('#').next().unwrap_or_default().to_owned();
            (bug_order(&run.app, &run.bug), run.tool.clone(), start, run.dir.clone())
        });
        let mut batch = Self { runs, unreadable, best: Vec::new(), bugs };
        batch.best = batch.repeats().map(Standing::of).collect();
        batch
    }

    /// The runs of each tool on each bug.
    fn repeats(&self) -> impl Iterator<Item = &[Run]> {
        self.by_bug().flat_map(|runs| runs.chunk_by(|one, other| one.tool == other.tool))
    }

    fn by_bug(&self) -> impl Iterator<Item = &[Run]> {
        self.runs.chunk_by(|one, other| (&one.app, &one.bug) == (&other.app, &other.bug))
    }

    fn bug_of(&self, run: &Run) -> Option<&Bug> {
        self.bugs.iter().find(|bug| (&bug.app, &bug.bug) == (&run.app, &run.bug))
    }

    fn headline(&self) -> String {
        let found = self.by_bug().filter(|runs| runs.iter().any(|run| run.found)).count();
        format!("{found} of {} found", counted(self.by_bug().count(), "known bug"))
    }
}

/// The `benchmark` object of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BenchmarkReport {
    #[serde(flatten)]
    pub batch: Batch,
    /// By the run's `dir`: the pieces, in order, of its result folder as a gzipped tar archive.
    pub archives: BTreeMap<String, Vec<BlobId>>,
}

impl Section for BenchmarkReport {
    fn add(&mut self, _: &Campaign, result: &ShardResult) {
        let Some(result) = &result.benchmark else { return };
        if result.runs.first().is_some_and(|run| self.batch.bug_of(run).is_none()) {
            self.batch.bugs.push(result.bug.clone());
        }
        self.batch.runs.extend(result.runs.iter().cloned());
        self.archives.extend(result.archives.clone());
    }

    fn finish(&mut self, _: &Campaign) {
        let Batch { bugs, runs, unreadable, .. } = std::mem::take(&mut self.batch);
        self.batch = Batch::new(bugs, runs, unreadable);
    }

    fn headline(&self) -> Option<String> {
        Some(self.batch.headline())
    }

    fn lines(&self) -> Vec<String> {
        if self.batch.runs.is_empty() { Vec::new() } else { text::overview(&self.batch) }
    }

    fn undone(&self, campaign: &Campaign) -> Vec<String> {
        let wanted =
            campaign.runs_per_cell().unwrap_or(0).saturating_mul(campaign.cells().len() as u64);
        let missing = wanted.saturating_sub(self.batch.runs.len() as u64);
        Vec::from_iter(
            (missing > 0).then(|| format!("{missing} of {} did not end.", counted(wanted, "run"))),
        )
    }

    fn counts_steps(&self) -> bool {
        false
    }

    /// A miss is a measurement and no failure, so each case passes and says what was measured.
    fn cases(&self) -> Vec<(&str, Case)> {
        let case = |best: &Standing| Case {
            name: format!("{} on {}", best.tool, best.bug),
            result: Outcome::Passed,
            message: String::new(),
            detail: format!("Found in {} of {}.", best.found, counted(best.runs, "run")),
        };
        self.batch.best.iter().map(|best| (best.app.as_str(), case(best))).collect()
    }

    fn page(&self, _: &Report, _: &Links<'_>) -> Markup {
        overview::sections(&self.batch)
    }
}

#[cfg(test)]
mod tests;
