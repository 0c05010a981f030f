//! An app's states, what has been tried in each, and where it led.

use std::collections::BTreeSet;

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::{
    ids::{ActionId, LayoutId, ScreenId, StateId, WidgetId},
    kinds::explore::map::{ActionCandidate, AppMap, State},
};

use crate::text::join;

/// A model starts afresh at this size, so that an app without end cannot fill the memory.
const MAX_ENTRIES: usize = 200_000;
/// What is left of a button's prior while nothing on its form is filled in.
pub(super) const UNREADY: f32 = 0.3;
/// An action that stays on its screen counts as this much of a try, as its form may not be filled in yet.
const STAYING: f32 = 0.3;
/// An action that leads where another of its family has led, as rows of a list do, counts as this many.
const REPEATING: f32 = 2.0;

struct Way {
    key: ActionId,
    to: StateId,
}

/// What the first tries of some candidates came to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Yield {
    pub tries: f32,
    pub finds: f32,
}

/// What is known of an app's screens and of the ways between them.
#[derive(Default)]
pub(crate) struct AppModel {
    states: FnvHashMap<StateId, State>,
    ways: FnvHashMap<StateId, Vec<Way>>,
    /// By key: where it led when it left its screen, from whichever state of that.
    exits: FnvHashMap<ActionId, StateId>,
    /// How often each key, or each injection in each state, was tried under each strategy.
    tries: FnvHashMap<u64, u16>,
    /// By widget, by family and by the layout that they were tried in.
    yields: FnvHashMap<u64, Yield>,
    /// The layouts that each family has led to, joined with it.
    ends: FnvHashSet<u64>,
    /// Widgets, each joined with a screen that it has left or a layout in which it found nothing.
    spent: FnvHashSet<u64>,
    /// The actions whose last try ran new code.
    fruitful: FnvHashSet<ActionId>,
    /// By widget: how often in a row it has run no new code, in whichever state.
    idle: FnvHashMap<WidgetId, f32>,
    /// Every layout and widget.
    familiar: FnvHashSet<u64>,
    /// How many states each screen has.
    variants: FnvHashMap<ScreenId, u32>,
    /// The screens that this campaign has been on.
    visited: FnvHashSet<ScreenId>,
    /// The states that other devices told of.
    told: FnvHashSet<StateId>,
}

impl AppModel {
    fn insert(&mut self, from: StateId, way: Way) {
        let ways = self.ways.entry(from).or_default();
        ways.retain(|other| other.key != way.key);
        ways.push(way);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.tries.len() + self.states.len() * 20 > MAX_ENTRIES
    }

    pub(crate) fn state(&self, id: StateId) -> Option<&State> {
        self.states.get(&id)
    }

    pub(crate) fn screen(&self, state: StateId) -> Option<ScreenId> {
        self.state(state).map(|state| state.screen)
    }

    pub(crate) fn candidates(&self, state: StateId) -> &[ActionCandidate] {
        self.state(state).map_or(&[], |state| &state.candidates)
    }

    pub(crate) fn variants(&self, screen: ScreenId) -> u32 {
        self.variants.get(&screen).copied().unwrap_or(0)
    }

    /// Where `key` last led from this very state.
    pub(crate) fn way(&self, from: StateId, key: ActionId) -> Option<StateId> {
        self.ways.get(&from)?.iter().find(|way| way.key == key).map(|way| way.to)
    }

    /// The same, or else where it led from another state of the screen.
    pub(crate) fn likely_way(&self, from: StateId, key: ActionId) -> Option<StateId> {
        self.way(from, key).or_else(|| self.exits.get(&key).copied())
    }

    pub(crate) fn tries(&self, counter: u64) -> u16 {
        self.tries.get(&counter).copied().unwrap_or(0)
    }

    pub(crate) fn raise(&mut self, counter: u64, by: u16) {
        let tries = self.tries.entry(counter).or_default();
        *tries = tries.saturating_add(by);
    }

    /// Every counter that has been raised.
    pub(crate) fn all_tries(&self) -> impl Iterator<Item = (u64, u16)> {
        self.tries.iter().map(|(&counter, &tries)| (counter, tries))
    }

    /// Takes back one try.
    pub(crate) fn lower(&mut self, counter: u64) {
        self.tries.entry(counter).and_modify(|tries| *tries = tries.saturating_sub(1));
    }

    pub(crate) fn yield_of(&self, group: u64) -> Yield {
        self.yields.get(&group).copied().unwrap_or_default()
    }

    /// Whether a widget has shown what it does in a state much like this one.
    pub(crate) fn is_spent(&self, state: StateId, widget: WidgetId) -> bool {
        let places =
            self.state(state).into_iter().flat_map(|state| [state.screen.0, state.layout.0]);
        places.into_iter().any(|place| self.spent.contains(&join(place, widget.0)))
    }

    pub(crate) fn has_visited(&self, screen: ScreenId) -> bool {
        self.visited.contains(&screen)
    }

    pub(crate) fn was_told_of(&self, state: StateId) -> bool {
        self.told.contains(&state)
    }

    /// The device is in this state. Says whether it is unlike all that was known.
    pub(crate) fn see(&mut self, id: StateId, state: State) -> bool {
        let is_new_screen = self.variants(state.screen) == 0;
        self.visited.insert(state.screen);
        let is_new_layout = self.familiar.insert(state.layout.0);
        let mut has_new_widget = false;
        for candidate in &state.candidates {
            has_new_widget |= self.familiar.insert(candidate.widget.0);
        }
        let screen = state.screen;
        if self.states.insert(id, state).is_none() {
            *self.variants.entry(screen).or_default() += 1;
        }
        is_new_layout || (is_new_screen && has_new_widget)
    }

    /// Whether another of the family of `key` has led to a screen of this layout.
    pub(crate) fn is_usual_end(&self, from: StateId, key: ActionId, layout: LayoutId) -> bool {
        let candidate = self.candidates(from).iter().find(|candidate| candidate.key == key);
        candidate.is_some_and(|candidate| self.ends.contains(&join(candidate.family.0, layout.0)))
    }

    /// `key` led from one state to another, or to a crash. `found` if that was anything new.
    pub(crate) fn link(&mut self, from: StateId, key: ActionId, to: Option<StateId>, found: bool) {
        let is_first = self.likely_way(from, key).is_none();
        let screen = self.screen(from);
        let has_left = to.is_none_or(|to| self.screen(to) != screen);
        let candidate =
            self.candidates(from).iter().find(|candidate| candidate.key == key).copied();
        if let Some(candidate) =
            candidate.filter(|candidate| is_first && candidate.family != WidgetId::default())
        {
            self.weigh(from, candidate, to, (has_left, found));
        }
        self.exits.remove(&key);
        match to {
            Some(to) => {
                self.exits.extend(has_left.then_some((key, to)));
                self.insert(from, Way { key, to });
            }
            None => self.ways.entry(from).or_default().retain(|way| way.key != key),
        }
    }

    /// Takes in, after [`Self::link`], whether `key` ran code that had never run.
    pub(crate) fn note_code(&mut self, from: StateId, key: ActionId, has_run: bool) {
        let Some(&candidate) = self.candidates(from).iter().find(|it| it.key == key) else {
            return;
        };
        if !has_run {
            self.fruitful.remove(&key);
            *self.idle.entry(candidate.widget).or_default() += 1.0;
            return;
        }
        self.fruitful.insert(key);
        self.idle.remove(&candidate.widget);
        // By the screen alone, an action that stays there would have found nothing.
        if self.way(from, key).and_then(|to| self.screen(to)) == self.screen(from) {
            self.yields.entry(candidate.family.0).or_default().finds += STAYING;
        }
    }

    pub(crate) fn idle_tries(&self, widget: WidgetId) -> f32 {
        self.idle.get(&widget).copied().unwrap_or(0.0)
    }

    pub(crate) fn is_fruitful(&self, key: ActionId) -> bool {
        self.fruitful.contains(&key)
    }

    /// Learns from the first try of a candidate what those like it are worth.
    fn weigh(
        &mut self,
        from: StateId,
        candidate: ActionCandidate,
        to: Option<StateId>,
        (has_left, found): (bool, bool),
    ) {
        let Some(&State { screen, layout, .. }) = self.state(from) else { return };
        let end = to.and_then(|to| self.state(to)).map_or(0, |state| state.layout.0);
        let is_repeat = has_left && !self.ends.insert(join(candidate.family.0, end)) && !found;
        for group in BTreeSet::from([candidate.widget.0, candidate.family.0, layout.0]) {
            let sum = self.yields.entry(group).or_default();
            sum.tries += match has_left {
                true if is_repeat && group == candidate.family.0 => REPEATING,
                true => 1.0,
                false => STAYING,
            };
            sum.finds += f32::from(found && has_left);
        }
        self.spent.extend(has_left.then(|| join(screen.0, candidate.widget.0)));
        let was_ready = candidate.prior > UNREADY;
        self.spent.extend((!found && was_ready).then(|| join(layout.0, candidate.widget.0)));
    }

    /// Takes in what other devices of this campaign have seen and tried.
    pub(crate) fn absorb(&mut self, map: &AppMap) {
        self.take_in(map);
        self.visited.extend(map.screens.keys());
        self.told.extend(map.states.keys());
        map.ways.iter().for_each(|way| self.raise(join(way.key.0, 0), 1));
    }

    /// Takes in the map of an earlier campaign: its ways can be followed, but none has been tried.
    pub(crate) fn inherit(&mut self, map: &AppMap) {
        self.take_in(map);
        self.told.extend(map.states.keys());
    }

    fn take_in(&mut self, map: &AppMap) {
        let visited = std::mem::take(&mut self.visited);
        for (&id, state) in &map.states {
            self.see(id, state.clone());
        }
        self.visited = visited;
        for way in &map.ways {
            self.link(way.from, way.key, way.to, way.found);
        }
    }
}
