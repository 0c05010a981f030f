//! The part of the map that one shard adds.

use fnv::FnvHashSet;
use tandem_shared::ids::{ActionId, ScreenId, StateId};
use tandem_shared::kinds::explore::map::{AppMap, MapScreen, State, Way};

/// Notes what nobody has reported yet.
#[derive(Default)]
pub(crate) struct Journal {
    pub map: AppMap,
    screens: FnvHashSet<ScreenId>,
    states: FnvHashSet<StateId>,
    ways: FnvHashSet<(StateId, ActionId)>,
}

impl Journal {
    /// `told` has been reported by other shards.
    pub(crate) fn knowing(told: &AppMap) -> Self {
        Self {
            map: AppMap::default(),
            screens: told.screens.keys().copied().collect(),
            states: told.states.keys().copied().collect(),
            ways: told.ways.iter().map(|way| (way.from, way.key)).collect(),
        }
    }

    /// Says whether the screen is new.
    pub fn state(
        &mut self,
        id: StateId,
        state: &State,
        describe: impl FnOnce() -> MapScreen,
    ) -> bool {
        if self.states.insert(id) {
            self.map.states.insert(id, state.clone());
        }
        let is_new = self.screens.insert(state.screen);
        self.map.screens.extend(is_new.then(|| (state.screen, describe())));
        is_new
    }

    /// Only an action's first outcome is kept, and any that found something or led to a new screen.
    pub fn way(&mut self, way: Way, is_to_new_screen: bool) {
        if self.ways.insert((way.from, way.key)) || way.found || is_to_new_screen {
            self.map.ways.insert(way);
        }
    }
}
