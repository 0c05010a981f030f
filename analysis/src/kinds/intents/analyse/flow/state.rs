//! All that the interpreter holds while it follows one activity.

use std::collections::{BTreeMap, BTreeSet};

use fnv::{FnvHashMap, FnvHashSet};

use super::{
    found::Found,
    index::Index,
    value::{Object, Value, Values},
    ways::Ways,
};
use crate::dex::{Dispatch, FieldRef, Method, MethodRef, Name, Program, Register};

pub(super) struct Call {
    pub dispatch: Dispatch,
    pub method: MethodRef,
    /// One for each register, the receiver first.
    pub arguments: Vec<Value>,
    pub distance: u8,
    /// Tells it from every other instruction.
    pub site: u32,
}

impl Call {
    pub fn argument(&self, position: usize) -> Value {
        self.arguments.get(position).copied().unwrap_or(Value::UNKNOWN)
    }
}

#[derive(Clone)]
pub(super) struct Returned {
    pub value: Value,
    pub ways: Ways,
}

impl Returned {
    pub const UNKNOWN: Self = Self { value: Value::UNKNOWN, ways: Ways::NONE };
}

/// What is known before an instruction.
#[derive(Clone)]
pub(super) struct State {
    pub registers: Vec<Value>,
    /// The inputs that have been read since the method began.
    pub ways: Ways,
}

impl State {
    pub(super) fn get(&self, register: Register) -> Value {
        self.registers.get(usize::from(register)).copied().unwrap_or(Value::UNKNOWN)
    }

    pub(super) fn set(&mut self, register: Register, value: Value) {
        if let Some(slot) = self.registers.get_mut(usize::from(register)) {
            *slot = value;
        }
    }

    /// For an object that changes, in every register that holds it.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.registers.iter_mut().filter(|slot| **slot == old).for_each(|slot| *slot = new);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Field(FieldRef),
    /// What an array, a collection or a reference holds; the values of a map.
    Items,
    /// The keys of a map; the hosts of a `UriMatcher`.
    Keys,
    /// What a Bundle or an Intent was copied from.
    Original,
    /// A fragment's arguments.
    Arguments,
    /// What a Bundle holds under a key.
    Entry(super::value::Text),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Object(Object),
    /// A class, or an object that was not seen being made.
    Unknown,
    /// Any object at all.
    Any,
}

#[derive(Default)]
pub(super) struct Heap {
    pub cells: FnvHashMap<(Owner, Slot), Value>,
    pub loaded: FnvHashSet<(Owner, Slot)>,
    /// Whether something has grown since it was loaded in this round.
    pub is_stale: bool,
    /// How often a cell that holds an input has grown.
    pub inputs_stored: usize,
}

impl Heap {
    pub(crate) fn begin_round(&mut self) {
        self.loaded.clear();
        self.is_stale = false;
    }
}

/// The Intents that one instruction makes.
#[derive(Default)]
pub(super) struct Built {
    /// The classes that they name.
    pub targets: BTreeSet<String>,
    pub found: Found,
}

/// The analysis of one activity, or of one method that sends Intents.
pub(super) struct Flow<'a> {
    pub program: &'a Program<'a>,
    pub index: &'a Index<'a>,
    pub package: &'a str,
    pub activity: Option<Object>,
    /// The descriptors of the activity's class and of the app's classes above it, up to any `$`.
    pub own: Vec<&'a str>,
    pub values: Values<'a>,
    pub heap: Heap,
    pub found: Found,
    pub built: BTreeMap<Object, Built>,
    /// What each call of this round gave, and how far from the activity it was made.
    pub calls: FnvHashMap<(Method, Vec<Value>), (u8, Returned)>,
    /// The methods being followed, outermost first.
    pub stack: Vec<Method>,
    pub sites: FnvHashMap<(Method, usize, Option<u32>), u32>,
    /// The call of the static method being followed. It keeps apart what a factory such as Kotlin's
    /// `lazy` makes for each of its callers.
    pub factory_call: Option<u32>,
    /// How far from the activity each object was made.
    pub distances: FnvHashMap<Object, u8>,
    /// The objects whose callbacks may come by an input.
    pub listeners: BTreeSet<Object>,
    pub initialised: BTreeSet<Name>,
    pub steps: usize,
    pub earlier_lookups: usize,
    pub limit: usize,
    /// Past this much work in a round, only what is sure to matter is followed.
    pub thrift_from: usize,
}
