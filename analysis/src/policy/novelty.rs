//! Prefers what has not been tried under the settings now in force, and heads for it.

use std::collections::{BTreeSet, VecDeque};

use fnv::{FnvHashMap, FnvHashSet};
use rand::Rng;
use tandem_shared::{
    action::{Action, Step},
    campaign::Weights,
    kinds::explore::map::{Offer, State},
    strategy::{Combination, Timing, Topic},
};

use super::{
    Situation,
    choices::{self, Choice, Gesture},
    guide::{Advice, Terms},
    navigate::Search,
    plan::{self, Plan},
    survey::BACK,
    walker::Walker,
};
use crate::text::{join, mix};

/// How many screens are looked at for something untried.
const HORIZON: usize = 24;
/// What one more step on the way to it costs.
const DISCOUNT: f32 = 0.6;
/// As how many tries a step counts that ended in a difference.
const DEAD_END: u16 = 6;

pub(super) struct Novelty {
    pub plan: Plan,
    weights: Weights,
    pub walker: Walker,
    /// The guide chooses the events, on a finer model and with the whole app in view.
    is_guided: bool,
    typed: BTreeSet<String>,
    /// The counters that the last steps raised.
    raised: Vec<u64>,
    /// An immediate strategy whose effect may show only at the next event.
    just_injected: Option<u64>,
    may_inject: bool,
    /// The episode's choices so far, and those to make again now that the clock is back to normal.
    walked: Vec<u64>,
    retrace: VecDeque<u64>,
}

impl Novelty {
    pub fn new(weights: Weights, is_guided: bool) -> Self {
        Self {
            plan: Plan::default(),
            weights,
            walker: Walker::default(),
            is_guided,
            typed: BTreeSet::new(),
            raised: Vec::new(),
            just_injected: None,
            may_inject: false,
            walked: Vec::new(),
            retrace: VecDeque::new(),
        }
    }

    pub fn start(&mut self, strategies: &[Combination], rng: &mut impl Rng) -> Vec<Step> {
        self.walker.start_episode();
        (self.just_injected, self.may_inject) = (None, true);
        self.raised.clear();
        self.walked.clear();
        self.retrace.clear();
        self.plan.start(strategies, rng)
    }

    pub fn dead_end(&mut self) {
        self.plan.dead_end();
        for key in std::mem::take(&mut self.raised) {
            self.walker.model.raise(key, DEAD_END);
        }
    }

    pub fn next(
        &mut self,
        situation: &Situation<'_>,
        strategies: &[Combination],
        rng: &mut impl Rng,
    ) -> Vec<Step> {
        let state = choices::state(situation, |text| self.typed.contains(text));
        let (here, offered) = self.arrive(situation, state);
        self.raised.clear();
        let due = self.plan.due(situation.in_force, rng);
        if matches!(due[..], [Step::Restore { .. }, .., Step::Event(Action::Launch)]) {
            self.retrace = std::mem::take(&mut self.walked).into();
            self.plan.extend(self.retrace.len() as u32);
        }
        if !due.is_empty() {
            return due;
        }
        if std::mem::take(&mut self.may_inject)
            && self.retrace.is_empty()
            && let Some(steps) = self.inject(situation, (state, false), strategies, rng)
        {
            return steps;
        }
        if !self.plan.count_event() {
            return Vec::new();
        }
        let held = situation.in_force.iter().map(|strategy| mix(0, &strategy.to_string()));
        let contexts: Vec<_> = held.chain([0]).collect();
        let chosen = self.retraced(&offered).or_else(|| match self.is_guided {
            true => self.follow_guide(here, &offered, &contexts),
            false => self.choose(here, &offered, &contexts, rng),
        });
        let Some(Choice { gesture, offer: choice }) = chosen else {
            return Vec::new();
        };
        self.raised = contexts
            .into_iter()
            .chain(self.just_injected.take())
            .map(|c| join(choice.key, c))
            .collect();
        self.raised.clone().into_iter().for_each(|key| self.walker.model.raise(key, 1));
        self.raised.retain(|&key| key != join(choice.key, 0));
        (self.walker.came_by, self.may_inject) = (Some((here, choice.key)), true);
        self.walked.push(choice.key);
        let action = gesture.action(situation, rng);
        if let Action::Type { text, .. } = &action {
            self.typed.insert(text.clone());
        }
        vec![Step::Event(action)]
    }

    /// Adds the screen to the model, and gives its state there and its choices.
    fn arrive(&mut self, situation: &Situation<'_>, state: u64) -> (u64, Vec<Choice>) {
        if self.is_guided {
            let (survey, _) = self.walker.arrive(situation, self.weights);
            return (survey.id, survey.choices);
        }
        let offered = choices::all(situation, self.weights, |text| self.typed.contains(text));
        let offers = offered.iter().map(|choice| choice.offer).collect();
        self.walker.model.see(state, State { screen: state, layout: state, offers });
        if let Some((from, key)) = self.walker.came_by.take() {
            self.walker.model.link(from, key, Some(state), false);
        }
        (state, offered)
    }

    pub fn interrupt(
        &mut self,
        situation: &Situation<'_>,
        strategies: &[Combination],
        rng: &mut impl Rng,
    ) -> Vec<Step> {
        // What is loading is told by the event that started it.
        let Some((_, cause)) =
            self.walker.came_by.filter(|_| self.may_inject && self.retrace.is_empty())
        else {
            return Vec::new();
        };
        let steps = self.inject(situation, (cause, true), strategies, rng);
        self.may_inject |= steps.is_none();
        steps.unwrap_or_default()
    }

    /// 1 for what is untried, falling fast.
    fn freshness(&self, key: u64) -> f32 {
        (1.0 + 2.0 * f32::from(self.walker.model.tries(key))).powi(-2)
    }

    fn inject(
        &mut self,
        situation: &Situation<'_>,
        (state, loading): (u64, bool),
        strategies: &[Combination],
        rng: &mut impl Rng,
    ) -> Option<Vec<Step>> {
        // A download that is under way is where the loss of the network matters most, for good too.
        let is_passing = |one: &Combination| {
            !plan::is_held(one) || (loading && one.parts()[0].topic() == Topic::Network)
        };
        let free =
            strategies.iter().filter(|one| is_passing(one) && plan::fits(one, situation.in_force));
        let (chance, key, chosen) = free
            .map(|combination| {
                let name = mix(0, &combination.to_string());
                let first = &combination.parts()[0];
                let promise = match (first.topic(), loading) {
                    (Topic::Network, true) if plan::is_held(combination) => 0.7,
                    (Topic::Network, true) => 1.5,
                    (Topic::Network, false) => 0.15,
                    (_, true) => 0.2,
                    _ if first.timing() == Timing::Kill => 0.7,
                    _ => 1.0,
                };
                let key = join(join(state, name), loading.into());
                let chance = promise * self.freshness(key) + self.freshness(name).floor();
                (chance * rng.random_range(0.8..1.0), [key, name], combination)
            })
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        if rng.random::<f32>() > chance {
            return None;
        }
        key.into_iter().for_each(|key| self.walker.model.raise(key, 1));
        self.raised = vec![key[0]];
        self.just_injected = Some(key[1]);
        // A state that is hard to reach may not come again, so it can take the other strategies too.
        self.may_inject = rng.random_ratio(1, 2);
        Some(plan::injection(chosen, loading))
    }

    fn retraced(&mut self, offered: &[Choice]) -> Option<Choice> {
        std::iter::from_fn(|| self.retrace.pop_front())
            .find_map(|key| offered.iter().find(|choice| choice.offer.key == key).copied())
    }

    /// What an immediate strategy has spoilt often shows only on leaving the screen.
    fn after_injection(&self, offer: &Offer, is_back: bool) -> f32 {
        let promise = if is_back { 0.8 } else { 0.1 };
        self.just_injected.map_or(0.0, |context| promise * self.freshness(join(offer.key, context)))
    }

    fn follow_guide(&mut self, here: u64, offered: &[Choice], contexts: &[u64]) -> Option<Choice> {
        let mut guide = std::mem::take(&mut self.walker.guide);
        let bonus = |state, offer: &Offer| {
            let is_back = offer.widget == BACK;
            let local = if state == here { self.after_injection(offer, is_back) } else { 0.0 };
            self.worth(offer, contexts) / 2.0 + local
        };
        let terms = Terms { closed: &FnvHashSet::default(), bonus: &bonus, may_reset: false };
        let advice = guide.advise(&self.walker.model, here, &terms);
        self.walker.guide = guide;
        offered.iter().find(|choice| advice == Some(Advice::Take(choice.offer.key))).copied()
    }

    fn choose(
        &self,
        state: u64,
        offered: &[Choice],
        contexts: &[u64],
        rng: &mut impl Rng,
    ) -> Option<Choice> {
        let model = &self.walker.model;
        // The rows of a list all lead to one state.
        let mut best = FnvHashMap::default();
        let scored = offered.iter().map(|choice @ Choice { gesture, offer }| {
            let beyond = model.way(state, offer.key).map_or(0.0, |next| {
                // A way that keeps being taken without getting there is given up.
                let tries = contexts.iter().map(|&context| model.tries(join(offer.key, context)));
                let least = tries.filter(|&tries| tries > 0).min();
                let wear = least.map_or(1.0, |tries| 1.0 / (1.0 + 0.05 * f32::from(tries)));
                wear * *best.entry(next).or_insert_with(|| self.best_beyond(state, next, contexts))
            });
            let score = self.worth(offer, contexts).max(beyond)
                + self.after_injection(offer, *gesture == Gesture::Back);
            (score * rng.random_range(0.4..1.0), *choice)
        });
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
    }

    fn worth(&self, offer: &Offer, contexts: &[u64]) -> f32 {
        let freshness: f32 =
            contexts.iter().map(|&context| self.freshness(join(offer.key, context))).sum();
        offer.promise * freshness / contexts.len() as f32
    }

    /// The worth of the best choice that can be reached through `next` without coming back.
    fn best_beyond(&self, here: u64, next: u64, contexts: &[u64]) -> f32 {
        let model = &self.walker.model;
        let ways = |state| {
            model
                .offers(state)
                .iter()
                .filter_map(move |offer| Some(((), model.way(state, offer.key)?)))
        };
        let reached = Search::new(next, ways).avoiding(here).take(HORIZON);
        let worths = reached.flat_map(|reached| {
            let discount = DISCOUNT.powi(reached.distance as i32 + 1);
            model
                .offers(reached.state)
                .iter()
                .map(move |offer| discount * self.worth(offer, contexts))
        });
        worths.fold(0.0, f32::max)
    }
}
