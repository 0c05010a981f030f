//! Finds crashes and ANRs in Android's log.

mod anr;
mod java;
mod line;
mod native;

use std::collections::HashMap;

use tandem_shared::{
    crash::{Crash, CrashKind},
    limit::Effect,
};

use line::Line;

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
}

/// The lines that one process wrote about one crash.
struct Report<'a> {
    kind: CrashKind,
    first: Line<'a>,
    texts: Vec<&'a str>,
}

/// Reads a log in the `threadtime`, `time`, `brief` or `tag` format, or Android Studio's.
pub fn parse(text: &str) -> Log {
    let mut reports: Vec<Report> = Vec::new();
    // Processes that crash at once interleave their lines, so each writer has its own open report.
    let mut open = HashMap::new();
    let (mut lines, mut gaps) = (0, Vec::new());
    for line in text.trim_start_matches('\u{feff}').lines().filter_map(Line::parse) {
        lines += 1;
        let writer = (line.tag, line.pid, line.tid);
        if line.tag == GAP_TAG {
            let gap = serde_json::from_str(line.text).ok();
            gaps.extend(gap.map(|gap| Gap { time: line.time.to_owned(), ..gap }));
        } else if let Some(kind) = begins(&line) {
            open.insert(writer, reports.len());
            reports.push(Report { kind, first: line, texts: vec![line.text] });
        } else if let Some(&at) = open.get(&writer) {
            if line.level == reports[at].first.level {
                reports[at].texts.push(line.text);
            } else {
                open.remove(&writer);
            }
        }
    }
    let crashes = reports.iter().filter_map(Report::read).collect();
    Log { crashes, gaps, lines }
}

fn begins(line: &Line) -> Option<CrashKind> {
    // Samsung marks lines that also go to the kernel's log.
    let text = line.text.trim_start_matches("!@");
    match line.tag {
        "AndroidRuntime" if text.trim_start_matches("*** ").starts_with("FATAL EXCEPTION") => {
            Some(CrashKind::Java)
        }
        "DEBUG" if text.starts_with("*** *** ***") => Some(CrashKind::Native),
        "ActivityManager" if text.starts_with("ANR in ") => Some(CrashKind::Anr),
        _ => None,
    }
}

impl Report<'_> {
    fn read(&self) -> Option<Logged> {
        let crash = match self.kind {
            CrashKind::Java => java::read(&self.texts, self.first.pid),
            CrashKind::Native => native::read(&self.texts),
            CrashKind::Anr => anr::read(&self.texts),
        }?;
        Some(Logged { time: self.first.time.to_owned(), crash })
    }
}

#[cfg(test)]
mod tests;
