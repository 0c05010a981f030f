//! A suite as ACTS writes it in CSV.

use std::io::Read;

use tandem_shared::text::{self, TextError};

use super::{Model, Row};
use crate::spreadsheet::Sheet;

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
    #[error(transparent)]
    Text(#[from] TextError),
    #[error("no line names the parameters; separate them by commas, semicolons or tabs")]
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
        let text = text::read(csv, MAX_SUITE_BYTES)?;
        let Sheet { header, rows } =
            Sheet::read(&text, is_parameter).ok_or(SuiteError::NoHeader)?;
        match rows.iter().find(|(_, cells)| cells.len() != header.len()) {
            Some((line, cells)) => {
                Err(SuiteError::Width { line: *line, found: cells.len(), expected: header.len() })
            }
            None => Ok(Self {
                parameters: header,
                rows: rows.into_iter().map(|(_, cells)| cells).collect(),
            }),
        }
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
