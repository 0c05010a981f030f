//! Chooses what a run does next: events for both devices, and injections for the mutant.

pub(crate) mod choices;
mod follow;
pub(crate) mod guide;
mod input;
mod model;
mod navigate;
mod novelty;
mod plan;
pub(crate) mod random;
pub(crate) mod survey;
pub(crate) mod walker;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::Step,
    campaign::{Policy, Weights},
    gui_test::Test,
    strategy::{Combination, Strategy},
    work::TestUse,
};

use crate::view::View;
use follow::Follower;
pub use model::{AppModel, StateId};
use novelty::Novelty;
use random::Random;

/// What a policy is shown.
pub struct Situation<'a> {
    /// The reference's screen.
    pub view: &'a View,
    pub activity: &'a str,
    /// Whether a node may be touched, and has a counterpart on the mutant.
    pub is_usable: &'a dyn Fn(usize) -> bool,
    /// The strategies whose settings are changed now.
    pub in_force: &'a [Strategy],
    /// Whether both devices are turned sideways.
    pub rotated: bool,
}

/// A policy with its random numbers and what it has learnt about the app.
pub struct Explorer {
    rng: ChaCha8Rng,
    strategies: Vec<Combination>,
    chooser: Chooser,
}

enum Chooser {
    Novelty(Box<Novelty>),
    Random(Random),
    Tests(Follower),
}

impl Explorer {
    /// A policy that knows nothing of the app yet.
    pub fn new(policy: Policy, weights: Weights, strategies: Vec<Combination>) -> Self {
        let chooser = match policy {
            Policy::Random => Chooser::Random(Random::new(weights)),
            _ => Chooser::Novelty(Box::new(Novelty::new(weights, policy == Policy::Guided))),
        };
        Self { rng: ChaCha8Rng::seed_from_u64(0), strategies, chooser }
    }

    /// Plays `tests` again and again, each time under another strategy.
    pub fn following(tests: Vec<Test>, strategies: Vec<Combination>) -> Self {
        Self {
            rng: ChaCha8Rng::seed_from_u64(0),
            strategies,
            chooser: Chooser::Tests(Follower::new(tests)),
        }
    }

    /// What has become of each given test.
    pub fn tests(&self) -> &[TestUse] {
        match &self.chooser {
            Chooser::Tests(follower) => &follower.uses,
            _ => &[],
        }
    }

    /// The last step that was chosen could not be played.
    pub fn could_not_play(&mut self, reason: &str) {
        if let Chooser::Tests(follower) = &mut self.chooser {
            follower.fail(&format!("could not be played: {reason}"));
        }
    }

    /// Begins a run of `events` events. With what was learnt so far, `seed` fixes its choices.
    pub fn start_run(&mut self, seed: u64, events: u32) {
        self.rng = ChaCha8Rng::seed_from_u64(seed);
        if let Chooser::Novelty(novelty) = &mut self.chooser {
            novelty.plan.set_run_length(events);
            novelty.walker.guide.set_seed(seed);
        }
    }

    /// The first steps from a reset app. They open it.
    pub fn start_episode(&mut self) -> Vec<Step> {
        match &mut self.chooser {
            Chooser::Novelty(novelty) => novelty.start(&self.strategies, &mut self.rng),
            Chooser::Tests(follower) => follower.start(&self.strategies, &mut self.rng),
            Chooser::Random(random) => random.start(&self.strategies, &mut self.rng),
        }
    }

    /// The next steps, at least one; or none when it is time to reset the app.
    pub fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        match &mut self.chooser {
            Chooser::Novelty(novelty) => novelty.next(situation, &self.strategies, &mut self.rng),
            Chooser::Tests(follower) => follower.next(situation),
            Chooser::Random(random) => random.next(situation, &self.strategies, &mut self.rng),
        }
    }

    /// The injections to make now, while the app is loading; or none, to let it finish.
    pub fn interrupt(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        match &mut self.chooser {
            Chooser::Novelty(novelty) => {
                novelty.interrupt(situation, &self.strategies, &mut self.rng)
            }
            Chooser::Tests(follower) => follower.interrupt(situation),
            Chooser::Random(random) => {
                random.roll(situation, true, &self.strategies, &mut self.rng)
            }
        }
    }

    /// The last steps ended the episode with a difference, which there is no need to see again.
    pub fn dead_end(&mut self) {
        match &mut self.chooser {
            Chooser::Novelty(novelty) => novelty.dead_end(),
            Chooser::Tests(follower) => follower.dead_end(),
            Chooser::Random(_) => {}
        }
    }

    /// Stops using a strategy that the devices turned out not to support.
    pub fn give_up(&mut self, strategy: &Strategy) {
        self.strategies.retain(|combination| !combination.parts().contains(strategy));
    }
}
