//! The explorer of one shard.

use std::collections::BTreeSet;

use fnv::FnvHashSet;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::Action,
    campaign::{Policy, Setup, Weights},
    kinds::explore::map::{AppMap, MapScreen, Way},
    kinds::explore::{Avoid, Explore, ExploreResult, Origin},
    result::Lesson,
    rules::RuleSet,
};

use super::{
    avoid::{Arrival, Guard, Ruling, Watch},
    journal::Journal,
    lessons::{self, Told},
};
use crate::{
    policy::{
        Situation,
        choices::Gesture,
        guide::{Advice, Terms},
        random::Random,
        survey::{self, LAUNCH, Survey},
        walker::Walker,
    },
    text::{join, mix},
};

/// What to do next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Move {
    Act(Action),
    /// Clear the app's data and begin another episode.
    #[default]
    Reset,
}

/// Chooses one device's actions, and learns from what they do.
///
/// A run is [`Self::start_run`], episodes and [`Self::end_run`]. An episode is
/// [`Self::start_episode`] and a launch, and then [`Self::see`] and [`Self::next`] in turn.
pub struct Scout {
    settings: Explore,
    weights: Weights,
    /// None if the guide chooses.
    random: Option<Random>,
    rng: ChaCha8Rng,
    walker: Walker,
    guard: Guard,
    journal: Journal,
    /// Widgets that the rules keep the guide from, each joined with its screen.
    closed: FnvHashSet<u64>,
    /// The screen that was seen last, and how it was come to.
    here: Option<(Survey, Arrival)>,
    last: Option<Action>,
    /// The run's seed, and its events until no rule holds.
    seed: u64,
    guarded_events: u64,
    first_runs: BTreeSet<String>,
    /// The size of the lessons that it came with.
    taken: usize,
}

impl Scout {
    /// Any policy but `random` is guided here, since there are no injections to spread.
    pub fn new(
        settings: &Explore,
        policy: Policy,
        weights: Weights,
        setup: Option<&Setup>,
    ) -> Self {
        Self {
            settings: settings.clone(),
            weights,
            random: (policy == Policy::Random).then(|| Random::new(weights)),
            rng: ChaCha8Rng::seed_from_u64(0),
            walker: Walker::default(),
            guard: Guard::new(setup),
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
        model.into_iter().for_each(|model| self.walker.model.inherit(model));
        self.walker.model.absorb(&told.map);
        self.walker.guide.set_lane(shard);
        self.journal = Journal::knowing(&told.map);
        told.rules.into_iter().for_each(|(rule, origin)| self.guard.adopt(rule, origin));
        (self.first_runs, self.taken) = (told.first_runs, lessons::size(lessons));
    }

    /// Begins a run of `events` events. With what was learnt so far, `seed` fixes its choices.
    pub fn start_run(&mut self, seed: u64, events: u32, is_last_of_shard: bool) {
        (self.seed, self.rng) = (seed, ChaCha8Rng::seed_from_u64(seed));
        self.walker.guide.set_seed(seed);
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

    pub fn end_run(&mut self) {
        self.guard.end_run();
        if self.guard.watch == Watch::Afterwards {
            self.first_runs.insert(format!("{:x}", self.seed));
        }
    }

    /// The app has been reset, and is about to be launched.
    pub fn start_episode(&mut self) {
        self.walker.start_episode();
        self.guard.start_episode();
        self.guarded_events = self.guarded_events.saturating_sub(1);
        (self.here, self.last) = (None, None);
    }

    /// Takes in the screen that the last action led to, and whether that had to set the app up
    /// again. Gives the screen's id, and whether it is new to the campaign.
    pub fn see(&mut self, situation: &Situation<'_>, was_set_up: bool) -> (u64, bool) {
        let came_by = self.walker.came_by;
        let (survey, found) = self.walker.arrive(situation, self.weights);
        let is_new = self.journal.state(survey.id, &survey.state(), || MapScreen {
            activity: situation.activity.to_owned(),
            title: survey::title(situation.view),
            screenshot: None,
        });
        let arrival = match &self.last {
            None => Arrival::Reset,
            Some(Action::Launch) => Arrival::Launch,
            Some(_) => Arrival::Action,
        };
        match arrival {
            Arrival::Reset => drop(self.journal.map.starts.insert(survey.id)),
            Arrival::Launch => self.guard.launched(was_set_up),
            Arrival::Action => self.note(came_by, Some(survey.id), found, is_new),
        }
        let screen = survey.screen;
        self.here = Some((survey, arrival));
        (screen, is_new)
    }

    /// The last action crashed the app.
    pub fn crashed(&mut self) {
        let came_by = self.walker.came_by.take().filter(|&(_, key)| key != LAUNCH);
        if let Some((from, key)) = came_by {
            self.walker.model.link(from, key, None, false);
        }
        self.note(came_by, None, false, false);
    }

    /// The last action never ended.
    pub fn stalled(&mut self) {
        self.guard.escapes.stalls += 1;
    }

    fn note(&mut self, came_by: Option<(u64, u64)>, to: Option<u64>, found: bool, is_new: bool) {
        let Some(((from, key), action)) = came_by.zip(self.last.as_ref()) else { return };
        let model = &self.walker.model;
        let has_left = to.is_none_or(|to| model.screen(to) != model.screen(from));
        if has_left || model.offers(from).iter().any(|offer| offer.key == key) {
            let text = if has_left { action.to_string() } else { String::new() };
            self.journal.way(Way { from, key, to, found, text }, is_new);
        }
    }

    /// What to do on the screen that was just seen.
    pub fn next(&mut self, situation: &Situation<'_>) -> Move {
        let Some((survey, arrival)) = self.here.take() else { return Move::Reset };
        let Situation { view, activity, .. } = *situation;
        self.guard.is_open = self.guarded_events == 0;
        self.guarded_events = self.guarded_events.saturating_sub(1);
        let ruling = self.guard.rule_on(view, activity, survey.screen, arrival);
        let blocked: Vec<_> =
            ruling.blocked.iter().flat_map(|pattern| view.matching(pattern)).collect();
        let is_blocked = |node| view.could_set_off(node, &blocked);
        self.close(&survey, &ruling, is_blocked);
        let chosen = match (&ruling.escape, &self.random) {
            (Some(Move::Reset), _) => None,
            (Some(Move::Act(action)), _) => Some((action.clone(), LAUNCH)),
            (None, Some(random)) => {
                let is_usable = |node| (situation.is_usable)(node) && !is_blocked(node);
                let masked = Situation { is_usable: &is_usable, ..*situation };
                let action = random.event(&masked, &mut self.rng).unwrap_or(Action::Back);
                let key = key_of(&action, situation, &survey);
                Some((action, key))
            }
            (None, None) => self.follow_guide(situation, &survey),
        };
        let Some((action, key)) = chosen else { return Move::Reset };
        self.walker.model.raise(join(key, 0), 1);
        self.walker.came_by = Some((survey.id, key));
        self.guard.acting(view, activity, &action);
        self.last = Some(action.clone());
        Move::Act(action)
    }

    /// Tells the guide, for when it plans a way through this screen, what is ruled out on it.
    fn close(&mut self, survey: &Survey, ruling: &Ruling, is_blocked: impl Fn(usize) -> bool) {
        let shut = survey.choices.iter().filter(|choice| match choice.gesture {
            Gesture::Tap(node) | Gesture::LongTap(node) | Gesture::Type(node)
                if is_blocked(node) =>
            {
                true
            }
            gesture => ruling.is_barred && gesture != Gesture::Launch,
        });
        self.closed.extend(shut.map(|choice| join(survey.screen, choice.offer.widget)));
    }

    fn follow_guide(
        &mut self,
        situation: &Situation<'_>,
        survey: &Survey,
    ) -> Option<(Action, u64)> {
        let none = FnvHashSet::default();
        let closed = if self.guard.is_open { &none } else { &self.closed };
        let terms = Terms { closed, bonus: &|_, _| 0.0, may_reset: true };
        let Advice::Take(key) = self.walker.advise(survey.id, &terms)? else { return None };
        let choice = survey.choices.iter().find(|choice| choice.offer.key == key)?;
        Some((choice.gesture.action(situation, &mut self.rng), key))
    }

    /// What the shard hands in, what it tells later ones, and its warnings.
    pub fn finish(self) -> (ExploreResult, Vec<Lesson>, Vec<String>) {
        let Guard { rules, escapes, warnings, .. } = self.guard;
        let found = rules.iter().filter(|held| held.origin != Origin::File);
        let told = Told {
            map: self.journal.map,
            rules: found.map(|held| (held.rule.clone(), held.origin)).collect(),
            first_runs: self.first_runs,
        };
        let lessons = if self.settings.share { told.lessons(self.taken) } else { Vec::new() };
        (
            ExploreResult { map: told.map, rules, escapes, ..ExploreResult::default() },
            lessons,
            warnings,
        )
    }
}

/// The key of the offer that a random action amounts to, or else one of its own.
fn key_of(action: &Action, situation: &Situation<'_>, survey: &Survey) -> u64 {
    let node = action.target().and_then(|target| situation.view.resolve(target));
    let gesture = match (action, node) {
        (Action::Tap { .. }, Some(node)) => Some(Gesture::Tap(node)),
        (Action::LongTap { .. }, Some(node)) => Some(Gesture::LongTap(node)),
        (Action::Scroll { direction, .. }, Some(node)) => Some(Gesture::Scroll(node, *direction)),
        (Action::Back, _) => Some(Gesture::Back),
        _ => None,
    };
    let choice = survey.choices.iter().find(|choice| Some(choice.gesture) == gesture);
    choice.map_or_else(
        || survey::short(mix(survey.screen, &action.to_string())),
        |choice| choice.offer.key,
    )
}
