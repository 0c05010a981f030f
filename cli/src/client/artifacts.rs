//! Files to and from the artifact store, through a coordinator.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use futures::{StreamExt, future};
use sha2::{Digest, Sha256};
use tandem_proto::{
    CHUNK_BYTES,
    v1::{self, artifact_service_client::ArtifactServiceClient},
};
use tandem_shared::{blob::BlobId, campaign::FileRef, store::Key};
use tempfile::NamedTempFile;
use tokio_util::io::ReaderStream;
use tonic::{Code, Status};

use super::{CALL_DEADLINE, Client, TRANSFER_DEADLINE, refusal};

fn hash_of(path: &Path) -> io::Result<BlobId> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(path)?, &mut hash)?;
    Ok(BlobId(hash.finalize().into()))
}

/// An error of this machine's, which is not worth another try.
fn local(error: io::Error) -> Status {
    Status::internal(error.to_string())
}

impl Client {
    /// Uploads a file, unless the farm has it whole.
    pub(super) async fn upload(&self, path: &Path) -> anyhow::Result<FileRef> {
        let id = hash_of(path).with_context(|| format!("cannot read {}", path.display()))?;
        let stat = v1::StatArtifactRequest { key: Key::file(id).to_string() };
        let send = async |channel| {
            let mut service = ArtifactServiceClient::new(channel);
            match service.stat_artifact(stat.clone()).await {
                Err(status) if status.code() == Code::NotFound => {}
                found => return found.map(|_| id.into()),
            }
            let file = tokio::fs::File::open(path).await.map_err(local)?;
            // A read that fails cuts the file short, which its hash then shows.
            let pieces = ReaderStream::with_capacity(file, CHUNK_BYTES).scan((), |(), piece| {
                future::ready(piece.ok().map(|data| v1::UploadFileRequest { data }))
            });
            Ok(FileRef(service.upload_file(pieces).await?.into_inner().file))
        };
        let stored = self.farm.retry(self.patience, TRANSFER_DEADLINE, &send).await;
        let stored: FileRef = stored.map_err(refusal)?;
        ensure!(stored.blob() == Some(id), "{} changed while it was uploaded", path.display());
        Ok(stored)
    }

    /// An artifact, or none if the store has lost it.
    pub async fn read(&self, key: &Key) -> anyhow::Result<Option<Vec<u8>>> {
        self.copy(key, || Ok(Vec::new())).await
    }

    /// Copies an artifact to its place under `root`. False if the store has lost it.
    pub(super) async fn download(&self, key: &Key, root: &Path) -> anyhow::Result<bool> {
        let path = root.join(key.to_string());
        if key.content_hash().is_some() && path.exists() {
            return Ok(true);
        }
        let folder = path.parent().unwrap_or(root);
        let cannot_write = || format!("cannot write {}", path.display());
        fs::create_dir_all(folder).with_context(cannot_write)?;
        let create = || tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let file: Option<NamedTempFile> =
            self.copy(key, create).await.with_context(cannot_write)?;
        let saved = file.map(|file| file.persist(&path)).transpose().with_context(cannot_write)?;
        Ok(saved.is_some())
    }

    async fn copy<W: Write>(
        &self,
        key: &Key,
        create: impl Fn() -> io::Result<W>,
    ) -> anyhow::Result<Option<W>> {
        let fetch = async |channel| {
            let request = v1::ReadArtifactRequest { key: key.to_string(), offset: 0 };
            let answer = ArtifactServiceClient::new(channel).read_artifact(request).await?;
            let (mut pieces, mut hash) = (answer.into_inner(), Sha256::new());
            let mut copy = create().map_err(local)?;
            let stalled = |_| Status::deadline_exceeded("the download stalled");
            while let Some(piece) = tokio::time::timeout(3 * CALL_DEADLINE, pieces.message())
                .await
                .map_err(stalled)??
            {
                hash.update(&piece.data);
                copy.write_all(&piece.data).map_err(local)?;
            }
            let whole = key.content_hash().is_none_or(|id| id == BlobId(hash.finalize().into()));
            Ok(whole.then_some(copy))
        };
        match self.farm.retry(self.patience, TRANSFER_DEADLINE, &fetch).await {
            Err(status) if matches!(status.code(), Code::NotFound | Code::DataLoss) => Ok(None),
            other => other.map_err(refusal),
        }
    }
}
