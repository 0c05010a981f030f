//! Finds where a call goes, and decides whether to follow it.
//!
//! An app's code is too much to follow for each activity. So each call that leads away from the
//! activity's own classes adds to a distance, unless the Intent goes with it.

use super::state::{Call, Returned};
use super::{
    state::{Flow, State},
    value::{Atom, Object, Value},
    ways::Ways,
};
use crate::dex::{Dispatch, Method, MethodRef, Name, Prototype};
use crate::kinds::intents::analyse::Gap;

/// The greatest distance at which code is still followed.
pub(super) const FARTHEST: u8 = 4;
const MAX_STACK: usize = 48;

impl Flow<'_> {
    pub(super) fn call(&mut self, mut call: Call, state: &mut State) -> Value {
        let prototype = self.program.prototype(call.method.signature);
        self.steps += call.arguments.len();
        let mut position = usize::from(call.dispatch != Dispatch::Static);
        for parameter in &prototype.parameters {
            let is_wide = matches!(self.program.text(*parameter), "J" | "D");
            position += 1 + usize::from(is_wide);
            if is_wide && let Some(upper_half) = call.arguments.get_mut(position - 1) {
                *upper_half = Value::UNKNOWN;
            }
        }
        if call.dispatch != Dispatch::Static && !call.arguments.is_empty() {
            call.arguments[0] = self.narrow(call.arguments[0], call.method.class);
            if call.arguments[0] == Value::NONE {
                return Value::NONE;
            }
        }
        let (targets, leaves_the_app) = self.targets(&call);
        let (mut value, mut ways) = (Value::NONE, Ways::NONE);
        for (target, receiver) in targets {
            let mut arguments = call.arguments.clone();
            arguments.iter_mut().zip(receiver).for_each(|(first, receiver)| *first = receiver);
            let factory = (call.dispatch == Dispatch::Static).then_some(call.site);
            let outer = std::mem::replace(&mut self.factory_call, factory);
            let returned = self.follow(target, arguments, call.distance);
            self.factory_call = outer;
            value = self.values.join(value, returned.value);
            ways.or(&returned.ways);
        }
        self.steps += state.ways.len() * ways.len() * 4;
        state.ways.then(&ways);
        if leaves_the_app {
            let modelled = self.platform(&call, state).unwrap_or(Value::UNKNOWN);
            value = self.values.join(value, modelled);
        }
        if call.dispatch == Dispatch::Static && self.parses_a_number(call.method) {
            let parsed = self.values.map(call.argument(0), |atom| atom.is_input().then_some(atom));
            for (input, _) in self.values.reads(parsed) {
                self.found.record(input).is_parsed = true;
            }
            // Without a number among its values, the code behind the parser would not be tested.
            self.compared_with(parsed, &["1".to_owned()], state);
            value = self.values.join(value, parsed);
        }
        self.narrow(value, prototype.returns)
    }

    /// Such as `parseInt`, or Kotlin's `toIntOrNull`, which adds up digits and may go by any name.
    fn parses_a_number(&self, method: MethodRef) -> bool {
        let Prototype { returns, parameters } = self.program.prototype(method.signature);
        let is_number = |name: Name| {
            let class = self.program.text(name).strip_prefix("Ljava/lang/");
            matches!(class, Some("Integer;" | "Long;" | "Short;" | "Float;" | "Double;"))
        };
        parameters.first().is_some_and(|it| self.program.text(*it) == "Ljava/lang/String;")
            && (is_number(*returns) || is_number(method.class))
    }

    /// The app's methods that a call may reach, each with its receiver if that is narrower than the
    /// call's; and whether it may reach other code too.
    fn targets(&mut self, call: &Call) -> (Vec<(Method, Option<Value>)>, bool) {
        let MethodRef { class, signature } = call.method;
        let index = self.index;
        let resolve =
            |class| index.resolve(class, signature).filter(|method| method.body.is_some());
        if call.dispatch != Dispatch::Virtual {
            let target = resolve(class);
            return (Vec::from_iter(target.map(|target| (target, None))), target.is_none());
        }
        let (mut targets, mut leaves_the_app) = (Vec::new(), false);
        for atom in &*self.values.atoms(call.argument(0)) {
            self.steps += 1;
            let target = match atom {
                Atom::Object(object) => resolve(object.class),
                Atom::Unknown | Atom::Read(..) => resolve(class),
                Atom::Bits(_) | Atom::Many => continue,
                _ => None,
            };
            leaves_the_app |= target.is_none();
            targets.extend(target.map(|target| (target, Some(self.values.one(*atom)))));
        }
        // What was injected has no class that can be seen, so try each that it may have.
        if self.values.has(call.argument(0), Atom::Unknown)
            && self.program.class(class).is_some()
            && call.arguments[1.min(call.arguments.len())..]
                .iter()
                .any(|it| self.carries_the_intent(*it))
        {
            let overrides = index.overrides(call.method);
            self.steps += overrides.len();
            targets.extend(overrides.into_iter().map(|target| (target, Some(Value::UNKNOWN))));
        }
        let leaves_the_app = leaves_the_app || targets.is_empty();
        (targets, leaves_the_app)
    }

    fn carries_the_intent(&self, value: Value) -> bool {
        self.values.any(value, |atom| match atom {
            Atom::Read(input, _) => self.found.has_parts(input),
            other => other.is_input(),
        })
    }

    /// Whether a class is the activity's, one above it, or nested in one of these.
    fn is_own(&self, class: Name) -> bool {
        let name = self.program.text(class);
        let outer = name.split(['$', ';']).next();
        self.own.iter().any(|own| Some(*own) == outer)
    }

    fn follow(&mut self, target: Method, mut arguments: Vec<Value>, from: u8) -> Returned {
        let has = |test: fn(Atom) -> bool| arguments.iter().any(|it| self.values.any(*it, test));
        let has_input = has(Atom::is_input);
        let is_constructor = self.program.text(target.signature.name) == "<init>";
        let returns = self.program.text(self.program.prototype(target.signature).returns);
        let is_library = self.index.is_library(target.class);
        let is_source = self.index.is_source(&target) && !is_library;
        let distance = if self.is_own(target.class) {
            0
        } else if arguments.iter().any(|argument| self.carries_the_intent(*argument)) || is_source {
            from.min(FARTHEST - 1)
        } else if has_input
            || is_constructor
            || returns.len() > 1
            || has(|atom| matches!(atom, Atom::Object(_)))
        {
            from + if is_library && !has_input { 3 } else { 1 }
        } else {
            return Returned::UNKNOWN;
        };
        if distance > FARTHEST {
            return Returned::UNKNOWN;
        }
        if distance > 1 && !has_input && !is_source {
            if self.work() > self.thrift_from {
                self.found.gaps.insert(Gap::TooComplex);
                return Returned::UNKNOWN;
            }
            let has_activity = (self.activity.iter())
                .any(|this| arguments.iter().any(|it| self.values.has(*it, Atom::Object(*this))));
            if !is_constructor && (is_library || !has_activity) {
                // So far out, constants would only make each call a case of its own.
                for argument in &mut arguments {
                    *argument =
                        self.values.map(*argument, |atom| (!atom.is_constant()).then_some(atom));
                }
            }
        }
        self.enter(target, arguments, distance)
    }

    pub(super) fn enter(
        &mut self,
        method: Method,
        arguments: Vec<Value>,
        distance: u8,
    ) -> Returned {
        let key = (method, arguments);
        if let Some((_, returned)) = self.calls.get(&key).filter(|(from, _)| *from <= distance) {
            return returned.clone();
        }
        if self.stack.len() == MAX_STACK {
            self.found.gaps.insert(Gap::TooComplex);
            return Returned::UNKNOWN;
        }
        if !self.spend(8) || self.stack.iter().filter(|outer| **outer == method).count() > 2 {
            return Returned::UNKNOWN;
        }
        // A call of itself with the same arguments reads nothing more.
        self.calls.insert(key.clone(), (distance, Returned::UNKNOWN));
        self.stack.push(method);
        let returned = self.interpret(method, &key.1, distance);
        self.stack.pop();
        self.calls.insert(key, (distance, returned.clone()));
        returned
    }

    /// Calls whatever Android or a library may call on an object.
    pub(super) fn call_back(&mut self, listener: Object) -> Ways {
        let mut ways = Ways::NONE;
        let Some(made_at) = self.distances.get(&listener).copied() else { return ways };
        let this = self.values.one(Atom::Object(listener));
        for callback in &*self.index.callbacks(listener.class) {
            self.steps += 1;
            ways.or(&self.follow(*callback, vec![this], made_at).ways);
        }
        ways
    }
}
