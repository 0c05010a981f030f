//! The artifact store: inputs, screens, traces and results in a folder or a bucket.

mod key;
mod open;
mod transfer;

use std::{
    io,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use futures::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use object_store::{ObjectStore, ObjectStoreExt};

use crate::{
    blob::BlobId,
    stored::{FormatError, Stored},
};
pub use key::{BadKey, Key};
pub use transfer::time_to_send;

/// How long a call or a stream may stay silent.
const SILENCE: Duration = Duration::from_secs(60);

/// Why the artifact store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The URL or the settings are wrong.
    #[error("cannot open the artifact store: {0}")]
    Open(String),
    #[error("the artifact store has no {0}")]
    NotFound(Key),
    /// The credentials were refused.
    #[error("the artifact store refused access to {key}; check its credentials: {source}")]
    Denied { key: Key, source: object_store::Error },
    /// It may work later.
    #[error("the artifact store is unavailable for {key}: {source}")]
    Unavailable { key: Key, source: io::Error },
    #[error("{0} in the artifact store is damaged: it does not match its hash")]
    Corrupt(Key),
    #[error("{key} in the artifact store: {source}")]
    Format { key: Key, source: FormatError },
}

impl StoreError {
    /// Whether the same call may work later with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable { .. })
    }
}

/// An object that a listing found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub key: Key,
    pub size: u64,
    pub modified: SystemTime,
}

impl From<object_store::ObjectMeta> for Object {
    fn from(meta: object_store::ObjectMeta) -> Self {
        Self { key: Key(meta.location), size: meta.size, modified: meta.last_modified.into() }
    }
}

/// A handle on the artifact store; cheap to clone. Every call has a deadline.
#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// Where it is, if it is a folder.
    dir: Option<Arc<Path>>,
}

impl Store {
    /// Reads a trace, a result or another versioned document.
    pub async fn load<T: Stored>(&self, key: &Key) -> Result<T, StoreError> {
        T::decode(&self.get(key).await?)
            .map_err(|source| StoreError::Format { key: key.clone(), source })
    }

    /// Writes a versioned document.
    pub async fn save<T: Stored>(&self, key: &Key, document: &T) -> Result<(), StoreError> {
        let bytes =
            document.encode().map_err(|source| StoreError::Format { key: key.clone(), source })?;
        self.put(key, bytes.into()).await
    }

    /// An object's size and age, or none if there is no such object.
    pub async fn find(&self, key: &Key) -> Result<Option<Object>, StoreError> {
        match timed(key, self.objects.head(&key.0)).await {
            Ok(meta) => Ok(Some(meta.into())),
            Err(StoreError::NotFound(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// An object's size, or none if there is no such object.
    pub async fn size(&self, key: &Key) -> Result<Option<u64>, StoreError> {
        Ok(self.find(key).await?.map(|object| object.size))
    }

    /// Everything in a folder, at any depth and in any order.
    pub fn list(&self, folder: &Key) -> BoxStream<'static, Result<Object, StoreError>> {
        let objects = self.objects.list(Some(&folder.0)).map_ok(Object::from);
        timed_stream(folder.clone(), objects.boxed()).boxed()
    }

    /// Deletes an object, if it is there.
    pub async fn delete(&self, key: &Key) -> Result<(), StoreError> {
        match timed(key, self.objects.delete(&key.0)).await {
            Err(StoreError::NotFound(_)) => Ok(()),
            other => other,
        }
    }

    /// Deletes everything in a folder.
    pub async fn delete_all(&self, folder: &Key) -> Result<(), StoreError> {
        let names = self.objects.list(Some(&folder.0)).map_ok(|meta| meta.location).boxed();
        let mut deleted = timed_stream(folder.clone(), self.objects.delete_stream(names)).boxed();
        while let Some(outcome) = deleted.next().await {
            match outcome {
                Ok(_) | Err(StoreError::NotFound(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Finds out whether a cloud store has the bucket, and lets these credentials write and read.
    pub async fn check(&self) -> Result<(), StoreError> {
        if self.dir.is_some() {
            return Ok(());
        }
        // A listing would not do: object_store reports all of its failures as one kind.
        let key = Key::blob("check", BlobId::of(b""));
        self.put(&key, Bytes::new()).await.map_err(|error| match error {
            StoreError::NotFound(_) => StoreError::Open(
                "its bucket does not exist; create it, or correct the URL".to_owned(),
            ),
            error => error,
        })?;
        self.find(&key).await?;
        // An agent's credentials need not allow this.
        self.delete(&key).await.ok();
        Ok(())
    }

    /// Removes from a folder what killed uploads have left unchanged for `age`. They are in no listing.
    pub fn remove_broken_uploads(&self, age: Duration) {
        let folders =
            self.dir.iter().filter_map(|dir| dir.join(Key::files().to_string()).read_dir().ok());
        for file in folders.flatten().flatten() {
            let is_part = file
                .file_name()
                .to_string_lossy()
                .split_once('#')
                .is_some_and(|(hash, _)| hash.parse::<BlobId>().is_ok());
            let idle = file
                .metadata()
                .and_then(|it| it.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if is_part
                && idle.is_some_and(|idle| idle >= age)
                && let Err(error) = std::fs::remove_file(file.path())
            {
                tracing::warn!(%error, "cannot remove a broken upload");
            }
        }
    }
}

async fn timed<T>(
    key: &Key,
    call: impl Future<Output = object_store::Result<T>>,
) -> Result<T, StoreError> {
    within(SILENCE, key, call).await
}

async fn within<T>(
    deadline: Duration,
    key: &Key,
    call: impl Future<Output = object_store::Result<T>>,
) -> Result<T, StoreError> {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    let answer = tokio::time::timeout(deadline, call).await;
    answer.map_err(|elapsed| unavailable(key, elapsed.into()))?.map_err(|source| match source {
        NotFound { .. } => StoreError::NotFound(key.clone()),
        PermissionDenied { .. } | Unauthenticated { .. } => {
            StoreError::Denied { key: key.clone(), source }
        }
        _ => unavailable(key, io::Error::other(source)),
    })
}

fn unavailable(key: &Key, source: io::Error) -> StoreError {
    StoreError::Unavailable { key: key.clone(), source }
}

fn timed_stream<T>(
    key: Key,
    items: BoxStream<'static, object_store::Result<T>>,
) -> impl Stream<Item = Result<T, StoreError>> {
    stream::unfold((key, items), |(key, mut items)| async move {
        let item = timed(&key, items.try_next()).await.transpose()?;
        Some((item, (key, items)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store() -> (tempfile::TempDir, Store) {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&format!("file://{}/a%20b", dir.path().display())).unwrap();
        (dir, store)
    }

    #[tokio::test]
    async fn a_blob_that_was_changed_is_refused() {
        let (_dir, store) = store();
        let key = Key::blob("c", BlobId::of(b"screen"));
        assert!(matches!(store.get(&key).await, Err(StoreError::NotFound(_))));
        store.put(&key, "screen".into()).await.unwrap();
        assert_eq!(store.get(&key).await.unwrap(), "screen");
        store.put(&key, "scream".into()).await.unwrap();
        assert!(matches!(store.get(&key).await, Err(StoreError::Corrupt(_))));
    }

    #[tokio::test]
    async fn a_file_of_several_parts_comes_back_whole_or_from_an_offset() {
        let (_dir, store) = store();
        let bytes: Vec<u8> = (0..=250).collect::<Vec<u8>>().repeat(transfer::PART / 200);
        let key = Key::file(BlobId::of(&bytes));
        store.put_from(&key, bytes.as_slice()).await.unwrap();
        assert_eq!(store.size(&key).await.unwrap(), Some(bytes.len() as u64));
        for offset in [0, 1000] {
            let pieces = store.stream(&key, offset as u64).await.unwrap();
            assert!(pieces.try_collect::<Vec<_>>().await.unwrap().concat() == bytes[offset..]);
        }
    }

    #[tokio::test]
    async fn a_damaged_file_is_never_streamed_to_its_end() {
        let (_dir, store) = store();
        let key = Key::file(BlobId::of(b"app"));
        for damaged in ["apq", ""] {
            store.put(&key, damaged.into()).await.unwrap();
            let first = store.stream(&key, 0).await.unwrap().try_next().await;
            assert!(matches!(first, Err(StoreError::Corrupt(_))));
        }
    }

    #[tokio::test]
    async fn deleting_a_campaign_spares_one_whose_id_starts_alike() {
        let (_dir, store) = store();
        let (doomed, spared) = (Key::result("c1", 0, 1), Key::result("c10", 0, 1));
        for key in [&doomed, &spared] {
            store.put(key, "{}".into()).await.unwrap();
        }
        store.delete_all(&Key::campaign("c1")).await.unwrap();
        assert_eq!(store.size(&doomed).await.unwrap(), None);
        assert_eq!(store.size(&spared).await.unwrap(), Some(2));
    }

    #[test]
    fn a_wrong_url_is_explained_without_repeating_it() {
        for url in ["artifacts", "ftp://host/x", "file://relative/x", "s3://key:hunter2@bucket"] {
            let Err(error) = Store::open(url) else { panic!("{url} was opened") };
            assert!(matches!(error, StoreError::Open(_)) && !error.to_string().contains("hunter2"));
        }
    }
}
