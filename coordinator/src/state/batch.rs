//! Packs writes into transactions that etcd will take.

use std::collections::BTreeMap;

use super::Write;

/// etcd takes 128 operations, and one is needed to number the batch.
pub(crate) const MAX_WRITES: usize = 127;
/// etcd takes 1.5 MiB. The rest is room for key prefixes and framing.
pub const MAX_BYTES: usize = 1200 << 10;

/// Writes to make at once. It touches no key twice, which etcd would refuse.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// None deletes the key.
    keys: BTreeMap<String, Option<Vec<u8>>>,
    prefixes: Vec<String>,
    bytes: usize,
}

fn weight(key: &str, value: Option<&Vec<u8>>) -> usize {
    key.len() + value.map_or(0, Vec::len)
}

impl Batch {
    pub fn len(&self) -> usize {
        self.keys.len() + self.prefixes.len()
    }

    #[cfg(feature = "etcd")]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether all of `writes` can be added. An empty batch takes anything.
    pub(crate) fn has_room_for(&self, writes: &[Write]) -> bool {
        let (mut count, mut bytes) = (self.len(), self.bytes);
        for write in writes {
            let (key, value) = match write {
                Write::Put(key, value) => (key, Some(value)),
                Write::Delete(key) | Write::DeletePrefix(key) => (key, None),
            };
            if self.prefixes.iter().any(|prefix| key.starts_with(prefix)) {
                return false;
            }
            count += usize::from(
                matches!(write, Write::DeletePrefix(_)) || !self.keys.contains_key(key),
            );
            bytes += weight(key, value);
        }
        self.is_empty() || (count <= MAX_WRITES && bytes <= MAX_BYTES)
    }

    /// Adds writes, which replace earlier ones to the same keys.
    pub fn add(&mut self, writes: Vec<Write>) {
        for write in writes {
            match write {
                Write::Put(key, value) => self.set(key, Some(value)),
                Write::Delete(key) => self.set(key, None),
                Write::DeletePrefix(prefix) => {
                    self.keys.retain(|key, _| !key.starts_with(&prefix));
                    self.bytes += prefix.len();
                    self.prefixes.push(prefix);
                }
            }
        }
    }

    fn set(&mut self, key: String, value: Option<Vec<u8>>) {
        self.bytes += weight(&key, value.as_ref());
        self.bytes -= self.keys.get(&key).map_or(0, |old| weight(&key, old.as_ref()));
        self.keys.insert(key, value);
    }

    pub(crate) fn into_writes(self) -> impl Iterator<Item = Write> {
        let keys = self.keys.into_iter().map(|(key, value)| match value {
            Some(value) => Write::Put(key, value),
            None => Write::Delete(key),
        });
        self.prefixes.into_iter().map(Write::DeletePrefix).chain(keys)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn apply(state: &mut BTreeMap<String, Vec<u8>>, write: Write) {
        match write {
            Write::Put(key, value) => drop(state.insert(key, value)),
            Write::Delete(key) => drop(state.remove(&key)),
            Write::DeletePrefix(prefix) => state.retain(|key, _| !key.starts_with(&prefix)),
        }
    }

    fn any_write() -> impl Strategy<Value = Write> {
        let key = || (0..20, 0..20).prop_map(|(folder, name)| format!("{folder}/{name}"));
        let size = prop_oneof![30 => 0..10_usize, 1 => Just(MAX_BYTES / 5)];
        prop_oneof![
            200 => (key(), any::<u8>(), size).prop_map(|(key, byte, size)| Write::Put(key, vec![byte; size])),
            40 => key().prop_map(Write::Delete),
            1 => (0..20).prop_map(|folder| Write::DeletePrefix(format!("{folder}/"))),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 40,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn batches_keep_the_meaning_and_the_limits(writes in prop::collection::vec(any_write(), 500)) {
            let (mut expected, mut batches) = (BTreeMap::new(), vec![Batch::default()]);
            for write in writes {
                apply(&mut expected, write.clone());
                if !batches.last().unwrap().has_room_for(std::slice::from_ref(&write)) {
                    batches.push(Batch::default());
                }
                batches.last_mut().unwrap().add(vec![write]);
            }
            let mut actual = BTreeMap::new();
            for batch in batches {
                let bytes: usize = batch.keys.iter().map(|(key, value)| weight(key, value.as_ref())).sum();
                prop_assert!(batch.len() <= MAX_WRITES && bytes <= MAX_BYTES);
                // Backwards, since the order within a batch must not matter.
                let writes: Vec<_> = batch.into_writes().collect();
                writes.into_iter().rev().for_each(|write| apply(&mut actual, write));
            }
            prop_assert!(actual == expected);
        }
    }
}
