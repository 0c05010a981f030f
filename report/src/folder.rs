//! A report on disk.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use tandem_shared::{
    blob::BlobId,
    screen::Screen,
    stored::{FormatError, Stored},
    text::{self, TextError},
};

use crate::{
    Report, jacoco, junit, markdown,
    page::{self, Links},
    sarif,
};

pub(crate) const JSON: &str = "report.json";
pub(crate) const JUNIT: &str = "junit.xml";
pub(crate) const MARKDOWN: &str = "report.md";
pub(crate) const SARIF: &str = "findings.sarif";
pub(crate) const COVERAGE: &str = "coverage.xml";
const EVIDENCE: &str = "evidence";
const LARGEST_REPORT: usize = 512 << 20;

/// Why a report could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot write {}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("cannot read {}; give a report's folder or its {JSON}", path.display())]
    Read { path: PathBuf, source: TextError },
    #[error("{} holds `{name}` and is not such a report's folder, so it is left as it is; give another --out", path.display())]
    Foreign { path: PathBuf, name: String },
    #[error("another Tandem process is writing in {}; give another --out", .0.display())]
    Busy(PathBuf),
    #[error("cannot read a screen from the artifact store")]
    Evidence(#[source] io::Error),
    #[error("cannot use {}", path.display())]
    Format { path: PathBuf, source: FormatError },
}

/// A report folder being written.
pub struct Folder {
    root: PathBuf,
    /// Relative to the root.
    evidence: BTreeMap<BlobId, String>,
}

pub(crate) fn create_dir(path: &Path) -> Result<(), FolderError> {
    fs::create_dir_all(path).map_err(|source| FolderError::Write { path: path.into(), source })
}

/// Replaces the file whole or not at all, so that an earlier report survives a full disk.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), FolderError> {
    let partial = path.with_added_extension("part");
    fs::write(&partial, bytes)
        .and_then(|()| fs::rename(&partial, path))
        .map_err(|source| FolderError::Write { path: path.into(), source })
}

impl Folder {
    /// Makes the folder if need be. A [`crate::Destination`] says where a report may go.
    pub fn create(root: impl Into<PathBuf>) -> Result<Self, FolderError> {
        let root = root.into();
        create_dir(&root.join(EVIDENCE))?;
        Ok(Self { root, evidence: BTreeMap::new() })
    }

    /// Stores one item of [`Report::evidence`]. The page says so where one is missing.
    pub fn add_evidence(&mut self, id: BlobId, bytes: &[u8]) -> Result<(), FolderError> {
        let extension = match image::guess_format(bytes) {
            Ok(image::ImageFormat::Png) => "png",
            Ok(image::ImageFormat::Jpeg) => "jpg",
            // Not `.xml`: a browser would run whatever script a device had put in it.
            _ => "xml.txt",
        };
        let name = format!("{EVIDENCE}/{id}.{extension}");
        write(&self.root.join(&name), bytes)?;
        self.evidence.insert(id, name);
        Ok(())
    }

    /// Writes the report's files, and returns the page's path.
    pub fn finish(self, report: &Report) -> Result<PathBuf, FolderError> {
        let path = self.root.join(JSON);
        let json = report.encode();
        write(&path, json.map_err(|source| FolderError::Format { path: path.clone(), source })?)?;
        let path = self.root.join(JUNIT);
        let xml = junit::render(report);
        write(&path, xml.map_err(|source| FolderError::Write { path: path.clone(), source })?)?;
        write(&self.root.join(MARKDOWN), markdown::summary(report))?;
        write(&self.root.join(SARIF), sarif::render(report))?;
        // A report that was read back has no methods to write.
        if report.code.iter().flat_map(|it| &it.classes).any(|class| !class.each.is_empty()) {
            let path = self.root.join(COVERAGE);
            let xml = jacoco::render(&report.code);
            write(&path, xml.map_err(|source| FolderError::Write { path: path.clone(), source })?)?;
        }
        for (name, json) in report.sections.explore.iter().flat_map(|explore| explore.files()) {
            let path = self.root.join(name);
            write(
                &path,
                json.map_err(|source| FolderError::Format { path: path.clone(), source })?,
            )?;
        }
        let path = self.root.join("index.html");
        let links =
            Links { evidence: &|id| self.evidence.get(&id).cloned(), remote_campaign: None };
        write(&path, page::index(report, &links).into_string())?;
        for (name, text) in report.sections.get().into_iter().flat_map(|section| section.files()) {
            let path = self.root.join(name);
            path.parent().map(create_dir).transpose()?;
            write(&path, text)?;
        }
        self.remove_unused_evidence();
        Ok(path)
    }

    /// What a replaced report left. One that cannot be removed only takes up room.
    fn remove_unused_evidence(&self) {
        for file in fs::read_dir(self.root.join(EVIDENCE)).into_iter().flatten().flatten() {
            let path = file.path();
            let id = path.file_prefix().and_then(|name| name.to_str()?.parse::<BlobId>().ok());
            if id.is_some_and(|id| !self.evidence.contains_key(&id)) {
                let _ = fs::remove_file(path);
            }
        }
    }
}

impl Report {
    /// A hierarchy among the evidence in the report's `folder`.
    pub fn read_screen(folder: &Path, id: BlobId) -> Option<Screen> {
        Screen::parse(fs::read_to_string(folder.join(format!("{EVIDENCE}/{id}.xml.txt"))).ok()?)
            .ok()
    }

    /// Reads a report's folder, or its `report.json` under any name.
    pub fn read(path: &Path) -> Result<Self, FolderError> {
        let path = if path.is_dir() { path.join(JSON) } else { path.to_owned() };
        match text::read_file(&path, LARGEST_REPORT) {
            Ok(json) => {
                Self::decode(json.as_bytes()).map_err(|source| FolderError::Format { path, source })
            }
            Err(source) => Err(FolderError::Read { path, source }),
        }
    }
}
