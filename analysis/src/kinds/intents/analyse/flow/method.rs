//! Interprets one method.

use std::collections::{BTreeMap, BTreeSet};

use super::state::State;
use super::{
    index::Body,
    state::{Call, Flow, Returned, Slot},
    value::{Atom, Object, Value},
    ways::Ways,
};
use crate::dex::{Method, Name, Op, Test};

/// One run of a method, until the states at its branches' targets stop growing.
struct Run<'a> {
    method: Method,
    body: &'a Body,
    distance: u8,
    states: BTreeMap<usize, State>,
    waiting: BTreeSet<usize>,
    returned: Returned,
}

impl Flow<'_> {
    /// Arguments that are left out are unknown.
    pub(super) fn interpret(
        &mut self,
        method: Method,
        arguments: &[Value],
        distance: u8,
    ) -> Returned {
        let Some(body) = self.index.body(&method) else { return Returned::UNKNOWN };
        let mut registers =
            vec![Value::NONE; body.code.registers.saturating_sub(body.code.arguments)];
        registers.extend(arguments);
        registers.resize(body.code.registers, Value::UNKNOWN);
        let mut run = Run {
            method,
            body: &body,
            distance,
            states: BTreeMap::from([(0, State { registers, ways: Ways::default() })]),
            waiting: BTreeSet::from([0]),
            returned: Returned { value: Value::NONE, ways: Ways::default() },
        };
        while let Some(start) = run.waiting.pop_first() {
            let mut state = run.states[&start].clone();
            self.steps += state.registers.len() / 4;
            let mut result = Value::UNKNOWN;
            for at in start..body.code.ops.len() {
                if !self.spend(1) {
                    return Returned { value: Value::UNKNOWN, ways: state.ways };
                }
                if at != start && body.is_target[at] {
                    self.jump(&mut run, &state, at);
                    break;
                }
                if !self.step(&mut run, at, &mut state, &mut result) {
                    break;
                }
            }
        }
        run.returned
    }

    fn jump(&mut self, run: &mut Run, state: &State, target: usize) {
        if !self.spend(1 + state.registers.len() / 4 + state.ways.len()) {
            return;
        }
        let mut changed = !run.states.contains_key(&target);
        let known = run.states.entry(target).or_insert_with(|| state.clone());
        for (old, new) in known.registers.iter_mut().zip(&state.registers) {
            let joined = self.values.join(*old, *new);
            changed |= std::mem::replace(old, joined) != joined;
        }
        if known.ways.or(&state.ways) || changed {
            run.waiting.insert(target);
        }
    }

    fn catch(&mut self, run: &mut Run, state: &State, at: usize) {
        for handler in run.body.code.handlers(at) {
            self.jump(run, state, *handler);
        }
    }

    fn site(&mut self, run: &Run, at: usize, context: Option<u32>) -> u32 {
        let next = self.sites.len() as u32;
        *self.sites.entry((run.method, at, context)).or_insert(next)
    }

    fn make(&mut self, run: &Run, at: usize, class: Name) -> Value {
        let object = Object { class, site: self.site(run, at, self.factory_call) };
        if matches!(
            self.program.text(class),
            "Ljava/lang/StringBuilder;" | "Ljava/lang/StringBuffer;"
        ) {
            let empty = self.values.made("", |text| Atom::Builder(object.site, text));
            return self.values.one(empty);
        }
        if self.program.class(class).is_some() {
            let distance = self.distances.entry(object).or_insert(run.distance);
            *distance = run.distance.min(*distance);
            if self.activity.is_some() && self.index.finds_its_activity(class) {
                self.listeners.insert(object);
            }
        }
        self.values.one(Atom::Object(object))
    }

    /// False if the next instruction does not follow.
    fn step(&mut self, run: &mut Run, at: usize, state: &mut State, result: &mut Value) -> bool {
        let body = run.body;
        let (to, value) = match body.code.ops[at] {
            Op::Compute(to) => (to, Value::UNKNOWN),
            Op::Move { to, from } => (to, state.get(from)),
            Op::Convert { to, from } => {
                (to, self.values.map(state.get(from), |atom| atom.is_input().then_some(atom)))
            }
            Op::Result(to) => (to, *result),
            Op::Number(to, bits) => (to, self.values.one(Atom::Bits(bits))),
            Op::Text(to, text) => (to, self.values.written(text)),
            Op::Class(to, class) => (to, self.values.one(Atom::Class(class))),
            Op::New(to, class) => (to, self.make(run, at, class)),
            Op::Cast(register, class) => {
                self.catch(run, state, at);
                self.cast(state.get(register), class);
                (register, self.narrow(state.get(register), class))
            }
            Op::InstanceOf { to, from, class } => {
                self.cast(state.get(from), class);
                (to, Value::UNKNOWN)
            }
            Op::Compare { to, left, right, kind } => {
                (to, self.sign(state.get(left), state.get(right), kind))
            }
            Op::GetItem { to, array } => (to, self.item(state.get(array), None)),
            Op::Get { to, object, field } => (to, self.get(object.map(|it| state.get(it)), field)),
            _ => return self.act(run, at, state, result),
        };
        state.set(to, value);
        true
    }

    /// The same for an instruction that writes no register.
    fn act(&mut self, run: &mut Run, at: usize, state: &mut State, result: &mut Value) -> bool {
        let body = run.body;
        match body.code.ops[at] {
            Op::Return(register) => {
                let value = register.map_or(Value::UNKNOWN, |register| state.get(register));
                run.returned.value = self.values.join(run.returned.value, value);
                run.returned.ways.or(&state.ways);
                return false;
            }
            Op::Throw => {
                self.catch(run, state, at);
                run.returned.ways.or(&state.ways);
                return false;
            }
            Op::Goto(target) => {
                self.jump(run, state, target);
                return false;
            }
            Op::If { test, left, right, target } => {
                let zero = self.values.one(Atom::Bits(0));
                let (subject, other) = (state.get(left), right.map_or(zero, |it| state.get(it)));
                self.tested(test, subject, other, state);
                let outcome = self.outcome(test, subject, other);
                // Compilers use a register that was found null as the null of `uri?.host`.
                let is_null_check = right.is_none() && self.values.any(subject, Atom::is_input);
                let given = |null_if| if is_null_check && test == null_if { zero } else { subject };
                if outcome != Some(false) {
                    state.set(left, given(Test::Equal));
                    self.jump(run, state, target);
                }
                state.set(left, given(Test::Unequal));
                return outcome != Some(true);
            }
            Op::Switch(register, ref cases) => {
                let subject = state.get(register);
                let known = self.values.only_bits(subject);
                self.steps += cases.len();
                self.switched(subject, cases.iter().map(|(key, _)| *key), state);
                for (key, target) in cases {
                    if known.as_ref().is_none_or(|known| known.contains(&(*key).into())) {
                        self.jump(run, state, *target);
                    }
                }
                let is_case = |bits: &i64| cases.iter().any(|(key, _)| i64::from(*key) == *bits);
                return !known.is_some_and(|known| known.iter().all(is_case));
            }
            Op::FilledArray(class, ref items) => {
                *result = self.make(run, at, class);
                items.iter().for_each(|item| self.store(*result, Slot::Items, state.get(*item)));
            }
            Op::PutItem { from, array } => {
                self.store(state.get(array), Slot::Items, state.get(from))
            }
            Op::Put { from, object, field } => {
                self.put(object.map(|it| state.get(it)), field, state.get(from));
            }
            Op::Call { dispatch, method, ref arguments } => {
                let arguments = arguments.iter().map(|register| state.get(*register)).collect();
                let (distance, site) = (run.distance, self.site(run, at, None));
                let call = Call { dispatch, method, arguments, distance, site };
                *result = self.call(call, state);
                self.catch(run, state, at);
            }
            Op::DynamicCall => *result = Value::UNKNOWN,
            _ => {}
        }
        true
    }

    /// Which way a test of constants goes. R8 merges unrelated lambdas into one class, and tells
    /// them apart by such a test.
    fn outcome(&self, test: Test, left: Value, right: Value) -> Option<bool> {
        let (left, right) = (self.values.only_bits(left)?, self.values.only_bits(right)?);
        let ([a], [b]) = (&left[..], &right[..]) else { return None };
        Some(match test {
            Test::Equal => a == b,
            Test::Unequal => a != b,
            Test::Less => a < b,
            Test::AtLeast => a >= b,
            Test::Greater => a > b,
            Test::AtMost => a <= b,
        })
    }
}
