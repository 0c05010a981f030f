//! What every policy is shown, and what it answers.

use std::time::Duration;

use tandem_shared::{action::Step, result::Lesson, strategy::Strategy, work::TestUse};

use crate::screen::View;

/// What a policy is shown.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// The reference's screen.
    pub view: &'a View,
    pub activity: &'a str,
    /// Whether a node may be touched on every device.
    pub is_usable: &'a dyn Fn(usize) -> bool,
    /// The strategies whose settings are changed now.
    pub in_force: &'a [Strategy],
    /// Whether every device is turned sideways.
    pub rotated: bool,
}

/// A run that is about to begin.
#[derive(Clone, Copy)]
pub struct RunPlan {
    /// With what the policy has learnt so far, the seed fixes its choices.
    pub seed: u64,
    pub events: u32,
    pub is_last_of_shard: bool,
}

/// How an episode ended.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    /// The policy or the budget ended it.
    Finished,
    /// The last step crashed the app or made the devices differ, which need not be seen again.
    Difference,
    /// The last step could not be played, for this reason.
    Aborted(&'a str),
    /// A passing fault of a device spoilt the last step, so it has not really been tried.
    Transient,
    /// The devices turned out not to support this strategy.
    Unsupported(&'a Strategy),
}

/// What a policy wants to happen before it is asked for its next steps.
pub enum Wait {
    Sleep(Duration),
    /// [`Policy::is_ready`] should hold within this time.
    UntilReady(Duration),
}

/// Chooses steps, and learns from what they do.
pub trait Policy: Send + Sync {
    fn start_run(&mut self, run: RunPlan);

    /// The first steps from a reset app. They open it.
    fn start_episode(&mut self) -> Vec<Step>;

    /// The next steps. If there are none, the policy wants [`Self::wait`] or else a reset.
    fn next(&mut self, situation: &Situation<'_>) -> Vec<Step>;

    /// The injections to make now, while the app is loading; or none, to let it finish.
    fn interrupt(&mut self, _situation: &Situation<'_>) -> Vec<Step> {
        Vec::new()
    }

    /// What the policy is waiting for, if that is why it gave no steps.
    fn wait(&mut self) -> Option<Wait> {
        None
    }

    /// Whether `view` shows what the policy is waiting for.
    fn is_ready(&self, _view: &View) -> bool {
        true
    }

    /// Only the episode's first `played` steps reached the mutant, so the rest have not been tried.
    fn take_back_after(&mut self, _played: usize) {}

    fn end_episode(&mut self, ending: Ending<'_>);

    /// What later shards should know, so that they go on where this one has stopped.
    fn lessons(&self) -> Vec<Lesson> {
        Vec::new()
    }

    /// What has become of each of the user's tests, if the policy plays any.
    fn tests(&self) -> &[TestUse] {
        &[]
    }
}
