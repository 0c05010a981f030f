//! Which traces the paths on the command line stand for.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, bail};
use tandem_analysis::kinds::explore::tarpits::Recording;
use tandem_report::Report;

use super::{files, own};
use crate::{
    commands::export::{StoredRun, StoredRuns},
    failure::describe,
};

const ARCHIVE: &str = ".tar.bz2";
const REPORT: &str = "report.json";

/// One trace, not read yet.
pub struct Source {
    id: String,
    /// What to call it in an error.
    pub name: String,
    place: Place,
}

enum Place {
    Archive(PathBuf),
    Folder(PathBuf),
    Run(Arc<StoredRuns>, StoredRun),
}

impl Source {
    /// Steps that cannot be read are left out, and named in `problems`.
    pub fn read(&self, problems: &mut Vec<String>) -> anyhow::Result<Recording> {
        let mut reader = files::Reader::new(&self.id);
        match &self.place {
            Place::Archive(path) => reader.archive(path)?,
            Place::Folder(path) => reader.folder(path)?,
            Place::Run(runs, run) => return own::record(&self.id, runs, run),
        }
        Ok(reader.finish(problems))
    }
}

/// The traces at `paths`, in the order given. A path that has none is named in `problems`.
pub async fn find(paths: &[PathBuf], problems: &mut Vec<String>) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut ids = BTreeSet::new();
    for path in paths.iter().flat_map(|path| members(path)) {
        let found = at(&path).await.unwrap_or_else(|error| {
            problems.push(format!("{}: {}", path.display(), describe(&error)));
            Vec::new()
        });
        for source in found {
            if ids.insert(source.id.clone()) {
                sources.push(source);
            } else {
                let Source { id, name, .. } = source;
                problems.push(format!("{name}: an earlier trace is named `{id}` too; rename one"));
            }
        }
    }
    sources
}

/// The traces in a folder of them, by name; for any other path, itself.
fn members(path: &Path) -> Vec<PathBuf> {
    let mut inside: Vec<_> = match is_trace_folder(path) {
        true => Vec::new(),
        false => {
            entries(path).filter(|it| archive_id(it).is_some() || is_trace_folder(it)).collect()
        }
    };
    inside.sort();
    if inside.is_empty() { vec![path.to_owned()] } else { inside }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_trace_folder(path: &Path) -> bool {
    path.join(REPORT).exists() || entries(path).any(|file| files::step_time(&file).is_some())
}

fn archive_id(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let (id, ending) = name.split_at_checked(name.len().checked_sub(ARCHIVE.len())?)?;
    (ending.eq_ignore_ascii_case(ARCHIVE) && !id.starts_with("._")).then(|| id.to_owned())
}

async fn at(path: &Path) -> anyhow::Result<Vec<Source>> {
    let whole = path.canonicalize().context("it cannot be read")?;
    let name = path.display().to_string();
    if let Some(id) = archive_id(path) {
        return Ok(vec![Source { id, name, place: Place::Archive(whole) }]);
    }
    if path.ends_with(REPORT) || path.join(REPORT).exists() {
        let report = Report::read(path)?;
        let (runs, list) = StoredRuns::open(&report, path).await?;
        let runs = Arc::new(runs);
        anyhow::ensure!(!list.is_empty(), "its campaign finished no run");
        let source = |run: StoredRun| Source {
            id: own::id(&report, &run),
            name: format!("{name}, {}", run.key),
            place: Place::Run(runs.clone(), run),
        };
        return Ok(list.into_iter().map(source).collect());
    }
    if !is_trace_folder(path) {
        bail!(
            "expected a {ARCHIVE} archive, a folder of TIMESTAMP.json files, or a report's folder"
        );
    }
    let id = path.file_name().or(whole.file_name()).unwrap_or_default().to_string_lossy().into();
    Ok(vec![Source { id, name, place: Place::Folder(whole) }])
}
