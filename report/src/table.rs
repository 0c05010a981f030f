//! A report as flat tables, for a notebook or a spreadsheet.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::Report;

/// Rows with named columns. The first column names the campaign or the run, so tables can be concatenated.
pub struct Table<'a> {
    columns: &'static [&'static str],
    rows: Box<dyn Iterator<Item = Vec<Value>> + 'a>,
}

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(json!($cell)),*] };
}

impl<'a> Table<'a> {
    pub(crate) fn new(
        columns: &'static [&'static str],
        rows: impl Iterator<Item = Vec<Value>> + 'a,
    ) -> Self {
        Self { columns, rows: Box::new(rows) }
    }

    /// A row for each finding, ignored finding and suspicion.
    pub fn findings(report: &'a Report) -> Self {
        let rows = report.everything_seen().map(|finding| {
            let steps = finding.steps.iter().map(|moment| moment.text.as_str());
            row![
                report.campaign.id,
                finding.id,
                finding.status,
                report.ignored.iter().any(|ignored| ignored.id == finding.id),
                report.is_known(finding),
                finding.kind,
                finding.package,
                finding.strategies.iter().map(ToString::to_string).collect::<Vec<_>>().join("+"),
                finding.title,
                finding.expected,
                finding.actual,
                finding.activity,
                finding.occurrences,
                finding.device.api,
                finding.device.simulated,
                finding.steps.len(),
                steps.collect::<Vec<_>>().join("\n"),
            ]
        });
        let columns = &[
            "campaign",
            "id",
            "status",
            "ignored",
            "in_baseline",
            "kind",
            "package",
            "strategies",
            "title",
            "expected",
            "actual",
            "activity",
            "occurrences",
            "api",
            "simulated",
            "step_count",
            "steps",
        ];
        Self { columns, rows: Box::new(rows) }
    }

    /// A row for each strategy on each app.
    pub fn strategies(report: &'a Report) -> Self {
        let rows = report.apps.iter().flat_map(move |(package, app)| {
            app.strategies.iter().map(move |(name, used)| {
                row![report.campaign.id, package, name, used.injections, used.obstacles()]
            })
        });
        let columns = &["campaign", "package", "strategy", "injections", "obstacles"];
        Self { columns, rows: Box::new(rows) }
    }

    /// A row for each shard.
    pub fn shards(report: &'a Report) -> Self {
        let rows = report.shards.iter().map(|shard| {
            let failure = shard.failures.last().map_or("", |failure| &failure.reason);
            row![report.campaign.id, shard.index, shard.outcome, shard.attempts, failure]
        });
        let columns = &["campaign", "index", "outcome", "attempts", "last_failure"];
        Self { columns, rows: Box::new(rows) }
    }

    /// Writes a header and the rows. Text that a spreadsheet would run as a formula gets a leading `'`.
    pub fn write_csv(self, out: impl Write) -> io::Result<()> {
        let cell = |value: Value| match value {
            Value::String(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => {
                format!("'{text}")
            }
            Value::String(text) => text,
            other => other.to_string(),
        };
        let mut csv = csv::Writer::from_writer(out);
        let header = self.columns.iter().map(|name| json!(name)).collect();
        for row in std::iter::once(header).chain(self.rows) {
            csv.write_record(row.into_iter().map(cell)).map_err(|error| {
                match error.into_kind() {
                    csv::ErrorKind::Io(error) => error,
                    other => io::Error::other(format!("{other:?}")),
                }
            })?;
        }
        csv.flush()
    }

    /// Writes a JSON object for each row, one to a line, with text as it is.
    pub fn write_json_lines(self, mut out: impl Write) -> io::Result<()> {
        for row in self.rows {
            let names = self.columns.iter().map(|name| (*name).to_owned());
            writeln!(out, "{}", Value::Object(names.zip(row).collect()))?;
        }
        out.flush()
    }
}
