//! Follows an activity's Intent through its code.
//!
//! This is an abstract interpreter. Registers are followed instruction by instruction, and a method
//! once for each list of arguments. Fields hold all that is ever stored in them, so the whole is run
//! again until they stop growing.

mod calls;
mod found;
mod heap;
mod index;
mod method;
mod platform;
mod reads;
mod sends;
mod state;
mod value;
mod ways;

use std::collections::{BTreeMap, BTreeSet};

use fnv::FnvHashMap;

use super::{ActivitySummary, Gap, Inputs};
use crate::dex::{Method, Program};
use found::Found;
use index::Index;
use state::Flow;
use state::Heap;
use value::{Atom, Object, Values};
use ways::Ways;

/// Work is counted in instructions, registers and atoms handled.
const WORK_PER_ACTIVITY: usize = 12_000_000;
const WORK_PER_SENDER: usize = 100_000;
const WORK_PER_APP: usize = 400_000_000;
/// What is kept counts too, which bounds the size of a summary.
const WORK_PER_BYTE: usize = 4;
const MAX_ROUNDS: usize = 6;

/// The methods that Android calls one after the other when an activity starts.
const START: [&str; 8] = [
    "<init>",
    "attachBaseContext",
    "onCreate",
    "onStart",
    "onPostCreate",
    "onResume",
    "onPostResume",
    "onAttachedToWindow",
];

/// The analysis of one app.
pub(super) struct Analysis<'a> {
    index: Index<'a>,
    package: &'a str,
    work_left: usize,
}

impl<'a> Analysis<'a> {
    pub fn new(program: &'a Program<'a>, package: &'a str) -> Self {
        Self { index: Index::new(program), package, work_left: WORK_PER_APP }
    }

    /// Fills in what the activity of `class` reads.
    pub fn read(&mut self, class: &str, summary: &mut ActivitySummary) {
        let Some(class) = self.index.program.class_named(class) else {
            summary.gaps.insert(Gap::NoCode);
            return;
        };
        let activity = Object { class: class.name, site: u32::MAX };
        let mut flow = Flow::new(self, Some(activity), WORK_PER_ACTIVITY);
        let ways = flow.run(activity);
        summary.read = flow.found.inputs(true);
        summary.paths = flow.found.paths(&ways);
        summary.gaps = flow.found.all_gaps();
        flow.steps += flow.found.bytes() * (WORK_PER_BYTE + ways.len());
        self.work_left = self.work_left.saturating_sub(flow.work());
    }

    /// What the app puts in the Intents that name a class, by that class.
    pub fn sent(&mut self) -> BTreeMap<String, Inputs> {
        let mut sent = BTreeMap::<_, Found>::new();
        for sender in self.index.senders.clone() {
            let mut flow = Flow::new(self, None, WORK_PER_SENDER);
            flow.enter(sender, Vec::new(), calls::FARTHEST - 2);
            for built in std::mem::take(&mut flow.built).into_values() {
                for target in built.targets {
                    if flow.spend(built.found.bytes() * WORK_PER_BYTE) {
                        sent.entry(target).or_default().merge(&built.found);
                    }
                }
            }
            self.work_left = self.work_left.saturating_sub(flow.work());
        }
        sent.into_iter().map(|(class, found)| (class, found.inputs(false))).collect()
    }
}

impl<'a> Flow<'a> {
    fn new(analysis: &'a Analysis<'a>, activity: Option<Object>, limit: usize) -> Self {
        let program = analysis.index.program;
        let own = activity.iter().flat_map(|activity| analysis.index.own_lineage(activity.class));
        Self {
            program,
            index: &analysis.index,
            package: analysis.package,
            activity,
            own: own
                .filter_map(|class| program.text(class.name).split(['$', ';']).next())
                .collect(),
            values: Values::new(program),
            heap: Heap::default(),
            found: Found::default(),
            built: BTreeMap::new(),
            calls: FnvHashMap::default(),
            stack: Vec::new(),
            sites: FnvHashMap::default(),
            factory_call: None,
            distances: FnvHashMap::default(),
            listeners: BTreeSet::new(),
            initialised: BTreeSet::new(),
            steps: 0,
            earlier_lookups: program.lookups.get(),
            limit: limit.min(analysis.work_left),
            thrift_from: limit,
        }
    }

    fn work(&self) -> usize {
        self.steps + self.values.handled + (self.program.lookups.get() - self.earlier_lookups) / 2
    }

    /// Counts work. False once there has been too much.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps += steps;
        let within = self.work() <= self.limit;
        if !within {
            self.found.gaps.insert(Gap::TooComplex);
        }
        within
    }

    fn run(&mut self, activity: Object) -> Ways {
        let (mut ways, mut quiet_rounds) = (Ways::default(), 0);
        for _ in 0..MAX_ROUNDS {
            let known = (self.found.size(), self.heap.inputs_stored);
            // A key that was unknown in the last round may be known by now.
            self.found.gaps.remove(&Gap::ComputedKey);
            self.calls.clear();
            self.heap.begin_round();
            self.thrift_from = self.work() + self.limit / MAX_ROUNDS;
            ways.or(&self.round(activity));
            let is_quiet = known == (self.found.size(), self.heap.inputs_stored);
            quiet_rounds = if is_quiet { quiet_rounds + 1 } else { 0 };
            if !self.heap.is_stale || quiet_rounds == 2 || !self.spend(0) {
                return ways;
            }
        }
        self.found.gaps.extend((quiet_rounds == 0).then_some(Gap::TooComplex));
        ways
    }

    fn round(&mut self, activity: Object) -> Ways {
        let program = self.program;
        let this = self.values.one(Atom::Object(activity));
        let named = |method: &Method| program.text(method.signature.name);
        let constructors =
            program.class(activity.class).into_iter().flat_map(|class| &class.methods);
        let constructor = constructors.filter(|method| {
            named(method) == "<init>" && program.prototype(method.signature).parameters.is_empty()
        });
        let mut entries: Vec<_> =
            constructor.chain(&*self.index.callbacks(activity.class)).copied().collect();
        let rank = |method: &Method| START.iter().position(|name| *name == named(method));
        entries.sort_by_key(|method| rank(method).unwrap_or(START.len()));
        let [mut start, mut later, mut again] = <[Ways; 3]>::default();
        for entry in entries {
            if named(&entry) == "onNewIntent" {
                let intent = self.values.one(Atom::Intent);
                again.or(&self.enter(entry, vec![this, intent], 0).ways);
            } else if rank(&entry).is_some() {
                start.then(&self.enter(entry, vec![this], 0).ways);
            } else {
                later.or(&self.enter(entry, vec![this], 0).ways);
            }
        }
        let mut heard = BTreeSet::from([activity]);
        while self.spend(self.listeners.len()) {
            let waiting: Vec<_> = self.listeners.difference(&heard).copied().collect();
            if waiting.is_empty() {
                break;
            }
            for listener in waiting {
                heard.insert(listener);
                later.or(&self.call_back(listener));
            }
        }
        start.then(&later);
        start.or(&again);
        start
    }
}
