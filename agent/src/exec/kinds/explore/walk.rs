//! Plays what the explorer chooses on one device.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tandem_analysis::{
    episode::{Extras, ObserveOptions, Playback, Screenshots},
    kinds::explore::Explorer,
    policy::{Ending, Policy, RunPlan},
};
use tandem_shared::{
    action::{Action, Step},
    blob::BlobId,
    campaign::PolicyName,
    ids::ScreenId,
    kinds::explore::Explore,
};
use tokio::time::timeout;

use crate::exec::{
    error::{Aborted, ExecError, Stop},
    kinds::shard::Shard,
    record::{Archive, now},
    session::{Player, Session},
};

/// An episode's screens stay in memory until it ends, so it has at most this many events.
const MAX_EPISODE: u64 = 2000;

/// An explorer, and what it has come upon.
pub struct Walk {
    pub explorer: Explorer,
    pub screenshots: Screenshots,
    /// How long one action may take.
    stall: Duration,
    /// The screens of the run in hand.
    pub screens: BTreeSet<ScreenId>,
    /// The screens that are new to the campaign, each with its time and picture. None if no map is wanted.
    pub discoveries: Option<BTreeMap<ScreenId, (u64, Option<BlobId>)>>,
}

impl Walk {
    pub fn new(shard: &Shard<'_>, settings: &Explore, policy: PolicyName) -> Self {
        let (campaign, app) = (&shard.recorder.job.campaign, &shard.group.app().config);
        Self {
            explorer: Explorer::new(settings, policy, campaign.weights, app.setup.as_ref()),
            screenshots: Screenshots::None,
            stall: settings.stall,
            screens: BTreeSet::new(),
            discoveries: None,
        }
    }

    /// Plays and records an episode of at most `events` events, and gives it.
    pub async fn episode(
        &mut self,
        shard: &mut Shard<'_>,
        events: u64,
    ) -> Result<Playback, ExecError> {
        let stop = Stop::of(Box::pin(self.play(shard, events.min(MAX_EPISODE))).await)?;
        shard.note_stop(stop.as_ref())?;
        shard.record_episode().await
    }

    /// Plays from a reset app until it crashes, the explorer wants a reset, or `events` are played.
    async fn play(&mut self, shard: &mut Shard<'_>, events: u64) -> Result<(), Stop> {
        let Shard { group, recorder, episode, .. } = shard;
        let options = ObserveOptions::usual(self.screenshots);
        let mut session = Session::start(&mut group.first, &mut group.knowledge, options).await?;
        let mut chosen = self.explorer.start_episode();
        while let Some(step) = chosen.pop() {
            let set_ups = session.driver().set_ups;
            // A launch may have to play the whole set-up, which has its own deadlines.
            let limit =
                if step == Step::Event(Action::Launch) { Duration::MAX } else { self.stall };
            let Ok(result) = timeout(limit, session.step(&step, true)).await else {
                self.explorer.stalled();
                return Err(Aborted::Stalled(limit).into());
            };
            episode.steps.push(result?);
            let played = episode.steps.len() as u64;
            recorder.job.sink.progress(recorder.steps() + played);
            if episode.steps.last().is_some_and(|last| last.crash.is_some()) {
                self.explorer.end_episode(Ending::Difference);
                break;
            }
            let was_set_up = session.driver().set_ups > set_ups;
            if let Some(has_run) = recorder.look_at_code().await? {
                self.explorer.ran_new_code(has_run);
            }
            self.see(&mut session, was_set_up, &mut recorder.archive).await?;
            if played < events {
                chosen = session.show(|situation| self.explorer.next(situation));
            }
        }
        Ok(())
    }

    /// Shows the explorer the screen, and stores a picture of it if it is new.
    async fn see(
        &mut self,
        session: &mut Session<'_>,
        was_set_up: bool,
        archive: &mut Archive,
    ) -> Result<(), Stop> {
        if !session.watcher().seen.all().any(|it| it.view.in_app()) {
            return Err(Aborted::Closed.into());
        }
        let (screen, is_new) = session.show(|situation| self.explorer.see(situation, was_set_up));
        self.screens.insert(screen);
        if let Some(discoveries) = self.discoveries.as_mut().filter(|_| is_new) {
            let (_, picture) = discoveries.entry(screen).or_insert((now(), None));
            let extras = Extras { screenshot: true, ..Extras::default() };
            let shown = session.driver().observer.observe(Duration::ZERO, extras).await?;
            *picture = archive.frame(0, &shown).await?.screenshot;
        }
        Ok(())
    }
}

/// Explores for `limit` within the run in hand, avoiding tarpits. No crash is looked into.
pub async fn explore_for(
    shard: &mut Shard<'_>,
    policy: PolicyName,
    seed: u64,
    limit: Duration,
) -> Result<(), ExecError> {
    let mut walk = Walk::new(shard, &Explore::default(), policy);
    let rounds = async {
        // The explorer lifts its rules near the end of each run, so the time is cut into several.
        for round in 0.. {
            walk.explorer.start_run(RunPlan {
                seed: seed.wrapping_add(round),
                events: MAX_EPISODE as u32,
                is_last_of_shard: false,
            });
            let end = shard.recorder.run.steps + MAX_EPISODE;
            while let Some(events @ 1..) = end.checked_sub(shard.recorder.run.steps) {
                walk.episode(shard, events).await?;
            }
        }
        Ok(())
    };
    timeout(limit, rounds).await.unwrap_or(Ok(()))
}
