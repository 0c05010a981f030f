//! What a register or a field may hold.

use std::{collections::HashMap, rc::Rc};

use fnv::FnvHashMap;

use crate::dex::{Name, Program};

const MAX_ATOMS: usize = 48;
/// A loop that appends would otherwise spell out each of its rounds.
const MAX_BUILDERS: usize = 4;
const LONGEST_TEXT: usize = 512;

/// A text that the code spells out, or puts together from such.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Text {
    Written(Name),
    Made(u32),
}

/// Stands for every object that one instruction makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Object {
    pub class: Name,
    pub site: u32,
}

/// How a value relates to the input that it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Form {
    /// An object or a boolean, for which a test against zero says nothing of a constant.
    Whole,
    Number,
    /// The list of a path's segments.
    Segments,
    /// The segment at a position.
    Segment(u8),
}

/// One thing that a value may be. An input goes by its number in `Found`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Atom {
    /// The Intent that started the activity.
    Intent,
    /// Its Bundle of extras.
    Extras,
    Read(u32, Form),
    /// The sign of an input less a number; or of the number less the input, if `swapped`.
    Sign {
        input: u32,
        number: Text,
        swapped: bool,
    },
    Object(Object),
    Class(Name),
    Text(Text),
    /// A number's bits, or null.
    Bits(i64),
    /// A number that was boxed, in decimal.
    Numeral(Text),
    /// A `StringBuilder`, by where it was made, and what it holds so far.
    Builder(u32, Text),
    /// Stands for constants that were too many to keep.
    Many,
    Unknown,
}

impl Atom {
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Self::Text(_) | Self::Bits(_) | Self::Numeral(_) | Self::Builder(..))
    }

    pub(crate) fn is_input(self) -> bool {
        matches!(self, Self::Intent | Self::Extras | Self::Read(..))
    }
}

/// A set of atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value(u32);

impl Value {
    /// What no run can produce.
    pub const NONE: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
}

/// Keeps each set once, so that a method's state is a list of small numbers.
pub(super) struct Values<'a> {
    program: &'a Program<'a>,
    sets: Vec<Rc<[Atom]>>,
    by_atoms: FnvHashMap<Rc<[Atom]>, Value>,
    texts: Vec<Rc<str>>,
    by_text: HashMap<Rc<str>, u32>,
    /// How many atoms and letters were handled, which counts as work.
    pub handled: usize,
}

impl<'a> Values<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (sets, by_atoms, texts, by_text) = Default::default();
        let mut values = Self { program, sets, by_atoms, texts, by_text, handled: 0 };
        values.of([]);
        values.of([Atom::Unknown]);
        values
    }

    pub(crate) fn atoms(&self, value: Value) -> Rc<[Atom]> {
        self.sets[value.0 as usize].clone()
    }

    pub fn any(&self, value: Value, test: impl Fn(Atom) -> bool) -> bool {
        self.sets[value.0 as usize].iter().any(|atom| test(*atom))
    }

    pub fn has(&self, value: Value, atom: Atom) -> bool {
        self.sets[value.0 as usize].contains(&atom)
    }

    pub fn one(&mut self, atom: Atom) -> Value {
        self.by_atoms.get(&[atom][..]).copied().unwrap_or_else(|| self.of([atom]))
    }

    pub fn of(&mut self, atoms: impl IntoIterator<Item = Atom>) -> Value {
        let mut atoms = Vec::from_iter(atoms);
        self.handled += atoms.len();
        atoms.sort_unstable();
        atoms.dedup();
        let builders = atoms.iter().filter(|atom| matches!(atom, Atom::Builder(..))).count();
        if atoms.len() > MAX_ATOMS || builders > MAX_BUILDERS || atoms.contains(&Atom::Many) {
            // Inputs sort first, and so are the last to go.
            atoms.retain(|atom| !atom.is_constant() && *atom < Atom::Many);
            atoms.truncate(MAX_ATOMS - 2);
            atoms.extend([Atom::Many, Atom::Unknown]);
        }
        *self.by_atoms.entry(atoms.into()).or_insert_with_key(|atoms| {
            self.sets.push(atoms.clone());
            Value(self.sets.len() as u32 - 1)
        })
    }

    pub fn join(&mut self, a: Value, b: Value) -> Value {
        match (a, b) {
            (Value::NONE, only) | (only, Value::NONE) => only,
            _ if a == b => a,
            _ => self.of(self.atoms(a).iter().chain(&*self.atoms(b)).copied()),
        }
    }

    /// Changes each atom, or makes it unknown.
    pub fn map(&mut self, value: Value, change: impl Fn(Atom) -> Option<Atom>) -> Value {
        self.of(self.atoms(value).iter().map(|atom| change(*atom).unwrap_or(Atom::Unknown)))
    }

    pub fn objects(&self, value: Value) -> Vec<Object> {
        let objects = self.sets[value.0 as usize].iter().filter_map(|atom| match atom {
            Atom::Object(object) => Some(*object),
            _ => None,
        });
        objects.collect()
    }

    /// The inputs that it may have been read from.
    pub fn reads(&self, value: Value) -> Vec<(u32, Form)> {
        let reads = self.sets[value.0 as usize].iter().filter_map(|atom| match atom {
            Atom::Read(input, form) => Some((*input, *form)),
            _ => None,
        });
        reads.collect()
    }

    /// The numbers that it may be, if it can be nothing else.
    pub(crate) fn only_bits(&self, value: Value) -> Option<Vec<i64>> {
        let bits = self.sets[value.0 as usize].iter().map(|atom| match atom {
            Atom::Bits(bits) => Some(*bits),
            _ => None,
        });
        bits.collect::<Option<Vec<_>>>().filter(|bits| !bits.is_empty())
    }

    /// The texts and boxed numbers that it may be.
    pub fn texts(&self, value: Value) -> Vec<String> {
        let texts = self.sets[value.0 as usize].iter().filter_map(|atom| match atom {
            Atom::Text(text) | Atom::Numeral(text) => Some(self.spell(*text).to_owned()),
            _ => None,
        });
        texts.collect()
    }

    pub fn spell(&self, text: Text) -> &str {
        match text {
            Text::Written(name) => self.program.text(name),
            Text::Made(index) => &self.texts[index as usize],
        }
    }

    pub fn written(&mut self, name: Name) -> Value {
        let fits = self.program.text(name).len() <= LONGEST_TEXT;
        self.one(if fits { Atom::Text(Text::Written(name)) } else { Atom::Unknown })
    }

    /// The atom that `wrap` makes of a text, unless that is too long.
    pub fn made(&mut self, text: &str, wrap: impl FnOnce(Text) -> Atom) -> Atom {
        if text.len() > LONGEST_TEXT {
            return Atom::Unknown;
        }
        self.handled += text.len() / 8;
        wrap(Text::Made(*self.by_text.entry(text.into()).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() as u32 - 1
        })))
    }
}
