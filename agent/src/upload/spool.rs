//! Uploads that run beside the steps.
//!
//! An attempt queues its artifacts and plays on. They wait in memory while the store keeps up, and
//! on disk when it does not. Only when the spool is full do the devices wait.

use std::{
    collections::HashSet,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use bytes::Bytes;
use prometheus_client::metrics::gauge::Gauge;
use tandem_shared::store::Key;
use tempfile::{NamedTempFile, TempPath};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::{ArtifactError, Artifacts};

/// Room is counted in blocks, so that small artifacts are limited in number too.
const BLOCK: u64 = 4096;
const MEMORY_BLOCKS: u64 = (32 << 20) / BLOCK;
const LONGEST_QUEUE: usize = 1 << 20;
const BATCH_OBJECTS: usize = 16;
const BATCH_BYTES: usize = 4 << 20;
const MAX_REMEMBERED: usize = 50_000;

/// The room that all of an agent's attempts share.
pub struct Spool {
    artifacts: Artifacts,
    dir: PathBuf,
    blocks: u32,
    room: Arc<Semaphore>,
    memory: Arc<Semaphore>,
    /// Blobs known to be stored. Most screens recur in a campaign's next shard.
    stored: Mutex<HashSet<Key>>,
}

/// One attempt's way into the spool.
#[derive(Clone)]
pub struct Queue {
    spool: Arc<Spool>,
    items: mpsc::Sender<Item>,
}

/// The uploads have failed, for a reason that their own future gives.
#[derive(Debug, thiserror::Error)]
#[error("the uploads have stopped")]
pub struct Closed;

enum Item {
    Object(Key, Body, Room),
    /// Called once everything before it is stored.
    Then(Box<dyn FnOnce() + Send>),
}

enum Body {
    Memory { bytes: Bytes, _held: Option<OwnedSemaphorePermit> },
    Disk(TempPath),
}

struct Room {
    blocks: OwnedSemaphorePermit,
    gauge: Gauge,
}

impl Room {
    fn new(blocks: OwnedSemaphorePermit, gauge: Gauge) -> Self {
        let room = Self { blocks, gauge };
        room.gauge.inc_by(room.bytes());
        room
    }

    fn bytes(&self) -> i64 {
        self.blocks.num_permits() as i64 * BLOCK as i64
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.gauge.dec_by(self.bytes());
    }
}

impl Spool {
    /// A spool of at most `limit` bytes, with its overflow in `dir`.
    pub fn new(artifacts: Artifacts, dir: PathBuf, limit: u64) -> Arc<Self> {
        let blocks = (limit / BLOCK).clamp(1, 1 << 28) as u32;
        Arc::new(Self {
            artifacts,
            dir,
            blocks,
            room: Arc::new(Semaphore::new(blocks as usize)),
            memory: Arc::new(Semaphore::new(MEMORY_BLOCKS.min(u64::from(blocks) / 4) as usize)),
            stored: Mutex::default(),
        })
    }

    /// A queue, and the future that stores what it is given and ends after the queue's last clone.
    /// Dropping the future discards what waits.
    pub fn open(
        self: &Arc<Self>,
    ) -> (Queue, impl Future<Output = Result<(), ArtifactError>> + Send + use<>) {
        let (items, waiting) = mpsc::channel(LONGEST_QUEUE);
        (Queue { spool: self.clone(), items }, self.clone().upload(waiting))
    }

    /// Blobs go in batches. Anything else waits for the blobs before it, since it may name them.
    async fn upload(self: Arc<Self>, mut items: mpsc::Receiver<Item>) -> Result<(), ArtifactError> {
        let mut batch = Batch::default();
        while let Some(item) = items.recv().await {
            match item {
                Item::Object(key, body, room) => {
                    let is_blob = key.content_hash().is_some();
                    if !is_blob {
                        self.flush(&mut batch).await?;
                    }
                    batch.add(key, body, room).await?;
                    if !is_blob || batch.is_full() || items.is_empty() {
                        self.flush(&mut batch).await?;
                    }
                }
                Item::Then(tell) => {
                    self.flush(&mut batch).await?;
                    tell();
                }
            }
        }
        Ok(())
    }

    async fn flush(&self, batch: &mut Batch) -> Result<(), ArtifactError> {
        let batch = std::mem::take(batch);
        self.artifacts.write(&batch.objects).await?;
        let mut stored = self.stored.lock().unwrap_or_else(PoisonError::into_inner);
        if stored.len() >= MAX_REMEMBERED {
            stored.clear();
        }
        let keys = batch.objects.into_iter().map(|(key, _)| key);
        stored.extend(keys.filter(|key| key.content_hash().is_some()));
        Ok(())
    }

    async fn hold(&self, bytes: Bytes, blocks: u32) -> Body {
        if let Ok(held) = self.memory.clone().try_acquire_many_owned(blocks) {
            return Body::Memory { bytes, _held: Some(held) };
        }
        let spilled = async {
            let path = NamedTempFile::new_in(&self.dir)?.into_temp_path();
            tokio::fs::write(&path, &bytes).await.map(|()| path)
        };
        match spilled.await {
            Ok(path) => Body::Disk(path),
            Err(error) => {
                // The spool's cap still holds, and the work is worth more than the memory.
                tracing::debug!(%error, "cannot spool to disk");
                Body::Memory { bytes, _held: None }
            }
        }
    }
}

#[derive(Default)]
struct Batch {
    objects: Vec<(Key, Bytes)>,
    held: Vec<(Body, Room)>,
}

impl Batch {
    async fn add(&mut self, key: Key, body: Body, room: Room) -> Result<(), ArtifactError> {
        let bytes = match &body {
            Body::Memory { bytes, .. } => bytes.clone(),
            Body::Disk(path) => tokio::fs::read(path).await?.into(),
        };
        self.objects.push((key, bytes));
        self.held.push((body, room));
        Ok(())
    }

    fn is_full(&self) -> bool {
        let bytes: usize = self.objects.iter().map(|(_, bytes)| bytes.len()).sum();
        self.objects.len() >= BATCH_OBJECTS || bytes >= BATCH_BYTES
    }
}

impl Queue {
    /// Queues an artifact, waiting only while the spool is full.
    pub async fn put(&self, key: Key, bytes: Bytes) -> Result<(), Closed> {
        let spool = &self.spool;
        if spool.stored.lock().unwrap_or_else(PoisonError::into_inner).contains(&key) {
            return Ok(());
        }
        // One that is larger than the spool takes all of it.
        let blocks = (bytes.len() as u64).div_ceil(BLOCK).clamp(1, spool.blocks.into()) as u32;
        let room = spool.room.clone().acquire_many_owned(blocks).await.map_err(|_| Closed)?;
        let room = Room::new(room, spool.artifacts.metrics.spool_bytes.clone());
        let body = spool.hold(bytes, blocks).await;
        self.items.send(Item::Object(key, body, room)).await.map_err(|_| Closed)
    }

    /// Calls `tell` once all that was queued before is stored, and never if that fails.
    pub fn then(&self, tell: impl FnOnce() + Send + 'static) {
        // Only news of progress takes this way, and the attempt's end repeats all of it.
        let _ = self.items.try_send(Item::Then(Box::new(tell)));
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, time::Duration};

    use futures::FutureExt;
    use tandem_shared::{blob::BlobId, store::Store};
    use tokio::sync::oneshot;

    use super::*;
    use crate::{metrics::Metrics, upload::Route};

    struct Bench {
        dir: tempfile::TempDir,
        store: Store,
        metrics: Metrics,
        spool: Arc<Spool>,
    }

    /// A spool of eight blocks before a store that is down while the file `campaigns` is in its way.
    fn bench(patience: Duration) -> Bench {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::scratch(&dir.path().join("store")).unwrap();
        fs::write(dir.path().join("store/campaigns"), "").unwrap();
        fs::create_dir(dir.path().join("spool")).unwrap();
        let metrics = Metrics::default();
        let route = Route::Direct(store.clone());
        let artifacts = Artifacts { route, patience, metrics: metrics.clone() };
        let spool = Spool::new(artifacts, dir.path().join("spool"), 8 * BLOCK);
        Bench { dir, store, metrics, spool }
    }

    fn blob(number: u8) -> (Key, Bytes) {
        let bytes = vec![number; BLOCK as usize];
        (Key::blob("c", BlobId::of(&bytes)), bytes.into())
    }

    #[tokio::test]
    async fn an_outage_fills_the_spool_to_its_cap_and_loses_nothing() {
        let Bench { dir, store, metrics, spool } = bench(Duration::MAX);
        let spilled = || fs::read_dir(dir.path().join("spool")).unwrap().count();
        let (queue, uploads) = spool.open();
        let uploads = tokio::spawn(uploads);
        for (key, bytes) in (0..8).map(blob) {
            queue.put(key, bytes).await.unwrap();
        }
        let (tell, mut told) = oneshot::channel();
        queue.then(move || tell.send(()).unwrap());
        while metrics.store_retries.get() == 0 {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let (key, bytes) = blob(8);
        assert!(queue.put(key.clone(), bytes.clone()).now_or_never().is_none(), "over the cap");
        assert_eq!((spilled(), metrics.spool_bytes.get()), (6, 8 * BLOCK as i64));
        assert!(told.try_recv().is_err());

        fs::remove_file(dir.path().join("store/campaigns")).unwrap();
        queue.put(key, bytes).await.unwrap();
        drop(queue);
        uploads.await.unwrap().unwrap();
        told.await.unwrap();
        for (key, bytes) in (0..9).map(blob) {
            assert_eq!(store.get(&key).await.unwrap(), bytes);
        }
        assert_eq!((spilled(), metrics.spool_bytes.get()), (0, 0));
    }

    #[tokio::test]
    async fn too_long_an_outage_fails_the_uploads_and_frees_their_room() {
        let Bench { metrics, spool, dir: _dir, .. } = bench(Duration::ZERO);
        let (queue, uploads) = spool.open();
        for (key, bytes) in (0..8).map(blob) {
            queue.put(key, bytes).await.unwrap();
        }
        assert!(uploads.await.is_err());
        assert_eq!(metrics.spool_bytes.get(), 0);
        let (key, bytes) = blob(0);
        assert!(queue.put(key, bytes).await.is_err());
    }
}
