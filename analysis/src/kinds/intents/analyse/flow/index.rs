//! What one pass over all of an app's code tells, for every activity's analysis to use.

use std::{cell::RefCell, rc::Rc};

use fnv::{FnvHashMap, FnvHashSet};

use crate::dex::{Class, Code, Dispatch, Method, MethodRef, Name, Op, Program, Signature};

pub(super) const INTENT: &str = "Landroid/content/Intent;";

/// Libraries that run around every activity and read nothing that is the app's own. The names only
/// save work: where a shrinker has changed them, the same code is followed like any other.
const LIBRARIES: [&str; 5] = [
    "Landroidx/",
    "Landroid/support/",
    "Landroid/arch/",
    "Lcom/google/android/material/",
    "Lkotlinx/coroutines/",
];

/// A method's code, and where its blocks begin.
pub(super) struct Body {
    pub code: Code,
    pub is_target: Vec<bool>,
}

type Cache<K, V> = RefCell<FnvHashMap<K, V>>;

pub(super) struct Index<'a> {
    pub program: &'a Program<'a>,
    /// What the app's code calls on the app's own classes, other than through `super`.
    called: FnvHashSet<MethodRef>,
    /// The code that asks an activity for its Intent.
    sources: FnvHashSet<(u32, u32)>,
    /// The methods that make an Intent.
    pub senders: Vec<Method>,
    children: FnvHashMap<Name, Vec<Name>>,
    bodies: Cache<(u32, u32), Option<Rc<Body>>>,
    resolved: Cache<MethodRef, Option<Method>>,
    ancestors: Cache<Name, Rc<[Name]>>,
    callbacks: Cache<Name, Rc<[Method]>>,
}

impl<'a> Index<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (called, sources, senders, children) = Default::default();
        let (bodies, resolved, ancestors, callbacks) = Default::default();
        let mut index = Self {
            program,
            called,
            sources,
            senders,
            children,
            bodies,
            resolved,
            ancestors,
            callbacks,
        };
        let mut seen = FnvHashSet::default();
        for class in &program.classes {
            for above in class.parent.iter().chain(&class.interfaces) {
                index.children.entry(*above).or_default().push(class.name);
            }
            for method in class.methods.iter().filter(|method| seen.insert(method.body)) {
                index.scan(method);
            }
        }
        index
    }

    fn scan(&mut self, method: &Method) {
        let mut sends = false;
        for op in self.program.code(method).iter().flat_map(|code| &code.ops) {
            match op {
                Op::New(_, class) => sends |= self.program.text(*class) == INTENT,
                Op::Call { dispatch, method: callee, .. } => {
                    if self.is_get_intent(*callee) {
                        self.sources.extend(method.body);
                    }
                    if *dispatch == Dispatch::Virtual && self.program.class(callee.class).is_some()
                    {
                        self.called.insert(*callee);
                    }
                }
                _ => {}
            }
        }
        self.senders.extend(sends.then_some(method));
    }

    /// A menu item has an Intent too, but not one that another app sent.
    pub(crate) fn is_get_intent(&self, method: MethodRef) -> bool {
        self.program.text(method.signature.name) == "getIntent" && self.is_activity(method.class)
    }

    pub fn is_source(&self, method: &Method) -> bool {
        method.body.is_some_and(|body| self.sources.contains(&body))
    }

    pub(crate) fn is_activity(&self, class: Name) -> bool {
        let name = self.program.text(self.program.platform_class(class));
        name.starts_with("Landroid")
            && (name.ends_with("Activity;") || name.ends_with("ActivityGroup;"))
    }

    pub(crate) fn is_library(&self, class: Name) -> bool {
        let name = self.program.text(class);
        LIBRARIES.iter().any(|prefix| name.starts_with(prefix))
    }

    /// A class and those above it, up to the first of a library. A library's activity that is
    /// itself started is no mere base class.
    pub(crate) fn own_lineage(&self, class: Name) -> impl Iterator<Item = &'a Class> {
        let is_own = move |above: &&Class| {
            (above.name == class && self.is_activity(class)) || !self.is_library(above.name)
        };
        self.program.lineage(class).take_while(is_own)
    }

    /// Whether an object may ask for the Intent although nothing was handed to it.
    pub(crate) fn finds_its_activity(&self, class: Name) -> bool {
        let is_fragment = |name: &Name| self.program.text(*name).ends_with("/Fragment;");
        let base = self.program.text(self.program.platform_class(class));
        let callbacks = self.callbacks(class);
        self.program.lookups.update(|count| count + callbacks.len());
        (base.starts_with("Landroid") && base.ends_with("Fragment;"))
            || self.ancestors(class).iter().any(is_fragment)
            || callbacks.iter().any(|method| self.is_source(method))
    }

    pub fn body(&self, method: &Method) -> Option<Rc<Body>> {
        let read = || {
            let code = self.program.code(method)?;
            let mut is_target = vec![false; code.ops.len()];
            let mut mark = |target: &usize| is_target[*target] = true;
            code.tries.iter().flat_map(|attempt| &attempt.handlers).for_each(&mut mark);
            for op in &code.ops {
                match op {
                    Op::Goto(target) | Op::If { target, .. } => mark(target),
                    Op::Switch(_, cases) => cases.iter().for_each(|(_, target)| mark(target)),
                    _ => {}
                }
            }
            Some(Rc::new(Body { code, is_target }))
        };
        self.bodies.borrow_mut().entry(method.body?).or_insert_with(read).clone()
    }

    pub fn resolve(&self, class: Name, signature: Signature) -> Option<Method> {
        self.program.class(class)?;
        let mut resolved = self.resolved.borrow_mut();
        let entry = resolved.entry(MethodRef { class, signature });
        *entry.or_insert_with(|| self.program.resolve(class, signature))
    }

    pub fn ancestors(&self, class: Name) -> Rc<[Name]> {
        let mut known = self.ancestors.borrow_mut();
        known.entry(class).or_insert_with(|| self.program.ancestors(class).into()).clone()
    }

    /// The order among Android's own classes is not in the APK, so any of them may fit.
    pub(crate) fn may_be(&self, class: Name, wanted: Name) -> bool {
        self.program.class(wanted).is_none() || self.ancestors(class).contains(&wanted)
    }

    /// The methods that override one, if the classes below its own are few.
    pub fn overrides(&self, method: MethodRef) -> Vec<Method> {
        const MAX_CLASSES: usize = 24;
        let (mut classes, mut next) = (vec![method.class], 0);
        while let Some(class) = classes.get(next) {
            let below = self.children.get(class).map_or(&[][..], Vec::as_slice);
            if classes.len() + below.len() > MAX_CLASSES {
                return Vec::new();
            }
            classes.extend(below);
            next += 1;
        }
        let own = classes[1..].iter().filter_map(|class| self.program.class(*class));
        own.filter_map(|class| class.method(method.signature).copied()).collect()
    }

    /// The methods of a class that Android or a library may call.
    pub fn callbacks(&self, class: Name) -> Rc<[Method]> {
        const MAX_METHODS: usize = 4096;
        let find = || {
            let (program, mut seen) = (self.program, FnvHashSet::default());
            let ancestors = self.ancestors(class);
            let above: Vec<_> = ancestors.iter().filter_map(|name| program.class(*name)).collect();
            let own = || self.own_lineage(class);
            // Which methods Android's classes and interfaces have is not in the APK.
            let has_unknown_callers = !self.is_activity(class)
                || own()
                    .flat_map(|class| &class.interfaces)
                    .any(|name| program.class(*name).is_none());
            let is_called = |signature| {
                above
                    .iter()
                    .any(|class| self.called.contains(&MethodRef { class: class.name, signature }))
            };
            let is_callback = |method: &&Method| {
                program.lookups.update(|count| count + 2 * above.len());
                let name = program.text(method.signature.name);
                let parameters = &program.prototype(method.signature).parameters;
                let takes_a_click =
                    matches!(**parameters, [only] if program.text(only) == "Landroid/view/View;");
                name.strip_prefix("on").is_some_and(|rest| rest.starts_with(char::is_uppercase))
                    || name == "finish"
                    || ((has_unknown_callers || takes_a_click) && !is_called(method.signature))
                    || above.iter().any(|other| {
                        other.name != method.class && other.method(method.signature).is_some()
                    })
            };
            let methods = own().flat_map(|class| &class.methods).take(MAX_METHODS);
            let methods =
                methods.filter(|method| method.is_virtual && seen.insert(method.signature));
            methods.filter(is_callback).copied().collect()
        };
        self.callbacks.borrow_mut().entry(class).or_insert_with(find).clone()
    }
}
