//! Plays one step on a reference and a mutant, and compares their screens.

use std::time::{Duration, Instant};

use tandem_analysis::{
    episode::{
        Answer, Knowledge, ObservationPair, ObserveOptions, PromptAnswers, Settled, StepResult,
        is_excused, is_menu_to_blame,
    },
    oracle::Difference,
    screen::Observation,
};
use tandem_shared::{
    action::{Action, Step, quoted},
    strategy::{Strategy, Timing},
};

use super::looks::visual_differences;
use crate::{
    device::Applied,
    exec::{
        error::{Aborted, ExecError, Stop, Transient, blame},
        session::{
            AppDriver, Cause, Input, Player, QUIET_AFTER_CHANGE, Reset, Source, Watcher, setup,
        },
    },
};

const AFTER_CHANGE: Cause = Cause::Other(QUIET_AFTER_CHANGE);
/// What differs after a prompt is seldom a defect, so it is not waited out for longer than this.
const PATIENCE_AFTER_PROMPT: Duration = Duration::from_secs(2);

enum Reference<'a> {
    Live(&'a mut AppDriver),
    /// What the mutant's own device showed after each input, and how many of those have been played.
    Recorded(&'a [Observation], usize),
}

impl Reference<'_> {
    fn source(&mut self) -> Result<Source<'_>, Stop> {
        match self {
            Self::Live(driver) => Ok(Source::Device(driver)),
            Self::Recorded(recording, inputs) => {
                let shown = inputs.checked_sub(1).and_then(|last| recording.get(last));
                Ok(Source::Recorded(shown.ok_or(Aborted::RecordingEnded)?))
            }
        }
    }

    async fn act(&mut self, input: Input) -> Result<(), Stop> {
        match self {
            Self::Live(driver) => return setup::act(driver, input).await,
            Self::Recorded(_, inputs) => *inputs += 1,
        }
        Ok(())
    }
}

/// An episode on a reference and a mutant.
pub struct PairSession<'a> {
    reference: Reference<'a>,
    mutant: &'a mut AppDriver,
    watcher: Watcher<'a>,
}

#[async_trait::async_trait]
impl<'a> Player<'a> for PairSession<'a> {
    fn sources(&mut self) -> Result<Vec<Source<'_>>, Stop> {
        Ok(vec![self.reference.source()?, Source::Device(self.mutant)])
    }

    fn watcher(&mut self) -> &mut Watcher<'a> {
        &mut self.watcher
    }

    async fn step(&mut self, step: &Step, until_loaded: bool) -> Result<StepResult, Stop> {
        let (start, asked) = (Instant::now(), self.mutant.device.operations());
        let mut result = StepResult::begin(step, self.watcher.conditions.in_force());
        self.watcher.conditions.begin_step();
        self.watcher.has_answered = false;
        let (mut cause, mut repeatable) = (AFTER_CHANGE, None);
        match step {
            Step::Event(action) => {
                let (action, ours, theirs) = self.aim(action, &mut result).await?;
                let before = self.watcher.seen.pair().map(|pair| &*pair.mutant.view);
                self.watcher.conditions.note_action(&action, before);
                repeatable = action.target().map(|_| theirs.clone());
                (cause, result.step) = (Cause::of(&action), Step::Event(action));
                self.act(ours, theirs).await?;
            }
            Step::Inject { strategy } | Step::Interrupt { strategy } => {
                cause = self.inject(strategy, &mut result).await?
            }
            Step::Restore { strategy } => self.restore(strategy).await?,
        }
        if let (Reference::Live(reference), false) =
            (&self.reference, matches!(step, Step::Event(_)))
        {
            align_clocks(reference, self.mutant).await?;
        }
        if self.watcher.is_open() || matches!(step, Step::Event(_)) {
            Box::pin(self.compare(&mut result, cause, until_loaded, repeatable)).await?;
        }
        tracing::trace!(%step, cost = ?self.mutant.device.operations().since(asked), "played a step");
        Ok(StepResult { elapsed: start.elapsed(), ..result })
    }

    async fn judge_again(&mut self, result: &mut StepResult, quiet: Duration) -> Result<(), Stop> {
        Box::pin(self.compare(result, Cause::Other(quiet), true, None)).await
    }
}

impl<'a> PairSession<'a> {
    /// Resets the app on both devices, and plays its set-up.
    pub async fn start(
        reference: &'a mut AppDriver,
        mutant: &'a mut AppDriver,
        knowledge: &'a mut Knowledge,
        options: ObserveOptions,
        reset: Reset,
    ) -> Result<Self, Stop> {
        let (ours, theirs) = tokio::join!(
            Box::pin(setup::reset_as(reference, reset)),
            Box::pin(setup::reset_as(mutant, reset))
        );
        graver(ours.map_err(ExecError::into), theirs.map_err(ExecError::into))?;
        align_clocks(reference, mutant).await?;
        Ok(Self {
            reference: Reference::Live(reference),
            mutant,
            watcher: Watcher::new(knowledge, options),
        })
    }

    /// Resets the app on the only device, to play the mutant against its `recording` as the reference.
    pub async fn against(
        recording: &'a [Observation],
        mutant: &'a mut AppDriver,
        knowledge: &'a mut Knowledge,
        options: ObserveOptions,
    ) -> Result<Self, Stop> {
        Box::pin(setup::reset(mutant)).await?;
        Ok(Self {
            reference: Reference::Recorded(recording, 0),
            mutant,
            watcher: Watcher::new(knowledge, options),
        })
    }

    /// Finds the action's widget on both devices before either is touched. Gives the action with
    /// its widget as the reference shows it, and the input for each device.
    async fn aim(
        &mut self,
        action: &Action,
        result: &mut StepResult,
    ) -> Result<(Action, Input, Input), Stop> {
        if *action != Action::Launch && !self.watcher.is_open() {
            return Err(Aborted::NotOpen.into());
        }
        if *action == Action::Back {
            self.level_keyboards(result).await?;
        }
        if let Some(input) = Input::without_widget(action) {
            return Ok((action.clone(), input.clone(), input));
        }
        if self.watcher.find(action).is_none() {
            // The widget may be late, with no spinner to say so.
            self.settle(Cause::Other(self.watcher.options.patience / 3), true, result).await?;
        }
        let mut typable = self.mutant.typable(action.clone());
        if let Reference::Live(reference) = &self.reference {
            typable = reference.typable(typable);
        }
        let found = self.watcher.find(action).zip(self.watcher.seen.pair());
        let aimed =
            found.and_then(|((ours, theirs), ObservationPair { reference, mutant, .. })| {
                let action = typable.aimed_at(reference.view.describe(ours));
                result.acted_on =
                    [Some(reference.view.node(ours).bounds), Some(mutant.view.node(theirs).bounds)];
                let inputs = Input::aimed(&action, &reference.view, ours).zip(Input::aimed(
                    &action,
                    &mutant.view,
                    theirs,
                ));
                inputs.map(|(ours, theirs)| (action, ours, theirs))
            });
        Ok(aimed.ok_or_else(|| self.watcher.unusable(action))?)
    }

    /// Back closes a keyboard on one device and would leave the screen on the other, so a keyboard
    /// that is open on one alone is closed first.
    async fn level_keyboards(&mut self, result: &mut StepResult) -> Result<(), Stop> {
        let open: Vec<_> = self.watcher.seen.all().map(|it| it.view.keyboard().is_some()).collect();
        match (&open[..], &mut self.reference) {
            ([true, false], Reference::Live(reference)) => reference.act(Input::Back).await?,
            ([false, true], Reference::Live(_)) => self.mutant.act(Input::Back).await?,
            ([true, false] | [false, true], _) => return Err(Aborted::UnevenKeyboards.into()),
            _ => return Ok(()),
        }
        self.settle(Cause::Touch, true, result).await.map(drop)
    }

    async fn act(&mut self, ours: Input, theirs: Input) -> Result<(), Stop> {
        let (ours, theirs) = tokio::join!(
            Box::pin(self.reference.act(ours)),
            Box::pin(setup::act(self.mutant, theirs))
        );
        graver(ours, theirs)
    }

    /// Changes the strategy's settings on the mutant, and changes them back if it is immediate.
    async fn inject(
        &mut self,
        strategy: &Strategy,
        result: &mut StepResult,
    ) -> Result<Cause, Stop> {
        if !self.watcher.conditions.may_inject(strategy, self.watcher.is_open()) {
            return Ok(AFTER_CHANGE);
        }
        let mut passing = None;
        let mut applied = match strategy.timing() {
            Timing::Kill => self.mutant.kill().await?,
            _ => self.mutant.apply(strategy, true).await?,
        };
        if strategy.timing() == Timing::Immediate {
            if !matches!(applied, Applied::NotApplicable(_)) {
                passing = Watcher::until_redrawn(self.mutant).await?;
            }
            if self.mutant.apply(strategy, false).await? == Applied::LeftApp {
                applied = Applied::LeftApp;
            }
        }
        match applied {
            Applied::Unsupported(reason) => {
                return Err(Stop::Unsupported(strategy.clone(), reason));
            }
            Applied::NotApplicable(reason) => {
                result.notes.push(format!("Nothing changed: {reason}."));
                return Ok(AFTER_CHANGE);
            }
            Applied::LeftApp => {
                let is_elsewhere = self.watcher.is_open() && strategy.can_precede_launch();
                result.follow_ups.extend(is_elsewhere.then(|| "return to the app".to_owned()));
                self.return_to_app().await?
            }
            Applied::Done | Applied::NeedsRestart => {}
        }
        self.watcher.conditions.note_injection(strategy);
        result.injected = true;
        Ok(passing.map_or(AFTER_CHANGE, Cause::Passing))
    }

    async fn restore(&mut self, strategy: &Strategy) -> Result<(), Stop> {
        if self.watcher.conditions.note_restore(strategy)
            && self.mutant.apply(strategy, false).await? == Applied::LeftApp
        {
            self.return_to_app().await?;
        }
        Ok(())
    }

    /// The reference is paused and resumed too, so that the setting stays the only difference.
    async fn return_to_app(&mut self) -> Result<(), Stop> {
        match self.reference {
            _ if !self.watcher.is_open() => Ok(()),
            Reference::Live(_) => self.act(Input::Home, Input::Resume).await,
            Reference::Recorded(..) => self.mutant.act(Input::Resume).await,
        }
    }

    async fn settle(
        &mut self,
        cause: Cause,
        until_loaded: bool,
        result: &mut StepResult,
    ) -> Result<Settled, Stop> {
        let sources = &mut [self.reference.source()?, Source::Device(self.mutant)];
        Box::pin(self.watcher.settle(sources, cause, until_loaded, result)).await
    }

    /// Waits for both screens, does what a user would about them, and notes how they differ.
    /// `repeatable` is the mutant's input, if a user whom the app refused would try it again.
    async fn compare(
        &mut self,
        result: &mut StepResult,
        cause: Cause,
        until_loaded: bool,
        repeatable: Option<Input>,
    ) -> Result<(), Stop> {
        let before = self.watcher.seen.pair().map(|pair| pair.mutant.view.outline());
        let mut settled = self.settle(cause, until_loaded, result).await?;
        if let Some(activity) = self.other_app_on_mutant().filter(|_| settled == Settled::Differ) {
            result.notes.push(format!("{activity} covered the app on the mutant."));
            result.follow_ups.push("press Back to close what covers the app".to_owned());
            self.mutant.act(Input::Back).await?;
            settled = self.settle(AFTER_CHANGE, until_loaded, result).await?;
        }
        let mut answers = PromptAnswers::new(before, repeatable.is_some());
        if matches!(settled, Settled::Prompted(_)) || self.watcher.has_answered {
            result.was_prompted = true;
            settled = self.answer_prompts(settled, &mut answers, repeatable, result).await?;
        }
        let mut ways = Input::WAYS_BACK.into_iter();
        while let Some(way) = self.watcher.way_back(&mut ways, &settled, result)? {
            self.act(way.clone(), way).await?;
            settled = self.settle(AFTER_CHANGE, until_loaded, result).await?;
        }

        let watcher = &mut self.watcher;
        result.differences = match (&result.crash, watcher.seen.pair()) {
            (Some(crash), _) => vec![Difference::of_crash(crash)],
            (None, Some(pair)) if settled != Settled::Agree => {
                watcher.knowledge.compare(pair).differences()
            }
            (None, _) => visual_differences(watcher).await,
        };
        result.seen = watcher.seen.clone();
        // Opening the app takes no input that a dialog could have got.
        watcher.obstacle.take_if(|_| before.is_none());
        if let Some(obstacle) =
            watcher.obstacle.clone().filter(|_| result.differing_pair().is_some())
        {
            return Err(Transient::Obstacle(obstacle).into());
        }
        let is_stalled = answers.is_stalled() && result.differing_pair().is_some();
        for difference in result.differences.iter_mut().filter(|_| is_stalled) {
            "the app does not go on once it has the permission".clone_into(&mut difference.summary);
        }
        result.excused = is_menu_to_blame(result, before)
            || (!is_stalled && is_excused(result, &watcher.conditions, watcher.knowledge));
        result.notes.dedup();
        Ok(())
    }

    /// Another app's activity that a changed setting has brought up, such as a warning of Play services.
    fn other_app_on_mutant(&self) -> Option<String> {
        let ObservationPair { reference, mutant, .. } = self.watcher.seen.pair()?;
        let is_covered = reference.view.in_app() && !mutant.view.in_app() && !mutant.is_home();
        let is_changed = !self.watcher.conditions.in_force().is_empty();
        Some(mutant.activity.clone())
            .filter(|activity| is_covered && is_changed && !activity.is_empty())
    }

    async fn answer_prompts(
        &mut self,
        mut settled: Settled,
        answers: &mut PromptAnswers,
        mut repeatable: Option<Input>,
        result: &mut StepResult,
    ) -> Result<Settled, Stop> {
        if let Settled::Prompted(prompt) = &settled {
            result.notes.push(format!("The app said {}.", quoted(&prompt.words)));
        }
        let options = self.watcher.options;
        while let Some(pair) = self.watcher.seen.pair()
            && let Some(answer) = answers.next(
                &settled,
                pair,
                self.watcher.has_answered,
                &mut self.watcher.conditions,
            )
        {
            match answer {
                Answer::Restore(strategies) => {
                    for strategy in &strategies {
                        self.restore(strategy).await?;
                        result.follow_ups.extend(strategy.normal().iter().map(ToString::to_string));
                    }
                }
                Answer::Tap(point, name) => {
                    result.follow_ups.push(format!("tap {name}"));
                    self.mutant.act(Input::Tap(point)).await?;
                }
                Answer::RepeatStep => {
                    result.follow_ups.push("try again".to_owned());
                    self.mutant.act(repeatable.take().ok_or(Aborted::NotOpen)?).await?;
                }
            }
            self.watcher.options.patience = options.patience.min(PATIENCE_AFTER_PROMPT);
            settled = self.settle(AFTER_CHANGE, true, result).await?;
            self.watcher.options = options;
        }
        match settled == Settled::Differ && self.watcher.has_answered {
            true => self.settle(Cause::Other(Duration::ZERO), true, result).await,
            false => Ok(settled),
        }
    }
}

async fn align_clocks(reference: &AppDriver, mutant: &AppDriver) -> Result<(), ExecError> {
    mutant.device.align_clock_with(&reference.device).await.map_err(blame(&mutant.device))
}

/// The outcome of work on both devices. A fault outranks a stop that ends only the episode.
fn graver(ours: Result<(), Stop>, theirs: Result<(), Stop>) -> Result<(), Stop> {
    if matches!(theirs, Err(Stop::Fault(_))) { theirs } else { ours.and(theirs) }
}
