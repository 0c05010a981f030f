//! A batch as files: its pages, its JSON and its table.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use tandem_shared::{
    blob::fingerprint,
    kinds::benchmark::{Bug, Run},
    stored::Stored,
};

use super::{Batch, overview, run_page, standing::percent};
use crate::{
    FolderError, Table,
    folder::{create_dir, write},
};

const RUN_PAGES: &str = "clues";
const PAGE_PREFIX: &str = "run-";

/// Relative to the report. A result folder's own name holds `#`, and may be too long or repeated.
pub(super) fn page_of(run: &Run) -> String {
    format!("{RUN_PAGES}/{PAGE_PREFIX}{}.html", fingerprint([&run.dir]))
}

impl Batch {
    pub(super) fn only_run(&self) -> Option<(&Bug, &Run)> {
        match (&self.runs[..], &self.unreadable[..]) {
            ([run], []) => Some((self.bug_of(run)?, run)),
            _ => None,
        }
    }

    /// A row for each run, the unreadable ones last.
    pub fn table(&self) -> Table<'_> {
        const COLUMNS: &[&str] = &[
            "dir",
            "error",
            "app",
            "bug",
            "tool",
            "found",
            "found_s",
            "crashed",
            "stack_matches",
            "events_covered",
            "events_total",
            "event_coverage",
            "pairs_covered",
            "pairs_total",
            "pair_coverage",
            "min_distance",
            "start_distance",
            "next_events",
            "missed_pairs",
            "other_crashes",
            "elapsed_s",
        ];
        let read = self.runs.iter().map(|run| {
            json!([
                run.dir,
                "",
                run.app,
                run.bug,
                run.tool,
                run.found,
                run.found_s,
                run.crashed,
                run.stack_matches,
                run.events_covered,
                run.events_total,
                percent(run.events_covered, run.events_total),
                run.pairs_covered,
                run.pairs_total,
                percent(run.pairs_covered, run.pairs_total),
                run.min_distance,
                run.start_distance,
                run.next_events.join(" "),
                run.missed_pairs.join(" "),
                run.other_crashes.len(),
                run.elapsed_s,
            ])
        });
        let unread = self.unreadable.iter().map(|run| json!([run.dir, run.error]));
        let rows = read.chain(unread).map(|row| {
            let cell = |column| Some(&row[column]).filter(|cell| !cell.is_null()).cloned();
            (0..COLUMNS.len()).map(|column| cell(column).unwrap_or(json!(""))).collect()
        });
        Table::new(COLUMNS, rows)
    }

    /// Writes `index.html`, `clues.json` and the details, and returns the page's path.
    pub fn write(&self, root: &Path) -> Result<PathBuf, FolderError> {
        let is_ours = || root.join("clues.json").exists();
        let _lock =
            crate::destination::take(root, is_ours, &["index.html", "clues.csv", RUN_PAGES])?;
        self.write_details(root, None)?;
        let path = root.join("clues.json");
        let json = self.encode();
        write(&path, json.map_err(|source| FolderError::Format { path: path.clone(), source })?)?;
        let page = match self.only_run() {
            Some((bug, run)) => run_page::page(bug, run, &overview::downloads()),
            None => overview::page(self),
        };
        let path = root.join("index.html");
        write(&path, page.into_string())?;
        Ok(path)
    }

    /// Writes `clues.csv` and the page of each run, in place of those of an earlier report.
    /// `devices` says what they were, if they were no real Android.
    pub fn write_details(&self, root: &Path, devices: Option<&str>) -> Result<(), FolderError> {
        create_dir(&root.join(RUN_PAGES))?;
        let (path, mut csv) = (root.join("clues.csv"), Vec::new());
        let written = self.table().write_csv(&mut csv);
        written.map_err(|source| FolderError::Write { path: path.clone(), source })?;
        write(&path, csv)?;

        let back = maud::html! { @if let Some(devices) = devices { span.badge.warn { (devices) } } nav aria-label="Report" { a href="../index.html" { "All runs" } } };
        let mut pages = BTreeSet::new();
        for (bug, run) in self.runs.iter().filter_map(|run| Some((self.bug_of(run)?, run))) {
            let path = root.join(page_of(run));
            write(&path, run_page::page(bug, run, &back).into_string())?;
            pages.insert(path);
        }
        for file in fs::read_dir(root.join(RUN_PAGES)).into_iter().flatten().flatten() {
            let name = file.file_name().to_string_lossy().into_owned();
            if name.starts_with(PAGE_PREFIX)
                && name.ends_with(".html")
                && !pages.contains(&file.path())
            {
                // One that cannot be removed only takes up room.
                let _ = fs::remove_file(file.path());
            }
        }
        Ok(())
    }
}
