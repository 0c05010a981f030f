//! Plays given tests in place of chosen events, each time under one strategy.

use rand::{Rng, seq::SliceRandom};
use tandem_shared::{
    action::{Action, Step, Target},
    gui_test::{Event, Test},
    strategy::Combination,
    work::TestUse,
};

use super::{Situation, plan};

/// One play of one test.
#[derive(Clone, Default)]
struct Turn {
    test: usize,
    strategy: Option<Combination>,
    /// A held strategy is injected before this event, and any other before each from this one on.
    from: usize,
}

pub(super) struct Follower {
    tests: Vec<Test>,
    /// What is left of the round, in which each test meets each strategy once.
    turns: Vec<Turn>,
    rounds: u32,
    turn: Turn,
    /// The next event, and what has been done before it.
    position: usize,
    has_injected: bool,
    has_closed_keyboard: bool,
    is_over: bool,
    has_failed: bool,
    pub uses: Vec<TestUse>,
}

impl Follower {
    pub fn new(tests: Vec<Test>) -> Self {
        Self {
            uses: vec![TestUse::default(); tests.len()],
            tests,
            turns: Vec::new(),
            rounds: 0,
            turn: Turn::default(),
            position: 0,
            has_injected: false,
            has_closed_keyboard: false,
            is_over: true,
            has_failed: false,
        }
    }

    pub fn start(&mut self, strategies: &[Combination], rng: &mut impl Rng) -> Vec<Step> {
        // The run's last event cut it short.
        if !self.is_over && !self.turns.is_empty() {
            self.turns.insert(0, self.turn.clone());
        }
        self.turns.retain(|turn| turn.strategy.as_ref().is_none_or(|one| strategies.contains(one)));
        if self.turns.is_empty() {
            self.plan_round(strategies, rng);
        }
        self.turn = self.turns.pop().unwrap_or_default();
        (self.position, self.has_closed_keyboard, self.is_over) = (0, false, false);
        self.has_failed = false;
        let at_once =
            self.turn.strategy.iter().filter(|one| plan::is_held(one) && self.turn.from == 0);
        let parts = at_once.flat_map(Combination::parts);
        let mut steps: Vec<_> = parts.map(|part| Step::Inject { strategy: part.clone() }).collect();
        self.has_injected = !steps.is_empty();
        steps.push(Step::Event(Action::Launch));
        steps
    }

    /// In the first round each strategy acts from the start; in later ones, from some step on.
    fn plan_round(&mut self, strategies: &[Combination], rng: &mut impl Rng) {
        for (test, Test { events }) in self.tests.iter().enumerate() {
            for strategy in strategies {
                let restarts =
                    plan::injection(strategy, false).contains(&Step::Event(Action::Launch));
                let from = if self.rounds == 0 || restarts {
                    0
                } else {
                    rng.random_range(0..=events.len())
                };
                self.turns.push(Turn { test, strategy: Some(strategy.clone()), from });
            }
        }
        self.turns.shuffle(rng);
        self.rounds += 1;
    }

    pub fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let view = situation.view;
        // The test's own Back must reach the app, and a rotation would close one keyboard only.
        if view.keyboard().is_some() && !std::mem::replace(&mut self.has_closed_keyboard, true) {
            return vec![Step::Event(Action::Back)];
        }
        let injection = self.injection(situation, false);
        if !injection.is_empty() {
            return injection;
        }
        while let Some(event) = self.event(self.position).cloned() {
            let event = &event;
            self.position += 1;
            if event.oracle().is_some_and(|oracle| !view.satisfies(oracle)) {
                self.fail(&format!("did not hold with no setting changed: {event}"));
            }
            let actions = view.actions(event).unwrap_or_else(|| awaited(event));
            if !actions.is_empty() {
                (self.has_injected, self.has_closed_keyboard) = (false, false);
                return actions.into_iter().map(Step::Event).collect();
            }
        }
        if let Some(used) = self.uses.get_mut(self.turn.test) {
            used.passes += u64::from(!self.has_failed);
        }
        self.is_over = true;
        Vec::new()
    }

    fn event(&self, position: usize) -> Option<&Event> {
        self.tests.get(self.turn.test)?.events.get(position)
    }

    /// The step in hand has failed. The first failure of a play is the one that explains it.
    pub fn fail(&mut self, how: &str) {
        if let Some(used) =
            self.uses.get_mut(self.turn.test).filter(|_| !self.has_failed && self.position > 0)
        {
            used.problem = Some(format!("step {} {how}", self.position));
        }
        self.has_failed = true;
    }

    pub fn interrupt(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        if situation.view.keyboard().is_some() {
            Vec::new()
        } else {
            self.injection(situation, true)
        }
    }

    fn injection(&mut self, situation: &Situation<'_>, loading: bool) -> Vec<Step> {
        let is_due = |strategy: &&Combination| {
            let restarts = plan::injection(strategy, false).contains(&Step::Event(Action::Launch));
            self.position >= self.turn.from && !restarts && plan::fits(strategy, situation.in_force)
        };
        match self.turn.strategy.as_ref().filter(is_due) {
            Some(strategy) if !self.has_injected => {
                self.has_injected = true;
                plan::injection(strategy, loading)
            }
            _ => Vec::new(),
        }
    }

    /// The rest of the test still has to meet the strategy.
    pub fn dead_end(&mut self) {
        let length = self.tests.get(self.turn.test).map_or(0, |test| test.events.len());
        let from = self.position.max(self.turn.from) + 1;
        if from < length && self.position >= self.turn.from {
            self.turns.insert(0, Turn { from, ..self.turn.clone() });
        }
        self.is_over = true;
    }
}

/// The event's action on a widget that is not there yet. It is waited for, and missed by name.
fn awaited(event: &Event) -> Vec<Action> {
    let label =
        ["hint", "text", "content-desc"].iter().map(|key| event.get(key)).find(|l| !l.is_empty());
    let (class, label) = (event.get("class").to_owned(), label.unwrap_or_default().to_owned());
    let target = Target { class, label, resource_id: event.resource_id(), ..Target::default() };
    crate::transfer::actions_on(event, target, "")
}
