//! A bug's automaton, determinised by subset construction.

use std::collections::{BTreeSet, HashMap, VecDeque};

use tandem_shared::kinds::benchmark::State;

use super::event::EventId;

const MAX_DRAWN_STATES: usize = 128;
const MAX_TRANSITIONS: usize = 4096;
const MAX_EVENTS: usize = 64;
/// Subset construction can double the states with each one drawn.
const MAX_STATES: usize = 4096;

/// Why an automaton cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AutomatonError {
    #[error("it is not well-formed XML: {0}")]
    Xml(String),
    #[error("it is not a JFLAP finite automaton, whose `type` is `fa`")]
    NotFinite,
    #[error("two states have the id `{0}`")]
    RepeatedState(String),
    #[error("a transition names the state `{0}`, which does not exist")]
    UnknownState(String),
    #[error("a transition reads `{0}`; give each transition one event, a number or a letter")]
    Label(String),
    #[error("it has {0} initial states; mark exactly one")]
    Initial(usize),
    #[error("no events lead from its initial state to a final one")]
    Unreachable,
    #[error("it accepts before any event has happened")]
    AcceptsAtOnce,
    #[error("it has more than {limit} {what}, which is the limit")]
    TooLarge { what: &'static str, limit: usize },
}

/// A move of the automaton as drawn.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub event: Option<EventId>,
}

/// Drawn states, a bit each.
type Set = u128;

fn members(set: Set) -> impl Iterator<Item = usize> {
    (0..MAX_DRAWN_STATES).filter(move |state| set >> state & 1 == 1)
}

/// A state after determinisation.
#[derive(Debug)]
pub(super) struct Subset {
    set: Set,
    pub distance: Option<u32>,
    /// By position in the alphabet. None is a mismatch.
    pub next: Vec<Option<usize>>,
}

impl Subset {
    pub fn holds(&self, drawn: usize) -> bool {
        self.set >> drawn & 1 == 1
    }
}

#[derive(Debug)]
pub(super) struct Automaton {
    pub drawn: Vec<State>,
    pub edges: Vec<Edge>,
    /// Sorted.
    pub alphabet: Vec<EventId>,
    /// The start is first.
    pub states: Vec<Subset>,
}

impl Automaton {
    pub fn new(mut drawn: Vec<State>, edges: Vec<Edge>) -> Result<Self, AutomatonError> {
        let alphabet = Vec::from_iter(BTreeSet::from_iter(edges.iter().filter_map(|it| it.event)));
        within(drawn.len(), MAX_DRAWN_STATES, "states")?;
        within(edges.len(), MAX_TRANSITIONS, "transitions")?;
        within(alphabet.len(), MAX_EVENTS, "events")?;
        let initial: Vec<_> = (0..drawn.len()).filter(|&state| drawn[state].initial).collect();
        let [initial] = initial[..] else { return Err(AutomatonError::Initial(initial.len())) };
        measure(&mut drawn, &edges);
        match drawn[initial].distance {
            None => return Err(AutomatonError::Unreachable),
            Some(0) => return Err(AutomatonError::AcceptsAtOnce),
            Some(_) => {}
        }
        let mut automaton = Self { drawn, edges, alphabet, states: Vec::new() };
        automaton.determinise(initial)?;
        Ok(automaton)
    }

    pub fn position(&self, event: EventId) -> Option<usize> {
        self.alphabet.binary_search(&event).ok()
    }

    /// Every `(a, b)` that can happen one after the other, by position in the alphabet.
    pub fn pairs(&self) -> BTreeSet<(usize, usize)> {
        let moves = |state: usize| {
            let next = self.states[state].next.iter().enumerate();
            next.filter_map(|(event, to)| Some((event, (*to)?)))
        };
        let arrivals: BTreeSet<_> = (0..self.states.len()).flat_map(moves).collect();
        arrivals.into_iter().flat_map(|(a, state)| moves(state).map(move |(b, _)| (a, b))).collect()
    }

    /// The events that lead closer to the bug from `state`, each with where it leads.
    pub fn closer(&self, state: usize) -> impl Iterator<Item = (usize, usize)> {
        let Subset { distance, next, .. } = &self.states[state];
        let wanted = distance.and_then(|distance| distance.checked_sub(1));
        let moves = next.iter().enumerate().filter_map(|(event, to)| Some((event, (*to)?)));
        moves.filter(move |&(_, to)| wanted.is_some() && self.states[to].distance == wanted)
    }

    fn determinise(&mut self, initial: usize) -> Result<(), AutomatonError> {
        let closures = closures(self.drawn.len(), &self.edges);
        let mut steps = vec![vec![0; self.alphabet.len()]; self.drawn.len()];
        for edge in &self.edges {
            if let Some(event) = edge.event.and_then(|event| self.position(event)) {
                steps[edge.from][event] |= closures[edge.to];
            }
        }
        let mut sets = vec![closures[initial]];
        let mut numbers = HashMap::from([(sets[0], 0)]);
        while let Some(&set) = sets.get(self.states.len()) {
            let mut targets: Vec<Set> = vec![0; self.alphabet.len()];
            for state in members(set) {
                targets.iter_mut().zip(&steps[state]).for_each(|(target, step)| *target |= step);
            }
            let number = |target: Set| {
                (target != 0).then(|| {
                    *numbers.entry(target).or_insert_with(|| {
                        sets.push(target);
                        sets.len() - 1
                    })
                })
            };
            let next = targets.into_iter().map(number).collect();
            within(sets.len(), MAX_STATES, "states once it is made deterministic")?;
            let distance = members(set).filter_map(|state| self.drawn[state].distance).min();
            self.states.push(Subset { set, distance, next });
        }
        Ok(())
    }
}

fn within(count: usize, limit: usize, what: &'static str) -> Result<(), AutomatonError> {
    if count > limit { Err(AutomatonError::TooLarge { what, limit }) } else { Ok(()) }
}

/// For each state, those that it reaches without an event.
fn closures(states: usize, edges: &[Edge]) -> Vec<Set> {
    let mut closures: Vec<Set> = (0..states).map(|state| 1 << state).collect();
    for edge in edges.iter().filter(|edge| edge.event.is_none()) {
        closures[edge.from] |= 1 << edge.to;
    }
    for via in 0..states {
        let beyond = closures[via];
        closures.iter_mut().filter(|set| **set >> via & 1 == 1).for_each(|set| *set |= beyond);
    }
    closures
}

/// Gives each state its distance, searching backwards from the final ones.
fn measure(states: &mut [State], edges: &[Edge]) {
    let accepting = (0..states.len()).filter(|&state| states[state].accepting);
    let mut queue: VecDeque<_> = accepting.map(|state| (state, 0)).collect();
    while let Some((state, distance)) = queue.pop_front() {
        if states[state].distance.is_some() {
            continue;
        }
        states[state].distance = Some(distance);
        for edge in edges.iter().filter(|edge| edge.to == state) {
            match edge.event {
                None => queue.push_front((edge.from, distance)),
                Some(_) => queue.push_back((edge.from, distance + 1)),
            }
        }
    }
}
