//! The folder that a command was told to write its report in, and what of it may be replaced.

use std::{
    fs::{self, File, TryLockError},
    io::Read,
    path::{Path, PathBuf},
};

use crate::{
    FolderError, Report,
    folder::{COVERAGE, JSON, JUNIT, MARKDOWN, SARIF, create_dir, write},
    junit,
};

/// What a job publishes as its result, so none may be left from an earlier run.
const PUBLISHED: [&str; 4] = [JUNIT, MARKDOWN, SARIF, COVERAGE];
/// The further extension that such a file has while a later run is under way.
const EARLIER: &str = "previous";
/// Holds the report of a run that finished nothing, beside the last one that did.
const UNFINISHED: &str = "unfinished";
/// All that a report of any kind puts at the top of its folder. A name may come before the last two.
const NAMES: [&str; 16] = [
    COVERAGE,
    MARKDOWN,
    SARIF,
    "index.html",
    JSON,
    JUNIT,
    UNFINISHED,
    "artifacts",
    "evidence",
    "tests",
    "runs",
    "bugs",
    "clues",
    "clues.csv",
    "model.json",
    "rules.json",
];

/// Keeps other processes out of `root` for as long as the result lives. Fails if the folder has
/// something that would be written over, unless it `is_ours`.
pub(crate) fn take(
    root: &Path,
    is_ours: impl FnOnce() -> bool,
    names: &[&str],
) -> Result<File, FolderError> {
    let unwritable = |source| FolderError::Write { path: root.into(), source };
    create_dir(root)?;
    let folder = File::open(root).map_err(unwritable)?;
    // Some network file systems have no locks, and a report is still wanted there.
    if let Err(TryLockError::WouldBlock) = folder.try_lock() {
        return Err(FolderError::Busy(root.into()));
    }
    let entries = fs::read_dir(root).map_err(unwritable)?.flatten();
    let mut present = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let is_written = |found: &String| {
        let found = found.to_lowercase();
        names.iter().any(|name| {
            found == *name || (name.ends_with(".json") && found.ends_with(&format!(".{name}")))
        })
    };
    match present.find(is_written).filter(|_| !is_ours()) {
        Some(name) => Err(FolderError::Foreign { path: root.into(), name }),
        None => Ok(folder),
    }
}

/// A folder that this process may write a campaign's report in.
pub struct Destination {
    root: PathBuf,
    was_made: bool,
    _lock: File,
}

impl Destination {
    /// From now until a report is written, the folder's `junit.xml` says that the run has not
    /// finished, so that no earlier one passes for its result, however it ends.
    pub fn claim(root: &Path) -> Result<Self, FolderError> {
        let was_made = !root.exists();
        let is_ours = || is_our_junit(&root.join(JUNIT)) || Report::read(root).is_ok();
        let this = Self { _lock: take(root, is_ours, &NAMES)?, root: root.into(), was_made };
        for file in PUBLISHED.map(|name| root.join(name)).iter().filter(|file| file.exists()) {
            let earlier = file.with_added_extension(EARLIER);
            match this.has_report() && !earlier.exists() {
                true => fs::rename(file, earlier),
                false if file.ends_with(JUNIT) => Ok(()),
                false => fs::remove_file(file),
            }
            .map_err(|source| FolderError::Write { path: file.clone(), source })?;
        }
        this.write_junit(junit::render_failure("The run has not finished."))?;
        Ok(this)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn has_report(&self) -> bool {
        self.root.join(JSON).exists()
    }

    /// Where `report` is to be written: never over a report that is worth more.
    pub fn place_for(&self, report: &Report) -> PathBuf {
        let is_worth_less = !report.has_finished_run()
            && self.has_report()
            && Report::read(&self.root)
                .map_or(true, |earlier| earlier.has_finished_run() || !earlier.findings.is_empty());
        if is_worth_less { self.root.join(UNFINISHED) } else { self.root.clone() }
    }

    /// Call it once `report` has been written in `place`.
    pub fn written(&self, report: &Report, place: &Path) -> Result<(), FolderError> {
        if place != self.root {
            write(&self.root.join(MARKDOWN), crate::markdown::summary(report))?;
            return self.write_junit(junit::render(report));
        }
        // What cannot be removed only takes up room.
        for name in PUBLISHED {
            let _ = fs::remove_file(self.root.join(name).with_added_extension(EARLIER));
        }
        let _ = fs::remove_dir_all(self.root.join(UNFINISHED));
        Ok(())
    }

    /// The run has ended without a report. A folder that was made for it goes again if it is empty.
    pub fn failed(self, why: &str) {
        if self.was_made && fs::read_dir(&self.root).is_ok_and(|entries| entries.count() == 1) {
            let _ =
                fs::remove_file(self.root.join(JUNIT)).and_then(|()| fs::remove_dir(&self.root));
        } else {
            // The file says already that the run has not finished.
            let _ = self.write_junit(junit::render_failure(why));
        }
    }

    fn write_junit(&self, xml: std::io::Result<Vec<u8>>) -> Result<(), FolderError> {
        let path = self.root.join(JUNIT);
        write(&path, xml.map_err(|source| FolderError::Write { path: path.clone(), source })?)
    }
}

/// A run that was killed leaves only this to know its folder by.
fn is_our_junit(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(200).read_to_end(&mut start));
    read.is_ok() && String::from_utf8_lossy(&start).contains(r#"<testsuites name="tandem""#)
}
