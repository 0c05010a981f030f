//! The best that a tool did on a bug.

use serde::{Deserialize, Serialize};
use tandem_shared::kinds::benchmark::Run;

/// The best figures of one tool's runs on one bug. Each is chosen by itself, so they may come from
/// different runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub app: String,
    pub bug: String,
    pub tool: String,
    pub runs: usize,
    /// The runs that found the bug.
    pub found: usize,
    /// The soonest that one did.
    pub found_s: Option<i64>,
    pub events_covered: usize,
    pub events_total: usize,
    pub pairs_covered: usize,
    pub pairs_total: usize,
    pub min_distance: Option<u32>,
    pub start_distance: Option<u32>,
}

impl Standing {
    pub(super) fn of(runs: &[Run]) -> Self {
        let Some(first) = runs.first() else { return Self::default() };
        Self {
            app: first.app.clone(),
            bug: first.bug.clone(),
            tool: first.tool.clone(),
            runs: runs.len(),
            found: runs.iter().filter(|run| run.found).count(),
            found_s: runs.iter().filter_map(|run| run.found_s).min(),
            events_covered: runs.iter().map(|run| run.events_covered).max().unwrap_or(0),
            events_total: first.events_total,
            pairs_covered: runs.iter().map(|run| run.pairs_covered).max().unwrap_or(0),
            pairs_total: first.pairs_total,
            min_distance: runs.iter().filter_map(|run| run.min_distance).min(),
            start_distance: first.start_distance,
        }
    }

    pub(super) fn of_one(run: &Run) -> Self {
        Self::of(std::slice::from_ref(run))
    }

    /// Event coverage, event-pair coverage and minimal distance. One that is undefined is a dash.
    pub(super) fn figures(&self) -> [String; 3] {
        let share = |covered, total| percent(covered, total).map(|share| format!("{share:.0}%"));
        let distance = self.min_distance.zip(self.start_distance);
        [
            share(self.events_covered, self.events_total),
            share(self.pairs_covered, self.pairs_total),
            distance.map(|(least, start)| format!("{least}/{start}")),
        ]
        .map(|figure| figure.unwrap_or_else(|| "-".to_owned()))
    }
}

/// To two decimals. None of nothing is undefined, not 0%.
pub(super) fn percent(covered: usize, total: usize) -> Option<f64> {
    (total > 0).then(|| (covered as f64 * 10_000.0 / total as f64).round() / 100.0)
}
