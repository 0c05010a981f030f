//! A suite as ACTS writes it in CSV.

use std::io::Read;

use super::{Model, Row};

/// The largest suite that is read.
const MAX_SUITE_BYTES: usize = 16 << 20;

/// A suite as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Table {
    pub parameters: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// What is wrong with a suite.
#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error("the suite is larger than {} MiB", MAX_SUITE_BYTES >> 20)]
    TooLarge,
    #[error("no line names the parameters; they must be separated by commas")]
    NoHeader,
    #[error("line {line} has {found} cells, and the header has {expected}")]
    Width { line: u64, found: usize, expected: usize },
    #[error("{0}")]
    Csv(#[from] csv::Error),
}

impl Table {
    /// The values that `rows` stand for.
    pub fn of(model: &Model, rows: &[Row]) -> Self {
        let text = |row: &Row| {
            let cells = model.parameters.iter().zip(row);
            cells.map(|(parameter, &at)| parameter.values[usize::from(at)].clone()).collect()
        };
        Self {
            parameters: model.parameters.iter().map(|one| one.name.clone()).collect(),
            rows: rows.iter().map(text).collect(),
        }
    }

    /// Reads a suite. Its header is the first line with a cell of which `is_parameter` holds, so
    /// the notes that ACTS puts before it are skipped.
    pub(crate) fn parse(
        csv: impl Read,
        is_parameter: impl Fn(&str) -> bool,
    ) -> Result<Self, SuiteError> {
        let mut bytes = Vec::new();
        csv.take(MAX_SUITE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(csv::Error::from)?;
        if bytes.len() > MAX_SUITE_BYTES {
            return Err(SuiteError::TooLarge);
        }
        let reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(&bytes[..]);
        let mut table = Self::default();
        for record in reader.into_records() {
            let record = record?;
            let cells: Vec<_> = record.iter().map(|cell| cell.trim().to_owned()).collect();
            let expected = table.parameters.len();
            if expected == 0 && cells.iter().any(|cell| is_parameter(cell)) {
                table.parameters = cells;
            } else if expected == 0 || cells.iter().all(String::is_empty) {
                continue;
            } else if cells.len() == expected {
                table.rows.push(cells);
            } else {
                let line = record.position().map_or(0, csv::Position::line);
                return Err(SuiteError::Width { line, found: cells.len(), expected });
            }
        }
        if table.parameters.is_empty() { Err(SuiteError::NoHeader) } else { Ok(table) }
    }

    /// The names on the first line, and then a line for each row.
    pub fn to_csv(&self) -> Result<String, SuiteError> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        [&self.parameters]
            .into_iter()
            .chain(&self.rows)
            .try_for_each(|l| writer.write_record(l))?;
        let bytes = writer.into_inner().map_err(|error| csv::Error::from(error.into_error()))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
