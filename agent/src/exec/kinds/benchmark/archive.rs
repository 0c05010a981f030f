//! Stores a result folder, however many files it has and however large they are.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Seek},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};
use tandem_shared::blob::BlobId;
use tempfile::NamedTempFile;
use tokio::io::AsyncReadExt;

use crate::exec::{
    error::{ExecError, SinkError},
    job::Job,
    session::Secrets,
};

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

/// The files in `folder`, by their paths within it. A link could lead to a file of the host.
fn plain_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut waiting) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inside) = waiting.pop() {
        for entry in fs::read_dir(folder.join(&inside))? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, inside.join(entry.file_name()));
            if kind.is_dir() {
                waiting.push(name);
            } else if kind.is_file() {
                files.push(name);
            }
        }
    }
    Ok(files)
}

/// Takes the secrets out of every file. A picture cannot be blanked, so it is deleted if the run
/// `signs_in`. Says whether any was.
pub(super) fn blank(folder: &Path, secrets: &Secrets, signs_in: bool) -> io::Result<bool> {
    let mut has_deleted = false;
    for path in plain_files(folder)?
        .into_iter()
        .filter(|_| !secrets.is_empty())
        .map(|name| folder.join(name))
    {
        let mut file = BufReader::new(File::open(&path)?);
        let start = file.fill_buf()?;
        let is_video = start.get(4..8) == Some(b"ftyp") || start.starts_with(b"\x1a\x45\xdf\xa3");
        if signs_in && (is_video || image::ImageFormat::from_path(&path).is_ok()) {
            fs::remove_file(&path)?;
            has_deleted = true;
        } else {
            rewrite(&path, |to| secrets.blank_log(file, to))?;
        }
    }
    Ok(has_deleted)
}

/// Puts what `write` writes in the place of a file.
pub(super) fn rewrite(
    path: &Path,
    write: impl FnOnce(BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let new = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    write(BufWriter::new(new.as_file()))?;
    new.as_file().set_permissions(path.metadata()?.permissions())?;
    new.persist(path)?;
    Ok(())
}

fn pack(folder: &Path, file: File) -> io::Result<File> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    archive.sparse(false);
    for name in plain_files(folder)? {
        archive.append_path_with_name(folder.join(&name), name)?;
    }
    let mut file = archive.into_inner()?.finish()?;
    file.rewind()?;
    Ok(file)
}

/// Makes an error the host's fault, and not the device's or the campaign's.
pub(super) fn on_disk(error: impl Into<SinkError>) -> ExecError {
    ExecError::Sink(error.into())
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, ExecError> {
    tokio::task::spawn_blocking(work).await.map_err(on_disk)?.map_err(on_disk)
}
