//! Replays a testing tool's log through a known bug's automaton, to show how close the tool came.
//!
//! The files are those of Themis and Themis+: `layout` knows their names, `bug` reads a bug's, and
//! [`analyse`] reads a run's log once, in bounded memory.

mod automaton;
mod bug;
mod clock;
mod crashes;
mod event;
mod jflap;
mod layout;
mod replay;
mod signature;

use std::io::{self, Read};

use tandem_shared::{kinds::benchmark::Run, text};

pub use automaton::AutomatonError;
pub use bug::{BugError, BugFiles, KnownBug, MAX_FILE_BYTES, MethodEvent};
pub use layout::{ApkName, LOG_FILE, RunName};

use crate::logcat;
use clock::{Clock, Stamp};
use crashes::Crashes;
use event::Logged;
use replay::Replay;

/// The tag of the log lines that tell of events.
pub const EVENT_TAG: &str = "Themis";

/// Why a run cannot be analysed.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("its time file does not begin with a time such as 2023-04-24-05:25:52")]
    NoStart,
    #[error("cannot read {LOG_FILE}: {0}")]
    Read(#[from] io::Error),
    #[error("no line of {LOG_FILE} has a date and a time; save it with `adb logcat -v threadtime`")]
    NoTimes,
}

/// The figures of one run, from its time file and its log. The caller fills in `dir` and `tool`.
pub fn analyse(bug: &KnownBug, times: &[u8], log: impl Read) -> Result<Run, RunError> {
    let times = text::read_lossy(times, MAX_FILE_BYTES).map_err(|_| RunError::NoStart)?;
    let (mut clock, end) = Clock::read(&times).ok_or(RunError::NoStart)?;
    let mut replay = bug.automaton.as_ref().map(Replay::new);
    let mut crashes = Crashes::new(bug.signature.as_ref());
    let (mut last_s, mut first_crash_s) = (None, None);
    let (mut other_format, mut instrumented) = (false, false);
    logcat::each_entry(log, |entry| {
        let timed =
            entry.ok().and_then(|line| Some((line, clock.millis(&Stamp::read(line.time)?)?)));
        let Some((line, ms)) = timed else {
            other_format |=
                last_s.is_none() && entry.map_or_else(looks_logged, |line| looks_logged(line.tag));
            return;
        };
        let second = clock::seconds(ms);
        last_s = Some(second);
        if line.tag != EVENT_TAG.as_bytes() {
            return crashes.read(&line, ms);
        }
        instrumented = true;
        crashes.app_runs_as(line.pid.unwrap_or(0));
        match (Logged::parse(line.text), &mut replay) {
            (Some(Logged::Crash), _) => first_crash_s = first_crash_s.or(Some(second)),
            (Some(Logged::Event(id)), Some(replay)) => replay.event(id, second),
            (Some(Logged::Warning(id)), Some(replay)) => replay.warning(id),
            _ => {}
        }
    })?;
    // Such a log would pass for that of a tool that reached nothing.
    if other_format && last_s.is_none() {
        return Err(RunError::NoTimes);
    }

    let crashes = crashes.finish();
    let found_s = first_crash_s.into_iter().chain(crashes.hits.iter().copied()).min();
    let mut notes = bug.notes.clone();
    if !instrumented && bug.automaton.is_some() && bug.method_events.is_empty() {
        notes.push("No line is tagged `Themis`: the tool reached no event, or the APK is not instrumented.".to_owned());
    }
    if end.is_none() {
        notes.push("No end time was written, so the run may have been cut short.".to_owned());
    }
    if crashes.unlisted > 0 {
        notes.push(format!("{} more traces of other crashes are not listed.", crashes.unlisted));
    }
    Ok(Run {
        app: bug.about.app.clone(),
        bug: bug.about.bug.clone(),
        crashed: first_crash_s.is_some(),
        first_crash_s,
        elapsed_s: end.or(last_s).unwrap_or(0),
        stack_matches: crashes.hits.len(),
        stack_minutes: crashes.hits.iter().copied().map(clock::minutes).collect(),
        found: found_s.is_some(),
        found_s,
        other_crashes: crashes.others,
        notes,
        ..replay.map(|replay| replay.figures()).unwrap_or_default()
    })
}

/// Whether text that has no time is an app's line all the same, or is binary.
fn looks_logged(text: &[u8]) -> bool {
    let holds = |tag: &&[u8]| memchr::memmem::find(text, tag).is_some();
    [&b"\0"[..], b"Themis", b"AndroidRuntime"].iter().any(holds)
}

#[cfg(test)]
mod tests;
