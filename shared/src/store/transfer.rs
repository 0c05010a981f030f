//! Moves objects of any length to and from the store, over links that are slow or that break.

use std::time::Duration;

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use object_store::{GetOptions, GetRange, MultipartUpload, ObjectStoreExt};
use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Key, SILENCE, Store, StoreError, timed, unavailable, within};
use crate::blob::BlobId;

/// The part size of a multipart upload. S3 takes no less than 5 MiB.
pub(super) const PART: usize = 8 << 20;
/// In bytes a second.
const SLOWEST_UPLOAD: u64 = 16_000;

/// How long a request with a body of this size may take. HTTP clients do not say how much of a
/// body has gone out, so its silence cannot be timed.
pub fn time_to_send(bytes: usize) -> Duration {
    SILENCE + Duration::from_secs(bytes as u64 / SLOWEST_UPLOAD)
}

type Pieces = BoxStream<'static, object_store::Result<Bytes>>;

impl Store {
    /// Writes an object whole or not at all, replacing any other.
    pub async fn put(&self, key: &Key, bytes: Bytes) -> Result<(), StoreError> {
        let deadline = time_to_send(bytes.len());
        within(deadline, key, self.objects.put(&key.0, bytes.into())).await.map(drop)
    }

    /// Writes a large object in bounded memory. A part that fails is sent again by itself.
    pub async fn put_from(
        &self,
        key: &Key,
        mut source: impl AsyncRead + Unpin,
    ) -> Result<(), StoreError> {
        let mut part = next_part(key, &mut source).await?;
        if part.len() < PART {
            return self.put(key, part).await;
        }
        let mut parts = Parts(None);
        let upload = parts.0.insert(timed(key, self.objects.put_multipart(&key.0)).await?);
        while !part.is_empty() {
            within(time_to_send(part.len()), key, upload.put_part(part.into())).await?;
            part = next_part(key, &mut source).await?;
        }
        within(time_to_send(PART), key, upload.complete()).await?;
        parts.0 = None;
        Ok(())
    }

    /// Reads an object. One that is stored by hash is checked against it.
    pub async fn get(&self, key: &Key) -> Result<Bytes, StoreError> {
        let pieces: Vec<_> = self.stream(key, 0).await?.try_collect().await?;
        Ok(pieces.concat().into())
    }

    /// Reads an object from `offset` on, and goes on from where a connection breaks.
    ///
    /// Read from 0, one that does not match its hash fails before its last piece.
    pub async fn stream(
        &self,
        key: &Key,
        offset: u64,
    ) -> Result<BoxStream<'static, Result<Bytes, StoreError>>, StoreError> {
        let (pieces, object) = self.open_at(key, offset, None).await?;
        let hash = key.content_hash().filter(|_| offset == 0).map(|id| (id, Sha256::new()));
        let download =
            Download { store: self.clone(), key: key.clone(), pieces, object, offset, hash };
        let pieces = stream::try_unfold(download, |mut download| async move {
            Ok(download.next().await?.map(|piece| (piece, download)))
        });
        Ok(pieces.boxed())
    }

    async fn open_at(
        &self,
        key: &Key,
        offset: u64,
        if_match: Option<String>,
    ) -> Result<(Pieces, object_store::ObjectMeta), StoreError> {
        let range = (offset > 0).then_some(GetRange::Offset(offset));
        let options = GetOptions { range, if_match, ..GetOptions::default() };
        let answer = timed(key, self.objects.get_opts(&key.0, options)).await?;
        let object = answer.meta.clone();
        Ok((answer.into_stream(), object))
    }
}

async fn next_part(key: &Key, source: &mut (impl AsyncRead + Unpin)) -> Result<Bytes, StoreError> {
    let mut part = Vec::new();
    let read = source.take(PART as u64).read_to_end(&mut part).await;
    read.map(|_| part.into()).map_err(|error| unavailable(key, error))
}

/// An upload that is aborted when this is dropped, since S3 keeps and bills its parts otherwise.
struct Parts(Option<Box<dyn MultipartUpload>>);

impl Drop for Parts {
    fn drop(&mut self) {
        let (Some(mut upload), Ok(runtime)) =
            (self.0.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        runtime.spawn(async move {
            if !matches!(tokio::time::timeout(SILENCE, upload.abort()).await, Ok(Ok(()))) {
                tracing::warn!("parts of a broken upload were left behind");
            }
        });
    }
}

struct Download {
    store: Store,
    key: Key,
    pieces: Pieces,
    object: object_store::ObjectMeta,
    offset: u64,
    /// The hash that it must have, and that of what has come. None once they have been compared.
    hash: Option<(BlobId, Sha256)>,
}

impl Download {
    async fn next(&mut self) -> Result<Option<Bytes>, StoreError> {
        let piece = match timed(&self.key, self.pieces.try_next()).await {
            Err(_) if self.offset == self.object.size => None,
            Err(error) if error.is_transient() => {
                let version = self.object.e_tag.clone();
                (self.pieces, _) = self.store.open_at(&self.key, self.offset, version).await?;
                timed(&self.key, self.pieces.try_next()).await?
            }
            other => other?,
        };
        if let Some(piece) = &piece {
            self.offset += piece.len() as u64;
            self.hash.iter_mut().for_each(|(_, hash)| hash.update(piece));
        }
        let has_ended = piece.is_none() || self.offset >= self.object.size;
        match self.hash.take_if(|_| has_ended) {
            Some((id, hash)) if id.0 != *hash.clone().finalize() => {
                Err(StoreError::Corrupt(self.key.clone()))
            }
            _ => Ok(piece),
        }
    }
}
