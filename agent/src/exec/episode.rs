//! One stretch of fuzzing, from a reset app to a difference or to the policy's end.

use std::collections::VecDeque;

use tandem_analysis::policy::{Explorer, Situation};
use tandem_shared::action::Step;

use super::{
    actor::Stop,
    rig::{Play, learn_noise},
    stage::Stage,
};

/// Plays what the policy chooses, at most `events` events. `each` is told of every event.
/// The steps stay in `play` even if this is cancelled.
pub(super) async fn improvise(
    mut stage: Stage<'_>,
    explorer: &mut Explorer,
    mut events: u64,
    play: &mut Play,
    mut each: impl FnMut(),
) -> Result<(), Stop> {
    let mut chosen: VecDeque<_> = explorer.start_episode().into();
    loop {
        let agree = play.steps.last().is_some_and(|last| !last.diverged());
        if chosen.is_empty() && agree && stage.is_loading() {
            chosen = choose(&stage, |situation| explorer.interrupt(situation)).into();
        }
        if stage.is_loading()
            && !matches!(chosen.front(), Some(Step::Interrupt { .. }))
            && let Some(last) = play.steps.last_mut()
        {
            let mut loaded = last.clone();
            stage.finish_loading(&mut loaded).await?;
            *last = loaded;
        }
        let is_untouched = !play.steps.iter().any(|played| played.injected);
        if let Some(last) = play.steps.last_mut() {
            if is_untouched {
                learn_noise(&mut stage, last);
            }
            if last.diverged() {
                return Ok(());
            }
        }
        if chosen.is_empty() {
            chosen = choose(&stage, |situation| explorer.next(situation)).into();
        }
        let Some(step) = chosen.pop_front() else { return Ok(()) };
        if matches!(step, Step::Event(_)) {
            if events == 0 {
                return Ok(());
            }
            events -= 1;
            each();
        }
        play.steps.push(stage.step(&step, false).await?);
        play.asked.clone_from(&stage.asked);
    }
}

/// What `policy` makes of the reference's screen; the default if the app is not open.
pub(super) fn choose<T: Default>(stage: &Stage<'_>, policy: impl FnOnce(&Situation<'_>) -> T) -> T {
    let Some(reference) = stage.scene.as_ref().map(|scene| &scene.sights[0]) else {
        return T::default();
    };
    policy(&Situation {
        view: &reference.view,
        activity: &reference.activity,
        is_usable: &|node| stage.usable(node).is_some(),
        in_force: &stage.in_force,
        rotated: stage.rotated,
    })
}
