//! What the methods of Android and Java, whose code is in no APK, do to the values being followed.

use super::{
    index::INTENT,
    state::{Call, Flow, Slot, State},
    value::{Atom, Form, Value},
};
use crate::dex::{Dispatch, Numeric, Op};
use crate::kinds::intents::analyse::Input;

const BOXES: [&str; 9] =
    ["Integer", "Long", "Short", "Byte", "Character", "Float", "Double", "Boolean", "Number"];

impl Flow<'_> {
    /// What a call returns, if that is known.
    pub(super) fn platform(&mut self, call: &Call, state: &mut State) -> Option<Value> {
        let program = self.program;
        let name = program.text(call.method.signature.name);
        let class = program.text(program.platform_class(call.method.class));
        let (first, second) = (call.argument(0), call.argument(1));
        let in_java_lang =
            class.strip_prefix("Ljava/lang/").and_then(|name| name.strip_suffix(';'));
        match (class, name) {
            _ if self.index.is_get_intent(call.method) => {
                let is_ours = self.values.has(first, Atom::Object(self.activity?));
                is_ours.then(|| self.values.one(Atom::Intent))
            }
            (_, "equals" | "equalsIgnoreCase" | "contentEquals") => {
                self.equated(first, second, state);
                None
            }
            (_, "getPackageName")
                if class.starts_with("Landroid/app/")
                    || class.starts_with("Landroid/content/Context") =>
            {
                let package = self.values.made(self.package, Atom::Text);
                Some(self.values.one(package))
            }
            (_, "setArguments") => self.keep(first, Slot::Arguments, second),
            (_, "getArguments" | "requireArguments") => {
                Some(self.load_open(first, Slot::Arguments))
            }
            (INTENT, _) => {
                self.ask_intent(name, call, state).or_else(|| self.build_intent(name, call))
            }
            ("Landroid/os/Bundle;" | "Landroid/os/BaseBundle;", _) => {
                self.ask_bundle(name, call, state).or_else(|| self.fill_bundle(name, call))
            }
            ("Landroid/net/Uri;", "parse") | ("Ljava/util/Objects;", "requireNonNull") => {
                Some(first)
            }
            ("Landroid/content/UriMatcher;", _) => self.uri_matcher(name, call, state),
            ("Ljava/lang/StringBuilder;" | "Ljava/lang/StringBuffer;", _) => {
                self.builder(name, call, state)
            }
            (_, "toString") => {
                Some(self.values.map(first, |atom| {
                    matches!(atom, Atom::Read(..) | Atom::Text(_)).then_some(atom)
                }))
            }
            // As Kotlin's `trim` does.
            (_, "subSequence") => {
                Some(self.values.map(first, |atom| atom.is_input().then_some(atom)))
            }
            ("Landroid/net/Uri;", _) => self.ask_uri(name, call, state),
            ("Ljava/lang/String;", _) => self.string(name, call, state),
            ("Ljava/lang/Class;", "getName" | "getCanonicalName" | "getSimpleName") => {
                Some(self.class_names(first, name == "getSimpleName"))
            }
            ("Ljava/lang/Class;", "cast") => Some(second),
            ("Ljava/lang/Enum;", "valueOf") => self.enum_by_name(first, second, state),
            _ if let Some(kind) = in_java_lang.filter(|name| BOXES.contains(name)) => {
                self.boxed(kind, name, call)
            }
            _ if class.starts_with("Ljava/util/")
                || class.starts_with("Ljava/lang/ref/")
                || name == "iterator" =>
            {
                self.collection(name, call, state)
            }
            _ => None,
        }
    }

    fn keep(&mut self, holder: Value, slot: Slot, value: Value) -> Option<Value> {
        self.store(holder, slot, value);
        None
    }

    fn fill_bundle(&mut self, name: &str, call: &Call) -> Option<Value> {
        let (bundle, second) = (call.argument(0), call.argument(1));
        match name {
            "<init>" | "putAll" => self.copy_into(bundle, second),
            "clone" | "deepCopy" => return Some(bundle),
            _ if name.starts_with("put") => {
                for key in &*self.values.atoms(second) {
                    if let Atom::Text(key) = key {
                        self.store(bundle, Slot::Entry(*key), call.argument(2));
                    }
                }
            }
            _ => {}
        }
        None
    }

    pub(super) fn copy_into(&mut self, copy: Value, original: Value) {
        let original = self.with_originals(original);
        if self.values.any(original, Atom::is_input) {
            self.store(copy, Slot::Original, original);
        }
    }

    fn string(&mut self, name: &str, call: &Call, state: &mut State) -> Option<Value> {
        let (first, second) = (call.argument(0), call.argument(1));
        match name {
            "startsWith"
            | "endsWith"
            | "contains"
            | "compareTo"
            | "compareToIgnoreCase"
            | "indexOf" => {
                self.equated(first, second, state);
            }
            "regionMatches" => {
                self.equated(first, call.argument(call.arguments.len().saturating_sub(3)), state)
            }
            "trim" | "strip" | "toLowerCase" | "toUpperCase" => {
                return Some(self.values.map(first, |atom| atom.is_input().then_some(atom)));
            }
            "intern" | "valueOf" => {
                let is_kept = |atom| matches!(atom, Atom::Read(_, Form::Whole) | Atom::Text(_));
                return Some(self.values.map(first, |atom| is_kept(atom).then_some(atom)));
            }
            "concat" => return Some(self.append(first, second)),
            _ => {}
        }
        None
    }

    /// Each text or builder of `start`, with each text of `end` added.
    fn append(&mut self, start: Value, end: Value) -> Value {
        let ends = self.values.texts(end);
        let mut atoms = Vec::from_iter(ends.is_empty().then_some(Atom::Unknown));
        for atom in &*self.values.atoms(start) {
            for end in &ends {
                atoms.push(match *atom {
                    Atom::Text(text) => {
                        self.values.made(&[self.values.spell(text), end].concat(), Atom::Text)
                    }
                    Atom::Builder(site, text) => {
                        let longer = [self.values.spell(text), end].concat();
                        self.values.made(&longer, |text| Atom::Builder(site, text))
                    }
                    _ => Atom::Unknown,
                });
            }
        }
        self.values.of(atoms)
    }

    /// A whole number or a character as a text, if it can only be a constant.
    fn spelt(&mut self, value: Value, descriptor: &str) -> Value {
        let spell = |bits: i64| match descriptor {
            "I" | "J" => Some(bits.to_string()),
            "C" => char::from_u32(bits.try_into().ok()?).map(String::from),
            _ => None,
        };
        let texts = self.values.only_bits(value).into_iter().flatten().filter_map(spell);
        let atoms: Vec<_> = texts.map(|text| self.values.made(&text, Atom::Text)).collect();
        self.values.of(atoms)
    }

    fn builder(&mut self, name: &str, call: &Call, state: &mut State) -> Option<Value> {
        let builder = call.argument(0);
        self.values.any(builder, |atom| matches!(atom, Atom::Builder(..))).then_some(())?;
        let parameters = &self.program.prototype(call.method.signature).parameters;
        let takes_object =
            matches!(**parameters, [only] if self.program.text(only).starts_with('L'));
        let changed = match name {
            "toString" => {
                return Some(self.values.map(builder, |atom| match atom {
                    Atom::Builder(_, text) => Some(Atom::Text(text)),
                    _ => None,
                }));
            }
            "<init>" | "append" if takes_object => self.append(builder, call.argument(1)),
            "append" if let [only] = **parameters => {
                let digits = self.spelt(call.argument(1), self.program.text(only));
                self.append(builder, digits)
            }
            "<init>" | "length" => return None,
            _ => Value::UNKNOWN,
        };
        state.replace(builder, changed);
        Some(changed)
    }

    pub(super) fn class_names(&mut self, classes: Value, simple: bool) -> Value {
        let mut names = Vec::new();
        for atom in &*self.values.atoms(classes) {
            names.push(match atom {
                Atom::Class(class) => {
                    let name = self.program.java_name(*class);
                    let last = name.rsplit(['.', '$']).next().filter(|_| simple);
                    self.values.made(last.unwrap_or(&name), Atom::Text)
                }
                _ => Atom::Unknown,
            });
        }
        self.values.of(names)
    }

    /// An enum's initialiser holds the names of its values, even after a shrinker has renamed them.
    fn enum_by_name(&mut self, class: Value, name: Value, state: &mut State) -> Option<Value> {
        self.values.any(name, Atom::is_input).then_some(())?;
        let [Atom::Class(class)] = *self.values.atoms(class) else { return None };
        let body = self.index.body(&self.initialiser(class)?)?;
        self.steps += body.code.ops.len();
        for op in &body.code.ops {
            if let Op::Text(_, text) = op {
                let text = self.values.written(*text);
                self.equated(name, text, state);
            }
        }
        None
    }

    fn boxed(&mut self, class: &str, name: &str, call: &Call) -> Option<Value> {
        let first = call.argument(0);
        let kind = match class {
            "Boolean" => {
                let keeps = matches!(name, "valueOf" | "booleanValue");
                return keeps
                    .then(|| self.values.map(first, |atom| atom.is_input().then_some(atom)));
            }
            "Float" => Numeric::Float,
            "Double" => Numeric::Double,
            _ => Numeric::Integer,
        };
        let form = match name {
            "compare" | "compareTo" => {
                let second = call.argument(call.arguments.len() / 2);
                return Some(self.sign(first, second, kind));
            }
            "valueOf" => Form::Whole,
            _ if name.starts_with("parse") || name.ends_with("Value") => Form::Number,
            _ => return None,
        };
        let mut atoms = vec![Atom::Unknown];
        let mut reads = self.values.reads(first);
        reads.retain(|(input, _)| !name.ends_with("Value") || self.found.may_be_number(*input));
        atoms.extend(reads.into_iter().map(|(input, _)| Atom::Read(input, form)));
        // Only `valueOf` takes bits; for the others they would be null.
        let first = match name {
            "valueOf" => first,
            _ => self.values.map(first, |atom| matches!(atom, Atom::Numeral(_)).then_some(atom)),
        };
        for number in self.numbers(first, kind) {
            atoms.push(self.values.made(&number, Atom::Numeral));
        }
        Some(self.values.of(atoms))
    }

    /// An iterator or a view of a collection goes as the collection itself.
    fn collection(&mut self, name: &str, call: &Call, state: &mut State) -> Option<Value> {
        let (first, second) = (call.argument(0), call.argument(1));
        match name {
            "of" | "singleton" | "singletonList" if call.dispatch == Dispatch::Static => {
                let class = call.method.class;
                let made = self.values.one(Atom::Object(super::Object { class, site: call.site }));
                for argument in &call.arguments {
                    let items = self.load(*argument, Slot::Items);
                    let items = if items == Value::NONE { *argument } else { items };
                    self.store(made, Slot::Items, items);
                }
                Some(made)
            }
            "asList" | "iterator" | "values" | "toArray" | "copyOf" => Some(first),
            _ if name.starts_with("unmodifiable") => Some(first),
            "<init>" | "addAll" if call.arguments.len() > 1 => {
                let is_reference = self
                    .program
                    .text(self.program.platform_class(call.method.class))
                    .ends_with("Reference;");
                let items = if is_reference { second } else { self.item(second, None) };
                self.keep(first, Slot::Items, items)
            }
            "add" | "set" | "offer" | "push" => {
                self.keep(first, Slot::Items, *call.arguments.last()?)
            }
            "put" => self.keep(first, Slot::Keys, second).or(self.keep(
                first,
                Slot::Items,
                call.argument(2),
            )),
            "contains" | "indexOf" => {
                let items = self.item(first, None);
                self.equated(items, second, state);
                None
            }
            "get" | "next" | "containsKey" => {
                let keys = self.load(first, Slot::Keys);
                self.equated(keys, second, state);
                (name != "containsKey").then(|| self.item(first, Some(second)))
            }
            _ => None,
        }
    }

    fn uri_matcher(&mut self, name: &str, call: &Call, state: &mut State) -> Option<Value> {
        let (matcher, second) = (call.argument(0), call.argument(1));
        if name == "addURI" {
            self.store(matcher, Slot::Keys, second);
            self.store(matcher, Slot::Items, call.argument(2));
        } else if name == "match" && self.is_the_data(second) {
            for (input, slot) in [(Input::Host, Slot::Keys), (Input::Path, Slot::Items)] {
                let (read, patterns) =
                    (self.read(input, Form::Whole, state), self.load(matcher, slot));
                let examples =
                    self.values.texts(patterns).into_iter().map(|it| it.replace(['#', '*'], "1"));
                self.compared_with(read, &examples.collect::<Vec<_>>(), state);
            }
        }
        None
    }
}
