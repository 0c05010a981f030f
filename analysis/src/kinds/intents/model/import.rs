//! Reads a suite of Intents: ExaDroid's, or one of Tandem's own.

use std::{
    collections::{HashMap, HashSet},
    io::Read,
};

use tandem_shared::action::quoted;

use super::{
    build::MAX_DEPTH,
    cell::{NOT_APPLICABLE, Part, Value},
    inputs::IntentModel,
};
use crate::{
    kinds::intents::{
        analyse::{Element, Shape},
        covering::{Row, SuiteError, Table},
    },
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
    #[error("the column {0} is inside no Bundle of the suite, or more than {MAX_DEPTH} deep")]
    Parent(String),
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

/// `by_id` has the names of the extras.
fn part_of(name: &str, by_id: &HashMap<&str, &str>) -> Result<Part, ImportError> {
    let mut part = Part::parse(name).ok_or_else(|| ImportError::Column(quoted(name)))?;
    let Part::Extra(keys, _) = &mut part else { return Ok(part) };
    let mut inner = name;
    while let Some((parent, _)) = Part::ids(inner).filter(|(parent, _)| *parent != "0") {
        inner = by_id.get(parent).copied().unwrap_or_default();
        match Part::parse(inner) {
            Some(Part::Extra(key, kind))
                if kind == Some(Element::Bundle.into()) && keys.len() < MAX_DEPTH =>
            {
                keys.splice(..0, key);
            }
            _ => return Err(ImportError::Parent(quoted(name))),
        }
    }
    Ok(part)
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
    let names = table.parameters.iter().map(String::as_str);
    let by_id = names.filter_map(|name| Some((Part::ids(name)?.1, name))).collect();
    for (position, name) in table.parameters.iter().enumerate() {
        let part = part_of(name, &by_id)?;
        if !seen.insert(part.words().0) {
            return Err(ImportError::Twice(part.words().1));
        }
        let value = |row: &Vec<String>| match (row[position].as_str(), &part) {
            ("*" | NOT_APPLICABLE, _) => part.plain(),
            // Spreadsheets write these in capitals.
            (flag, Part::Category(_)) => Value::parse(&flag.to_lowercase()),
            // ExaDroid's suites hold some of its analyser's own notation.
            (cell, Part::Extra(_, Some(kind)))
                if kind.shape == Shape::Array && cell.starts_with("newarray (") =>
            {
                Value::Other
            }
            ("null", Part::Extra(_, Some(kind))) if kind.element == Element::Parcelable => {
                Value::Null
            }
            (cell, Part::Extra(_, Some(kind))) if kind.is_whole_number() => {
                Value::parse(whole_number(cell.trim_end_matches('L')))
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
    columns.sort_by_key(|(part, _)| std::iter::successors(part.gate(), Part::gate).count());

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
