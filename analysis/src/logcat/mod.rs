//! Finds crashes and ANRs in Android's log.

mod anr;
mod java;
mod line;
mod native;
mod reader;

pub(crate) use java::with_stack;
use std::{
    collections::HashMap,
    io::{self, Read},
};

use tandem_shared::{
    crash::{Crash, CrashKind},
    limit::Effect,
};

pub(crate) use line::Line;
pub(crate) use reader::each_entry;

/// A crash, and where it stands in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logged {
    /// The time of its first line, as printed; empty in a format without times.
    pub time: String,
    pub crash: Crash,
}

/// The tag under which a JVM device logs what it lacks.
pub const GAP_TAG: &str = "TandemLimit";

/// Something that an app wanted and a JVM device lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
pub struct Gap {
    /// Of its line, as printed.
    #[serde(skip)]
    pub time: String,
    pub what: String,
    pub effect: Effect,
    /// The one that was on top, if any was.
    pub activity: String,
}

/// What a log holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// In the order in which they began.
    pub crashes: Vec<Logged>,
    /// What a JVM device has told of its limits.
    pub gaps: Vec<Gap>,
    /// How many lines were in one of logcat's formats.
    pub lines: usize,
    /// How many others were not blank.
    pub other_lines: usize,
}

/// The lines that one process wrote about one crash.
struct Report {
    kind: CrashKind,
    time: String,
    pid: Option<u32>,
    level: u8,
    texts: Vec<String>,
}

/// Reads a log that is in memory.
pub fn parse(text: &str) -> Log {
    // Only a source can fail.
    read(text.as_bytes()).unwrap_or_default()
}

/// Reads a log in any of logcat's formats, or Android Studio's.
pub fn read(source: impl Read) -> io::Result<Log> {
    let (mut log, mut reports) = (Log::default(), Vec::<Report>::new());
    // Processes that crash at once interleave their lines, so each writer has its own open report.
    let mut open = HashMap::new();
    let owned = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    each_entry(source, |line| {
        let Ok(line) = line else { return log.other_lines += 1 };
        log.lines += 1;
        if line.tag == GAP_TAG.as_bytes() {
            let gap = serde_json::from_slice(line.text).ok();
            log.gaps.extend(gap.map(|gap| Gap { time: owned(line.time), ..gap }));
        }
        let Some(kind) = reported_by(line.tag) else { return };
        let (Line { pid, level, .. }, text) = (line, owned(line.text));
        let writer = (kind, pid, line.tid);
        if begins(kind, &text) {
            open.insert(writer, reports.len());
            reports.push(Report { kind, time: owned(line.time), pid, level, texts: vec![text] });
        } else if let Some(&at) = open.get(&writer) {
            if level == reports[at].level {
                reports[at].texts.push(text);
            } else {
                open.remove(&writer);
            }
        }
    })?;
    Ok(Log { crashes: reports.into_iter().filter_map(Report::read).collect(), ..log })
}

fn reported_by(tag: &[u8]) -> Option<CrashKind> {
    match tag {
        b"AndroidRuntime" => Some(CrashKind::Java),
        b"DEBUG" => Some(CrashKind::Native),
        b"ActivityManager" => Some(CrashKind::Anr),
        _ => None,
    }
}

fn begins(kind: CrashKind, text: &str) -> bool {
    // Samsung marks lines that also go to the kernel's log.
    let text = text.trim_start_matches("!@");
    match kind {
        CrashKind::Java => text.trim_start_matches("*** ").starts_with("FATAL EXCEPTION"),
        CrashKind::Native => text.starts_with("*** *** ***"),
        CrashKind::Anr => text.starts_with("ANR in "),
    }
}

impl Report {
    fn read(self) -> Option<Logged> {
        let texts: Vec<_> = self.texts.iter().map(String::as_str).collect();
        let crash = match self.kind {
            CrashKind::Java => java::read(&texts, self.pid),
            CrashKind::Native => native::read(&texts),
            CrashKind::Anr => anr::read(&texts),
        }?;
        Some(Logged { time: self.time, crash })
    }
}

#[cfg(test)]
mod tests;
