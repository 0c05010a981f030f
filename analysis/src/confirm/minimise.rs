//! Delta debugging, as a machine that proposes scripts and is told how they fared.

use std::{collections::HashSet, hash::Hash};

/// Shrinks a script until no single step, and no two neighbours, can go.
#[derive(Debug)]
pub struct Minimiser<T> {
    best: Vec<T>,
    /// The cuts still to try on `best`, last first.
    cuts: Vec<Vec<usize>>,
    failed: HashSet<Vec<T>>,
}

impl<T: Clone + Eq + Hash> Minimiser<T> {
    /// Starts from a script that shows the defect at its last step and not before. So must every
    /// script that is accepted, which is why the last steps alone are never cut.
    pub fn new(script: Vec<T>) -> Self {
        Self { cuts: cuts(script.len()), best: script, failed: HashSet::new() }
    }

    /// The next script to try, or none when [`Self::best`] is minimal. It counts as failed unless
    /// [`Self::accept`] is called.
    pub(crate) fn propose(&mut self) -> Option<Vec<T>> {
        loop {
            let cut = self.cuts.pop()?;
            let kept = self.best.iter().enumerate().filter(|(at, _)| !cut.contains(at));
            let candidate: Vec<_> = kept.map(|(_, step)| step.clone()).collect();
            if self.failed.insert(candidate.clone()) {
                return Some(candidate);
            }
        }
    }

    /// Takes a shorter script that showed the defect: the one proposed, or as much of it as was needed.
    pub fn accept(&mut self, script: Vec<T>) {
        if script.len() < self.best.len() {
            let from = self.best.iter().zip(&script).take_while(|(old, new)| old == new).count();
            self.cuts = cuts(script.len());
            // Single steps before this cut have just failed, so they wait until the rest is tried.
            let singles = self.cuts.iter().filter(|cut| cut.len() == 1).count();
            let first_single = self.cuts.iter().position(|cut| cut.len() == 1).unwrap_or(0);
            self.cuts[first_single..first_single + singles].rotate_right(from.min(singles));
            self.best = script;
        }
    }

    /// The shortest script so far.
    pub fn best(&self) -> &[T] {
        &self.best
    }
}

/// Halves, quarters and so on down to single steps; then twos and threes close together, since
/// opening a screen and leaving it can only go together. Reversed, to be popped.
fn cuts(length: usize) -> Vec<Vec<usize>> {
    /// Smaller chunks mostly hold a step that is needed, and single steps are tried anyway.
    const SMALLEST_CHUNK: usize = 4;
    let last = length.saturating_sub(1);
    let sizes = std::iter::successors(Some(last / 2), |size| Some(size / 2));
    let chunks = sizes
        .take_while(|&size| size >= SMALLEST_CHUNK)
        .chain([1])
        .flat_map(|size| (0..last).step_by(size).map(move |start| start..last.min(start + size)));
    let shapes: [&[usize]; 3] = [&[0, 1], &[0, 2], &[0, 1, 2]];
    let neighbours = shapes.into_iter().flat_map(|shape| {
        (0..last).map(move |start| shape.iter().map(|at| start + at).collect::<Vec<_>>())
    });
    let mut cuts: Vec<_> = chunks
        .map(Vec::from_iter)
        .chain(neighbours.filter(|cut| cut.iter().all(|&at| at < last)))
        .collect();
    cuts.reverse();
    cuts
}

/// The positions of a walk that are left when every detour is cut out: a step from `places[i]` leads
/// to `places[i + 1]`. Steps for which `keep` holds stay, with the way to them.
pub(crate) fn without_detours<P: PartialEq>(
    places: &[P],
    keep: impl Fn(usize) -> bool,
) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    let mut fixed = 0;
    for step in 0..places.len().saturating_sub(1) {
        kept.push(step);
        if keep(step) {
            fixed = kept.len();
        } else if let Some(back) =
            kept[fixed..].iter().position(|&from| places[from] == places[step + 1])
        {
            kept.truncate(fixed + back);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn minimise(script: Vec<u8>, shows: impl Fn(&[u8]) -> bool) -> Vec<u8> {
        let play = |script: Vec<u8>| {
            (1..=script.len()).map(|end| script[..end].to_vec()).find(|start| shows(start))
        };
        let mut minimiser = Minimiser::new(play(script).unwrap());
        while let Some(candidate) = minimiser.propose() {
            play(candidate).into_iter().for_each(|shorter| minimiser.accept(shorter));
        }
        minimiser.best().to_vec()
    }

    #[test]
    fn steps_that_can_only_go_together_go() {
        let balanced = |script: &[u8]| {
            let count = |step| script.iter().filter(|&&other| other == step).count();
            count(b'(') == count(b')') && count(b'a') == 1 && count(b'z') == 1
        };
        assert_eq!(minimise(b"a()z".to_vec(), balanced), b"az");
    }

    #[test]
    fn a_detour_is_cut_unless_it_holds_a_step_to_keep() {
        let places = ["home", "list", "item", "list", "form", "done"];
        assert_eq!(without_detours(&places, |_| false), [0, 3, 4]);
        assert_eq!(without_detours(&places, |step| step == 1), [0, 1, 2, 3, 4]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn exactly_the_needed_steps_are_left(needed in proptest::collection::btree_set(0..40u8, 1..6)) {
            let left = minimise((0..40).collect(), |script| needed.iter().all(|step| script.contains(step)));
            prop_assert_eq!(left, needed.into_iter().collect::<Vec<_>>());
        }

        #[test]
        fn no_single_step_can_go_whatever_the_defect(script in proptest::collection::vec(0..9u8, 2..20), modulus in 2..6u32) {
            let sum = |script: &[u8]| script.iter().map(|&step| u32::from(step)).sum::<u32>() % modulus;
            let shows = |candidate: &[u8]| !candidate.is_empty() && sum(candidate) == sum(&script);
            let left = minimise(script.clone(), shows);
            prop_assert!(shows(&left));
            for step in 0..left.len() {
                prop_assert!(!shows(&[&left[..step], &left[step + 1..]].concat()));
            }
        }

        #[test]
        fn a_walk_without_detours_is_still_a_walk_to_the_same_place(places in proptest::collection::vec(0..5u8, 1..30)) {
            let mut at = places[0];
            for step in without_detours(&places, |step| step % 7 == 6) {
                prop_assert_eq!(places[step], at);
                at = places[step + 1];
            }
            prop_assert_eq!(Some(&at), places.last());
        }
    }
}
