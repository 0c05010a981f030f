//! Heads for what has not been tried under the settings now in force.

use std::collections::{BTreeSet, VecDeque};

use fnv::{FnvHashMap, FnvHashSet};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::{Action, Step},
    campaign::Weights,
    ids::{ActionId, StateId, WidgetId},
    kinds::explore::map::{ActionCandidate, MapScreen, Way},
    result::Lesson,
    setting::Setting,
    strategy::{Appearance, Combination, Strategy, Timing, Topic},
};

use super::{
    abstraction::BACK,
    api::{Ending, Policy, RunPlan, Situation},
    choices::{self, Choice},
    forms::{self, Forms},
    journal::Journal,
    lessons,
    model::AppModel,
    plan::{self, Plan},
    planner::{Advice, Terms},
    tracker::ModelTracker,
};
use crate::text::{join, mix};

/// A step that ended in a difference counts as this many tries.
const DEAD_END: u16 = 6;

/// Chooses events with a model of the whole app, and spreads injections over its screens.
pub struct Guided {
    weights: Weights,
    strategies: Vec<Combination>,
    /// Deep links from which some episodes start.
    links: Vec<String>,
    rng: ChaCha8Rng,
    plan: Plan,
    tracker: ModelTracker,
    /// The part of the map that later shards have yet to be told of.
    journal: Journal,
    /// The counters as earlier shards of the cell left them.
    inherited: FnvHashMap<u64, u16>,
    cell: usize,
    /// The size of the lessons that it came with.
    taken: usize,
    typed: BTreeSet<String>,
    forms: Forms,
    /// The counters of tries that the last steps raised.
    raised: Vec<u64>,
    /// How many steps the episode has been given.
    given: usize,
    /// Each counter that the episode has raised, after the position of its step.
    tried: Vec<(usize, u64)>,
    /// The counter of an immediate strategy, whose effect may show only at the next event.
    just_injected: Option<u64>,
    may_inject: bool,
    /// The episode's actions so far.
    walked: Vec<ActionId>,
    /// How many of them it takes to see every screen that showed a date or a time.
    walked_to_time: usize,
    /// The actions to make again, now that the device's time is back to normal.
    retrace: VecDeque<ActionId>,
}

/// Where an injection is counted.
#[derive(Clone, Copy)]
struct Spot {
    screen: u64,
    /// The screen with what has been entered on it.
    site: u64,
    /// The widget whose action led here from the same screen.
    worked_on: Option<WidgetId>,
}

/// 1 for what is untried, falling fast.
fn freshness(model: &AppModel, counter: u64) -> f32 {
    (1.0 + 2.0 * f32::from(model.tries(counter))).powi(-2)
}

impl Policy for Guided {
    fn start_run(&mut self, run: RunPlan) {
        self.rng = ChaCha8Rng::seed_from_u64(run.seed);
        self.plan.set_run_length(run.events);
        self.tracker.planner.set_seed(run.seed);
    }

    fn start_episode(&mut self) -> Vec<Step> {
        self.tracker.start_episode();
        (self.just_injected, self.may_inject) = (None, true);
        (self.raised, self.tried, self.walked, self.walked_to_time, self.retrace) =
            Default::default();
        self.forms.start_episode();
        let mut steps = self.plan.start(&self.strategies, &mut self.tracker.model, &mut self.rng);
        steps.extend(self.entry_link().map(|link| Step::Event(Action::Open { link })));
        self.given = steps.len();
        steps
    }

    fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let steps = self.choose(situation);
        self.given += steps.len();
        steps
    }

    fn interrupt(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        // What is loading is told by the event that started it.
        let Some((_, cause)) =
            self.tracker.came_by.filter(|_| self.may_inject && self.retrace.is_empty())
        else {
            return Vec::new();
        };
        let steps =
            self.inject(situation, Spot { screen: cause.0, site: cause.0, worked_on: None }, true);
        self.may_inject |= steps.is_none();
        self.given += steps.as_ref().map_or(0, Vec::len);
        steps.unwrap_or_default()
    }

    fn take_back_after(&mut self, played: usize) {
        let unjudged = self.tried.iter().filter(|(position, _)| *position >= played);
        unjudged.for_each(|&(_, counter)| self.tracker.model.lower(counter));
        self.raised.clear();
    }

    fn end_episode(&mut self, ending: Ending<'_>) {
        let (raised, model) = (std::mem::take(&mut self.raised), &mut self.tracker.model);
        match ending {
            Ending::Difference | Ending::Aborted(_) => {
                self.plan.dead_end();
                raised.into_iter().for_each(|counter| model.raise(counter, DEAD_END));
            }
            Ending::Transient => raised.into_iter().for_each(|counter| model.lower(counter)),
            Ending::Finished | Ending::Unsupported(_) => {
                plan::drop_unsupported(&mut self.strategies, ending)
            }
        }
    }

    fn lessons(&self) -> Vec<Lesson> {
        let added = |(counter, tries): (u64, u16)| {
            let added = tries.saturating_sub(self.inherited.get(&counter).copied().unwrap_or(0));
            (added > 0).then_some((counter, added))
        };
        let mut tries: Vec<_> = self.tracker.model.all_tries().filter_map(added).collect();
        tries.sort_unstable();
        let tries = lessons::of_tries(tries, self.cell, self.taken);
        tries.into_iter().chain(lessons::of_map(&self.journal.map, self.taken)).collect()
    }
}

impl Guided {
    /// A policy that goes on from what earlier shards of `cell` have `told`.
    pub fn new(
        weights: Weights,
        strategies: Vec<Combination>,
        told: &[Lesson],
        cell: usize,
    ) -> Self {
        let (mut tracker, map) = (ModelTracker::default(), lessons::read_map(told));
        tracker.model.inherit(&map);
        for (counter, tries) in lessons::read_tries(told, cell) {
            tracker.model.raise(counter, tries);
        }
        Self {
            weights,
            strategies,
            links: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(0),
            plan: Plan::default(),
            journal: Journal::knowing(&map),
            inherited: tracker.model.all_tries().collect(),
            tracker,
            cell,
            taken: lessons::size(told),
            forms: Forms::default(),
            typed: BTreeSet::new(),
            raised: Vec::new(),
            given: 0,
            tried: Vec::new(),
            just_injected: None,
            may_inject: false,
            walked: Vec::new(),
            walked_to_time: 0,
            retrace: VecDeque::new(),
        }
    }

    /// Lets episodes start from these deep links too.
    pub fn with_links(self, links: Vec<String>) -> Self {
        Self { links, ..self }
    }

    /// The link to open first, if any. Every second episode gets one until all have been tried, and
    /// then every fourth.
    fn entry_link(&mut self) -> Option<String> {
        let (model, episodes) = (&mut self.tracker.model, mix(2, ""));
        let link = self.links.iter().min_by_key(|link| model.tries(mix(2, link)))?;
        model.raise(episodes, 1);
        let period = if model.tries(mix(2, link)) == 0 { 2 } else { 4 };
        model.tries(episodes).is_multiple_of(period).then(|| {
            model.raise(mix(2, link), 1);
            link.clone()
        })
    }

    fn choose(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let site = choices::injection_site(situation, |text| self.typed.contains(text));
        let came_by = self.tracker.came_by;
        let (here, found) = self.tracker.arrive(situation, self.weights);
        let is_new = self.journal.state(here.id, &here.state(), MapScreen::default);
        if let Some((from, key)) = came_by {
            self.journal
                .way(Way { from, key, to: Some(here.id), found, text: String::new() }, is_new);
        }
        // What an action does on its own screen is state that can be lost, even if only pixels show it.
        let worked_on = came_by.and_then(|(from, key)| {
            let state = self.tracker.model.state(from).filter(|it| it.screen == here.screen)?;
            let candidate = state.candidates.iter().find(|it| it.key == key)?;
            let is_alone = candidate.family == WidgetId::default();
            Some(if is_alone { candidate.widget } else { candidate.family })
                .filter(|&it| it != BACK)
        });
        if self.forms.was_refused(situation.view) {
            self.raised.iter().for_each(|&counter| self.tracker.model.lower(counter));
        }
        self.raised.clear();
        if forms::shows_time(situation.view) {
            self.walked_to_time = self.walked.len();
        }
        let mut due = self.plan.due(situation.in_force, &mut self.rng);
        if matches!(due[..], [Step::Restore { .. }, .., Step::Event(Action::Launch)]) {
            self.walked.truncate(self.walked_to_time);
            self.retrace = std::mem::take(&mut self.walked).into();
            self.plan.extend(self.retrace.len() as u32);
        }
        // With less room, a display that lies sideways is lower than layouts are made for.
        if situation.rotated && due.iter().filter_map(Step::injected).any(Strategy::resizes) {
            due.insert(0, Step::Event(Action::Rotate { rotated: false }));
        }
        if !due.is_empty() {
            return due;
        }
        if std::mem::take(&mut self.may_inject)
            && self.retrace.is_empty()
            && let Some(steps) =
                self.inject(situation, Spot { screen: here.screen.0, site, worked_on }, false)
        {
            return steps;
        }
        if !self.plan.count_event() {
            return Vec::new();
        }
        Vec::from_iter(self.event(situation, here.id, &here.choices).map(Step::Event))
    }

    fn event(
        &mut self,
        situation: &Situation<'_>,
        here: StateId,
        choices: &[Choice],
    ) -> Option<Action> {
        // An action is counted once under each setting in force, and once under none.
        let held = situation.in_force.iter().map(|strategy| mix(0, &strategy.to_string()));
        let contexts: Vec<_> = held.chain([0]).collect();
        let by_key = |key| choices.iter().find(|choice| choice.candidate.key == key).copied();
        let retraced = std::iter::from_fn(|| self.retrace.pop_front()).find_map(by_key);
        let Choice { gesture, candidate } = retraced.or_else(|| {
            let urges = self.forms.urges(situation, choices);
            by_key(self.best_action(here, &contexts, &urges)?)
        })?;
        let counters = contexts.into_iter().chain(self.just_injected.take());
        self.raised = counters.map(|context| join(candidate.key.0, context)).collect();
        self.raised.iter().for_each(|&counter| self.tracker.model.raise(counter, 1));
        self.tried.extend(self.raised.iter().map(|&counter| (self.given, counter)));
        self.raised.retain(|&counter| counter != join(candidate.key.0, 0));
        (self.tracker.came_by, self.may_inject) = (Some((here, candidate.key)), true);
        self.walked.push(candidate.key);
        let action = self.forms.act(gesture, situation, &mut self.rng);
        if let Action::Type { text, .. } = &action {
            self.typed.insert(text.clone());
        }
        Some(action)
    }

    /// `urges` are further gains of some actions that can be done here.
    fn best_action(
        &mut self,
        here: StateId,
        contexts: &[u64],
        urges: &[(ActionId, f32)],
    ) -> Option<ActionId> {
        let model = &self.tracker.model;
        let fresh =
            |candidate: &ActionCandidate, context| freshness(model, join(candidate.key.0, context));
        let bonus = |state, candidate: &ActionCandidate| {
            let untried: f32 = contexts.iter().map(|&context| fresh(candidate, context)).sum();
            // What an immediate strategy has spoilt often shows only on leaving the screen.
            let prior = if candidate.widget == BACK { 0.8 } else { 0.1 };
            let after_injection = self.just_injected.filter(|_| state == here);
            let urge = urges.iter().find(|(key, _)| state == here && *key == candidate.key);
            (candidate.prior / 2.0 + urge.map_or(0.0, |(_, gain)| *gain)) * untried
                / contexts.len() as f32
                + after_injection.map_or(0.0, |context| prior * fresh(candidate, context))
        };
        let terms = Terms { closed: &FnvHashSet::default(), bonus: &bonus, may_reset: false };
        match self.tracker.planner.advise(model, here, &terms)? {
            Advice::Take(key) => Some(key),
            Advice::Reset => None,
        }
    }

    /// Perhaps injects the strategy that has been tried least at `spot`.
    fn inject(
        &mut self,
        situation: &Situation<'_>,
        spot: Spot,
        loading: bool,
    ) -> Option<Vec<Step>> {
        let (model, rng) = (&mut self.tracker.model, &mut self.rng);
        // A download that is under way is where the loss of the network matters most, for good too.
        let is_passing = |one: &Combination| {
            !plan::is_held(one) || (loading && one.parts()[0].topic() == Topic::Network)
        };
        let has_rotation =
            self.strategies.iter().any(|one| one.parts()[0].changes() == [Setting::Rotated(true)]);
        // Under another language or time, some values are not compared, so a try there counts apart.
        let is_lenient = situation.in_force.iter().any(|held| {
            use Appearance::{Hours24, TimesShifted, Translated};
            matches!(held.timing(), Timing::Held(Translated | TimesShifted | Hours24))
        });
        let circumstance = u64::from(loading) | u64::from(is_lenient) << 1;
        let free = self
            .strategies
            .iter()
            .filter(|one| is_passing(one) && plan::fits(one, situation.in_force));
        let (chance, [here, anywhere], chosen) = free
            .map(|combination| {
                let anywhere = mix(0, &combination.to_string());
                let first = &combination.parts()[0];
                // A rotation is quick, and loses most of what the slower strategies lose.
                let is_rotation = first.changes() == [Setting::Rotated(true)];
                let prior = match (first.topic(), loading) {
                    (Topic::Network, true) if plan::is_held(combination) => 0.7,
                    (Topic::Network, true) => 1.5,
                    (Topic::Network, false) => 0.1,
                    (_, true) => 0.2,
                    _ if is_rotation || !has_rotation => 1.25,
                    _ if first.timing() == Timing::Kill => 0.35,
                    _ => 0.25,
                };
                let counter = |place| join(join(place, anywhere), circumstance);
                let site =
                    counter(if is_rotation || !has_rotation { spot.site } else { spot.screen });
                let (here, prior) =
                    match spot.worked_on.filter(|_| prior > 1.0 && model.tries(site) > 0) {
                        Some(widget) => (join(site, widget.0), 0.7),
                        None => (site, prior),
                    };
                let chance =
                    prior * freshness(model, here) + freshness(model, anywhere).floor() / 2.0;
                (chance * rng.random_range(0.8..1.0), [here, anywhere], combination)
            })
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        if rng.random::<f32>() > chance {
            return None;
        }
        model.raise(here, 1);
        model.raise(anywhere, 1);
        self.tried.extend([(self.given, here), (self.given, anywhere)]);
        (self.raised, self.just_injected) = (vec![here], Some(anywhere));
        // A state that is hard to reach may not come again, so it can take the other strategies too.
        self.may_inject = rng.random_ratio(1, 2);
        Some(plan::injection(chosen, loading))
    }
}
