//! What the getters of `Intent`, `Bundle` and `Uri` read, and what that is compared with.

use super::{
    state::{Call, Flow, Slot, State},
    value::{Atom, Form, Value},
    ways::Ways,
};
use crate::dex::{Method, Name, Numeric, Test};
use crate::kinds::intents::analyse::{Element, ExtraType, Gap, Input, Shape};

const MAX_NESTING: usize = 4;

/// A number's bits in decimal.
pub(super) fn decimal(bits: i64, kind: Numeric) -> String {
    match kind {
        Numeric::Integer => bits.to_string(),
        Numeric::Float => f32::from_bits(bits as u32).to_string(),
        Numeric::Double => f64::from_bits(bits.cast_unsigned()).to_string(),
    }
}

/// The type of extra that a descriptor names, such as `I` or `[Ljava/lang/String;`.
pub(super) fn extra_type(descriptor: &str) -> Option<ExtraType> {
    let (name, shape) = descriptor
        .strip_prefix('[')
        .map_or((descriptor, Shape::Single), |item| (item, Shape::Array));
    let element = match name {
        "Z" => Element::Boolean,
        "B" => Element::Byte,
        "S" => Element::Short,
        "C" => Element::Char,
        "I" => Element::Int,
        "J" => Element::Long,
        "F" => Element::Float,
        "D" => Element::Double,
        "Landroid/net/Uri;" => Element::Parcelable,
        _ => {
            let packages = ["Ljava/lang/", "Ljava/io/", "Landroid/os/"];
            let name = packages.iter().find_map(|package| name.strip_prefix(package))?;
            name.strip_suffix(';')?.parse::<ExtraType>().ok()?.element
        }
    };
    Some(ExtraType { element, shape })
}

impl Flow<'_> {
    fn note(&mut self, input: Input, state: &mut State) -> Option<u32> {
        let name = |method: &Method| {
            let class = self.program.java_name(method.class);
            format!("{class}.{}", self.program.text(method.signature.name))
        };
        let reader = || self.stack.last().map(name).unwrap_or_default();
        self.steps += 16;
        let number = self.found.note(input, reader)?;
        self.touch(number, state);
        Some(number)
    }

    fn touch(&mut self, input: u32, state: &mut State) {
        self.steps += state.ways.len() * 4;
        state.ways.then(&Ways::reading(input));
    }

    pub(super) fn read(&mut self, input: Input, form: Form, state: &mut State) -> Value {
        let number = self.note(input, state);
        self.values.one(number.map_or(Atom::Unknown, |number| Atom::Read(number, form)))
    }

    /// The texts that a key may be.
    fn keys(&mut self, key: Value) -> Vec<String> {
        let keys = self.values.texts(key);
        // A library that copies every extra is no reason to doubt the summary.
        let is_the_apps =
            self.stack.last().is_some_and(|method| !self.index.is_library(method.class));
        if is_the_apps && keys.is_empty() && self.values.any(key, |atom| !atom.is_constant()) {
            self.found.gaps.insert(Gap::ComputedKey);
        }
        keys
    }

    /// A Bundle or an Intent, with those that it was copied from.
    pub(super) fn with_originals(&mut self, value: Value) -> Value {
        let originals = self.load(value, Slot::Original);
        self.values.join(value, originals)
    }

    pub(super) fn ask_intent(
        &mut self,
        name: &str,
        call: &Call,
        state: &mut State,
    ) -> Option<Value> {
        let intent = self.with_originals(call.argument(0));
        let is_received = self.values.has(intent, Atom::Intent);
        let of_extra =
            name.strip_suffix("Extra").filter(|name| name.starts_with("get") || *name == "has");
        if let Some(getter) =
            of_extra.filter(|_| is_received || self.values.has(intent, Atom::Extras))
        {
            return Some(self.extra(&[], getter, call, state));
        }
        is_received.then_some(())?;
        Some(match name {
            "getAction" => self.read(Input::Action, Form::Whole, state),
            "getType" | "resolveType" | "resolveTypeIfNeeded" => {
                self.read(Input::Type, Form::Whole, state)
            }
            "getData" | "getDataString" => self.read(Input::Data, Form::Whole, state),
            "getScheme" => self.read(Input::Scheme, Form::Whole, state),
            "getCategories" => self.read(Input::Category, Form::Whole, state),
            "hasCategory" => {
                let categories = self.read(Input::Category, Form::Whole, state);
                self.equated(categories, call.argument(1), state);
                Value::UNKNOWN
            }
            "getExtras" => self.values.one(Atom::Extras),
            "clone" | "cloneFilter" => intent,
            _ => return None,
        })
    }

    pub(super) fn ask_bundle(
        &mut self,
        name: &str,
        call: &Call,
        state: &mut State,
    ) -> Option<Value> {
        let takes_key = call.arguments.len() > 1;
        (takes_key && (name.starts_with("get") || name == "containsKey")).then_some(())?;
        let bundle = self.with_originals(call.argument(0));
        let mut value = Value::NONE;
        for atom in &*self.values.atoms(bundle) {
            let got = match atom {
                Atom::Extras => self.extra(&[], name, call, state),
                Atom::Read(input, _)
                    if let Input::Extra(keys) = self.found.record(*input).input.clone() =>
                {
                    self.extra(&keys, name, call, state)
                }
                _ => Value::UNKNOWN,
            };
            value = self.values.join(value, got);
        }
        for key in self.values.atoms(call.argument(1)).iter().filter(|_| name != "containsKey") {
            if let Atom::Text(key) = key {
                let entry = self.load(bundle, Slot::Entry(*key));
                value = self.values.join(value, entry);
            }
        }
        Some(value)
    }

    /// `getter` is such as `getIntArray`; any that names no type only notes the key.
    fn extra(&mut self, inside: &[String], getter: &str, call: &Call, state: &mut State) -> Value {
        let kind = getter.strip_prefix("get").and_then(|name| name.parse::<ExtraType>().ok());
        let is_number = kind.is_some_and(|kind| {
            use Element::{Byte, Char, Double, Float, Int, Long, Short};
            matches!(kind.element, Byte | Short | Char | Int | Long | Float | Double)
                && kind.shape == Shape::Single
        });
        let form = if is_number { Form::Number } else { Form::Whole };
        let mut atoms = Vec::new();
        for key in self.keys(call.argument(1)).into_iter().filter(|_| inside.len() < MAX_NESTING) {
            let Some(input) = self.note(Input::Extra([inside, &[key]].concat()), state) else {
                continue;
            };
            self.found.record(input).types.extend(kind);
            atoms.push(Atom::Read(input, form));
        }
        if atoms.is_empty() || !getter.starts_with("get") {
            return Value::UNKNOWN;
        }
        let value = self.values.of(atoms);
        for atom in &*self.values.atoms(call.argument(2)) {
            if let Atom::Class(class) = atom {
                self.cast(value, *class);
            }
        }
        value
    }

    pub(super) fn ask_uri(&mut self, name: &str, call: &Call, state: &mut State) -> Option<Value> {
        self.is_the_data(call.argument(0)).then_some(())?;
        Some(match name {
            "getScheme" => self.read(Input::Scheme, Form::Whole, state),
            "getHost" | "getAuthority" | "getEncodedAuthority" => {
                self.read(Input::Host, Form::Whole, state)
            }
            "getPort" => self.read(Input::Port, Form::Number, state),
            "getPath" | "getEncodedPath" => self.read(Input::Path, Form::Whole, state),
            "getLastPathSegment" => self.read(Input::Path, Form::Segment(0), state),
            "getPathSegments" => self.read(Input::Path, Form::Segments, state),
            "getQueryParameter" | "getQueryParameters" | "getBooleanQueryParameter" => {
                self.keys(call.argument(1)).into_iter().fold(Value::UNKNOWN, |sum, key| {
                    let value = self.read(Input::Query(key), Form::Whole, state);
                    self.values.join(sum, value)
                })
            }
            "normalizeScheme" => call.argument(0),
            _ => return None,
        })
    }

    pub(super) fn is_the_data(&mut self, value: Value) -> bool {
        let reads = self.values.reads(value);
        reads.into_iter().any(|(input, _)| self.found.record(input).input == Input::Data)
    }

    /// An item of an array or a collection. One of an extra's stands for the extra.
    pub(super) fn item(&mut self, holder: Value, position: Option<Value>) -> Value {
        let position = position.and_then(|position| self.values.only_bits(position));
        let position = position.map_or(0, |bits| bits[0].clamp(0, 8) as u8);
        let read = self.values.map(holder, |atom| match atom {
            Atom::Read(input, Form::Segments) => Some(Atom::Read(input, Form::Segment(position))),
            Atom::Read(..) => Some(atom),
            _ => None,
        });
        let stored = self.load_open(holder, Slot::Items);
        self.values.join(read, stored)
    }

    /// Learns an extra's type or class from a cast.
    pub(super) fn cast(&mut self, value: Value, class: Name) {
        if !self.values.any(value, Atom::is_input) {
            return;
        }
        let above = self.index.ancestors(class);
        let kind = above.iter().find_map(|class| extra_type(self.program.text(*class)));
        let is_androids = self.program.text(class).starts_with("Landroid/");
        let kind = kind.or(is_androids.then_some(Element::Parcelable.into()));
        let is_object =
            |kind: &ExtraType| matches!(kind.element, Element::Parcelable | Element::Serializable);
        for (input, _) in self.values.reads(value) {
            let record = self.found.record(input);
            if !matches!(record.input, Input::Extra(_)) {
                continue;
            }
            if record.types.is_empty() {
                record.types.extend(kind);
            }
            let name = self.program.java_name(class);
            let is_vague = ["android.os.Parcelable", "java.io.Serializable", "java.lang.Object"]
                .contains(&&*name);
            let is_container = name.starts_with('[')
                || name.starts_with("java.util.")
                || name == "java.lang.Iterable";
            let fits = |kind: &ExtraType| {
                is_object(kind) && (kind.shape == Shape::Single || !is_container)
            };
            if !is_vague && !name.starts_with('[') && record.types.iter().any(fits) {
                record.class.get_or_insert(name);
            }
        }
    }

    pub(super) fn compared_with(&mut self, value: Value, constants: &[String], state: &mut State) {
        for (input, form) in self.values.reads(value) {
            self.touch(input, state);
            self.steps += constants.len() * 4;
            let is_path = self.found.record(input).input == Input::Path;
            for constant in constants {
                let before = match form {
                    Form::Segment(position) => "/a".repeat(position.into()) + "/",
                    _ if is_path && !constant.is_empty() && !constant.starts_with('/') => {
                        "/".into()
                    }
                    _ => String::new(),
                };
                self.found.constant(input, before + constant);
            }
        }
    }

    /// Two objects were compared.
    pub(super) fn equated(&mut self, a: Value, b: Value, state: &mut State) {
        for (read, other) in [(a, b), (b, a)] {
            if self.values.any(read, Atom::is_input) {
                self.compared_with(read, &self.values.texts(other), state);
            }
        }
    }

    pub(super) fn switched(
        &mut self,
        value: Value,
        keys: impl Iterator<Item = i32>,
        state: &mut State,
    ) {
        if self.values.any(value, Atom::is_input) {
            self.compared_with(value, &Vec::from_iter(keys.map(|key| key.to_string())), state);
        }
    }

    /// The result of comparing two numbers, for the branch that follows to make sense of.
    pub(super) fn sign(&mut self, left: Value, right: Value, kind: Numeric) -> Value {
        let mut atoms = vec![Atom::Unknown];
        for (read, other, swapped) in [(left, right, false), (right, left, true)] {
            for (input, _) in self.values.reads(read) {
                for number in self.numbers(other, kind) {
                    atoms.push(self.values.made(&number, |number| Atom::Sign {
                        input,
                        number,
                        swapped,
                    }));
                }
            }
        }
        self.values.of(atoms)
    }

    pub(super) fn numbers(&self, value: Value, kind: Numeric) -> Vec<String> {
        let atoms = self.values.atoms(value);
        let numbers = atoms.iter().filter_map(|atom| match atom {
            Atom::Bits(bits) => Some(decimal(*bits, kind)),
            Atom::Numeral(text) => Some(self.values.spell(*text).to_owned()),
            _ => None,
        });
        numbers.collect()
    }

    /// A branch depends on two values.
    pub(super) fn tested(&mut self, test: Test, left: Value, right: Value, state: &mut State) {
        for (read, other, swapped) in [(left, right, false), (right, left, true)] {
            for atom in &*self.values.atoms(read) {
                let (input, numbers, swapped) = match *atom {
                    Atom::Read(input, Form::Number) => {
                        (input, self.numbers(other, Numeric::Integer), swapped)
                    }
                    Atom::Read(input, _) => (input, Vec::new(), swapped),
                    Atom::Sign { input, number, swapped } => {
                        (input, vec![self.values.spell(number).to_owned()], swapped)
                    }
                    _ => continue,
                };
                self.touch(input, state);
                self.steps += numbers.len() * 4;
                let step = match test {
                    Test::Equal | Test::Unequal => 0,
                    Test::Less | Test::AtLeast => -1,
                    Test::Greater | Test::AtMost => 1,
                };
                for number in numbers {
                    let beyond = beside(&number, if swapped { -step } else { step });
                    beyond
                        .into_iter()
                        .chain([number])
                        .for_each(|it| self.found.constant(input, it));
                }
            }
        }
    }
}

fn beside(number: &str, step: i32) -> Option<String> {
    match number.parse::<i64>() {
        Ok(whole) => whole.checked_add(step.into()).map(|sum| sum.to_string()),
        Err(_) => number.parse::<f64>().ok().map(|real| (real + f64::from(step)).to_string()),
    }
}
