//! Decides what a user would do when the app asks for a setting: put it back, and try again.

use tandem_shared::{
    finding::Site,
    finding::Symptom,
    ids::OutlineId,
    strategy::Timing,
    strategy::{Strategy, Topic},
};

use super::{
    conditions::Conditions,
    knowledge::Knowledge,
    settle::Settled,
    step::{ObservationPair, StepResult},
};
use crate::oracle::Difference;

/// How often an app may prompt within one step.
const MAX_ROUNDS: usize = 3;

/// What to do on the mutant.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Restore(Vec<Strategy>),
    /// Tap the button that the app offers, which is at this point and has this name.
    Tap((i32, i32), String),
    RepeatStep,
}

/// Answers the prompts of one step.
pub struct PromptAnswers {
    /// What the mutant showed before the step.
    before: Option<OutlineId>,
    may_repeat: bool,
    rounds: usize,
    is_stalled: bool,
}

impl PromptAnswers {
    /// `may_repeat` says whether a user whom the app refused would try the step again.
    pub fn new(before: Option<OutlineId>, may_repeat: bool) -> Self {
        Self { before, may_repeat, rounds: 0, is_stalled: false }
    }

    /// None once there is nothing more to do. `has_answered` says whether Android's permission
    /// prompt was answered on the mutant during this step.
    pub fn next(
        &mut self,
        settled: &Settled,
        pair: &ObservationPair,
        has_answered: bool,
        conditions: &mut Conditions,
    ) -> Option<Answer> {
        self.rounds += 1;
        let prompt = match settled {
            _ if self.rounds > MAX_ROUNDS => return None,
            Settled::Crashed => return None,
            Settled::Prompted(prompt) => Some(prompt),
            Settled::Agree | Settled::Differ => None,
        };
        let is_meant = |topic| {
            prompt.is_some_and(|prompt| prompt.topics.contains(&topic))
                || (has_answered && topic == Topic::Permission)
        };
        let mut held: Vec<_> =
            conditions.promptable.iter().filter(|it| is_meant(it.topic())).cloned().collect();
        conditions.prompted.extend(held.iter().cloned());
        held.retain(|strategy| conditions.in_force().contains(strategy) && !strategy.declines());
        let button = prompt.and_then(|prompt| prompt.retry.or(prompt.agree));
        let button = button.filter(|&it| pair.mutant.may_touch(it)).and_then(|it| {
            let view = &pair.mutant.view;
            Some(Answer::Tap(view.touch_point(it)?, view.describe(it).to_string()))
        });
        // A rationale leads to Android's own prompt, which is the way that users grant.
        if button.is_some() && self.rounds == 1 && !has_answered {
            held.retain(|strategy| strategy.topic() != Topic::Permission);
        }
        if !held.is_empty() {
            return Some(Answer::Restore(held));
        }
        button.or_else(|| {
            let is_unmoved = Some(pair.mutant.view.outline()) == self.before;
            let is_refused = is_unmoved && *settled != Settled::Agree;
            // An app that gets the permission it asked for must go on by itself.
            self.is_stalled = is_refused && has_answered && !conditions.declines();
            (std::mem::take(&mut self.may_repeat) && is_refused && !self.is_stalled)
                .then_some(Answer::RepeatStep)
        })
    }

    /// Whether the app was granted a permission, and then did nothing.
    pub fn is_stalled(&self) -> bool {
        self.is_stalled
    }
}

/// An app that has said what it could not do may have left that undone, which can show at any
/// later step. It still may not crash, hang, or lose a control to a permission that it was granted.
pub fn is_excused(result: &StepResult, conditions: &Conditions, knowledge: &Knowledge) -> bool {
    let Some(pair) =
        result.seen.pair().filter(|_| result.diverged() && !conditions.prompted.is_empty())
    else {
        return false;
    };
    let only_permissions =
        conditions.prompted.iter().all(|it| it.topic() == Topic::Permission && !it.declines());
    !result.differences.iter().any(|difference| match difference.site.symptom {
        Symptom::MissingWidget => only_permissions && knowledge.compare(pair).lacks_only_controls(),
        symptom => symptom.is_crash() || symptom == Symptom::StuckLoading,
    })
}

/// Whether only a menu differs after an injection, with no fault of the app's. Tandem sends the
/// reference to the home screen whenever the mutant must go there, which may close its menu, and no
/// menu need outlive its process. `before` is the mutant's earlier screen.
pub fn is_menu_to_blame(result: &StepResult, before: Option<OutlineId>) -> bool {
    let Some((strategy, pair)) = result.step.injected().zip(result.differing_pair()) else {
        return false;
    };
    let is_unmoved =
        Some(pair.mutant.view.outline()) == before && pair.mutant.view.spinners().next().is_none();
    result.differences.iter().all(|Difference { site, .. }| {
        (is_unmoved && site.symptom == Symptom::WrongScreen)
            || (strategy.timing() == Timing::Kill && site.widget == Site::POPUP)
    })
}
