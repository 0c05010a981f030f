//! The part of the map that one shard adds.

use fnv::FnvHashSet;
use tandem_shared::kinds::explore::map::{AppMap, MapScreen, State, Way};

/// Notes what nobody has reported yet.
#[derive(Default)]
pub(super) struct Journal {
    pub map: AppMap,
    screens: FnvHashSet<u64>,
    states: FnvHashSet<u64>,
    ways: FnvHashSet<(u64, u64)>,
}

impl Journal {
    /// `told` has been reported by other shards.
    pub fn knowing(told: &AppMap) -> Self {
        Self {
            map: AppMap::default(),
            screens: told.screens.keys().copied().collect(),
            states: told.states.keys().copied().collect(),
            ways: told.ways.iter().map(|way| (way.from, way.key)).collect(),
        }
    }

    /// Says whether the screen is new.
    pub fn state(&mut self, id: u64, state: &State, describe: impl FnOnce() -> MapScreen) -> bool {
        if self.states.insert(id) {
            self.map.states.insert(id, state.clone());
        }
        let is_new = self.screens.insert(state.screen);
        self.map.screens.extend(is_new.then(|| (state.screen, describe())));
        is_new
    }

    /// Only an offer's first outcome is kept, and any that found something or led to a new screen.
    pub fn way(&mut self, way: Way, is_to_new_screen: bool) {
        if self.ways.insert((way.from, way.key)) || way.found || is_to_new_screen {
            self.map.ways.insert(way);
        }
    }
}
