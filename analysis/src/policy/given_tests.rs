//! Plays given tests in place of chosen events, each time under one strategy.

use std::sync::Arc;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::{Action, Step},
    flow::GivenTest,
    strategy::Combination,
    work::TestUse,
};

use super::{
    api::{Ending, Policy, RunPlan, Situation, Wait},
    plan,
};
use crate::screen::{Cue, GivenPlayer, TestFailure, View};

/// One play of one test.
#[derive(Clone, Default)]
struct Turn {
    test: usize,
    strategy: Option<Combination>,
    /// A held strategy is injected before this event, and any other before each from this one on.
    from: usize,
}

/// How far the turn in hand has come.
struct Progress {
    player: GivenPlayer,
    /// The strategy has been injected since the last action.
    has_injected: bool,
    wait: Option<Wait>,
    /// The next event has had its wait.
    has_waited: bool,
    has_failed: bool,
}

/// Plays the user's tests again and again, each time under another strategy.
pub struct GivenTests {
    tests: Vec<Arc<GivenTest>>,
    strategies: Vec<Combination>,
    rng: ChaCha8Rng,
    /// What is left of the round, in which each test meets each strategy once.
    turns: Vec<Turn>,
    rounds: u32,
    turn: Turn,
    /// None once the turn is over.
    progress: Option<Progress>,
    uses: Vec<TestUse>,
}

fn restarts_app(strategy: &Combination) -> bool {
    plan::injection(strategy, false).contains(&Step::Event(Action::Launch))
}

impl Policy for GivenTests {
    fn start_run(&mut self, run: RunPlan) {
        self.rng = ChaCha8Rng::seed_from_u64(run.seed);
    }

    fn start_episode(&mut self) -> Vec<Step> {
        // The run's last event or a passing fault cut the turn short.
        if self.progress.is_some() && !self.turns.is_empty() {
            self.turns.insert(0, self.turn.clone());
        }
        self.turns
            .retain(|turn| turn.strategy.as_ref().is_none_or(|one| self.strategies.contains(one)));
        if self.turns.is_empty() {
            self.plan_round();
        }
        self.turn = self.turns.pop().unwrap_or_default();
        let at_once =
            self.turn.strategy.iter().filter(|one| plan::is_held(one) && self.turn.from == 0);
        let parts = at_once.flat_map(Combination::parts);
        let mut steps: Vec<_> = parts.map(|part| Step::Inject { strategy: part.clone() }).collect();
        self.progress = self.tests.get(self.turn.test).map(|test| Progress {
            player: GivenPlayer::new(test.clone()),
            has_injected: !steps.is_empty(),
            wait: None,
            has_waited: false,
            has_failed: false,
        });
        steps.push(Step::Event(Action::Launch));
        steps
    }

    fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let has_keyboard = situation.view.keyboard().is_some();
        // A rotation would close the keyboard on one device only.
        let injection = if has_keyboard { Vec::new() } else { self.injection(situation, false) };
        if !injection.is_empty() {
            return injection;
        }
        while let Some(progress) = &mut self.progress {
            let has_waited = std::mem::take(&mut progress.has_waited);
            match progress.player.next(situation.view, has_keyboard) {
                Cue::CloseKeyboard => return vec![Step::Event(Action::Back)],
                Cue::Play { actions, .. } if !actions.is_empty() => {
                    progress.has_injected = false;
                    return actions.into_iter().map(Step::Event).collect();
                }
                Cue::Play { sleep, .. } if sleep.is_zero() => {}
                Cue::Play { sleep, .. } => {
                    progress.wait = Some(Wait::Sleep(sleep));
                    break;
                }
                Cue::Wait(timeout) if !has_waited => {
                    (progress.wait, progress.has_waited) = (Some(Wait::UntilReady(timeout)), true);
                    break;
                }
                Cue::Wait(_) => match progress.player.give_up() {
                    None => {}
                    // The steps after a failed oracle can still be compared.
                    Some(failure @ TestFailure::Oracle { .. }) => {
                        self.fail(&format!("did not hold with no setting changed: {failure}"))
                    }
                    Some(failure) => {
                        self.fail(&format!("could not be played: {failure}"));
                        self.progress = None;
                    }
                },
                Cue::Done => {
                    self.uses[self.turn.test].passes += u64::from(!progress.has_failed);
                    self.progress = None;
                }
            }
        }
        Vec::new()
    }

    fn interrupt(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        match situation.view.keyboard() {
            Some(_) => Vec::new(),
            None => self.injection(situation, true),
        }
    }

    fn wait(&mut self) -> Option<Wait> {
        self.progress.as_mut()?.wait.take()
    }

    fn is_ready(&self, view: &View) -> bool {
        self.progress.as_ref().is_none_or(|progress| progress.player.is_ready(view))
    }

    fn end_episode(&mut self, ending: Ending<'_>) {
        plan::drop_unsupported(&mut self.strategies, ending);
        if let Ending::Aborted(reason) = ending {
            self.fail(&format!("could not be played: {reason}"));
        }
        if let Ending::Difference | Ending::Aborted(_) = ending
            && let Some(progress) = self.progress.take()
        {
            // The rest of the test still has to meet the strategy.
            let played = progress.player.position();
            if played >= self.turn.from && played + 1 < self.tests[self.turn.test].steps() {
                self.turns.insert(0, Turn { from: played + 1, ..self.turn.clone() });
            }
        }
    }

    fn tests(&self) -> &[TestUse] {
        &self.uses
    }
}

impl GivenTests {
    pub fn new(tests: Vec<Arc<GivenTest>>, strategies: Vec<Combination>) -> Self {
        Self {
            uses: vec![TestUse::default(); tests.len()],
            tests,
            strategies,
            rng: ChaCha8Rng::seed_from_u64(0),
            turns: Vec::new(),
            rounds: 0,
            turn: Turn::default(),
            progress: None,
        }
    }

    /// In the first round each strategy acts from the start; in later ones, from some step on.
    fn plan_round(&mut self) {
        for (test, given) in self.tests.iter().enumerate() {
            for strategy in &self.strategies {
                let is_from_start = self.rounds == 0 || restarts_app(strategy);
                let from = if is_from_start { 0 } else { self.rng.random_range(0..=given.steps()) };
                self.turns.push(Turn { test, strategy: Some(strategy.clone()), from });
            }
        }
        self.turns.shuffle(&mut self.rng);
        self.rounds += 1;
    }

    /// The last event has failed. The first failure of a turn is the one that explains it.
    fn fail(&mut self, how: &str) {
        let Some(progress) = &mut self.progress else { return };
        let number = progress.player.position();
        if !std::mem::replace(&mut progress.has_failed, true) && number > 0 {
            self.uses[self.turn.test].problem = Some(format!("step {number} {how}"));
        }
    }

    fn injection(&mut self, situation: &Situation<'_>, loading: bool) -> Vec<Step> {
        let Some((progress, strategy)) = self.progress.as_mut().zip(self.turn.strategy.as_ref())
        else {
            return Vec::new();
        };
        let is_due = progress.player.position() >= self.turn.from
            && !restarts_app(strategy)
            && plan::fits(strategy, situation.in_force);
        match is_due && !std::mem::replace(&mut progress.has_injected, true) {
            true => plan::injection(strategy, loading),
            false => Vec::new(),
        }
    }
}
