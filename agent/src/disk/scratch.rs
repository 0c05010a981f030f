//! Folders that do not outlive their process, however it ends.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::Lock;

const PREFIX: &str = "tandem-scratch-";
const LOCK: &str = "lock";

/// A folder that is removed when dropped, or else by the next process to make one beside it.
#[derive(Debug)]
pub struct Scratch {
    dir: TempDir,
    _in_use: Lock,
}

impl Scratch {
    /// Makes a folder in `parent`, after sweeping away those of dead processes.
    pub fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        // Keeps a sweep from seeing a folder that has been made but not yet locked.
        let turn = fs::File::open(parent)?;
        turn.lock()?;
        let abandoned = abandoned(parent)?;
        let dir = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        let in_use = Lock::try_take(&dir.path().join(LOCK))?.ok_or(io::ErrorKind::WouldBlock)?;
        turn.unlock()?;
        for (path, _claim) in abandoned {
            if let Err(error) = fs::remove_dir_all(&path) {
                tracing::warn!(path = %path.display(), %error, "cannot remove old scratch files");
            }
        }
        Ok(Self { dir, _in_use: in_use })
    }

    /// Sweeps away the folders of dead processes. What cannot be removed only takes up room.
    pub fn sweep(parent: &Path) {
        drop(Self::new(parent));
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

fn abandoned(parent: &Path) -> io::Result<Vec<(PathBuf, Lock)>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(parent)? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && let Ok(Some(claim)) = Lock::try_take(&entry.path().join(LOCK))
        {
            found.push((entry.path(), claim));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_scratch_of_dead_processes_is_swept() {
        let parent = tempfile::tempdir().unwrap();
        let (dead, other) =
            (parent.path().join("tandem-scratch-dead"), parent.path().join("journal"));
        for dir in [&dead, &other] {
            fs::create_dir(dir).unwrap();
            fs::write(dir.join("file"), "x").unwrap();
        }
        let living = Scratch::new(parent.path()).unwrap();
        let second = Scratch::new(parent.path()).unwrap().path().to_owned();
        assert!(living.path().exists() && other.exists());
        assert!(!dead.exists() && !second.exists());
    }
}
