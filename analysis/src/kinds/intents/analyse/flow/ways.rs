//! Which inputs meet on a way through some code.

/// More ways than this are merged, which can only make more inputs meet.
const MAX_WAYS: usize = 24;

/// The largest sets of inputs, each as bits. No sets at all means that nothing is read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Ways(Vec<u128>);

impl Ways {
    pub const NONE: Self = Self(Vec::new());
    /// How many inputs can be told apart.
    pub(crate) const INPUTS: u32 = u128::BITS;

    pub fn reading(input: u32) -> Self {
        Self(Vec::from_iter(1u128.checked_shl(input)))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn sets(&self) -> impl Iterator<Item = impl Iterator<Item = u32>> {
        self.0.iter().map(|set| (0..Self::INPUTS).filter(move |input| set >> input & 1 == 1))
    }

    fn add(&mut self, mut set: u128) -> bool {
        if self.0.iter().any(|known| set & !known == 0) {
            return false;
        }
        self.0.retain(|known| known & !set != 0);
        if self.0.len() == MAX_WAYS {
            set |= self.0.iter().min_by_key(|known| (*known ^ set).count_ones()).unwrap_or(&0);
            self.0.retain(|known| known & !set != 0);
        }
        self.0.push(set);
        true
    }

    /// Takes one of these ways or one of `other`. True if that is anything new.
    pub fn or(&mut self, other: &Self) -> bool {
        other.0.iter().fold(false, |changed, set| self.add(*set) | changed)
    }

    /// Takes one of these ways and then one of `next`.
    pub fn then(&mut self, next: &Self) {
        if self.0.is_empty() {
            self.0.clone_from(&next.0);
        } else if !next.0.is_empty() {
            for first in std::mem::take(&mut self.0) {
                next.0.iter().for_each(|second| _ = self.add(first | second));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn inputs_that_met_are_never_parted(
            choices in prop::collection::vec(prop::collection::vec(0..40u32, 1..5), 1..5),
        ) {
            let (mut ways, mut every) = (Ways::default(), vec![0u128]);
            for choice in &choices {
                let mut step = Ways::default();
                choice.iter().for_each(|input| _ = step.or(&Ways::reading(*input)));
                ways.then(&step);
                every = every.iter().flat_map(|set| choice.iter().map(move |input| set | 1 << input)).collect();
            }
            prop_assert!(ways.len() <= MAX_WAYS);
            prop_assert!(every.iter().all(|set| ways.0.iter().any(|way| set & !way == 0)));
            prop_assert!(every.len() > MAX_WAYS || ways.0.iter().all(|way| every.contains(way)));
        }
    }
}
