//! A folder of things that are costly to make, shared by every process on the host.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};

use super::JvmError;

/// A short name that depends on all of `parts`.
pub(super) fn key<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = Sha256::new();
    parts.into_iter().for_each(|part| hash.update(Sha256::digest(part)));
    hex::encode(&hash.finalize()[..16])
}

/// The entry `key` of `cache`. If it is missing, one process fills a folder with `make` while the
/// others wait, and only the `kept` entries that were used last stay.
pub(super) fn entry(
    cache: &Path,
    key: &str,
    kept: usize,
    make: impl FnOnce(&Path) -> Result<(), JvmError>,
) -> Result<PathBuf, JvmError> {
    let entry = cache.join(key);
    if !entry.is_dir() {
        let _lock = lock(cache).map_err(JvmError::at(cache))?;
        if !entry.is_dir() {
            let unfinished = cache.join("unfinished");
            empty_folder(&unfinished).map_err(JvmError::at(&unfinished))?;
            make(&unfinished)?;
            prune(cache, &unfinished, kept - 1).map_err(JvmError::at(cache))?;
            fs::rename(&unfinished, &entry).map_err(JvmError::at(&entry))?;
        }
    }
    // A cache that is part of an image cannot be written, and is never pruned.
    File::open(&entry).and_then(|folder| folder.set_modified(SystemTime::now())).ok();
    Ok(entry)
}

fn lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Makes `folder`, or deletes all that is in it. No link is followed.
pub(super) fn empty_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for child in fs::read_dir(folder)? {
        let child = child?;
        match child.file_type()?.is_dir() {
            true => fs::remove_dir_all(child.path())?,
            false => fs::remove_file(child.path())?,
        }
    }
    Ok(())
}

fn prune(cache: &Path, unfinished: &Path, kept: usize) -> io::Result<()> {
    let mut entries = Vec::new();
    for child in fs::read_dir(cache)? {
        let child = child?;
        let is_key = child.file_name().to_str().is_some_and(|name| hex::decode(name).is_ok());
        if is_key && child.path() != unfinished {
            entries.push((child.metadata()?.modified()?, child.path()));
        }
    }
    entries.sort();
    entries.iter().rev().skip(kept).try_for_each(|(_, path)| fs::remove_dir_all(path))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use super::*;

    #[test]
    fn an_entry_is_made_once_however_many_ask_and_a_failure_leaves_none() {
        let (cache, made) = (tempfile::tempdir().unwrap(), AtomicU32::new(0));
        let failed = entry(cache.path(), "aa", 2, |folder| {
            fs::write(folder.join("half"), "").unwrap();
            Err(JvmError::NoMaven)
        });
        assert!(failed.is_err());
        std::thread::scope(|threads| {
            for _ in 0..8 {
                threads.spawn(|| {
                    let make = |_: &Path| Ok(_ = made.fetch_add(1, Relaxed));
                    assert!(!entry(cache.path(), "aa", 2, make).unwrap().join("half").exists());
                });
            }
        });
        assert_eq!(made.into_inner(), 1);
    }

    #[test]
    fn the_entry_that_was_used_longest_ago_goes_and_a_strangers_file_stays() {
        let cache = tempfile::tempdir().unwrap();
        fs::create_dir(cache.path().join("notes")).unwrap();
        for key in ["aa", "bb", "aa", "cc"] {
            entry(cache.path(), key, 2, |_| Ok(())).unwrap();
        }
        let present = ["aa", "bb", "cc", "notes"].map(|name| cache.path().join(name).exists());
        assert_eq!(present, [true, false, true, true]);
    }
}
