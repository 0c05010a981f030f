//! Apps and other inputs, kept by hash so that each is downloaded once.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use sha2::{Digest, Sha256};
use tandem_shared::blob::BlobId;
use tempfile::NamedTempFile;
use tokio::sync::OnceCell;

use crate::upload::{ArtifactError, Artifacts};

/// A folder of files named by hash, which this process alone uses.
pub struct Cache {
    dir: PathBuf,
    limit: u64,
    artifacts: Artifacts,
    /// Set once the file is known to be whole. An entry with other owners is in use.
    entries: Mutex<HashMap<BlobId, Arc<OnceCell<()>>>>,
}

/// A file that stays in the cache until this is dropped.
pub struct Cached {
    pub path: PathBuf,
    _in_use: Arc<OnceCell<()>>,
}

impl Cache {
    /// Keeps what an earlier process left in `dir`, but for its unfinished downloads.
    pub fn open(dir: PathBuf, limit: u64, artifacts: Artifacts) -> io::Result<Self> {
        fs::create_dir_all(&dir)?;
        for entry in fs::read_dir(&dir)? {
            let path = entry?.path();
            if hash_in_name(&path).is_none() && path.is_file() {
                fs::remove_file(path)?;
            }
        }
        let cache = Self { dir, limit, artifacts, entries: Mutex::default() };
        cache.trim()?;
        Ok(cache)
    }

    /// The file with this hash, downloaded unless it is here and whole.
    pub async fn get(&self, id: BlobId) -> Result<Cached, ArtifactError> {
        let path = self.dir.join(id.to_string());
        let entry = {
            let mut entries = self.entries();
            let entry = entries.entry(id).or_default();
            if entry.initialized() && !path.exists() {
                *entry = Arc::default();
            }
            entry.clone()
        };
        entry.get_or_try_init(|| self.fill(id, path.clone())).await?;
        File::open(&path)?.set_modified(SystemTime::now())?;
        self.trim()?;
        Ok(Cached { path, _in_use: entry })
    }

    async fn fill(&self, id: BlobId, path: PathBuf) -> Result<(), ArtifactError> {
        let old = path.clone();
        let found = tokio::task::spawn_blocking(move || hash_of(&old)).await;
        if matches!(found, Ok(Ok(found)) if found == id) {
            return Ok(());
        }
        let download = NamedTempFile::new_in(&self.dir)?.into_temp_path();
        self.artifacts.download(id, &download).await?;
        Ok(download.persist(path).map_err(|failure| failure.error)?)
    }

    /// Removes the files that were used longest ago until the rest fit. Those in use always stay.
    pub fn trim(&self) -> io::Result<()> {
        self.trim_to(self.limit)
    }

    /// The same down to `limit` bytes.
    pub(crate) fn trim_to(&self, limit: u64) -> io::Result<()> {
        let mut entries = self.entries();
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.dir)? {
            let path = entry?.path();
            if let Some(id) = hash_in_name(&path) {
                let about = fs::metadata(&path)?;
                files.push((about.modified()?, about.len(), id, path));
            }
        }
        files.sort();
        let mut total: u64 = files.iter().map(|(_, size, ..)| size).sum();
        for (_, size, id, path) in files {
            let in_use = entries.get(&id).is_some_and(|entry| Arc::strong_count(entry) > 1);
            if total > limit && !in_use {
                fs::remove_file(path)?;
                entries.remove(&id);
                total -= size;
            }
        }
        self.artifacts.metrics.cache_bytes.set(total as i64);
        Ok(())
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<BlobId, Arc<OnceCell<()>>>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn hash_in_name(path: &Path) -> Option<BlobId> {
    path.file_name()?.to_str()?.parse().ok()
}

fn hash_of(path: &Path) -> io::Result<BlobId> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(BlobId(hash.finalize().into()))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tandem_shared::store::{Key, Store};

    use super::*;
    use crate::{metrics::Metrics, upload::Route};

    async fn upload(store: &Store, text: &'static str) -> BlobId {
        let id = BlobId::of(text.as_bytes());
        store.put(&Key::file(id), text.into()).await.unwrap();
        id
    }

    fn cache(dir: &Path, limit: u64) -> (Store, Cache) {
        let store = Store::scratch(&dir.join("store")).unwrap();
        let route = Route::Direct(store.clone());
        let artifacts = Artifacts { route, patience: Duration::ZERO, metrics: Metrics::default() };
        (store, Cache::open(dir.join("cache"), limit, artifacts).unwrap())
    }

    #[tokio::test]
    async fn the_cap_evicts_only_files_that_are_not_in_use() {
        let dir = tempfile::tempdir().unwrap();
        let (store, cache) = cache(dir.path(), 8);
        let held = cache.get(upload(&store, "held").await).await.unwrap();
        let idle = cache.get(upload(&store, "idle").await).await.unwrap().path;
        let new = cache.get(upload(&store, "next").await).await.unwrap();
        assert!(held.path.exists() && new.path.exists() && !idle.exists());
    }

    #[tokio::test]
    async fn a_restart_keeps_whole_files_and_replaces_damaged_ones() {
        let dir = tempfile::tempdir().unwrap();
        let (store, first) = cache(dir.path(), 100);
        let (whole, damaged) = (upload(&store, "whole").await, upload(&store, "damaged").await);
        first.get(whole).await.unwrap();
        fs::write(first.get(damaged).await.unwrap().path, "dam").unwrap();
        let unfinished = dir.path().join("cache/.tmp123");
        fs::write(&unfinished, "part").unwrap();
        store.delete(&Key::file(whole)).await.unwrap();

        let (_, second) = cache(dir.path(), 100);
        assert!(!unfinished.exists());
        for (id, text) in [(whole, "whole"), (damaged, "damaged")] {
            assert_eq!(fs::read_to_string(second.get(id).await.unwrap().path).unwrap(), text);
        }
    }

    #[tokio::test]
    async fn a_download_that_does_not_match_its_hash_is_not_kept() {
        let dir = tempfile::tempdir().unwrap();
        let (store, cache) = cache(dir.path(), 100);
        let id = BlobId::of(b"app");
        store.put(&Key::file(id), "other".into()).await.unwrap();
        assert!(cache.get(id).await.is_err());
        assert_eq!(fs::read_dir(dir.path().join("cache")).unwrap().count(), 0);
    }
}
