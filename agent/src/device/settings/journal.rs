//! The original value of everything that Tandem has changed on a device.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};
use tandem_shared::stored::Stored;

use super::knob::{Knob, Position};
use crate::device::{DeviceError, Result};

#[derive(Default, Serialize, Deserialize)]
struct Document {
    /// In the order in which they were first changed.
    originals: Vec<Position>,
}

impl Stored for Document {
    const WHAT: &'static str = "journal";
    const FORMAT: u32 = 1;
}

/// It is on the disk before the device is touched, and the file exists only while it has entries.
pub(super) struct Journal {
    path: PathBuf,
    document: Document,
}

impl Journal {
    pub fn load(path: PathBuf) -> Result<Self> {
        let document = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Document::default()),
            read => read.and_then(|bytes| Document::decode(&bytes).map_err(io::Error::other)),
        };
        match document {
            Ok(document) => Ok(Self { path, document }),
            Err(source) => Err(DeviceError::Journal { path, source }),
        }
    }

    pub fn originals(&self) -> &[Position] {
        &self.document.originals
    }

    pub fn original(&self, knob: &Knob) -> Option<&Position> {
        self.originals().iter().find(|original| original.knob == *knob)
    }

    /// Notes the positions of the knobs that have not been changed before.
    pub fn note(&mut self, current: &[Position]) -> Result<()> {
        let new = current.iter().filter(|position| self.original(&position.knob).is_none());
        self.replace(self.originals().iter().chain(new).cloned().collect())
    }

    pub(crate) fn forget(&mut self, restored: &[Position]) -> Result<()> {
        let left: Vec<_> =
            self.originals().iter().filter(|o| !restored.contains(o)).cloned().collect();
        match self.replace(left.clone()) {
            // A full disk must not keep the rest from being put back. Removing the file needs no room.
            Err(_) if !left.is_empty() => self.document.originals = left,
            other => other?,
        }
        Ok(())
    }

    fn replace(&mut self, originals: Vec<Position>) -> Result<()> {
        if originals != self.originals() {
            let document = Document { originals };
            self.write(&document)
                .map_err(|source| DeviceError::Journal { path: self.path.clone(), source })?;
            self.document = document;
        }
        Ok(())
    }

    /// Blocks, but only on the first change of a knob, and so cannot be cancelled half way.
    fn write(&self, document: &Document) -> io::Result<()> {
        if document.originals.is_empty() {
            return fs::remove_file(&self.path).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            });
        }
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&document.encode().map_err(io::Error::other)?)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOLDEN: &str = include_str!("journal-1.json");

    #[test]
    fn what_a_login_left_is_read() {
        let stored = Document::decode(include_bytes!("journal-1-secrets.json")).unwrap();
        let knobs = [Knob::LogLevel("UiObject".into()), Knob::SignedIn("org.example.app".into())];
        assert!(stored.originals.into_iter().map(|original| original.knob).eq(knobs));
    }

    #[test]
    fn the_first_format_is_read_and_written_and_first_values_stay() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.json");
        fs::write(&path, GOLDEN).unwrap();
        let mut journal = Journal::load(path.clone()).unwrap();
        assert_eq!(
            serde_json::from_slice::<serde_json::Value>(&journal.document.encode().unwrap())
                .unwrap(),
            serde_json::from_str::<serde_json::Value>(GOLDEN).unwrap()
        );

        journal.note(&[Knob::Airplane.at("true"), Knob::Wifi.at("true")]).unwrap();
        let mut reloaded = Journal::load(path.clone()).unwrap();
        assert_eq!(reloaded.original(&Knob::Airplane).unwrap().value, "false");
        assert_eq!(reloaded.original(&Knob::Wifi).unwrap().value, "true");
        reloaded.forget(journal.originals()).unwrap();
        assert!(!path.exists());
    }
}
