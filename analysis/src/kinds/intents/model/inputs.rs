//! The inputs of one activity, and the values that each can take.

use std::collections::BTreeSet;

use super::cell::{NOT_APPLICABLE, Part, Value};
use crate::kinds::intents::{
    analyse::{Element, ExtraType},
    covering::Row,
};

/// In a row of this model, a column behind a closed gate has its plain value. In a row of the ACTS
/// model it has one more, "not applicable", so that nothing counts as covered that was not sent.
#[derive(Clone, Debug)]
pub(super) struct IntentModel {
    pub activity: String,
    /// A gate comes before its columns.
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
pub(super) struct Column {
    pub part: Part,
    /// The plain one first, and then from the ordinary to the odd.
    pub values: Vec<Value>,
    gate: Option<usize>,
}

impl Column {
    /// Whether it is an extra that could be given this type too. A Bundle's type holds its extras.
    pub fn lacks(&self, kind: ExtraType) -> bool {
        let Part::Extra(_, Some(main)) = self.part else { return false };
        let has_it = |value: &Value| matches!(value, Value::As(other, _) if *other == kind);
        main != kind && main != Element::Bundle.into() && !self.values.iter().any(has_it)
    }

    /// Takes the type and values of `new`, and gives the first new level. Its own keep their levels.
    pub fn retype(&mut self, new: Self) -> u16 {
        let first = self.values.len();
        if let Part::Extra(_, Some(old)) = std::mem::replace(&mut self.part, new.part) {
            for value in &mut self.values {
                if !matches!(value, Value::Absent | Value::Null | Value::WrongType | Value::As(..))
                {
                    *value = Value::As(old, Box::new(value.clone()));
                }
            }
        }
        let added: Vec<_> = new.values.into_iter().filter(|it| !self.values.contains(it)).collect();
        self.values.extend(added);
        first as u16
    }
}

impl IntentModel {
    pub fn new(activity: &str) -> Self {
        Self { activity: activity.to_owned(), columns: Vec::new() }
    }

    pub fn add(&mut self, part: Part, others: impl IntoIterator<Item = Value>) {
        let mut values = vec![part.plain()];
        for value in others {
            values.extend((!values.contains(&value)).then_some(value));
        }
        let gate = part.gate().and_then(|gate| self.position(&gate));
        self.columns.push(Column { part, values, gate });
    }

    pub fn position(&self, part: &Part) -> Option<usize> {
        self.columns.iter().position(|column| column.part == *part)
    }

    /// The column of an extra, whatever its type.
    pub fn extra(&self, keys: &[String]) -> Option<usize> {
        self.columns.iter().position(|it| matches!(&it.part, Part::Extra(own, _) if own == keys))
    }

    pub fn levels(&self, column: usize) -> std::ops::Range<u16> {
        0..self.columns[column].values.len() as u16
    }

    pub fn value(&self, row: &[u16], column: usize) -> &Value {
        &self.columns[column].values[usize::from(row[column])]
    }

    pub(crate) fn is_shut_out(&self, row: &[u16], column: usize) -> bool {
        // A gate that is itself not applicable has no value.
        let value = |gate: usize| self.columns[gate].values.get(usize::from(row[gate]));
        self.columns[column].gate.is_some_and(|gate| !value(gate).is_some_and(Value::opens_gate))
    }

    /// The row with one value changed, and with what that means for a gate.
    pub fn with(&self, row: &[u16], column: usize, value: u16) -> Row {
        let mut row = row.to_vec();
        if let Some(gate) = self.columns[column].gate
            && value != 0
            && self.is_shut_out(&row, column)
        {
            let open = self.columns[gate].values.iter().position(Value::opens_gate);
            row = self.with(&row, gate, open.unwrap_or(0) as u16);
        }
        row[column] = value;
        self.behind_gates(row, |_| 0)
    }

    fn behind_gates(&self, mut row: Row, value: impl Fn(usize) -> u16) -> Row {
        for column in 0..row.len() {
            if self.is_shut_out(&row, column) {
                row[column] = value(column);
            }
        }
        row
    }

    pub(crate) fn row_of_acts(&self, row: Row) -> Row {
        self.behind_gates(row, |_| 0)
    }

    pub(crate) fn row_for_acts(&self, row: &[u16]) -> Row {
        self.behind_gates(row.to_vec(), |column| self.levels(column).end)
    }

    /// For each value of the ACTS model, whether it is one of `values`.
    pub(crate) fn marks_for_acts(&self, column: usize, values: &BTreeSet<u16>) -> Vec<bool> {
        let not_applicable = self.columns[column].gate.map(|_| 0);
        self.levels(column).chain(not_applicable).map(|value| values.contains(&value)).collect()
    }

    /// Whether it meets the constraints, and can be sent.
    pub fn allows(&self, row: &[u16]) -> bool {
        let is = |part, value| self.position(&part).is_some_and(|at| *self.value(row, at) == value);
        let is_bare_scheme = !is(Part::Scheme, Value::Null)
            && is(Part::Authority, Value::Null)
            && is(Part::Path, Value::Empty);
        !is_bare_scheme && self.row_of_acts(row.to_vec()) == row && self.intent(row).is_ok()
    }

    /// The model in the input format of ACTS. Each of `groups` gets `strength`.
    pub fn to_acts(&self, groups: &[BTreeSet<usize>], strength: usize) -> String {
        let names = self.names();
        let title = self.activity.replace(char::is_control, " ");
        let mut lines = vec![format!("[System]\nName: {title}\n\n[Parameter]")];
        for (column, name) in self.columns.iter().zip(&names) {
            if name.contains('_') {
                lines.push(format!("-- {}", column.part.words().1));
            }
            let values = column.values.iter().map(Value::to_string);
            let values: Vec<_> = values.chain(column.gate.map(|_| NOT_APPLICABLE.into())).collect();
            lines.push(format!("{name} (enum) : {}", values.join(", ")));
        }
        lines.push("\n[Relation]".into());
        for (number, group) in (1..).zip(groups) {
            let group: Vec<_> = group.iter().map(|&column| names[column].as_str()).collect();
            lines.push(format!("R{number} : ({}, {strength})", group.join(", ")));
        }
        lines.push("\n[Constraint]".into());
        lines.extend(self.constraints(&names));
        lines.join("\n") + "\n"
    }

    fn names(&self) -> Vec<String> {
        let is_extra = |column: &&Column| matches!(column.part, Part::Extra(..));
        let id = |at: usize| self.columns[..=at].iter().filter(is_extra).count();
        let name = |(at, column): (usize, &Column)| {
            let parent = column.gate.filter(|&gate| is_extra(&&self.columns[gate]));
            column.part.name(parent.map_or(0, id), id(at))
        };
        self.columns.iter().enumerate().map(name).collect()
    }

    fn constraints(&self, names: &[String]) -> Vec<String> {
        let mut rules = Vec::new();
        for (column, name) in self.columns.iter().zip(names) {
            let Some(gate) = column.gate else { continue };
            for open in self.columns[gate].values.iter().filter(|value| value.opens_gate()) {
                let gate = &names[gate];
                rules.push(format!("{gate} = \"{open}\" => {name} != \"{NOT_APPLICABLE}\""));
                rules.push(format!("{gate} != \"{open}\" => {name} = \"{NOT_APPLICABLE}\""));
            }
            if matches!(column.part, Part::Query(_)) {
                let (opaque, absent) = (Value::Opaque, Value::Absent);
                rules.push(format!("path = \"{opaque}\" => {name} = \"{absent}\""));
            }
        }
        if self.position(&Part::Path).is_some() {
            let (null, empty, opaque) = (Value::Null, Value::Empty, Value::Opaque);
            rules.extend([
                format!("path = \"{opaque}\" => scheme != \"{null}\" && authority = \"{null}\""),
                // Android takes a scheme with nothing after it for one more opaque URI.
                format!("authority = \"{null}\" && path = \"{empty}\" => scheme = \"{null}\""),
            ]);
        }
        rules
    }
}
