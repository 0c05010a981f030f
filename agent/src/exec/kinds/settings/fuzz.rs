//! Plays what the policy chooses, episode after episode, and has the differences looked into.

use std::{collections::VecDeque, time::Duration};

use tandem_analysis::{
    episode::{ObserveOptions, Playback, Screenshots, StepResult},
    policy::{Ending, GivenTests, Guided, Policy, Random, RunPlan, Wait},
};
use tandem_shared::{
    action::Step,
    campaign::{self, PolicyName},
};

use super::strategies::UsableStrategies;
use crate::exec::{
    error::{ExecError, Stop},
    job::{Job, Outcome, read_given},
    kinds::shard::{Executor, Shard},
    pair::{DeviceGroup, Mode, PairSession, ReplayOptions},
    session::{Player, Reset, Session},
};

/// The executor of a `settings` shard.
pub struct Fuzzer<'a> {
    shard: Shard<'a>,
    strategies: UsableStrategies,
    policy: Box<dyn Policy>,
}

#[async_trait::async_trait]
impl Executor for Fuzzer<'_> {
    async fn play_run(&mut self, run: u64) -> Result<(), ExecError> {
        let (job, seed) = (self.shard.recorder.job, self.shard.recorder.begin_run(run));
        self.policy.start_run(RunPlan {
            seed,
            events: job.campaign.events,
            is_last_of_shard: run + 1 == job.runs.end,
        });
        while self.shard.recorder.events_left() > 0 && !job.time_left().is_zero() {
            let Some(ended) = job.in_time(Box::pin(self.play_episode())).await else {
                let episode = self.record_episode().await?;
                return self.shard.look_into(&episode).await;
            };
            let stop = Stop::of(ended)?;
            let reason = stop.as_ref().map(Stop::to_string).unwrap_or_default();
            self.policy.end_episode(match &stop {
                Some(Stop::Unsupported(strategy, _)) => {
                    self.strategies.unsupported(strategy, reason.clone());
                    Ending::Unsupported(strategy)
                }
                Some(Stop::Transient(_)) => Ending::Transient,
                Some(_) => Ending::Aborted(&reason),
                None if self.shard.episode.steps.last().is_some_and(StepResult::diverged) => {
                    Ending::Difference
                }
                None => Ending::Finished,
            });
            self.shard.note_stop(stop.as_ref())?;
            let episode = self.record_episode().await?;
            self.shard.triage.usable =
                self.strategies.usable().iter().flat_map(|it| it.parts().to_vec()).collect();
            self.shard.look_into(&episode).await?;
        }
        Ok(())
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        self.record_episode().await?;
        let result = &mut self.shard.recorder.result;
        (result.work.tests, result.strategies) =
            (self.policy.tests().to_vec(), self.strategies.uses().clone());
        self.shard.end_run().await
    }

    async fn finish(self) -> Outcome {
        let mut outcome = self.shard.finish().await;
        outcome.lessons.extend(self.policy.lessons());
        outcome
    }
}

impl<'a> Fuzzer<'a> {
    pub async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let (campaign, cell) = (&job.campaign, job.own_cell()?);
        let mut shard = Shard::open(job, cell.app, Mode::Compared).await?;
        // Only the guided policy keeps many languages from crowding out the other strategies.
        let is_guided = campaign.policy == PolicyName::Guided && cell.app.tests.is_empty();
        let languages = if is_guided { usize::MAX } else { 3 };
        let strategies =
            UsableStrategies::probe(&cell.strategies, &mut shard.group, languages).await?;
        let tests = cell.app.tests.iter().map(|file| read_given(file, &job.files));
        let (tests, usable) = (tests.collect::<Result<Vec<_>, _>>()?, strategies.usable().to_vec());
        let policy: Box<dyn Policy> = match campaign.policy {
            _ if !tests.is_empty() => Box::new(GivenTests::new(tests, usable)),
            PolicyName::Guided => {
                let guided = Guided::new(campaign.weights, usable, &job.lessons, job.cell);
                Box::new(guided.with_links(shard.group.app().links.clone()))
            }
            PolicyName::Random => Box::new(Random::new(campaign.weights, usable)),
        };
        Ok(Self { shard, strategies, policy })
    }

    async fn record_episode(&mut self) -> Result<Playback, ExecError> {
        let episode = self.shard.record_episode().await?;
        self.strategies.count(&episode.steps);
        Ok(episode)
    }

    async fn play_episode(&mut self) -> Result<(), Stop> {
        let Shard { group, recorder, episode, .. } = &mut self.shard;
        let observe = ObserveOptions::usual(match recorder.job.campaign.screenshots {
            campaign::Screenshots::Needed => Screenshots::New,
            campaign::Screenshots::All => Screenshots::All,
            campaign::Screenshots::None => Screenshots::None,
        });
        let (policy, events) = (&mut *self.policy, recorder.events_left());
        let DeviceGroup { first, second, knowledge, .. } = group;
        if let Some(second) = second {
            let mut pair =
                PairSession::start(first, second, knowledge, observe, Reset::Full).await?;
            let (sink, before) = (&recorder.job.sink, recorder.steps());
            return fuzz(&mut pair, policy, events, episode, |played| {
                sink.progress(before + played)
            })
            .await;
        }
        // One device plays the reference first, and then the mutant against that recording.
        let mut session = Session::start(first, knowledge, observe).await?.recording();
        let mut recorded = Playback::default();
        let stop = Stop::of(fuzz(&mut session, policy, events, &mut recorded, drop).await)
            .map_err(Stop::Fault)?;
        let (recording, options) = (session.into_recording(), ReplayOptions::new(observe, None));
        let played = group.play_against(&recording, &recorded.script(), options, episode).await;
        let reached = episode.steps.len() + usize::from(played.is_err());
        if reached < recorded.steps.len() {
            policy.take_back_after(reached);
        }
        played.and(stop.map_or(Ok(()), Err))
    }
}

/// Plays what the policy chooses, until the devices diverge or `max_events` are played. `progress`
/// is told how many have been.
async fn fuzz<'a>(
    player: &mut impl Player<'a>,
    policy: &mut dyn Policy,
    max_events: u64,
    episode: &mut Playback,
    progress: impl Fn(u64),
) -> Result<(), Stop> {
    let (mut chosen, mut events) = (VecDeque::from(policy.start_episode()), 0);
    loop {
        let is_untouched = !episode.has_injection();
        if let Some(last) = episode.steps.last_mut() {
            if player.watcher().is_loading() && !last.diverged() {
                if chosen.is_empty() {
                    chosen = player.show(|situation| policy.interrupt(situation)).into();
                }
                if !matches!(chosen.front(), Some(Step::Interrupt { .. })) {
                    judge_again(player, last).await?;
                }
            }
            if is_untouched {
                player.watcher().knowledge.learn_from_untouched(last);
            }
            if last.diverged() {
                return Ok(());
            }
        }
        if chosen.is_empty() {
            chosen = player.show(|situation| policy.next(situation)).into();
        }
        let Some(step) = chosen.pop_front() else {
            let Some((wait, last)) = policy.wait().zip(episode.steps.last_mut()) else {
                return Ok(());
            };
            match wait {
                Wait::Sleep(time) => player.wait(time, Duration::ZERO, &|_| true).await?,
                Wait::UntilReady(timeout) => {
                    player.wait(Duration::ZERO, timeout, &|view| policy.is_ready(view)).await?
                }
            }
            judge_again(player, last).await?;
            continue;
        };
        if matches!(step, Step::Event(_)) {
            if events == max_events {
                return Ok(());
            }
            events += 1;
            progress(events);
        }
        episode.steps.push(player.step(&step, false).await?);
        episode.prompted = player.watcher().conditions.prompted().to_vec();
    }
}

/// Judges a step again once the app has loaded. If that fails, the step stays as it was.
async fn judge_again<'a>(player: &mut impl Player<'a>, last: &mut StepResult) -> Result<(), Stop> {
    let mut loaded = last.clone();
    player.judge_again(&mut loaded, Duration::ZERO).await?;
    *last = loaded;
    Ok(())
}
