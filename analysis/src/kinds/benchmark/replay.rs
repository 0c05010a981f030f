//! Follows logged events through an automaton, and counts.

use std::collections::{BTreeMap, BTreeSet};

use tandem_shared::kinds::benchmark::{Path, Run};

use super::{
    automaton::{Automaton, Edge},
    event::EventId,
};

const START: usize = 0;

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    first_s: Option<i64>,
}

impl Tally {
    fn add(&mut self, second: i64) {
        self.count += 1;
        self.first_s.get_or_insert(second);
    }
}

pub(super) struct Replay<'a> {
    automaton: &'a Automaton,
    state: usize,
    previous: Option<usize>,
    /// These three are by position in the alphabet.
    events: Vec<Tally>,
    warnings: Vec<u64>,
    successions: Vec<Vec<u64>>,
    /// These two are by state; the second has a bit for each event that left it.
    arrivals: Vec<Tally>,
    departures: Vec<u64>,
}

impl<'a> Replay<'a> {
    pub fn new(automaton: &'a Automaton) -> Self {
        let (events, states) = (automaton.alphabet.len(), automaton.states.len());
        let mut arrivals = vec![Tally::default(); states];
        arrivals[START].count = 1;
        Self {
            automaton,
            state: START,
            previous: None,
            events: vec![Tally::default(); events],
            warnings: vec![0; events],
            successions: vec![vec![0; events]; events],
            arrivals,
            departures: vec![0; states],
        }
    }

    pub fn event(&mut self, id: EventId, second: i64) {
        let Some(event) = self.automaton.position(id) else { return };
        self.events[event].add(second);
        if let Some(previous) = self.previous.replace(event) {
            self.successions[previous][event] += 1;
        }
        // An event that does not fit here may begin another try.
        let states = &self.automaton.states;
        let step = |from: usize| Some((from, states[from].next[event]?));
        let Some((from, to)) = step(self.state).or_else(|| step(START)) else {
            self.state = START;
            return;
        };
        self.departures[from] |= 1 << event;
        self.arrivals[to].add(second);
        self.state = to;
        if states[to].distance == Some(0) {
            (self.state, self.previous) = (START, None);
        }
    }

    pub fn warning(&mut self, id: EventId) {
        if let Some(event) = self.automaton.position(id) {
            self.warnings[event] += 1;
        }
    }

    /// The part of a run's figures that comes from the automaton.
    pub fn figures(&self) -> Run {
        let Automaton { alphabet, states, .. } = self.automaton;
        let name = |event: usize| alphabet[event].to_string();
        let names = || (0..alphabet.len()).map(name);
        let pairs = self.automaton.pairs().into_iter();
        let pairs =
            pairs.map(|(a, b)| (format!("{},{}", name(a), name(b)), self.successions[a][b]));
        let (covered, missed): (Vec<_>, Vec<_>) = pairs.partition(|(_, count)| *count > 0);

        let visited: Vec<_> = (0..states.len()).filter(|&it| self.arrivals[it].count > 0).collect();
        let mut distance_counts = BTreeMap::<u32, u64>::new();
        for &state in &visited {
            if let Some(distance) = states[state].distance {
                *distance_counts.entry(distance).or_default() += self.arrivals[state].count;
            }
        }
        let min_distance = distance_counts.keys().next().copied();
        let closest: Vec<_> =
            visited.iter().copied().filter(|&it| states[it].distance == min_distance).collect();
        let next = closest.iter().flat_map(|&state| self.automaton.closer(state));
        let next: BTreeSet<_> = next.collect();
        let way = std::iter::successors(next.first().copied(), |&(_, state)| {
            self.automaton.closer(state).next()
        });
        let advanced = min_distance < states[START].distance;
        let closest_s = closest.iter().filter_map(|&state| self.arrivals[state].first_s).min();
        let next_events: BTreeSet<_> = next.iter().map(|&(event, _)| event).collect();
        Run {
            events_covered: self.events.iter().filter(|event| event.count > 0).count(),
            events_total: alphabet.len(),
            pairs_covered: covered.len(),
            pairs_total: covered.len() + missed.len(),
            min_distance,
            start_distance: states[START].distance,
            event_counts: names().zip(self.events.iter().map(|event| event.count)).collect(),
            warning_counts: names().zip(self.warnings.iter().copied()).collect(),
            first_hit_s: names().zip(self.events.iter().map(|event| event.first_s)).collect(),
            pair_counts: covered.into_iter().collect(),
            distance_counts: distance_counts.iter().map(|(to, n)| (to.to_string(), *n)).collect(),
            closest_s: closest_s.filter(|_| advanced),
            missed_pairs: missed.into_iter().map(|(pair, _)| pair).collect(),
            next_events: next_events.into_iter().map(name).collect(),
            still_needed: way.map(|(event, _)| name(event)).collect(),
            path: self.path(&visited, &closest, min_distance),
            ..Run::default()
        }
    }

    /// The same journey in the automaton as it was drawn.
    fn path(&self, visited: &[usize], closest: &[usize], min_distance: Option<u32>) -> Path {
        let Automaton { drawn, edges, states, .. } = self.automaton;
        let among = |subsets: &[usize], drawn| subsets.iter().any(|&it| states[it].holds(drawn));
        let reached: Vec<_> = (0..drawn.len()).filter(|&state| among(visited, state)).collect();
        let taken = |edge: &Edge| match edge.event.and_then(|id| self.automaton.position(id)) {
            None => reached.contains(&edge.from),
            Some(event) => (visited.iter())
                .any(|&it| states[it].holds(edge.from) && self.departures[it] >> event & 1 == 1),
        };
        let needed = |edge: &Edge| {
            edge.event.is_some()
                && drawn[edge.to].distance.map(|distance| distance + 1) == min_distance
                && among(closest, edge.from)
        };
        Path {
            taken: (0..edges.len()).filter(|&edge| taken(&edges[edge])).collect(),
            needed: (0..edges.len()).filter(|&edge| needed(&edges[edge])).collect(),
            reached,
        }
    }
}
