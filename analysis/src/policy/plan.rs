//! Which strategies go together, and when an episode changes and restores the held ones.

use std::collections::BTreeMap;

use fnv::FnvHashMap;
use rand::{Rng, seq::SliceRandom};
use tandem_shared::{
    action::{Action, Step},
    strategy::{Appearance, Combination, Strategy, Timing, Topic},
};

use super::{api::Ending, model::AppModel};
use crate::text::mix;

/// More at once would hide each other: an app that is offline never starts the upload that
/// battery saver should have stopped.
const HELD_AT_ONCE: usize = 3;
const USUAL_LENGTH: u32 = 25;
/// An episode with no held strategy ends only so that the app's first screens are met again.
const PLAIN_LENGTH: u32 = 60;
/// A strategy that stands for many, as `language` does, gets the turns of at most this many.
const MAX_SHARES: usize = 3;

pub(super) fn is_held(combination: &Combination) -> bool {
    combination.parts().iter().any(Strategy::stays)
}

/// Stops using a strategy that the devices turned out not to support.
pub(super) fn drop_unsupported(strategies: &mut Vec<Combination>, ending: Ending<'_>) {
    if let Ending::Unsupported(strategy) = ending {
        strategies.retain(|combination| !combination.parts().contains(strategy));
    }
}

/// Whether it can be injected now without spoiling the judgement of what is in force.
pub(super) fn fits(combination: &Combination, in_force: &[Strategy]) -> bool {
    let reflows = |strategy: &Strategy| {
        matches!(strategy.timing(), Timing::Held(Appearance::Translated | Appearance::Resized))
    };
    // Times, prompts and the switch for "Don't keep activities" are read in English.
    let hides = |language: &Strategy, other: &Strategy| {
        language.timing() == Timing::Held(Appearance::Translated)
            && (other.topic() != Topic::Lifecycle
                || other.timing() == Timing::Held(Appearance::Same))
    };
    combination.parts().iter().all(|new| {
        in_force.iter().all(|old| {
            let same_topic = new.topic() == old.topic() && new.topic() != Topic::Lifecycle;
            !(new.clashes_with(old)
                || same_topic
                || (reflows(new) && reflows(old))
                || hides(new, old)
                || hides(old, new))
        })
    })
}

/// The steps that inject it into a running app.
pub(super) fn injection(combination: &Combination, loading: bool) -> Vec<Step> {
    let inject = |strategy: &Strategy| match strategy.clone() {
        strategy if loading => Step::Interrupt { strategy },
        strategy => Step::Inject { strategy },
    };
    let mut steps: Vec<_> = combination.parts().iter().map(inject).collect();
    steps.extend(needs_restart(combination).then_some(Step::Event(Action::Launch)));
    steps
}

/// A running app is not told of the hour format.
fn needs_restart(combination: &Combination) -> bool {
    combination.parts().iter().any(|part| part.timing() == Timing::Held(Appearance::Hours24))
}

/// One held strategy's turn in an episode, in events from its start.
struct Turn {
    combination: Combination,
    inject_at: u32,
    restore_at: Option<u32>,
    started: bool,
}

/// The held strategies of the episode in hand.
#[derive(Default)]
pub(super) struct Plan {
    run_length: u32,
    /// The episode's length, and how much of it has passed.
    length: u32,
    events: u32,
    turns: Vec<Turn>,
    /// How often an app that started under each never got to its first event.
    failed_starts: FnvHashMap<Combination, u32>,
}

impl Plan {
    pub(crate) fn set_run_length(&mut self, events: u32) {
        self.run_length = events;
    }

    /// Plans an episode with the strategies that have been used least, and gives its first steps.
    /// `model` counts their turns.
    pub fn start(
        &mut self,
        strategies: &[Combination],
        model: &mut AppModel,
        rng: &mut impl Rng,
    ) -> Vec<Step> {
        let mut families: BTreeMap<Vec<_>, Vec<&Combination>> = BTreeMap::new();
        for one in strategies.iter().filter(|strategy| is_held(strategy)) {
            families.entry(one.parts().iter().map(Strategy::name).collect()).or_default().push(one);
        }
        let counter = |one: &Combination| mix(1, &one.to_string());
        // Each family puts up its least used member, with how much of its share it has had.
        let next_of = |members: &Vec<&'_ Combination>| {
            let turns = |one: &&Combination| usize::from(model.tries(counter(one)));
            let used: usize = members.iter().map(turns).sum();
            let next = members.iter().copied().min_by_key(turns)?;
            Some((used * MAX_SHARES * 2 / members.len().min(MAX_SHARES), next.clone()))
        };
        let mut held: Vec<_> = families.values().filter_map(next_of).collect();
        // Even a short run gives each strategy a turn.
        let episodes = held.len().div_ceil(HELD_AT_ONCE - 1).max(1) as u32;
        let unused = held.iter().any(|(used, _)| *used == 0);
        self.length = match held.len() {
            0 => PLAIN_LENGTH,
            _ if unused => (self.run_length / episodes).clamp(1, USUAL_LENGTH),
            _ => USUAL_LENGTH,
        };
        self.events = 0;
        self.turns.clear();
        held.shuffle(rng);
        held.sort_by_key(|(used, _)| *used);
        // Now and then nothing is held, so that no screen stays hidden behind a changed setting.
        let is_plain = !unused && !strategies.iter().all(is_held) && rng.random_ratio(1, 8);
        let (mut chosen, mut steps): (Vec<Strategy>, _) = (Vec::new(), Vec::new());
        for (_, combination) in &held {
            if is_plain || self.turns.len() == HELD_AT_ONCE || !fits(combination, &chosen) {
                continue;
            }
            chosen.extend_from_slice(combination.parts());
            model.raise(counter(combination), 1);
            let failures = self.failed_starts.get(combination).copied().unwrap_or(0);
            let parts = combination.parts();
            // A network that goes while the app is in use shows more than one that was never there.
            let one_in = if parts[0].topic() == Topic::Network { 4 } else { 2 } + 4 * failures;
            let at_once = (needs_restart(combination) || rng.random_ratio(1, one_in))
                && parts.iter().all(|part| part.can_precede_launch() || !part.stays());
            let inject_at = if at_once { 0 } else { rng.random_range(0..=self.length / 4) };
            let restore_at = match combination.parts()[0].timing() {
                // Shifted times can be judged only once the zone is back.
                Timing::Held(Appearance::TimesShifted) => Some(self.length),
                Timing::Held(_) if rng.random_ratio(1, 3) => Some(self.length * 7 / 8),
                _ => None,
            };
            if at_once {
                steps.extend(
                    combination.parts().iter().map(|part| Step::Inject { strategy: part.clone() }),
                );
            }
            self.turns.push(Turn {
                combination: combination.clone(),
                inject_at,
                restore_at,
                started: at_once,
            });
        }
        steps.push(Step::Event(Action::Launch));
        steps
    }

    /// The injections or restores that are due, if any.
    pub fn due(&mut self, in_force: &[Strategy], rng: &mut impl Rng) -> Vec<Step> {
        for turn in &mut self.turns {
            let parts = turn.combination.parts();
            let holds = parts.iter().any(|part| in_force.contains(part));
            if holds && turn.restore_at.is_some_and(|at| at <= self.events) {
                (turn.restore_at, turn.inject_at) = (None, u32::MAX);
                let held = parts.iter().rev().filter(|part| in_force.contains(part));
                let mut steps: Vec<_> =
                    held.map(|part| Step::Restore { strategy: part.clone() }).collect();
                if parts.iter().any(|part| part.topic() == Topic::Time) {
                    steps.push(Step::Event(Action::Launch));
                }
                return steps;
            }
            if !holds && std::mem::take(&mut turn.started) && turn.inject_at != u32::MAX {
                // The app asked and got its setting back. It loses it again somewhere else.
                turn.inject_at = self.events + rng.random_range(1..=4);
            }
            if !holds && turn.inject_at <= self.events && fits(&turn.combination, in_force) {
                turn.started = true;
                return injection(&turn.combination, false);
            }
        }
        Vec::new()
    }

    /// Counts an event, and says whether the episode had room for it.
    pub(crate) fn count_event(&mut self) -> bool {
        self.events += 1;
        self.events <= self.length
    }

    /// Makes the episode longer.
    pub fn extend(&mut self, events: u32) {
        self.length += events;
    }

    /// The episode has ended in a difference.
    pub(crate) fn dead_end(&mut self) {
        for turn in self.turns.iter().filter(|turn| self.events == 0 && turn.started) {
            *self.failed_starts.entry(turn.combination.clone()).or_default() += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn can_join(new: &str, old: &str) -> bool {
        fits(&new.parse().unwrap(), &[old.parse().unwrap()])
    }

    #[test]
    fn strategies_that_would_hide_each_other_are_kept_apart() {
        assert!(
            can_join("dark_mode", "network_lazy_1") && can_join("display_immediate_1", "language")
        );
        for (new, old) in [
            ("network_immediate_1", "network_lazy_2"),
            ("language", "permission_lazy_1"),
            ("time", "language"),
            ("density", "font_scale"),
            ("dark_mode", "dark_mode"),
        ] {
            assert!(!can_join(new, old), "{new} with {old}");
        }
    }

    #[test]
    fn every_held_strategy_gets_a_turn_before_any_gets_many() {
        let languages =
            ["de", "el", "fr", "ar", "ja", "pt", "ru", "sv"].map(|tag| format!("language:{tag}"));
        let mut all: Vec<Combination> = Strategy::all().map(Combination::from).collect();
        all.extend(languages.iter().map(|name| name.parse::<Combination>().unwrap()));
        for seed in 0..20 {
            let (mut plan, mut model) = (Plan::default(), AppModel::default());
            let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
            plan.set_run_length(100);
            (0..9).for_each(|_| drop(plan.start(&all, &mut model, &mut rng)));
            let turns = |one: &Combination| model.tries(mix(1, &one.to_string()));
            let (languages, others): (Vec<_>, Vec<_>) = all
                .iter()
                .filter(|one| is_held(one))
                .partition(|one| one.parts()[0].name() == "language");
            assert!(others.into_iter().all(|one| turns(one) > 0), "seed {seed}");
            assert!(
                (1..=4).contains(&languages.into_iter().map(turns).sum::<u16>()),
                "seed {seed}"
            );
        }
    }
}
