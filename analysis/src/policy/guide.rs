//! Picks the offer that promises most for the steps it takes to get there, and finds the way.

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::kinds::explore::map::Offer;

use super::{
    AppModel,
    model::Yield,
    navigate::Search,
    survey::{BACK, LAUNCH, LEAVING},
};
use crate::text::join;

/// How many states are looked at for something untried.
const HORIZON: usize = 5000;
/// No offer is worth more.
const BEST_WORTH: f32 = 3.0;
/// As how many steps a reset of the app counts.
const RESET_COST: u32 = 4;
/// Of an offer's promise: what is left once it has been tried; once its widget has been in a state
/// much like it; and once an earlier campaign has shown that it leads nowhere new.
const TRIED: f32 = 0.0005;
const SPENT: f32 = 0.03;
const KNOWN_END: f32 = 0.03;
/// How fast a device's interest falls with a screen's distance from its lane.
const LANE_NARROWNESS: f32 = 12.0;
/// After this many tries a layout's offers are worth half, whatever they find: content has no end.
const SATIETY: f32 = 100.0;

/// What to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advice {
    Take(u64),
    Reset,
}

/// What else bears on an offer's worth.
pub(crate) struct Terms<'a> {
    /// Widgets that may not be touched, each joined with its screen.
    pub closed: &'a FnvHashSet<u64>,
    /// Further worth of an offer in a state.
    pub bonus: &'a dyn Fn(u64, &Offer) -> f32,
    pub may_reset: bool,
}

/// An offer to head for.
struct Goal {
    score: f32,
    key: u64,
    /// The first way to it and its end; none if it is on offer here.
    first: Option<(u64, u64)>,
}

#[derive(Default)]
pub(crate) struct Guide {
    /// Sets this run's taste apart from the others'.
    salt: u64,
    /// Its place on the ring of screens, from 0 to 1.
    lane: Option<f32>,
    /// The states that the app opened in after the last reset, and after the last launch.
    fresh: Option<u64>,
    start: Option<u64>,
    /// The screens that Back should lead through, each with the state that it was left in.
    stack: Vec<(u64, u64)>,
    /// The goal that the last step was on the way to, and where that step should end.
    heading: Option<(u64, u64)>,
    /// By key: how often the way to it went elsewhere.
    setbacks: FnvHashMap<u64, f32>,
}

/// From 0 to 1.
fn fraction(hash: u64) -> f32 {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / (1 << 24) as f32
}

impl Guide {
    pub fn set_seed(&mut self, seed: u64) {
        self.salt = seed;
    }

    /// Devices that were told of the same untried offers take those of different screens first.
    /// Golden-ratio steps spread any stretch of shards evenly.
    pub fn set_lane(&mut self, shard: u64) {
        self.lane = Some(fraction(shard));
    }

    pub fn start_episode(&mut self) {
        self.start = None;
        self.stack.clear();
    }

    /// The device has come to `here`, by `key` unless the episode has just begun.
    pub fn arrive(&mut self, model: &AppModel, here: u64, key: Option<u64>) {
        let screen = model.screen(here).unwrap_or_default();
        if self.start.is_none() {
            self.fresh = Some(here);
        }
        if self.start.is_none() || key == Some(LAUNCH) {
            self.start = Some(here);
            self.stack.clear();
        }
        let depth = self.stack.iter().position(|&(other, _)| other == screen);
        self.stack.truncate(depth.unwrap_or(self.stack.len()));
        self.stack.push((screen, here));
        if let Some((goal, expected)) = self.heading.take().filter(|&(_, end)| end != here) {
            let is_near = model.screen(expected) == Some(screen);
            *self.setbacks.entry(goal).or_default() += if is_near { 0.4 } else { 1.0 };
        }
    }

    /// None if the state offers nothing.
    pub fn advise(&mut self, model: &AppModel, here: u64, terms: &Terms<'_>) -> Option<Advice> {
        let near = self.best(model, here, 0, terms);
        // Only a reset brings back what the app's data has shut away.
        let fresh = self.fresh.filter(|&fresh| terms.may_reset && self.start != Some(fresh));
        if let Some(fresh) = fresh
            && let Some(far) = self.best(model, fresh, RESET_COST, terms)
            && near.as_ref().is_none_or(|near| far.score > near.score)
        {
            self.heading = Some((far.key, fresh));
            return Some(Advice::Reset);
        }
        let Goal { key, first, .. } = near?;
        self.heading = first.map(|(_, end)| (key, end));
        Some(Advice::Take(first.map_or(key, |(way, _)| way)))
    }

    fn best(&self, model: &AppModel, from: u64, cost: u32, terms: &Terms<'_>) -> Option<Goal> {
        let open = |state| {
            let screen = model.screen(state).unwrap_or_default();
            let offers = model.offers(state).iter();
            offers.filter(move |offer| !terms.closed.contains(&join(screen, offer.widget)))
        };
        let mut search = Search::new(from, |state| {
            open(state).filter_map(move |offer| {
                Some((offer.key, self.end_of(model, state, offer, cost > 0)?))
            })
        });
        let mut best = None;
        for reached in search.by_ref().take(HORIZON) {
            let steps = (cost + reached.distance + 1) as f32;
            if best.is_some_and(|(score, _, _)| score > BEST_WORTH / steps) {
                break;
            }
            let share = self.share(model, reached.state);
            for offer in open(reached.state) {
                let worth =
                    worth(model, reached.state, offer) + (terms.bonus)(reached.state, offer);
                let setbacks = self.setbacks.get(&offer.key).map_or(1.0, |&n| 0.5f32.powf(n));
                let taste = 0.6 + 0.4 * fraction(join(self.salt, offer.key));
                let score = worth * share * taste / steps;
                let score =
                    if reached.distance == 0 && cost == 0 { score } else { score * setbacks };
                if best.is_none_or(|(best, _, _)| score > best) {
                    best = Some((score, offer.key, reached));
                }
            }
        }
        best.map(|(score, key, at)| Goal { score, key, first: search.route(at).first().copied() })
    }

    /// Where `offer` should lead from `state`, now or after a reset.
    fn end_of(&self, model: &AppModel, state: u64, offer: &Offer, is_reset: bool) -> Option<u64> {
        match offer.widget {
            LAUNCH => self.start.filter(|_| !is_reset),
            BACK => {
                // Back leads to wherever one came from, unless it is known to stay.
                let stays = |&end: &u64| model.screen(end) == model.screen(state);
                let depth = self.stack.iter().position(|&(_, left)| left == state);
                let below = depth.and_then(|depth| self.stack.get(depth.checked_sub(1)?));
                let below = below.map(|&(_, left)| left).filter(|_| !is_reset);
                let closes_keyboard = offer.promise > LEAVING;
                model.way(state, offer.key).filter(stays).or(below.filter(|_| !closes_keyboard))
            }
            _ => model.likely_way(state, offer.key),
        }
    }

    /// How far the offers of a state are this device's to try.
    fn share(&self, model: &AppModel, state: u64) -> f32 {
        let Some(lane) = self.lane.filter(|_| model.was_told_of(state)) else { return 1.0 };
        let apart = (fraction(model.screen(state).unwrap_or_default()) - lane).abs();
        (1.0 + LANE_NARROWNESS * apart.min(1.0 - apart)).powi(-2)
    }
}

/// How likely `offer` is to show something that this campaign has not seen.
fn worth(model: &AppModel, state: u64, offer: &Offer) -> f32 {
    let tries = model.tries(join(offer.key, 0));
    if tries > 0 {
        return offer.promise.min(1.0) * TRIED / f32::from(tries).powi(2);
    }
    if let Some(end) = model.likely_way(state, offer.key).and_then(|end| model.screen(end)) {
        return if model.has_visited(end) { offer.promise * KNOWN_END } else { 1.0 };
    }
    if offer.family == 0 {
        return offer.promise;
    }
    let rate = |Yield { tries, finds }| (1.0 + finds) / (1.0 + tries);
    let (widget, family) = (model.yield_of(offer.widget), model.yield_of(offer.family));
    let own = if offer.widget == offer.family { 1.0 } else { rate(widget) };
    let spent = if model.is_spent(state, offer.widget) { SPENT } else { 1.0 };
    let alike = model.state(state).map_or(0.0, |state| model.yield_of(state.layout).tries);
    let chance = own * rate(family).powi(2) * spent / (1.0 + alike / SATIETY);
    // Whatever is untried comes before whatever is not.
    offer.promise * (chance + TRIED * 4.0)
}
