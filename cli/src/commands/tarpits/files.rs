//! Reads a trace in VET's format, a file at a time. Nothing of an archive is written to disk.

use std::{
    cell::Cell,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use bzip2::read::MultiBzDecoder;
use tandem_analysis::kinds::explore::tarpits::Recording;

const MAX_STEP_BYTES: u64 = 4 << 20;
const MAX_UNPACKED_BYTES: u64 = 8 << 30;
/// Between two members: headers and long names, which the archive reader holds in memory.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_FILES: usize = 1_000_000;
/// Of the distinct screens together.
const MAX_VIEWS: usize = 5_000_000;
const MAX_NAMED_STEPS: usize = 20;

/// The time of the step in `TIMESTAMP.json`; none for any other file.
pub fn step_time(path: &Path) -> Option<u64> {
    let is_json = path.extension()?.eq_ignore_ascii_case("json");
    path.file_stem()?.to_str()?.parse().ok().filter(|_| is_json)
}

pub struct Reader {
    recording: Recording,
    buffer: Vec<u8>,
    unreadable: Vec<(u64, String)>,
}

impl Reader {
    pub fn new(id: &str) -> Self {
        Self { recording: Recording::new(id), buffer: Vec::new(), unreadable: Vec::new() }
    }

    pub fn folder(&mut self, folder: &Path) -> anyhow::Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            let Some(time) = step_time(&path) else { continue };
            let size = fs::metadata(&path).and_then(|file| match file.is_file() {
                true => Ok(file.len()),
                false => Err(io::Error::other("it is not a file")),
            });
            if let Err(error) = size.and_then(|size| self.step(time, size, File::open(&path)?)) {
                self.unreadable.push((time, error.to_string()));
            }
            self.check_size()?;
        }
        Ok(())
    }

    /// Members have no set order, so the part before a cut is no trace, and is not analysed.
    pub fn archive(&mut self, path: &Path) -> anyhow::Result<()> {
        const DAMAGED: &str = "the archive is cut short or damaged";
        let allowed = Cell::new(MAX_HEADER_BYTES);
        let stream = Rationed { inner: MultiBzDecoder::new(File::open(path)?), allowed: &allowed };
        let mut archive = tar::Archive::new(stream);
        let mut folder: Option<PathBuf> = None;
        for (count, member) in (1..).zip(archive.entries()?) {
            let mut member = member.context(DAMAGED)?;
            let size = member.size();
            ensure!(count <= MAX_FILES, "it has more than {MAX_FILES} files");
            ensure!(
                member.raw_file_position().saturating_add(size) <= MAX_UNPACKED_BYTES,
                "it unpacks to more than {} GiB",
                MAX_UNPACKED_BYTES >> 30
            );
            allowed.set(size);
            let name = member.path().context(DAMAGED)?.into_owned();
            if let Some(time) = step_time(&name) {
                let parent = Path::new(".").join(&name).with_file_name("");
                let is_alone = *folder.get_or_insert_with(|| parent.clone()) == parent;
                ensure!(
                    is_alone,
                    "it has steps in several folders; give each trace its own archive"
                );
                self.step(time, size, &mut member).context(DAMAGED)?;
                self.check_size()?;
            }
            io::copy(&mut member, &mut io::sink()).context(DAMAGED)?;
            allowed.set(MAX_HEADER_BYTES);
        }
        // The checksum comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink()).context(DAMAGED)?;
        Ok(())
    }

    pub fn finish(mut self, problems: &mut Vec<String>) -> Recording {
        self.unreadable.sort();
        let named = self.unreadable.iter().take(MAX_NAMED_STEPS);
        problems.extend(named.map(|(time, why)| format!("{time}.json was left out: {why}")));
        if let more @ 1.. = self.unreadable.len().saturating_sub(MAX_NAMED_STEPS) {
            problems.push(format!("{more} more of its steps were left out"));
        }
        self.recording
    }

    fn step(&mut self, time: u64, size: u64, file: impl Read) -> io::Result<()> {
        if size > MAX_STEP_BYTES {
            self.unreadable.push((time, format!("it is over {} MiB", MAX_STEP_BYTES >> 20)));
            return Ok(());
        }
        self.buffer.clear();
        tandem_shared::text::decoded(file.take(size)).read_to_end(&mut self.buffer)?;
        if let Err(error) = self.recording.add_file(time, &self.buffer) {
            // The message can quote a value of any length.
            self.unreadable.push((time, error.to_string().chars().take(300).collect()));
        }
        Ok(())
    }

    fn check_size(&self) -> anyhow::Result<()> {
        let (steps, views) = self.recording.size();
        ensure!(steps <= MAX_FILES, "it has more than {MAX_FILES} files");
        ensure!(views <= MAX_VIEWS, "its distinct screens have more than {MAX_VIEWS} views");
        Ok(())
    }
}

/// A stream that fails when it has given more than is allowed.
struct Rationed<'a, R> {
    inner: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        let left = self.allowed.get().checked_sub(read as u64);
        self.allowed
            .set(left.ok_or_else(|| io::Error::other("it has over 1 MiB outside any file"))?);
        Ok(read)
    }
}
