//! Fields, arrays and collections.

use super::state::{Owner, Slot};
use super::{
    state::Flow,
    value::{Atom, Value},
};
use crate::dex::{FieldRef, Name};

impl Flow<'_> {
    /// Whether a slot says enough by itself to be followed without knowing its object. A field of
    /// type `Object` belongs to a container that the whole app uses.
    fn is_telling(&self, slot: Slot) -> bool {
        matches!(slot, Slot::Field(field) if self.program.text(field.kind) != "Ljava/lang/Object;")
    }

    fn owners(&self, holder: Value, slot: Slot, known: Owner, unknown: Owner) -> Vec<Owner> {
        let mut owners: Vec<_> =
            self.values.objects(holder).into_iter().map(Owner::Object).collect();
        if self.is_telling(slot) && holder != Value::NONE {
            owners.push(known);
            owners.extend(self.values.has(holder, Atom::Unknown).then_some(unknown));
        }
        owners
    }

    fn load_cell(&mut self, cell: (Owner, Slot)) -> Value {
        self.steps += 1;
        self.heap.loaded.insert(cell);
        self.heap.cells.get(&cell).copied().unwrap_or(Value::NONE)
    }

    fn store_cell(&mut self, cell: (Owner, Slot), value: Value) {
        self.steps += 1;
        let old = self.heap.cells.get(&cell).copied().unwrap_or(Value::NONE);
        let new = self.values.join(old, value);
        if new != old {
            self.heap.cells.insert(cell, new);
            self.heap.is_stale |= self.heap.loaded.contains(&cell) && new != Value::UNKNOWN;
            self.heap.inputs_stored += usize::from(self.values.any(value, Atom::is_input));
        }
    }

    /// All that was seen being stored.
    pub(super) fn load(&mut self, holder: Value, slot: Slot) -> Value {
        let owners = self.owners(holder, slot, Owner::Unknown, Owner::Any);
        owners.into_iter().fold(Value::NONE, |sum, owner| {
            let value = self.load_cell((owner, slot));
            self.values.join(sum, value)
        })
    }

    /// The same, and whatever code that was not followed may have stored.
    pub(super) fn load_open(&mut self, holder: Value, slot: Slot) -> Value {
        let seen = self.load(holder, slot);
        self.values.join(seen, Value::UNKNOWN)
    }

    pub(super) fn store(&mut self, holder: Value, slot: Slot, value: Value) {
        for owner in self.owners(holder, slot, Owner::Any, Owner::Unknown) {
            self.store_cell((owner, slot), value);
        }
        let leads_to_input = self.values.any(value, |atom| match atom {
            Atom::Object(object) => {
                Some(object) == self.activity || self.listeners.contains(&object)
            }
            other => other.is_input(),
        });
        if leads_to_input {
            self.listeners.extend(self.values.objects(holder));
        }
    }

    fn declared(&self, field: FieldRef) -> Slot {
        let class = self.program.field(field).map_or(field.class, |(class, _)| class.name);
        Slot::Field(FieldRef { class, ..field })
    }

    /// With no holder, the field is static.
    pub(super) fn get(&mut self, holder: Option<Value>, field: FieldRef) -> Value {
        let Some((class, declared)) = self.program.field(field) else { return Value::UNKNOWN };
        let slot = Slot::Field(FieldRef { class: class.name, ..field });
        let seen = match holder {
            Some(holder) => self.load(holder, slot),
            None => {
                self.initialise(class.name, field.kind);
                let first = declared.text.map_or(Value::NONE, |text| self.values.written(text));
                let stored = self.load_cell((Owner::Unknown, slot));
                self.values.join(first, stored)
            }
        };
        let is_complete = declared.is_final
            && seen != Value::NONE
            && holder.is_some_and(|holder| !self.values.has(holder, Atom::Unknown));
        let value = if is_complete { seen } else { self.values.join(seen, Value::UNKNOWN) };
        self.narrow(value, field.kind)
    }

    pub(super) fn put(&mut self, holder: Option<Value>, field: FieldRef, value: Value) {
        let slot = self.declared(field);
        match holder {
            Some(holder) => self.store(holder, slot, value),
            None => self.store_cell((Owner::Unknown, slot), value),
        }
    }

    /// Runs a class's static initialiser, if the field asked for may hold keys or constants.
    fn initialise(&mut self, class: Name, kind: Name) {
        let kind = self.program.text(kind);
        let may_hold_texts = kind.ends_with("Ljava/lang/String;")
            || kind.starts_with("Ljava/util/")
            || kind == "Landroid/content/UriMatcher;";
        if may_hold_texts
            && !self.index.is_library(class)
            && self.initialised.insert(class)
            && let Some(initialiser) = self.initialiser(class)
        {
            self.enter(initialiser, Vec::new(), super::calls::FARTHEST - 2);
        }
    }

    pub(super) fn initialiser(&mut self, class: Name) -> Option<crate::dex::Method> {
        let methods = &self.program.class(class)?.methods;
        self.steps += methods.len() / 8;
        methods
            .iter()
            .find(|method| self.program.text(method.signature.name) == "<clinit>")
            .copied()
    }

    /// What is left of a value that is known to be of a class. In the code that one activity runs,
    /// an activity of unknown origin is that one, unless it cannot be.
    pub(super) fn narrow(&mut self, value: Value, class: Name) -> Value {
        if !self.program.text(class).starts_with('L') {
            return value;
        }
        let activity = self.activity.filter(|_| self.index.is_activity(class));
        if activity.is_none() && (value == Value::UNKNOWN || self.program.class(class).is_none()) {
            return value;
        }
        let (index, atoms) = (self.index, self.values.atoms(value));
        let atoms = atoms.iter().map(|atom| match (atom, activity) {
            (Atom::Unknown | Atom::Many, Some(activity)) => Atom::Object(activity),
            _ => *atom,
        });
        self.values.of(atoms.filter(|atom| match atom {
            Atom::Object(object) => index.may_be(object.class, class),
            _ => true,
        }))
    }
}
