//! Checks uploaded files: that they are whole, and what an APK holds.

use std::{
    collections::HashMap,
    io::BufReader,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures::TryStreamExt;
use tandem_apk::Apk;
use tandem_shared::{
    blob::BlobId,
    store::{Key, Object, StoreError},
};
use tokio::io::{AsyncSeekExt, AsyncWriteExt};
use tonic::Status;

use super::{Api, disk_status, store_status};

const REMEMBERED_FILES: usize = 1024;
/// A file can be damaged and keep its size and time, so a check holds only this long.
const TRUSTED_FOR: Duration = Duration::from_secs(30);

/// What is checked of an APK.
#[derive(Clone)]
pub struct Identity {
    pub package: String,
    pub split: Option<String>,
}

/// A file that has its hash.
#[derive(Clone)]
pub struct Whole {
    pub object: Object,
    /// Or why it is no APK.
    pub apk: Result<Identity, String>,
    checked: Instant,
}

/// Saves reading a file again for each of a researcher's hundred campaigns.
#[derive(Default)]
pub struct Known(Mutex<HashMap<BlobId, Whole>>);

impl Known {
    fn files(&self) -> MutexGuard<'_, HashMap<BlobId, Whole>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes note of a file in the store, from a whole copy of it.
    pub async fn learn(
        &self,
        id: BlobId,
        object: Object,
        mut copy: tokio::fs::File,
    ) -> Result<Whole, Status> {
        copy.rewind().await.map_err(disk_status)?;
        let copy = BufReader::new(copy.into_std().await);
        let read = tokio::task::spawn_blocking(|| Apk::read(copy)).await;
        let apk = match read.map_err(|error| Status::internal(error.to_string()))? {
            Ok(Apk { package, split, .. }) => Ok(Identity { package, split }),
            Err(error) => Err(error.to_string()),
        };
        let (whole, mut files) = (Whole { object, apk, checked: Instant::now() }, self.files());
        if files.len() >= REMEMBERED_FILES {
            files.clear();
        }
        files.insert(id, whole.clone());
        Ok(whole)
    }
}

impl Api {
    /// None if the file is missing or damaged. Uploading it again mends either.
    pub(super) async fn whole_file(&self, id: BlobId) -> Result<Option<Whole>, Status> {
        let key = Key::file(id);
        let Some(object) = self.artifacts().find(&key).await.map_err(store_status)? else {
            return Ok(None);
        };
        let is_fresh =
            |known: &Whole| known.object == object && known.checked.elapsed() < TRUSTED_FOR;
        if let Some(known) = self.0.files.files().get(&id).cloned().filter(is_fresh) {
            return Ok(Some(known));
        }
        let _turn = self.0.checks.acquire().await;
        let mut copy = self.scratch_file()?;
        let mut pieces = match self.artifacts().stream(&key, 0).await {
            Err(StoreError::NotFound(_)) => return Ok(None),
            other => other.map_err(store_status)?,
        };
        loop {
            match pieces.try_next().await {
                Ok(Some(piece)) => copy.write_all(&piece).await.map_err(disk_status)?,
                Ok(None) => break,
                Err(error @ StoreError::Corrupt(_)) => {
                    tracing::warn!(%error, "an upload must be made again");
                    return Ok(None);
                }
                Err(error) => return Err(store_status(error)),
            }
        }
        copy.flush().await.map_err(disk_status)?;
        self.0.files.learn(id, object, copy).await.map(Some)
    }
}
