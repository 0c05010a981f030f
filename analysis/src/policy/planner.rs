//! Picks the action that is most likely to show something new for the steps it takes, and finds the way.

use fnv::{FnvHashMap, FnvHashSet};
use tandem_shared::kinds::explore::map::ActionCandidate;

use super::{
    abstraction::{BACK, LAUNCH, LAUNCHING, LEAVING, ROTATE},
    model::{AppModel, Yield},
    navigate::Search,
};
use crate::text::join;
use tandem_shared::ids::{ActionId, ScreenId, StateId, WidgetId};

/// How many states are looked at for something untried.
const HORIZON: usize = 5000;
/// No action has a higher gain.
const BEST_GAIN: f32 = 3.0;
/// As how many steps a reset of the app counts.
const RESET_COST: u32 = 4;
/// What is left of an action's prior once it has been tried.
const TRIED: f32 = 0.0005;
/// The same if its last try ran new code, as a button that starts and stops something does.
const FRUITFUL: f32 = 0.01;
/// What is left of an action's prior once its widget has been tried in a state much like this one.
const SPENT: f32 = 0.03;
/// What is left of an action's prior if an earlier campaign has shown that it leads nowhere new.
const KNOWN_END: f32 = 0.03;
/// After this many tries that ran no new code, a widget scores an eighth.
const IDLE_TRIES: f32 = 4.0;
/// How fast a device's interest falls with a screen's distance from its lane.
const LANE_NARROWNESS: f32 = 12.0;
/// After this many tries a layout's actions score half, whatever they find, since content has no end.
const HALF_WEIGHT_TRIES: f32 = 100.0;

/// What to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Advice {
    Take(ActionId),
    Reset,
}

/// What else bears on an action's score.
pub(crate) struct Terms<'a> {
    /// Widgets that may not be touched, each joined with its screen.
    pub closed: &'a FnvHashSet<u64>,
    /// A further gain of an action in a state.
    pub bonus: &'a dyn Fn(StateId, &ActionCandidate) -> f32,
    pub may_reset: bool,
}

/// An action to head for.
struct Goal {
    score: f32,
    key: ActionId,
    /// The first way to it and its end; none if it can be done here.
    first: Option<(ActionId, StateId)>,
}

#[derive(Default)]
pub(crate) struct Planner {
    /// Varies the scores a little from run to run.
    salt: u64,
    /// Which screens this shard prefers: those whose hash, from 0 to 1, is near this number.
    lane: Option<f32>,
    /// The states that the app opened in after the last reset, and after the last launch.
    fresh: Option<StateId>,
    start: Option<StateId>,
    /// The screens that Back should lead through, each with the state that it was left in.
    stack: Vec<(ScreenId, StateId)>,
    /// The goal that the last step was on the way to, and where that step should end.
    heading: Option<(ActionId, StateId)>,
    /// By key: how often the way to it went elsewhere.
    setbacks: FnvHashMap<ActionId, f32>,
}

/// From 0 to 1.
fn fraction(hash: u64) -> f32 {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / (1 << 24) as f32
}

impl Planner {
    pub(crate) fn set_seed(&mut self, seed: u64) {
        self.salt = seed;
    }

    /// Devices that were told of the same untried actions take those of different screens first.
    /// Golden-ratio steps spread any stretch of shards evenly.
    pub(crate) fn set_lane(&mut self, shard: u64) {
        self.lane = Some(fraction(shard));
    }

    /// Whether the last advice was only a step towards its goal.
    pub(crate) fn is_on_its_way(&self) -> bool {
        self.heading.is_some()
    }

    pub fn start_episode(&mut self) {
        self.start = None;
        self.stack.clear();
    }

    /// The device has come to `here`, by `key` unless the episode has just begun.
    pub(crate) fn arrive(&mut self, model: &AppModel, here: StateId, key: Option<ActionId>) {
        let screen = model.screen(here).unwrap_or_default();
        if self.start.is_none() {
            self.fresh = Some(here);
        }
        if self.start.is_none() || key == Some(LAUNCHING) {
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

    /// None if the state has no action.
    pub(crate) fn advise(
        &mut self,
        model: &AppModel,
        here: StateId,
        terms: &Terms<'_>,
    ) -> Option<Advice> {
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

    fn best(&self, model: &AppModel, from: StateId, cost: u32, terms: &Terms<'_>) -> Option<Goal> {
        let open = |state| {
            let screen = model.screen(state).unwrap_or_default();
            let candidates = model.candidates(state).iter();
            candidates.filter(move |candidate| {
                !terms.closed.contains(&join(screen.0, candidate.widget.0))
            })
        };
        let mut search = Search::new(from, |state| {
            open(state).filter_map(move |candidate| {
                Some((candidate.key, self.end_of(model, state, candidate, cost > 0)?))
            })
        });
        let mut best = None;
        for reached in search.by_ref().take(HORIZON) {
            let steps = (cost + reached.distance + 1) as f32;
            if best.is_some_and(|(score, _, _)| score > BEST_GAIN / steps) {
                break;
            }
            let share = self.share(model, reached.state);
            for candidate in open(reached.state) {
                let gain =
                    gain(model, reached.state, candidate) + (terms.bonus)(reached.state, candidate);
                let setbacks = self.setbacks.get(&candidate.key).map_or(1.0, |&n| 0.5f32.powf(n));
                let jitter = 0.6 + 0.4 * fraction(join(self.salt, candidate.key.0));
                let score = gain * share * jitter / steps;
                let score =
                    if reached.distance == 0 && cost == 0 { score } else { score * setbacks };
                if best.is_none_or(|(best, _, _)| score > best) {
                    best = Some((score, candidate.key, reached));
                }
            }
        }
        best.map(|(score, key, at)| Goal { score, key, first: search.route(at).first().copied() })
    }

    /// Where `candidate` should lead from `state`, now or after a reset.
    fn end_of(
        &self,
        model: &AppModel,
        state: StateId,
        candidate: &ActionCandidate,
        is_reset: bool,
    ) -> Option<StateId> {
        match candidate.widget {
            LAUNCH => self.start.filter(|_| !is_reset),
            BACK => {
                // Back leads to wherever one came from, unless it is known to stay.
                let stays = |&end: &StateId| model.screen(end) == model.screen(state);
                let depth = self.stack.iter().position(|&(_, left)| left == state);
                let below = depth.and_then(|depth| self.stack.get(depth.checked_sub(1)?));
                let below = below.map(|&(_, left)| left).filter(|_| !is_reset);
                let closes_keyboard = candidate.prior > LEAVING;
                model.way(state, candidate.key).filter(stays).or(below.filter(|_| !closes_keyboard))
            }
            _ => model.likely_way(state, candidate.key),
        }
    }

    /// How far the actions of a state are this device's to try.
    fn share(&self, model: &AppModel, state: StateId) -> f32 {
        let Some(lane) = self.lane.filter(|_| model.was_told_of(state)) else { return 1.0 };
        let apart = (fraction(model.screen(state).unwrap_or_default().0) - lane).abs();
        (1.0 + LANE_NARROWNESS * apart.min(1.0 - apart)).powi(-2)
    }
}

/// How likely `candidate` is to show something that this campaign has not seen.
fn gain(model: &AppModel, state: StateId, candidate: &ActionCandidate) -> f32 {
    let tries = model.tries(join(candidate.key.0, 0));
    if tries > 0 {
        let left = if model.is_fruitful(candidate.key) { FRUITFUL } else { TRIED };
        return candidate.prior.min(1.0) * left / f32::from(tries).powi(2);
    }
    if let Some(end) = model.likely_way(state, candidate.key).and_then(|end| model.screen(end)) {
        return if model.has_visited(end) { candidate.prior * KNOWN_END } else { 1.0 };
    }
    // A long form has more states than a run has steps, and its fields are untried in each.
    let idle = if candidate.widget > ROTATE { model.idle_tries(candidate.widget) } else { 0.0 };
    let interest = (1.0 + idle / IDLE_TRIES).powi(-3);
    if candidate.family == WidgetId::default() {
        return candidate.prior * interest;
    }
    let rate = |Yield { tries, finds }| (1.0 + finds) / (1.0 + tries);
    let (widget, family) = (model.yield_of(candidate.widget.0), model.yield_of(candidate.family.0));
    let own = if candidate.widget == candidate.family { 1.0 } else { rate(widget) };
    let spent = if model.is_spent(state, candidate.widget) { SPENT } else { 1.0 };
    let alike = model.state(state).map_or(0.0, |state| model.yield_of(state.layout.0).tries);
    let chance = own * rate(family).powi(2) * spent / (1.0 + alike / HALF_WEIGHT_TRIES);
    // Whatever is untried comes before whatever is not.
    candidate.prior * (chance * interest + TRIED * 4.0)
}
