//! The artifact store, for callers that know only a coordinator. Any coordinator serves it.

use bytes::{Bytes, BytesMut};
use futures::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use sha2::{Digest, Sha256};
use tandem_proto::{
    CHUNK_BYTES,
    v1::{self, artifact_service_server::ArtifactService},
};
use tandem_shared::{blob::BlobId, campaign::FileRef, store::Key, telemetry::AUDIT};
use tokio::{
    io::{AsyncSeekExt, AsyncWriteExt},
    sync::SemaphorePermit,
};
use tonic::{Request, Response, Status, Streaming};

use super::{Api, caller, disk_status, next_message, store_status};

const MAX_FILE_BYTES: u64 = 2 << 30;
pub(crate) const MAX_ARTIFACT_BYTES: u32 = 256 << 20;
const WRITES_AT_ONCE: usize = 8;

fn key(text: &str) -> Result<Key, Status> {
    text.parse::<Key>().map_err(|error| Status::invalid_argument(error.to_string()))
}

fn uploaded_file(key: &Key) -> Option<BlobId> {
    key.content_hash().filter(|id| Key::file(*id) == *key)
}

impl Api {
    /// Reads the next whole artifact of a stream. The permit stands for the memory that it takes.
    async fn next_artifact(
        &self,
        stream: &mut Streaming<v1::WriteArtifactsRequest>,
    ) -> Result<Option<(Key, Bytes, SemaphorePermit<'_>)>, Status> {
        let Some(first) = next_message(stream).await? else { return Ok(None) };
        let key = key(&first.key)?;
        if uploaded_file(&key).is_some() {
            return Err(Status::permission_denied(
                "an agent may write only in a campaign's folder",
            ));
        }
        let size = u32::try_from(first.size).ok().filter(|size| *size <= MAX_ARTIFACT_BYTES);
        let size = size.ok_or_else(|| {
            Status::invalid_argument(format!("{key} is over {} MiB", MAX_ARTIFACT_BYTES >> 20))
        })?;
        let permit = self.0.buffered.acquire_many(size).await;
        let permit = permit.map_err(|closed| Status::unavailable(closed.to_string()))?;
        let mut bytes = BytesMut::from(first.data);
        while bytes.len() < size as usize {
            match next_message(stream).await? {
                Some(piece) if piece.key.is_empty() => bytes.extend_from_slice(&piece.data),
                _ => break,
            }
        }
        if bytes.len() != size as usize {
            let length = bytes.len();
            return Err(Status::invalid_argument(format!("{key} has {length} bytes, not {size}")));
        }
        if key.content_hash().is_some_and(|hash| hash != BlobId::of(&bytes)) {
            return Err(Status::invalid_argument(format!("{key} does not match its hash")));
        }
        Ok(Some((key, bytes.freeze(), permit)))
    }
}

#[tonic::async_trait]
impl ArtifactService for Api {
    type ReadArtifactStream = BoxStream<'static, Result<v1::ReadArtifactResponse, Status>>;

    async fn upload_file(
        &self,
        request: Request<Streaming<v1::UploadFileRequest>>,
    ) -> Result<Response<v1::UploadFileResponse>, Status> {
        let by = caller(&request)?.name;
        let _turn = self.0.uploads.acquire().await;
        let (mut pieces, mut file) = (request.into_inner(), self.scratch_file()?);
        let (mut hash, mut size) = (Sha256::new(), 0);
        while let Some(piece) = next_message(&mut pieces).await? {
            size += piece.data.len() as u64;
            if size > MAX_FILE_BYTES {
                let limit = MAX_FILE_BYTES >> 30;
                return Err(Status::invalid_argument(format!("the file is over {limit} GiB")));
            }
            hash.update(&piece.data);
            file.write_all(&piece.data).await.map_err(disk_status)?;
        }
        file.flush().await.map_err(disk_status)?;
        file.rewind().await.map_err(disk_status)?;
        let id = BlobId(hash.finalize().into());
        let key = Key::file(id);
        self.artifacts().put_from(&key, &mut file).await.map_err(store_status)?;
        tracing::info!(target: AUDIT, by = &*by, action = "upload", subject = key.to_string(), "audit");
        if let Some(object) = self.artifacts().find(&key).await.map_err(store_status)? {
            self.0.files.learn(id, object, file).await?;
        }
        Ok(Response::new(v1::UploadFileResponse { file: FileRef::from(id).0, size }))
    }

    async fn stat_artifact(
        &self,
        request: Request<v1::StatArtifactRequest>,
    ) -> Result<Response<v1::StatArtifactResponse>, Status> {
        let key = key(&request.get_ref().key)?;
        let size = match uploaded_file(&key) {
            Some(id) => self.whole_file(id).await?.map(|file| file.object.size),
            None => self.artifacts().size(&key).await.map_err(store_status)?,
        };
        let size = size.ok_or_else(|| Status::not_found(format!("there is no artifact {key}")))?;
        Ok(Response::new(v1::StatArtifactResponse { size }))
    }

    async fn read_artifact(
        &self,
        request: Request<v1::ReadArtifactRequest>,
    ) -> Result<Response<Self::ReadArtifactStream>, Status> {
        let key = key(&request.get_ref().key)?;
        let pieces =
            self.artifacts().stream(&key, request.get_ref().offset).await.map_err(store_status)?;
        let chunks = pieces.map_err(store_status).map_ok(|piece| {
            stream::iter((0..piece.len()).step_by(CHUNK_BYTES).map(move |start| {
                let data = piece.slice(start..piece.len().min(start + CHUNK_BYTES));
                Ok(v1::ReadArtifactResponse { data })
            }))
        });
        Ok(Response::new(chunks.try_flatten().boxed()))
    }

    async fn write_artifacts(
        &self,
        request: Request<Streaming<v1::WriteArtifactsRequest>>,
    ) -> Result<Response<v1::WriteArtifactsResponse>, Status> {
        let artifacts = stream::try_unfold(request.into_inner(), |mut stream| async move {
            Ok::<_, Status>(self.next_artifact(&mut stream).await?.map(|one| (one, stream)))
        });
        let written = artifacts.try_for_each_concurrent(WRITES_AT_ONCE, |artifact| async move {
            let (key, bytes, _memory) = artifact;
            self.artifacts().put(&key, bytes).await.map_err(store_status)
        });
        written.boxed().await?;
        Ok(Response::new(v1::WriteArtifactsResponse {}))
    }
}
