//! Other scripts that may show the same difference as a given one.

use tandem_shared::{
    action::{Action, Step},
    setting::Setting,
    strategy::{Strategy, Timing, Topic},
};

use super::minimise::without_detours;
use crate::episode::StepResult;

/// The script with each turn of both devices as a rotation of the mutant alone, if it has any.
pub(super) fn with_rotation_injected(script: &[Step], usable: &[Strategy]) -> Option<Vec<Step>> {
    let strategy = usable.iter().find(|strategy| strategy.changes() == [Setting::Rotated(true)])?;
    let is_turn = |step: &Step| matches!(step, Step::Event(Action::Rotate { .. }));
    let replace = |step: &Step| {
        if is_turn(step) { Step::Inject { strategy: strategy.clone() } } else { step.clone() }
    };
    script.iter().any(is_turn).then(|| script.iter().map(replace).collect())
}

/// The ways to put `strategy` in the place of a script's only injection.
pub(super) fn with_stand_in(script: &[Step], strategy: &Strategy) -> Vec<Vec<Step>> {
    let recreates = strategy.topic() == Topic::Lifecycle;
    let is_held = |strategy: &Strategy| matches!(strategy.timing(), Timing::Held(_));
    // "Don't keep activities" acts only once the activity is left.
    let leave = (recreates && is_held(strategy)).then_some(Step::Event(Action::Home));
    let stand_in = |first: Step| [first].into_iter().chain(leave.clone()).collect::<Vec<_>>();
    let inject = Step::Inject { strategy: strategy.clone() };
    let in_its_place = script.iter().flat_map(|old| match old {
        Step::Event(_) => vec![old.clone()],
        Step::Restore { .. } => Vec::new(),
        Step::Inject { .. } => stand_in(inject.clone()),
        Step::Interrupt { .. } => stand_in(Step::Interrupt { strategy: strategy.clone() }),
    });
    let mut scripts = vec![in_its_place.collect::<Vec<_>>()];
    if recreates && script.iter().filter_map(Step::injected).any(is_held) {
        let events = script
            .iter()
            .filter(|old| matches!(old, Step::Event(action) if *action != Action::Home));
        scripts.push(events.cloned().chain(stand_in(inject.clone())).collect());
    }
    // Only a setting that stays changed can be changed before the app is opened.
    let stays = !recreates && strategy.timing() != Timing::Immediate;
    scripts.retain(|script| stays || script.first() != Some(&inject));
    scripts.dedup();
    scripts
}

/// Scripts in which one of several settings may do the work of all. The others often only make a
/// screen start again under it, as opening the screen later or leaving the app would.
pub(super) fn with_one_setting(script: &[Step]) -> Vec<Vec<Step>> {
    let injections: Vec<_> = script.iter().filter_map(Step::injected).collect();
    let mut scripts = Vec::new();
    for &kept in injections.iter().filter(|it| it.stays()).filter(|_| injections.len() > 1) {
        let inject = Step::Inject { strategy: kept.clone() };
        scripts.push(before_last(events(script), inject));
        let leaving = script.iter().filter_map(|step| match step {
            Step::Restore { strategy } => (strategy == kept).then(|| step.clone()),
            _ if step.injected().is_some_and(|other| other != kept) => {
                Some(Step::Event(Action::Home))
            }
            _ => Some(step.clone()),
        });
        scripts.push(leaving.collect());
    }
    scripts
}

/// The script's events, with `strategy` changed only for the last, before the app can speak of it.
fn with_late_injection(script: &[Step], strategy: &Strategy) -> Vec<Step> {
    before_last(events(script), Step::Inject { strategy: strategy.clone() })
}

/// A play's events, each time with another row in the place of one that the mutant may have
/// missed. Later taps come first.
pub(super) fn with_other_rows(steps: &[StepResult]) -> Vec<Vec<Step>> {
    let script: Vec<_> = steps.iter().map(|played| played.step.clone()).collect();
    let mut scripts = Vec::new();
    for at in (1..steps.len()).rev() {
        let (Step::Event(action), Some(before)) = (&script[at], steps[at - 1].seen.pair()) else {
            continue;
        };
        let (reference, mutant) = (&before.reference.view, &before.mutant.view);
        let (Action::Tap { target } | Action::LongTap { target }) = action else { continue };
        let Some(node) = reference.resolve(target) else { continue };
        for rival in before.pairing.rivals(reference, mutant, node) {
            let mut other = script.clone();
            other[at] = Step::Event(action.clone().aimed_at(reference.describe(rival)));
            scripts.push(events(&other));
        }
    }
    scripts
}

/// The script without its injections and restores.
pub fn events(script: &[Step]) -> Vec<Step> {
    script.iter().filter(|step| matches!(step, Step::Event(_))).cloned().collect()
}

fn before_last(mut script: Vec<Step>, step: Step) -> Vec<Step> {
    script.insert(script.len().saturating_sub(1), step);
    script
}

/// Scripts that may lead to the same difference, shortest first. The last is the whole play.
pub(super) fn shortcuts(seen: &[StepResult]) -> Vec<Vec<Step>> {
    let place = |played: &StepResult| {
        played.seen.reference().map(|it| (it.activity.clone(), it.view.outline()))
    };
    let places: Vec<_> = [None].into_iter().chain(seen.iter().map(place)).collect();
    let is_held = |position: usize| match &seen[position].step {
        Step::Event(_) => false,
        Step::Restore { .. } => true,
        step => step.injected().is_some_and(Strategy::stays),
    };
    // A difference mostly follows from the last step or two, and from what is still held.
    let is_recent = |position: usize| position + 2 >= seen.len();
    let mut direct = without_detours(&places, is_recent);
    direct.extend((0..seen.len()).filter(|&position| is_held(position)));
    direct.sort_unstable();
    direct.dedup();
    let with_injections =
        without_detours(&places, |position| is_recent(position) || seen[position].injected);
    let all = (0..seen.len()).collect();
    let steps = |positions: Vec<usize>| -> Vec<Step> {
        positions.into_iter().map(|position| seen[position].step.clone()).collect()
    };
    let mut scripts: Vec<Vec<Step>> = [direct, with_injections, all].map(steps).into();
    // A value that a time zone spoils is stored on one visit to a screen, and shows on the next.
    let restored = seen.iter().find_map(|played| match &played.step {
        Step::Restore { strategy } if strategy.topic() == Topic::Time => Some(strategy.clone()),
        _ => None,
    });
    let restart = seen.iter().rposition(|played| played.step == Step::Event(Action::Launch));
    if let Some((strategy, restart)) = restored.zip(restart) {
        let way = without_detours(&places[restart + 1..], |_| false)
            .into_iter()
            .map(|at| restart + 1 + at);
        let way = steps([restart].into_iter().chain(way).collect());
        let [inject, restore] =
            [Step::Inject { strategy: strategy.clone() }, Step::Restore { strategy }];
        scripts.insert(
            0,
            [&[Step::Event(Action::Launch), inject], &way[1..], &[restore], &way].concat(),
        );
    }
    scripts
}

/// The script with only the injection at `kept`, and its restore.
pub(super) fn with_only(script: &[Step], kept: usize) -> Vec<Step> {
    let stays = |&(at, step): &(usize, &Step)| match step {
        Step::Event(_) => true,
        Step::Restore { strategy } => script[kept].injected() == Some(strategy),
        Step::Inject { .. } | Step::Interrupt { .. } => at == kept,
    };
    script.iter().enumerate().filter(stays).map(|(_, step)| step.clone()).collect()
}

/// The scripts to try for a difference that the app has announced. What the app said on one screen
/// is no excuse for failing in silence on another.
pub(super) fn without_excuse(
    mut scripts: Vec<Vec<Step>>,
    in_force: &[Strategy],
    prompted: &[Strategy],
) -> Vec<Vec<Step>> {
    let held = in_force.iter().filter(|strategy| prompted.contains(strategy));
    let late: Vec<_> =
        held.filter_map(|strategy| Some(with_late_injection(scripts.first()?, strategy))).collect();
    for script in &mut scripts {
        script.retain(|step| step.injected().is_none_or(|strategy| !prompted.contains(strategy)));
    }
    [late, scripts].concat()
}

/// Whether a script opens the app before it does anything else in it.
pub(super) fn is_playable(script: &[Step]) -> bool {
    script.iter().find(|step| matches!(step, Step::Event(_))) == Some(&Step::Event(Action::Launch))
}
