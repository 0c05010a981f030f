//! Classes, methods and names, and how they are looked up.

use std::{borrow::Cow, cell::Cell, collections::HashMap};

use fnv::{FnvHashMap, FnvHashSet};

/// No real class has more classes and interfaces above it, but a cycle would.
const MAX_ANCESTORS: usize = 128;

/// A string, the same in every file. A class goes by its descriptor, such as `Lorg/example/Main;`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Prototype {
    pub returns: Name,
    pub parameters: Box<[Name]>,
}

/// What a method shares with those that override it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Signature {
    pub name: Name,
    pub(super) prototype: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MethodRef {
    pub class: Name,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FieldRef {
    pub class: Name,
    pub name: Name,
    pub kind: Name,
}

/// A method that the app defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Method {
    pub class: Name,
    pub signature: Signature,
    pub is_virtual: bool,
    /// The file and offset of its code, unless it is abstract or native. Methods can share it.
    pub body: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub name: Name,
    pub is_final: bool,
    /// The text that a static field starts with.
    pub text: Option<Name>,
}

pub(crate) struct Class {
    pub name: Name,
    pub parent: Option<Name>,
    pub interfaces: Vec<Name>,
    /// Sorted by name.
    pub(super) fields: Vec<Field>,
    /// Sorted by signature.
    pub methods: Vec<Method>,
}

impl Class {
    pub fn method(&self, signature: Signature) -> Option<&Method> {
        let found = self.methods.binary_search_by_key(&signature, |method| method.signature);
        found.ok().map(|index| &self.methods[index])
    }
}

#[derive(Default)]
pub(crate) struct Program<'a> {
    names: Vec<Cow<'a, str>>,
    by_text: HashMap<Cow<'a, str>, Name>,
    prototypes: Vec<Prototype>,
    by_prototype: HashMap<Prototype, u32>,
    pub(super) files: Vec<File<'a>>,
    pub classes: Vec<Class>,
    pub(super) by_name: FnvHashMap<Name, usize>,
    /// How many classes and methods have been looked up, for those who limit their work.
    pub lookups: Cell<usize>,
}

impl<'a> Program<'a> {
    pub(super) fn intern(&mut self, text: Cow<'a, str>) -> Name {
        *self.by_text.entry(text).or_insert_with_key(|text| {
            self.names.push(text.clone());
            Name(self.names.len() as u32 - 1)
        })
    }

    pub(super) fn intern_prototype(&mut self, prototype: Prototype) -> u32 {
        *self.by_prototype.entry(prototype).or_insert_with_key(|prototype| {
            self.prototypes.push(prototype.clone());
            self.prototypes.len() as u32 - 1
        })
    }

    pub fn text(&self, name: Name) -> &str {
        &self.names[name.0 as usize]
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|text| &**text)
    }

    pub fn name(&self, text: &str) -> Option<Name> {
        self.by_text.get(text).copied()
    }

    pub(crate) fn prototype(&self, signature: Signature) -> &Prototype {
        &self.prototypes[signature.prototype as usize]
    }

    pub fn class(&self, name: Name) -> Option<&Class> {
        self.lookups.update(|count| count + 1);
        self.by_name.get(&name).map(|index| &self.classes[*index])
    }

    /// The class of a name such as `org.example.Main`.
    pub(crate) fn class_named(&self, name: &str) -> Option<&Class> {
        self.class(self.name(&format!("L{};", name.replace('.', "/")))?)
    }

    /// Such as `org.example.Main`.
    pub(crate) fn java_name(&self, class: Name) -> String {
        let text = self.text(class);
        text.strip_prefix('L')
            .and_then(|name| name.strip_suffix(';'))
            .unwrap_or(text)
            .replace('/', ".")
    }

    /// A class and its superclasses, as far as the app defines them.
    pub fn lineage(&self, class: Name) -> impl Iterator<Item = &Class> {
        std::iter::successors(self.class(class), |class| self.class(class.parent?))
            .take(MAX_ANCESTORS)
    }

    /// The nearest of a class and its superclasses that is Android's.
    pub(crate) fn platform_class(&self, class: Name) -> Name {
        self.lineage(class).last().and_then(|last| last.parent).unwrap_or(class)
    }

    /// A class and all that it extends or implements, as far as the app's code tells.
    pub fn ancestors(&self, class: Name) -> Vec<Name> {
        let (mut all, mut seen, mut next) = (vec![class], FnvHashSet::from_iter([class]), 0);
        while let Some(name) = all.get(next).filter(|_| all.len() < MAX_ANCESTORS) {
            if let Some(class) = self.class(*name) {
                let above = class.parent.iter().chain(&class.interfaces).take(MAX_ANCESTORS);
                all.extend(above.filter(|name| seen.insert(**name)));
            }
            next += 1;
        }
        all
    }

    /// The app's method that a call on an object of `class` reaches.
    pub fn resolve(&self, class: Name, signature: Signature) -> Option<Method> {
        let inherited = self.lineage(class).find_map(|class| class.method(signature));
        let default = || {
            let above = self.ancestors(class).into_iter().filter_map(|name| self.class(name));
            above.filter_map(|class| class.method(signature)).find(|method| method.body.is_some())
        };
        inherited.or_else(default).copied()
    }

    /// A field, and the class that declares it: code may name it by a subclass.
    pub fn field(&self, field: FieldRef) -> Option<(&Class, Field)> {
        self.lineage(field.class).find_map(|class| {
            let index = class.fields.binary_search_by_key(&field.name, |field| field.name).ok()?;
            Some((class, class.fields[index]))
        })
    }
}

/// A file's tables, which its code refers to by position.
#[derive(Default)]
pub(super) struct File<'a> {
    pub bytes: &'a [u8],
    pub strings: Vec<Name>,
    pub types: Vec<Name>,
    pub fields: Vec<FieldRef>,
    pub methods: Vec<MethodRef>,
}
