//! An app's states, what has been tried in each, and where it led.

use std::collections::BTreeSet;

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::{
    action::Action,
    kinds::explore::map::{AppMap, Offer, State},
};

use super::{navigate::Search, survey};
use crate::{
    text::{join, mix},
    view::View,
};

/// A model starts afresh at this size, so that an app without end cannot fill the memory.
const MOST_ENTRIES: usize = 200_000;
/// How much of a try it is to stay on the screen, which a form that is not filled in yet does too.
const STAYING: f32 = 0.3;
/// And to lead where another of the family has led, as the rows of a list do.
const REPEATING: f32 = 2.0;

/// Names a screen together with what can be done on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateId(u64);

impl StateId {
    /// The same on every device and in every run.
    pub fn of(view: &View, activity: &str) -> Self {
        Self(survey::state_of(view, activity))
    }
}

struct Way {
    key: u64,
    to: u64,
    /// Only for a way that no policy chose, since a policy finds its key on the screen.
    action: Option<Action>,
}

/// What the first tries of some offers came to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Yield {
    pub tries: f32,
    pub finds: f32,
}

/// What is known of an app's screens and of the ways between them.
#[derive(Default)]
pub struct AppModel {
    states: FnvHashMap<u64, State>,
    ways: FnvHashMap<u64, Vec<Way>>,
    /// By key: where it led when it left its screen, from whichever state of that.
    exits: FnvHashMap<u64, u64>,
    /// How often each key, or each injection in each state, was tried under each strategy.
    tries: FnvHashMap<u64, u16>,
    /// By widget, by family and by the layout that they were tried in.
    yields: FnvHashMap<u64, Yield>,
    /// The layouts that each family has led to, joined with it.
    ends: FnvHashSet<u64>,
    /// Widgets, each joined with a screen that it has left or a layout in which it found nothing.
    spent: FnvHashSet<u64>,
    /// Every layout and widget.
    familiar: FnvHashSet<u64>,
    /// How many states each screen has.
    variants: FnvHashMap<u64, u32>,
    /// The screens that this campaign has been on.
    visited: FnvHashSet<u64>,
    /// The states that other devices told of.
    told: FnvHashSet<u64>,
}

impl AppModel {
    /// Notes that `action` led from one state to another. The latest note holds.
    pub fn record(&mut self, from: StateId, action: &Action, to: StateId) {
        let key = mix(0, &format!("{action:?}"));
        self.insert(from.0, Way { key, to: to.0, action: Some(action.clone()) });
    }

    /// The fewest recorded actions that lead to a state for which `is_goal` holds, each with the
    /// state that it should lead to.
    pub fn route(
        &self,
        from: StateId,
        is_goal: impl Fn(StateId) -> bool,
    ) -> Option<Vec<(Action, StateId)>> {
        let mut search = Search::new(from.0, |state| {
            let ways = self.ways.get(&state).into_iter().flatten();
            ways.filter_map(|way| Some((way.action.as_ref()?, way.to)))
        });
        let goal = search.find(|reached| is_goal(StateId(reached.state)))?;
        let route = search.route(goal).into_iter();
        Some(route.map(|(action, to)| (action.clone(), StateId(to))).collect())
    }

    fn insert(&mut self, from: u64, way: Way) {
        let ways = self.ways.entry(from).or_default();
        ways.retain(|other| other.key != way.key);
        ways.push(way);
    }

    pub(crate) fn is_full(&self) -> bool {
        self.tries.len() + self.states.len() * 20 > MOST_ENTRIES
    }

    pub(crate) fn state(&self, id: u64) -> Option<&State> {
        self.states.get(&id)
    }

    pub(crate) fn screen(&self, state: u64) -> Option<u64> {
        self.state(state).map(|state| state.screen)
    }

    pub(crate) fn offers(&self, state: u64) -> &[Offer] {
        self.state(state).map_or(&[], |state| &state.offers)
    }

    pub(crate) fn variants(&self, screen: u64) -> u32 {
        self.variants.get(&screen).copied().unwrap_or(0)
    }

    /// Where `key` last led from this very state.
    pub(crate) fn way(&self, from: u64, key: u64) -> Option<u64> {
        self.ways.get(&from)?.iter().find(|way| way.key == key).map(|way| way.to)
    }

    /// The same, or else where it led from another state of the screen.
    pub(crate) fn likely_way(&self, from: u64, key: u64) -> Option<u64> {
        self.way(from, key).or_else(|| self.exits.get(&key).copied())
    }

    pub(crate) fn tries(&self, counter: u64) -> u16 {
        self.tries.get(&counter).copied().unwrap_or(0)
    }

    pub(crate) fn raise(&mut self, counter: u64, by: u16) {
        let tries = self.tries.entry(counter).or_default();
        *tries = tries.saturating_add(by);
    }

    pub(crate) fn yield_of(&self, group: u64) -> Yield {
        self.yields.get(&group).copied().unwrap_or_default()
    }

    /// Whether a widget has shown what it does in a state much like this one.
    pub(crate) fn is_spent(&self, state: u64, widget: u64) -> bool {
        let places = self.state(state).into_iter().flat_map(|state| [state.screen, state.layout]);
        places.into_iter().any(|place| self.spent.contains(&join(place, widget)))
    }

    pub(crate) fn has_visited(&self, screen: u64) -> bool {
        self.visited.contains(&screen)
    }

    pub(crate) fn was_told_of(&self, state: u64) -> bool {
        self.told.contains(&state)
    }

    /// The device is in this state. Says whether it is unlike all that was known.
    pub(crate) fn see(&mut self, id: u64, state: State) -> bool {
        let is_new_screen = self.variants(state.screen) == 0;
        self.visited.insert(state.screen);
        let is_new_layout = self.familiar.insert(state.layout);
        let mut has_new_widget = false;
        for offer in &state.offers {
            has_new_widget |= self.familiar.insert(offer.widget);
        }
        let screen = state.screen;
        if self.states.insert(id, state).is_none() {
            *self.variants.entry(screen).or_default() += 1;
        }
        is_new_layout || (is_new_screen && has_new_widget)
    }

    /// Whether another of the family of `key` has led to a screen of this layout.
    pub(crate) fn is_usual_end(&self, from: u64, key: u64, layout: u64) -> bool {
        let offer = self.offers(from).iter().find(|offer| offer.key == key);
        offer.is_some_and(|offer| self.ends.contains(&join(offer.family, layout)))
    }

    /// `key` led from one state to another, or to a crash. `found` if that was anything new.
    pub(crate) fn link(&mut self, from: u64, key: u64, to: Option<u64>, found: bool) {
        let is_first = self.likely_way(from, key).is_none();
        let screen = self.screen(from);
        let has_left = to.is_none_or(|to| self.screen(to) != screen);
        let offer = self.offers(from).iter().find(|offer| offer.key == key).copied();
        if let Some(offer) = offer.filter(|offer| is_first && offer.family != 0) {
            self.weigh(from, offer, to, (has_left, found));
        }
        self.exits.remove(&key);
        match to {
            Some(to) => {
                self.exits.extend(has_left.then_some((key, to)));
                self.insert(from, Way { key, to, action: None });
            }
            None => self.ways.entry(from).or_default().retain(|way| way.key != key),
        }
    }

    /// Learns from the first try of an offer what those like it are worth.
    fn weigh(&mut self, from: u64, offer: Offer, to: Option<u64>, (has_left, found): (bool, bool)) {
        let Some(&State { screen, layout, .. }) = self.state(from) else { return };
        let end = to.and_then(|to| self.state(to)).map_or(0, |state| state.layout);
        let is_repeat = has_left && !self.ends.insert(join(offer.family, end)) && !found;
        for group in BTreeSet::from([offer.widget, offer.family, layout]) {
            let sum = self.yields.entry(group).or_default();
            sum.tries += match has_left {
                true if is_repeat && group == offer.family => REPEATING,
                true => 1.0,
                false => STAYING,
            };
            sum.finds += f32::from(found && has_left);
        }
        self.spent.extend(has_left.then(|| join(screen, offer.widget)));
        let was_ready = offer.promise > survey::UNREADY;
        self.spent.extend((!found && was_ready).then(|| join(layout, offer.widget)));
    }

    /// Takes in what other devices of this campaign have seen and tried.
    pub(crate) fn absorb(&mut self, map: &AppMap) {
        self.take_in(map);
        self.visited.extend(map.screens.keys());
        self.told.extend(map.states.keys());
        map.ways.iter().for_each(|way| self.raise(join(way.key, 0), 1));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_takes_the_fewest_actions_and_follows_the_latest_note() {
        let [home, list, item] = [1, 2, 3].map(StateId);
        let mut model = AppModel::default();
        model.record(home, &Action::Home, list);
        model.record(list, &Action::Back, item);
        model.record(home, &Action::Launch, item);
        assert_eq!(model.route(home, |to| to == item), Some(vec![(Action::Launch, item)]));
        model.record(home, &Action::Launch, home);
        let long = vec![(Action::Home, list), (Action::Back, item)];
        assert_eq!(model.route(home, |to| to == item), Some(long));
        assert_eq!(model.route(item, |to| to == home), None);
        assert_eq!(model.route(item, |to| to == item), Some(Vec::new()));
    }
}
