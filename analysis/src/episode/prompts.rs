//! Decides what a user would do when the app asks for a setting: put it back, and try again.

use tandem_shared::{
    finding::Symptom,
    ids::OutlineId,
    strategy::{Strategy, Topic},
};

use super::{
    conditions::Conditions,
    knowledge::Knowledge,
    settle::Settled,
    step::{ObservationPair, StepResult},
};

/// How often an app may prompt within one step.
const MAX_ROUNDS: usize = 3;

/// What to do on the mutant.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Restore(Vec<Strategy>),
    /// Tap the button that the app offers, which is at this point.
    Tap((i32, i32)),
    RepeatStep,
}

/// Answers the prompts of one step.
pub struct PromptAnswers {
    /// What the mutant showed before the step.
    before: Option<OutlineId>,
    may_repeat: bool,
    rounds: usize,
}

impl PromptAnswers {
    /// `may_repeat` says whether a user whom the app refused would try the step again.
    pub fn new(before: Option<OutlineId>, may_repeat: bool) -> Self {
        Self { before, may_repeat, rounds: 0 }
    }

    /// None once there is nothing more to do. `has_granted` says whether Android's permission
    /// prompt was allowed on the mutant during this step.
    pub fn next(
        &mut self,
        settled: &Settled,
        pair: &ObservationPair,
        has_granted: bool,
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
                || (has_granted && topic == Topic::Permission)
        };
        let mut held: Vec<_> =
            conditions.promptable.iter().filter(|it| is_meant(it.topic())).cloned().collect();
        conditions.prompted.extend(held.iter().cloned());
        held.retain(|strategy| conditions.in_force().contains(strategy));
        let button = prompt.and_then(|prompt| prompt.retry.or(prompt.agree));
        let button = button
            .filter(|&it| pair.mutant.may_touch(it))
            .and_then(|it| pair.mutant.view.touch_point(it));
        // A rationale leads to Android's own prompt, which is the way that users grant.
        if button.is_some() && self.rounds == 1 && !has_granted {
            held.retain(|strategy| strategy.topic() != Topic::Permission);
        }
        if !held.is_empty() {
            return Some(Answer::Restore(held));
        }
        button.map(Answer::Tap).or_else(|| {
            let is_unmoved = Some(pair.mutant.view.outline()) == self.before;
            let repeats =
                std::mem::take(&mut self.may_repeat) && is_unmoved && *settled != Settled::Agree;
            repeats.then_some(Answer::RepeatStep)
        })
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
    let only_permissions = conditions.prompted.iter().all(|it| it.topic() == Topic::Permission);
    !result.differences.iter().any(|difference| match difference.site.symptom {
        Symptom::MissingWidget => only_permissions && knowledge.compare(pair).lacks_only_controls(),
        symptom => symptom.is_crash() || symptom == Symptom::StuckLoading,
    })
}
