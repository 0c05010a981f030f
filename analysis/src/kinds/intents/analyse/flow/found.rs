//! The inputs that an analysis has come across.

use std::collections::{BTreeMap, BTreeSet};

use super::ways::Ways;
use crate::kinds::intents::analyse::{Element, Extra, ExtraType, Gap, Input, Inputs, Path};

const MAX_INPUTS: usize = 512;
const MAX_CONSTANTS: usize = 256;

pub(super) struct Record {
    pub input: Input,
    pub types: BTreeSet<ExtraType>,
    pub class: Option<String>,
    /// The code turns its text into a number.
    pub is_parsed: bool,
    constants: BTreeSet<String>,
    /// The first method that read it.
    reader: String,
}

#[derive(Default)]
pub(super) struct Found {
    records: Vec<Record>,
    numbers: BTreeMap<Input, u32>,
    pub gaps: BTreeSet<Gap>,
    overflowed: bool,
}

impl Found {
    /// An input's number.
    pub fn note(&mut self, input: Input, reader: impl FnOnce() -> String) -> Option<u32> {
        if let Some(number) = self.numbers.get(&input) {
            return Some(*number);
        }
        let number = self.records.len() as u32;
        self.overflowed |= number >= Ways::INPUTS;
        (self.records.len() < MAX_INPUTS).then_some(())?;
        self.numbers.insert(input.clone(), number);
        let (types, class, is_parsed, constants) = Default::default();
        self.records.push(Record { input, types, class, is_parsed, constants, reader: reader() });
        Some(number)
    }

    pub fn record(&mut self, input: u32) -> &mut Record {
        &mut self.records[input as usize]
    }

    /// False for a text, which seems to be a number where it shares a container with numbers.
    pub(crate) fn may_be_number(&self, input: u32) -> bool {
        let Record { input, types, is_parsed, .. } = &self.records[input as usize];
        let is_text =
            |kind: &ExtraType| matches!(kind.element, Element::String | Element::CharSequence);
        match input {
            Input::Extra(_) => *is_parsed || types.is_empty() || !types.iter().all(is_text),
            other => *is_parsed || *other == Input::Port,
        }
    }

    /// Whether further inputs can be read from this one.
    pub(crate) fn has_parts(&self, input: u32) -> bool {
        let record = &self.records[input as usize];
        record.input == Input::Data || record.types.contains(&Element::Bundle.into())
    }

    pub fn constant(&mut self, input: u32, constant: String) {
        let constants = &mut self.records[input as usize].constants;
        if constants.len() < MAX_CONSTANTS {
            constants.insert(constant);
        } else {
            self.overflowed |= !constants.contains(&constant);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for record in &other.records {
            let Some(input) = self.note(record.input.clone(), String::new) else { return };
            self.record(input).types.extend(&record.types);
            record.constants.iter().for_each(|constant| self.constant(input, constant.clone()));
        }
    }

    /// Grows with all that is found.
    pub fn size(&self) -> usize {
        self.records.iter().map(|record| 1 + record.types.len() + record.constants.len()).sum()
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let texts = self.records.iter().flat_map(|record| {
            let others = [record.input.to_string().len(), record.reader.len()];
            record.constants.iter().chain(&record.class).map(String::len).chain(others)
        });
        texts.map(|length| length + size_of::<String>()).sum()
    }

    pub(crate) fn all_gaps(&self) -> BTreeSet<Gap> {
        self.gaps.iter().copied().chain(self.overflowed.then_some(Gap::TooComplex)).collect()
    }

    /// `any` says whether values other than the constants matter.
    pub fn inputs(&self, any: bool) -> Inputs {
        let mut inputs = Inputs::default();
        for Record { input, types, class, constants, .. } in &self.records {
            let constants = constants.clone();
            if let Some(values) = inputs.values_mut(input) {
                *values = crate::kinds::intents::analyse::Values {
                    any: any || constants.is_empty(),
                    constants,
                };
            } else if let Input::Extra(keys) = input
                && let Some((key, inside)) = keys.split_last()
            {
                let (key, inside) = (key.clone(), inside.to_vec());
                inputs.extras.push(Extra {
                    key,
                    inside,
                    types: types.clone(),
                    constants,
                    class: class.clone(),
                });
            }
        }
        inputs.sort();
        inputs
    }

    pub fn paths(&self, ways: &Ways) -> Vec<Path> {
        let paths = ways.sets().map(|set| {
            let mut path = Path::default();
            for record in set.map(|input| &self.records[input as usize]) {
                path.inputs.insert(record.input.clone());
                if !path.trace.contains(&record.reader) {
                    path.trace.push(record.reader.clone());
                }
            }
            path
        });
        let mut paths = Vec::from_iter(paths);
        paths.sort_by(|a, b| a.inputs.cmp(&b.inputs));
        paths
    }
}
