//! Lays a campaign's runs and bugs out as Themis does, beside its report.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::Path,
};

use anyhow::{Context, anyhow};
use flate2::read::GzDecoder;
use tandem_analysis::kinds::benchmark::{ApkName, BugFiles, RunName};
use tandem_report::Report;
use tandem_shared::{blob::BlobId, store::Key};

use crate::client::Client;

/// The folders of a report that `tandem clues` takes.
const BUGS: &str = "bugs";
const RUNS: &str = "runs";

/// Writes the result folders, the bug set and the page of each run. Call it before `report.json`
/// is replaced, since the earlier one says which folders to remove.
pub async fn export(client: &Client, report: &Report, out: &Path) -> anyhow::Result<()> {
    let Some(section) = &report.sections.benchmark else { return Ok(()) };
    let simulated = report.campaign.simulated.then_some("Simulated devices");
    section.batch.write_details(out, report.campaign.jvm.then_some("JVM devices").or(simulated))?;
    let runs = out.join(RUNS);
    let cannot_write = |path: &Path| format!("cannot write {}", path.display());
    fs::create_dir_all(&runs).with_context(|| cannot_write(&runs))?;
    // An agent names these folders, and must not be able to name any other.
    let is_plain = |dir: &&String| RunName::parse(dir).is_some() && !dir.contains(['/', '\\']);

    let earlier = Report::read(out).ok().and_then(|earlier| earlier.sections.benchmark);
    for (dir, pieces) in earlier.iter().flat_map(|it| &it.archives).filter(|it| is_plain(&it.0)) {
        if section.archives.get(dir) != Some(pieces) && runs.join(dir).exists() {
            fs::remove_dir_all(runs.join(dir)).with_context(|| cannot_write(&runs))?;
        }
    }
    for (dir, pieces) in section.archives.iter().filter(|it| is_plain(&it.0)) {
        let path = runs.join(dir);
        if path.exists() {
            continue;
        }
        match download(client, &report.campaign.id, pieces, out).await? {
            Some(archive) => unpack(archive, out, &path).with_context(|| cannot_write(&path))?,
            None => tracing::warn!(dir, "the artifact store has lost this run's files"),
        }
    }

    for bug in report.campaign.definition.all_apps().filter_map(|app| app.bug.as_ref()) {
        let Some(apk) = ApkName::of(bug) else { continue };
        let folder = out.join(BUGS).join(&apk.app);
        fs::create_dir_all(&folder).with_context(|| cannot_write(&folder))?;
        for (name, file) in apk.usual_files().all().into_iter().zip(BugFiles::of(bug).all()) {
            let (Some(name), Some(id)) = (name, file.and_then(|file| file.blob())) else {
                continue;
            };
            match client.read(&Key::file(id)).await? {
                Some(bytes) => {
                    fs::write(folder.join(name), bytes).with_context(|| cannot_write(&folder))?
                }
                None => tracing::warn!(name, "the artifact store has lost a file of {}", bug.name),
            }
        }
    }
    Ok(())
}

async fn download(
    client: &Client,
    id: &str,
    pieces: &[BlobId],
    out: &Path,
) -> anyhow::Result<Option<File>> {
    let cannot_write = |error| anyhow!("cannot write in {}: {error}", out.display());
    let mut archive = tempfile::tempfile_in(out).map_err(cannot_write)?;
    for &piece in pieces {
        let Some(bytes) = client.read(&Key::blob(id, piece)).await? else { return Ok(None) };
        archive.write_all(&bytes).map_err(cannot_write)?;
    }
    archive.rewind()?;
    Ok(Some(archive))
}

/// The folder appears whole or not at all, and holds nothing but plain files.
fn unpack(archive: File, out: &Path, path: &Path) -> io::Result<()> {
    let scratch = tempfile::tempdir_in(out)?;
    let partial = scratch.path().join("run");
    fs::create_dir(&partial)?;
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(&partial)?;
        }
    }
    fs::rename(partial, path)
}
