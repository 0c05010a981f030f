//! Reads and writes artifacts, directly or through a coordinator, and rides out outages.

use std::{
    io,
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream, stream::BoxStream};
use sha2::{Digest, Sha256};
use tandem_proto::{
    CHUNK_BYTES,
    connect::{self, Connection},
    v1::{self, artifact_service_client::ArtifactServiceClient},
};
use tandem_shared::{
    blob::BlobId,
    store::{Key, Store, StoreError, time_to_send},
};
use tokio::{
    fs::File,
    io::AsyncWriteExt,
    sync::Mutex,
    time::{Instant, sleep},
};
use tonic::{Code, Status};

use crate::metrics::Metrics;

const CALL_DEADLINE: Duration = Duration::from_secs(120);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Why an artifact could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum ArtifactError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the coordinator cannot pass on artifacts: {}", .0.message())]
    Coordinator(#[from] Status),
    #[error("the uploaded file sha256:{0} is missing or damaged; submitting it again mends it")]
    BadUpload(BlobId),
    #[error("cannot use the agent's data folder: {0}")]
    Disk(#[from] io::Error),
}

impl ArtifactError {
    fn is_transient(&self) -> bool {
        match self {
            Self::Store(error) => error.is_transient(),
            // The next try shows the token that the agent's file has by then.
            Self::Coordinator(status) => {
                connect::is_transient(status) || status.code() == Code::Unauthenticated
            }
            Self::Disk(_) | Self::BadUpload(_) => false,
        }
    }

    /// Whether the store answers, and has lost or damaged the artifact.
    fn is_loss(&self) -> bool {
        match self {
            Self::Store(error) => matches!(error, StoreError::NotFound(_) | StoreError::Corrupt(_)),
            Self::Coordinator(status) => matches!(status.code(), Code::NotFound | Code::DataLoss),
            Self::Disk(_) | Self::BadUpload(_) => false,
        }
    }
}

/// Where artifacts are sent.
#[derive(Clone)]
pub enum Route {
    Direct(Store),
    Coordinator(Connection),
}

/// The artifact store, as far as an agent needs it.
#[derive(Clone)]
pub struct Artifacts {
    pub route: Route,
    /// The longest outage to wait out.
    pub patience: Duration,
    pub metrics: Metrics,
}

impl Artifacts {
    /// Stores every object, in no set order.
    pub async fn write(&self, objects: &[(Key, Bytes)]) -> Result<(), ArtifactError> {
        if objects.is_empty() {
            return Ok(());
        }
        self.patiently(&AtomicU64::default(), || self.route.write(objects)).await?;
        let bytes = objects.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        self.metrics.uploaded_bytes.inc_by(bytes);
        Ok(())
    }

    /// A small artifact. None if the store has none.
    pub async fn read(&self, key: &Key) -> Result<Option<Bytes>, ArtifactError> {
        let read = || async { self.route.read(key, 0).await?.try_collect::<Vec<_>>().await };
        match self.patiently(&AtomicU64::default(), read).await {
            Err(error) if error.is_loss() => Ok(None),
            other => other.map(|pieces| Some(pieces.concat().into())),
        }
    }

    /// Copies an uploaded file to `path`, going on from where a try broke off, and checks its hash.
    pub async fn download(&self, id: BlobId, path: &Path) -> Result<(), ArtifactError> {
        let (key, length) = (Key::file(id), AtomicU64::default());
        let copy = Mutex::new((File::create(path).await?, Sha256::new()));
        let go_on = || async {
            let (file, hash) = &mut *copy.lock().await;
            // All of it may have come before the stream broke.
            if hash.clone().finalize()[..] != id.0 {
                let mut pieces = self.route.read(&key, length.load(Relaxed)).await?;
                while let Some(piece) = pieces.try_next().await? {
                    file.write_all(&piece).await?;
                    hash.update(&piece);
                    length.fetch_add(piece.len() as u64, Relaxed);
                    self.metrics.downloaded_bytes.inc_by(piece.len() as u64);
                }
            }
            file.flush().await?;
            Ok(hash.clone().finalize()[..] == id.0)
        };
        match self.patiently(&length, go_on).await {
            Ok(true) => Ok(()),
            Err(error) if !error.is_loss() => Err(error),
            _ => Err(ArtifactError::BadUpload(id)),
        }
    }

    /// Repeats a call until the store has been away for too long. It is not away while `progress` rises.
    async fn patiently<T, Call>(
        &self,
        progress: &AtomicU64,
        mut call: impl FnMut() -> Call,
    ) -> Result<T, ArtifactError>
    where
        Call: Future<Output = Result<T, ArtifactError>>,
    {
        let (mut start, mut pause) = (Instant::now(), Duration::from_millis(100));
        let mut warned = false;
        loop {
            let before = progress.load(Relaxed);
            let outcome = call().await;
            if progress.load(Relaxed) > before {
                start = Instant::now();
            }
            match outcome {
                Err(error) if error.is_transient() && start.elapsed() < self.patience => {
                    if !std::mem::replace(&mut warned, true) {
                        tracing::warn!(%error, "waiting for the artifact store");
                    }
                }
                outcome => return outcome,
            }
            self.metrics.store_retries.inc();
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

impl Route {
    async fn write(&self, objects: &[(Key, Bytes)]) -> Result<(), ArtifactError> {
        match self {
            Self::Direct(store) => {
                let puts = objects.iter().map(|(key, bytes)| store.put(key, bytes.clone()));
                try_join_all(puts).await?;
            }
            Self::Coordinator(farm) => {
                let messages: Vec<_> = objects.iter().flat_map(pieces).collect();
                let call = |channel| async move {
                    ArtifactServiceClient::new(channel)
                        .write_artifacts(stream::iter(messages))
                        .await
                };
                let bytes = objects.iter().map(|(_, bytes)| bytes.len()).sum();
                farm.try_once(CALL_DEADLINE + time_to_send(bytes), call).await?;
            }
        }
        Ok(())
    }

    async fn read(
        &self,
        key: &Key,
        offset: u64,
    ) -> Result<BoxStream<'static, Result<Bytes, ArtifactError>>, ArtifactError> {
        match self {
            Self::Direct(store) => Ok(store.stream(key, offset).await?.err_into().boxed()),
            Self::Coordinator(farm) => {
                let request = v1::ReadArtifactRequest { key: key.to_string(), offset };
                let call = |channel| async move {
                    ArtifactServiceClient::new(channel).read_artifact(request).await
                };
                let pieces = farm.try_once(CALL_DEADLINE, call).await?.into_inner();
                let pieces = tokio_stream::StreamExt::timeout(pieces, CALL_DEADLINE);
                let silent = |_| Status::deadline_exceeded("the download stalled");
                Ok(pieces.map(move |piece| Ok(piece.map_err(silent)??.data)).boxed())
            }
        }
    }
}

fn pieces((key, bytes): &(Key, Bytes)) -> Vec<v1::WriteArtifactsRequest> {
    let mut data = bytes.chunks(CHUNK_BYTES).map(|piece| bytes.slice_ref(piece));
    let first = v1::WriteArtifactsRequest {
        key: key.to_string(),
        size: bytes.len() as u64,
        data: data.next().unwrap_or_default(),
    };
    let rest = data.map(|data| v1::WriteArtifactsRequest { data, ..Default::default() });
    [first].into_iter().chain(rest).collect()
}
