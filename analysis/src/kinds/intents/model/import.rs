//! Reads a suite of Intents: ExaDroid's, or one of Tandem's own.

use std::{collections::HashSet, io::Read};

use tandem_shared::action::quoted;

use super::{
    cell::{NOT_APPLICABLE, Part, Value},
    inputs::IntentModel,
};
use crate::{
    kinds::intents::covering::{Row, SuiteError, Table},
    spreadsheet::whole_number,
};

const MAX_PARAMETERS: usize = 200;
const MAX_VALUES: usize = 200;
const MAX_ROWS: usize = 20_000;

/// Why a suite cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Suite(#[from] SuiteError),
    #[error(
        "the column {0} is no part of an Intent; delete it if it holds notes. `tandem intents model` \
         shows the names, in which keys are in base32"
    )]
    Column(String),
    #[error("two columns stand for {0}")]
    Twice(String),
    #[error("it has no rows")]
    Empty,
    #[error(
        "it has more than {MAX_ROWS} rows, {MAX_PARAMETERS} columns, or {MAX_VALUES} values in \
         a column; split it"
    )]
    TooLarge,
}

pub(super) fn import(
    activity: &str,
    csv: impl Read,
) -> Result<(IntentModel, Vec<Row>), ImportError> {
    let table = Table::parse(csv, |name| Part::parse(name).is_some())?;
    if table.rows.len() > MAX_ROWS || table.parameters.len() > MAX_PARAMETERS {
        return Err(ImportError::TooLarge);
    }
    let mut columns = Vec::new();
    let mut seen = HashSet::new();
    for (position, name) in table.parameters.iter().enumerate() {
        let part = Part::parse(name).ok_or_else(|| ImportError::Column(quoted(name)))?;
        if part == Part::Nested {
            continue;
        }
        if !seen.insert(part.words().0) {
            return Err(ImportError::Twice(part.words().1));
        }
        let value = |row: &Vec<String>| match (row[position].as_str(), &part) {
            ("*" | NOT_APPLICABLE, _) => part.plain(),
            // Spreadsheets write these in capitals.
            (flag, Part::Category(_)) => Value::parse(&flag.to_lowercase()),
            (cell, Part::Extra(_, Some(kind))) if kind.is_whole_number() => {
                Value::parse(whole_number(cell))
            }
            (cell, _) => Value::parse(cell),
        };
        let values: Vec<_> = table.rows.iter().map(value).collect();
        if values.iter().collect::<HashSet<_>>().len() > MAX_VALUES {
            return Err(ImportError::TooLarge);
        }
        columns.push((part, values));
    }
    let gates: Vec<_> = columns.iter().filter_map(|(part, _)| part.gate()).collect();
    // A gate that the suite leaves out is open.
    for gate in gates.into_iter().filter(|gate| seen.insert(gate.words().0)) {
        columns.push((gate, vec![Value::Other; table.rows.len()]));
    }
    columns.sort_by_key(|(part, _)| part.gate().is_some());

    let mut model = IntentModel::new(activity);
    let mut rows = vec![Row::new(); table.rows.len()];
    for (at, (part, values)) in columns.into_iter().enumerate() {
        model.add(part, values.iter().cloned());
        for (row, value) in rows.iter_mut().zip(&values) {
            let known = model.columns[at].values.iter().position(|known| known == value);
            row.push(known.unwrap_or(0) as u16);
        }
    }
    let rows: Vec<_> = rows.into_iter().map(|row| model.row_of_acts(row)).collect();
    if rows.is_empty() { Err(ImportError::Empty) } else { Ok((model, rows)) }
}
