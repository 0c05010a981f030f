//! The explorer of one shard.

use std::collections::BTreeSet;

use fnv::FnvHashSet;
use rand::{Rng, SeedableRng, seq::IteratorRandom};
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::{Action, Step},
    campaign::{PolicyName, Setup, Weights},
    ids::{ActionId, ScreenId, StateId},
    kinds::explore::{
        Avoid, Explore, ExploreResult, Origin,
        map::{AppMap, MapScreen, Way},
    },
    result::Lesson,
    rules::RuleSet,
};

use super::{
    avoid::{Arrival, Escape, Guard, Ruling, Watch},
    lessons::Told,
};
use crate::{
    policy::{
        Ending, Policy, RunPlan, Situation,
        abstraction::{self, AbstractState, LAUNCHING},
        choices::Gesture,
        forms::Forms,
        input,
        journal::Journal,
        lessons,
        planner::{Advice, Terms},
        random,
        tracker::ModelTracker,
    },
    text::{join, mix},
};

/// Chooses one device's actions, and learns from what they do.
///
/// Call [`Self::see`] after each action, and [`Self::end_run`] after each run.
pub struct Explorer {
    settings: Explore,
    weights: Weights,
    policy: PolicyName,
    rng: ChaCha8Rng,
    tracker: ModelTracker,
    guard: Guard,
    forms: Forms,
    journal: Journal,
    /// Widgets that the rules keep the planner from, each joined with its screen.
    closed: FnvHashSet<u64>,
    /// The screen that was seen last, and how it was come to.
    here: Option<(AbstractState, Arrival)>,
    last: Option<Action>,
    /// The run's seed, and its events until no rule holds.
    seed: u64,
    guarded_events: u64,
    first_runs: BTreeSet<String>,
    /// The size of the lessons that it came with.
    taken: usize,
}

impl Policy for Explorer {
    fn start_run(&mut self, RunPlan { seed, events, is_last_of_shard }: RunPlan) {
        (self.seed, self.rng) = (seed, ChaCha8Rng::seed_from_u64(seed));
        self.tracker.planner.set_seed(seed);
        // Shards that start together cannot wait for each other, so each ends in the second phase.
        let is_first_phase = self.first_runs.len() < self.settings.first_runs as usize
            && (self.first_runs.is_empty() || !is_last_of_shard);
        self.guard.watch = match self.settings.avoid {
            Avoid::Live => Watch::Live,
            Avoid::TwoPhase if is_first_phase => Watch::Afterwards,
            _ => Watch::Never,
        };
        let open =
            if self.guard.watch == Watch::Afterwards { 0 } else { self.settings.behind_doors };
        self.guarded_events = u64::from(events) - u64::from(events) * u64::from(open) / 100;
    }

    fn start_episode(&mut self) -> Vec<Step> {
        self.tracker.start_episode();
        self.guard.start_episode();
        self.forms.start_episode();
        self.guarded_events = self.guarded_events.saturating_sub(1);
        (self.here, self.last) = (None, None);
        vec![Step::Event(Action::Launch)]
    }

    fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let Some((here, arrival)) = self.here.take() else { return Vec::new() };
        let Situation { view, activity, .. } = *situation;
        self.guard.is_open = self.guarded_events == 0;
        self.guarded_events = self.guarded_events.saturating_sub(1);
        let ruling = self.guard.rule_on(view, activity, here.screen, arrival);
        let blocked: Vec<_> =
            ruling.blocked.iter().flat_map(|pattern| view.matching(pattern)).collect();
        let is_blocked = |node| view.could_set_off(node, &blocked);
        self.close(&here, &ruling, is_blocked);
        let chosen = match (ruling.escape, self.policy) {
            (Some(Escape::Reset), _) => None,
            (Some(Escape::Relaunch), _) => Some((Action::Launch, LAUNCHING)),
            (None, PolicyName::Random) => {
                let is_usable = |node| (situation.is_usable)(node) && !is_blocked(node);
                let masked = Situation { is_usable: &is_usable, ..*situation };
                let action =
                    random::event(self.weights, &masked, &mut self.rng).unwrap_or(Action::Back);
                let key = key_of(&action, situation, &here);
                Some((action, key))
            }
            (None, PolicyName::Guided) => self.planned_action(situation, &here),
        };
        let Some((action, key)) = chosen else { return Vec::new() };
        self.tracker.model.raise(join(key.0, 0), 1);
        self.tracker.came_by = Some((here.id, key));
        self.guard.acting(view, activity, &action);
        self.last = Some(action.clone());
        vec![Step::Event(action)]
    }

    fn end_episode(&mut self, ending: Ending<'_>) {
        // The only difference that one device can show is a crash.
        let Ending::Difference = ending else { return };
        let came_by = self.tracker.came_by.take().filter(|&(_, key)| key != LAUNCHING);
        if let Some((from, key)) = came_by {
            self.tracker.model.link(from, key, None, false);
        }
        self.note(came_by, None, false, false);
    }
}

impl Explorer {
    pub fn new(
        settings: &Explore,
        policy: PolicyName,
        weights: Weights,
        setup: Option<&Setup>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            weights,
            policy,
            rng: ChaCha8Rng::seed_from_u64(0),
            tracker: ModelTracker::default(),
            guard: Guard::new(setup),
            forms: Forms::default(),
            journal: Journal::default(),
            closed: FnvHashSet::default(),
            here: None,
            last: None,
            seed: 0,
            guarded_events: 0,
            first_runs: BTreeSet::new(),
            taken: 0,
        }
    }

    /// Takes in, before the first run, the campaign's files and what earlier shards have learnt.
    /// `shard` is this one's number in its cell.
    pub fn brief(
        &mut self,
        rules: RuleSet,
        model: Option<&AppMap>,
        lessons: &[Lesson],
        shard: u64,
    ) {
        rules.rules.into_iter().for_each(|rule| self.guard.adopt(rule, Origin::File));
        let told = Told::read(lessons);
        model.into_iter().for_each(|model| self.tracker.model.inherit(model));
        self.tracker.model.absorb(&told.map);
        self.tracker.planner.set_lane(shard);
        self.journal = Journal::knowing(&told.map);
        told.rules.into_iter().for_each(|(rule, origin)| self.guard.adopt(rule, origin));
        (self.first_runs, self.taken) = (told.first_runs, lessons::size(lessons));
    }

    pub fn end_run(&mut self) {
        self.guard.end_run();
        if self.guard.watch == Watch::Afterwards {
            self.first_runs.insert(format!("{:x}", self.seed));
        }
    }

    /// Takes in the screen that the last action led to, and whether that had to set the app up
    /// again. Gives the screen's id, and whether it is new to the campaign.
    pub fn see(&mut self, situation: &Situation<'_>, was_set_up: bool) -> (ScreenId, bool) {
        let came_by = self.tracker.came_by;
        // A field that has refused letters is yet to be tried with a number.
        if let Some((_, key)) = came_by.filter(|_| self.forms.was_refused(situation.view)) {
            self.tracker.model.lower(join(key.0, 0));
        }
        let (here, found) = self.tracker.arrive(situation, self.weights);
        let is_new = self.journal.state(here.id, &here.state(), || MapScreen {
            activity: situation.activity.to_owned(),
            title: abstraction::title(situation.view),
            screenshot: None,
        });
        let arrival = match &self.last {
            None => Arrival::Reset,
            Some(Action::Launch) => Arrival::Launch,
            Some(_) => Arrival::Action,
        };
        match arrival {
            Arrival::Reset => drop(self.journal.map.starts.insert(here.id)),
            Arrival::Launch => self.guard.launched(was_set_up),
            Arrival::Action => self.note(came_by, Some(here.id), found, is_new),
        }
        let screen = here.screen;
        self.here = Some((here, arrival));
        (screen, is_new)
    }

    /// Says, before [`Self::see`], whether the last action ran code that had never run.
    pub fn ran_new_code(&mut self, has_run: bool) {
        self.tracker.ran_new_code = Some(has_run);
    }

    /// The last action never ended.
    pub fn stalled(&mut self) {
        self.guard.escapes.stalls += 1;
    }

    fn note(
        &mut self,
        came_by: Option<(StateId, ActionId)>,
        to: Option<StateId>,
        found: bool,
        is_new: bool,
    ) {
        let Some(((from, key), action)) = came_by.zip(self.last.as_ref()) else { return };
        let model = &self.tracker.model;
        let has_left = to.is_none_or(|to| model.screen(to) != model.screen(from));
        if has_left || model.candidates(from).iter().any(|candidate| candidate.key == key) {
            let text = if has_left { action.to_string() } else { String::new() };
            self.journal.way(Way { from, key, to, found, text }, is_new);
        }
    }

    /// Tells the planner, for when it plans a way through this screen, what is ruled out on it.
    fn close(&mut self, here: &AbstractState, ruling: &Ruling, is_blocked: impl Fn(usize) -> bool) {
        let shut = here.choices.iter().filter(|choice| match choice.gesture {
            Gesture::Tap(node) | Gesture::LongTap(node) | Gesture::Type(node)
                if is_blocked(node) =>
            {
                true
            }
            gesture => ruling.is_barred && gesture != Gesture::Launch,
        });
        self.closed.extend(shut.map(|choice| join(here.screen.0, choice.candidate.widget.0)));
    }

    fn planned_action(
        &mut self,
        situation: &Situation<'_>,
        here: &AbstractState,
    ) -> Option<(Action, ActionId)> {
        let none = FnvHashSet::default();
        let closed = if self.guard.is_open { &none } else { &self.closed };
        let terms = Terms { closed, bonus: &|_, _| 0.0, may_reset: true };
        let Advice::Take(key) = self.tracker.advise(here.id, &terms)? else { return None };
        // Rows that differ only in a number are one action, until that is taken again.
        // A route that another device has found is followed as it is, or it would lead elsewhere.
        let ModelTracker { model, planner, .. } = &self.tracker;
        let follows = planner.is_on_its_way() && model.was_told_of(here.id);
        let has_tried = model.tries(join(key.0, 0)) > 0 && !follows;
        let mut alike = here.choices.iter().filter(|choice| choice.candidate.key == key);
        let choice = if has_tried { alike.choose(&mut self.rng) } else { alike.next() }?;
        let action = match choice.gesture {
            // What suits a field has been typed there, and odd text reaches the app's checks.
            Gesture::Type(node) if has_tried && self.rng.random() => {
                let (target, text) =
                    (situation.view.describe(node), input::arbitrary(&mut self.rng));
                Action::Type { target, text }
            }
            gesture => self.forms.act(gesture, situation, &mut self.rng),
        };
        Some((action, key))
    }

    /// What the shard would hand in now.
    pub fn found(&self) -> ExploreResult {
        let Guard { rules, escapes, .. } = &self.guard;
        let map = self.journal.map.clone();
        ExploreResult { map, rules: rules.clone(), escapes: *escapes, ..ExploreResult::default() }
    }

    pub fn warnings(&self) -> &[String] {
        &self.guard.warnings
    }

    /// What it tells later shards.
    pub fn into_lessons(self) -> Vec<Lesson> {
        let found = self.guard.rules.iter().filter(|held| held.origin != Origin::File);
        let told = Told {
            map: self.journal.map,
            rules: found.map(|held| (held.rule.clone(), held.origin)).collect(),
            first_runs: self.first_runs,
        };
        if self.settings.share { told.lessons(self.taken) } else { Vec::new() }
    }
}

/// The id of the known action that a random action amounts to, or else one of its own.
fn key_of(action: &Action, situation: &Situation<'_>, here: &AbstractState) -> ActionId {
    let node = action.target().and_then(|target| situation.view.resolve(target));
    let gesture = match (action, node) {
        (Action::Tap { .. }, Some(node)) => Some(Gesture::Tap(node)),
        (Action::LongTap { .. }, Some(node)) => Some(Gesture::LongTap(node)),
        (Action::Scroll { direction, .. }, Some(node)) => Some(Gesture::Scroll(node, *direction)),
        (Action::Back, _) => Some(Gesture::Back),
        _ => None,
    };
    let choice = here.choices.iter().find(|choice| Some(choice.gesture) == gesture);
    choice.map_or_else(
        || ActionId(abstraction::short(mix(here.screen.0, &action.to_string()))),
        |choice| choice.candidate.key,
    )
}
