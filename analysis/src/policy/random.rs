//! SetDroid's policy: kinds of event by weight, and targets at random whether they react or not.

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tandem_shared::{
    action::{Action, Direction, Step},
    campaign::Weights,
    screen::Node,
    strategy::Combination,
};

use super::{
    api::{Ending, Policy, RunPlan, Situation},
    input, plan,
};

const CLASSES: [&str; 11] = [
    "View",
    "TextView",
    "CheckedTextView",
    "EditText",
    "Button",
    "ImageButton",
    "ImageView",
    "RadioButton",
    "CheckBox",
    "Switch",
    "TableRow",
];

/// Chooses by `weights` alone.
pub struct Random {
    weights: Weights,
    strategies: Vec<Combination>,
    rng: ChaCha8Rng,
    /// An injection is drawn for once after each event.
    may_inject: bool,
}

impl Policy for Random {
    fn start_run(&mut self, run: RunPlan) {
        self.rng = ChaCha8Rng::seed_from_u64(run.seed);
    }

    fn start_episode(&mut self) -> Vec<Step> {
        self.may_inject = false;
        let held: Vec<_> =
            self.strategies.iter().filter(|strategy| plan::is_held(strategy)).collect();
        let injection =
            held.choose(&mut self.rng).into_iter().flat_map(|held| plan::injection(held, false));
        [Step::Event(Action::Launch)].into_iter().chain(injection).collect()
    }

    fn next(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        let injection = self.draw_injection(situation, false);
        if !injection.is_empty() {
            return injection;
        }
        self.may_inject = true;
        vec![Step::Event(event(self.weights, situation, &mut self.rng).unwrap_or(Action::Back))]
    }

    fn interrupt(&mut self, situation: &Situation<'_>) -> Vec<Step> {
        self.draw_injection(situation, true)
    }

    fn end_episode(&mut self, ending: Ending<'_>) {
        plan::drop_unsupported(&mut self.strategies, ending);
    }
}

impl Random {
    pub fn new(weights: Weights, strategies: Vec<Combination>) -> Self {
        Self { weights, strategies, rng: ChaCha8Rng::seed_from_u64(0), may_inject: false }
    }

    fn draw_injection(&mut self, situation: &Situation<'_>, loading: bool) -> Vec<Step> {
        let one_in = self.weights.events_per_injection.max(1).into();
        if !std::mem::take(&mut self.may_inject) || !self.rng.random_ratio(1, one_in) {
            return Vec::new();
        }
        let free: Vec<_> =
            self.strategies.iter().filter(|one| plan::fits(one, situation.in_force)).collect();
        free.choose(&mut self.rng)
            .map(|strategy| plan::injection(strategy, loading))
            .unwrap_or_default()
    }
}

/// A random event on this screen.
pub(crate) fn event(
    weights: Weights,
    situation: &Situation<'_>,
    rng: &mut impl Rng,
) -> Option<Action> {
    let view = situation.view;
    let usable: Vec<_> = view.app_nodes().filter(|&node| (situation.is_usable)(node)).collect();
    let pick = |weight: &dyn Fn(&Node) -> u8, rng: &mut _| {
        let node = usable.choose_weighted(rng, |&node| u32::from(weight(view.node(node))));
        node.ok().map(|&node| view.describe(node))
    };
    let is_listed = |node: &Node| CLASSES.contains(&node.short_class());
    let counts_twice = |node: &Node| ["Button", "CheckBox", "Switch"].contains(&node.short_class());
    let holds = usable.iter().any(|&node| view.node(node).long_clickable);
    let tap = pick(&|node| u8::from(is_listed(node)) + u8::from(counts_twice(node)), rng);
    let hold = pick(
        &|node| u8::from(holds && is_listed(node) && (node.clickable || node.long_clickable)),
        rng,
    );
    let scroll = pick(&|node| node.scrollable.into(), rng);
    let edit = pick(&|node| node.is_editable().into(), rng);
    let direction =
        *[Direction::Down, Direction::Up, Direction::Left, Direction::Right].choose(rng)?;
    let turn = if situation.rotated { weights.upright } else { weights.sideways };
    let kinds = [
        (weights.tap, tap.map(|target| Action::Tap { target })),
        (weights.long_tap, hold.map(|target| Action::LongTap { target })),
        (weights.scroll, scroll.map(|target| Action::Scroll { target, direction })),
        (weights.edit, edit.map(|target| Action::Type { target, text: input::arbitrary(rng) })),
        (turn, Some(Action::Rotate { rotated: !situation.rotated })),
        (weights.back, Some(Action::Back)),
        (weights.home, Some(Action::Home)),
    ];
    let weight = |(weight, action): &(u16, Option<Action>)| {
        action.as_ref().map_or(0, |_| u32::from(*weight))
    };
    kinds.choose_weighted(rng, weight).ok()?.1.clone()
}
