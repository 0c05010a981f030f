//! Other scripts that may show the same difference as a given one.

use tandem_shared::{
    action::{Action, Step},
    finding::Symptom,
    setting::Setting,
    strategy::{Appearance, Strategy, Timing, Topic},
};

use super::{minimise::without_detours, routes::Routes};
use crate::episode::StepResult;

/// A difference mostly follows from this many last steps, and from what is still held.
const RECENT: usize = 2;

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
    // Before the app is opened, there is nothing to recreate or to interrupt.
    let stays = !recreates && strategy.can_precede_launch();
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

/// The injection that most likely caused a `symptom` at the last step, by its position.
fn likeliest_cause(seen: &[StepResult], symptom: Symptom) -> Option<usize> {
    let last = seen.last()?;
    let rank = |at: usize| {
        let strategy = seen[at].step.injected().filter(|_| seen[at].injected)?;
        let is_recent = at + RECENT >= seen.len();
        let appearance = match strategy.timing() {
            Timing::Held(appearance) => appearance,
            _ => Appearance::Same,
        };
        let suits = match symptom {
            Symptom::Untranslated => appearance == Appearance::Translated,
            Symptom::HourFormat => appearance == Appearance::Hours24,
            Symptom::LowContrast => appearance == Appearance::Recoloured,
            Symptom::Overlap | Symptom::CutOff => {
                matches!(appearance, Appearance::Translated | Appearance::Resized)
            }
            _ => is_recent,
        };
        let deprives = !matches!(strategy.topic(), Topic::Lifecycle | Topic::Time);
        (is_recent || last.in_force.contains(strategy)).then_some((
            suits,
            deprives && !is_recent,
            at,
        ))
    };
    (0..seen.len()).filter_map(rank).max().map(|(_, _, at)| at)
}

/// The shortest known route to where the last steps began, those steps, and only the likeliest cause.
fn by_route(seen: &[StepResult], symptom: Symptom, routes: &Routes) -> Option<Vec<Step>> {
    let cause = likeliest_cause(seen, symptom);
    // What a screen looks like under a setting needs no more than a visit.
    let recent =
        if symptom.is_of_appearance() { seen.len() } else { seen.len().checked_sub(RECENT)? };
    let mut script = routes.to(seen.get(recent.checked_sub(1)?)?)?;
    if let Some(at) = cause.filter(|&at| at < recent) {
        let strategy = seen[at].step.injected()?.clone();
        // A setting that is changed first cannot be mistaken for a mere restart of the screen.
        let comes_first = strategy.can_precede_launch()
            && (strategy.topic() != Topic::Network || !seen[at].is_open());
        script.insert(if comes_first { 0 } else { script.len() }, Step::Inject { strategy });
    }
    let is_kept = |&at: &usize| matches!(seen[at].step, Step::Event(_)) || Some(at) == cause;
    script.extend((recent..seen.len()).filter(is_kept).map(|at| seen[at].step.clone()));
    Some(script)
}

/// Scripts that may lead to the same difference, shortest first. The last is the whole play.
pub(super) fn shortcuts(seen: &[StepResult], symptom: Symptom, routes: &Routes) -> Vec<Vec<Step>> {
    let place = |played: &StepResult| {
        played.seen.reference().map(|it| (it.activity.clone(), it.view.outline()))
    };
    let places: Vec<_> = [None].into_iter().chain(seen.iter().map(place)).collect();
    let is_held = |position: usize| match &seen[position].step {
        Step::Event(_) => false,
        Step::Restore { .. } => true,
        step => step.injected().is_some_and(Strategy::stays),
    };
    let is_recent = |position: usize| position + RECENT >= seen.len();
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
    let shortest =
        by_route(seen, symptom, routes).filter(|script| script.len() <= scripts[0].len());
    scripts.splice(..0, shortest);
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
    seen: &[StepResult],
    prompted: &[Strategy],
    routes: &Routes,
) -> Vec<Vec<Step>> {
    let Some(last) = seen.last() else { return Vec::new() };
    // The app has spoken at this very step, so the step is not silent, and no other cause is likely.
    if last.was_prompted {
        return Vec::new();
    }
    let mut script = shortcuts(seen, Symptom::MissingWidget, routes).swap_remove(0);
    let held = last.in_force.iter().filter(|it| prompted.contains(it) && !it.declines());
    let late: Vec<_> = held.map(|strategy| with_late_injection(&script, strategy)).collect();
    script.retain(|step| step.injected().is_none_or(|strategy| !prompted.contains(strategy)));
    [late, vec![script]].concat()
}

/// Whether a script opens the app before it does anything else in it.
pub(super) fn is_playable(script: &[Step]) -> bool {
    script.iter().find(|step| matches!(step, Step::Event(_))) == Some(&Step::Event(Action::Launch))
}
