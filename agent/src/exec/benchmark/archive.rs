//! Stores a result folder, however many files it has and however large they are.

use std::{
    fs::{self, File},
    io::{self, Seek},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};
use tandem_shared::blob::BlobId;
use tokio::io::AsyncReadExt;

use super::{blocking, on_disk};
use crate::exec::{ExecError, Job};

const PIECE_BYTES: u64 = 8 << 20;

/// Queues `folder` as a gzipped tar archive, and gives its pieces in order.
pub(super) async fn store(
    job: &Job,
    folder: &Path,
    scratch: &Path,
) -> Result<Vec<BlobId>, ExecError> {
    let (folder, file) = (folder.to_owned(), tempfile::tempfile_in(scratch).map_err(on_disk)?);
    let mut archive = tokio::fs::File::from_std(blocking(move || pack(&folder, file)).await?);
    let mut pieces = Vec::new();
    loop {
        let mut piece = Vec::new();
        if (&mut archive).take(PIECE_BYTES).read_to_end(&mut piece).await.map_err(on_disk)? == 0 {
            return Ok(pieces);
        }
        let id = BlobId::of(&piece);
        job.sink.blob(id, piece.into()).await.map_err(ExecError::Sink)?;
        pieces.push(id);
    }
}

/// Plain files only: a link could lead to a file of the host.
fn pack(folder: &Path, file: File) -> io::Result<File> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    archive.sparse(false);
    let mut waiting = vec![PathBuf::new()];
    while let Some(inside) = waiting.pop() {
        for entry in fs::read_dir(folder.join(&inside))? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, inside.join(entry.file_name()));
            if kind.is_dir() {
                waiting.push(name);
            } else if kind.is_file() {
                archive.append_path_with_name(entry.path(), name)?;
            }
        }
    }
    let mut file = archive.into_inner()?.finish()?;
    file.rewind()?;
    Ok(file)
}
