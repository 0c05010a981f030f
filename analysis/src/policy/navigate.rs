//! The shortest ways through a graph of states.

use std::hash::Hash;

use fnv::FnvHashSet;

/// A state that a [`Search`] has got to.
#[derive(Clone, Copy)]
pub(crate) struct Reached<S> {
    pub state: S,
    pub distance: u32,
    position: usize,
}

/// The position of the state before, and the label of the way from it. The start has none.
type Origin<L> = Option<(usize, L)>;

/// Gives the states that can be reached from one, nearest first. `ways` gives the ways out of a
/// state, each as a label and its end.
pub(crate) struct Search<S, L, F> {
    ways: F,
    reached: Vec<(Reached<S>, Origin<L>)>,
    given: usize,
    seen: FnvHashSet<S>,
}

impl<S: Copy + Eq + Hash, L: Copy, I: IntoIterator<Item = (L, S)>, F: Fn(S) -> I> Search<S, L, F> {
    pub fn new(from: S, ways: F) -> Self {
        let reached = vec![(Reached { state: from, distance: 0, position: 0 }, None)];
        Self { ways, reached, given: 0, seen: FnvHashSet::from_iter([from]) }
    }

    /// The ways to take, in order, each with its end.
    pub fn route(&self, to: Reached<S>) -> Vec<(L, S)> {
        let mut route = Vec::new();
        let mut position = to.position;
        while let (reached, Some((before, label))) = self.reached[position] {
            route.push((label, reached.state));
            position = before;
        }
        route.reverse();
        route
    }
}

impl<S: Copy + Eq + Hash, L: Copy, I: IntoIterator<Item = (L, S)>, F: Fn(S) -> I> Iterator
    for Search<S, L, F>
{
    type Item = Reached<S>;

    fn next(&mut self) -> Option<Reached<S>> {
        let (from, _) = *self.reached.get(self.given)?;
        self.given += 1;
        for (label, state) in (self.ways)(from.state) {
            if self.seen.insert(state) {
                let position = self.reached.len();
                let reached = Reached { state, distance: from.distance + 1, position };
                self.reached.push((reached, Some((from.position, label))));
            }
        }
        Some(from)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_route_is_a_walk_and_none_is_shorter(edges in vec((0..12u64, 0..12u64), 0..40)) {
            let out = |state| edges.iter().filter(move |edge| edge.0 == state).map(|&edge| (edge, edge.1));
            let mut search = Search::new(0, out);
            let all: Vec<_> = search.by_ref().collect();
            let distance = |state| all.iter().find(|one| one.state == state).map(|one| one.distance);
            for &reached in &all {
                let route = search.route(reached);
                prop_assert_eq!(route.len() as u32, reached.distance);
                let end = route.iter().try_fold(0, |at, (edge, to)| (edge.0 == at).then_some(*to));
                prop_assert_eq!(end, Some(reached.state));
                for (_, next) in out(reached.state) {
                    prop_assert!(distance(next).is_some_and(|far| far <= reached.distance + 1));
                }
            }
        }
    }
}
