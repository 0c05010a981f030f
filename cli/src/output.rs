//! Results go to standard output, and everything else to standard error.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anyhow::Context;
use serde::Serialize;
use tandem_report::Report;
use tandem_shared::stored::Stored;

/// Prints a line of the result. A reader that has left, as `head` does, is no error.
pub fn line(text: impl Display) -> anyhow::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.context("cannot write to standard output"),
    }
}

/// Prints the result as JSON.
pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Prints a report's summary, or else all of `report.json`.
pub fn report(report: &Report, json: bool) -> anyhow::Result<()> {
    if json {
        line(String::from_utf8_lossy(&report.encode()?).trim_end())
    } else {
        line(report.to_string().trim_end())
    }
}

/// Tells the user something that is not the result.
pub fn note(text: impl Display) {
    // With standard error gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Text from an app or a device, with nothing in it that a terminal would act on.
pub fn plain(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The same, but for its line breaks.
pub fn plain_lines(text: &str) -> String {
    text.lines().map(plain).collect::<Vec<_>>().join("\n")
}

/// A moment to the second, for a table.
pub fn moment(time: Option<prost_types::Timestamp>) -> String {
    time.map(|time| prost_types::Timestamp { nanos: 0, ..time }.to_string()).unwrap_or_default()
}

/// Prints rows in columns under a header.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> anyhow::Result<()> {
    tandem_report::columns(header, rows).iter().try_for_each(line)
}
