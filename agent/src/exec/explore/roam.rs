//! Plays what a scout chooses on one device.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use tandem_analysis::explore::{Move, Scout};
use tandem_shared::{
    action::Action, blob::BlobId, campaign::Policy, crash::Crash, kinds::explore::Explore,
};
use tokio::time::{Instant, timeout, timeout_at};

use crate::exec::{ExecError, actor::Stop, solo::Solo};

/// An episode's screens stay in memory until it ends.
const LONGEST_EPISODE: usize = 2000;

/// A scout, and what it has come upon.
pub(super) struct Roamer {
    pub scout: Scout,
    stall: Duration,
    /// The screens of the run in hand.
    pub screens: BTreeSet<u64>,
    /// The screens that are new to the campaign, each with its time and picture. None if no map is wanted.
    pub discoveries: Option<BTreeMap<u64, (u64, Option<BlobId>)>>,
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

impl Roamer {
    pub fn new(solo: &Solo<'_>, settings: &Explore, policy: Policy) -> Self {
        let (weights, app) = (solo.ledger.job.campaign.weights, &solo.ledger.rig.subject.app);
        Self {
            scout: Scout::new(settings, policy, weights, app.setup.as_ref()),
            stall: settings.stall,
            screens: BTreeSet::new(),
            discoveries: None,
        }
    }

    /// Plays from a reset app until it crashes, the scout wants a reset, or `events` are played.
    pub async fn episode(&mut self, solo: &mut Solo<'_>, events: u64) -> Result<(), Stop> {
        solo.reset().await?;
        self.scout.start_episode();
        let mut action = Action::Launch;
        loop {
            let set_ups = solo.actor().set_ups;
            // A launch may have to play the whole set-up, which has its own deadlines.
            let limit = if action == Action::Launch { Duration::MAX } else { self.stall };
            let Ok(played) = timeout(limit, solo.act(action)).await else {
                self.scout.stalled();
                let limit = humantime::format_duration(limit);
                return Err(Stop::Derailed(format!("an action had not ended after {limit}")));
            };
            let has_crashed = played?.crash.is_some();
            let steps = solo.play.steps.len();
            solo.ledger.job.sink.progress(solo.ledger.steps() + steps as u64);
            if has_crashed {
                self.scout.crashed();
                return Ok(());
            }
            self.see(solo, set_ups).await?;
            if steps as u64 >= events || steps >= LONGEST_EPISODE {
                return Ok(());
            }
            match solo.ledger.rig.decide(|situation| self.scout.next(situation)).await? {
                Move::Act(next) => action = next,
                Move::Reset => return Ok(()),
            }
        }
    }

    async fn see(&mut self, solo: &mut Solo<'_>, set_ups: u64) -> Result<(), Stop> {
        if !solo.sight().is_some_and(|sight| sight.view.in_app()) {
            return Err(Stop::Derailed("the app did not stay open".to_owned()));
        }
        let was_set_up = solo.actor().set_ups > set_ups;
        let (screen, is_new) =
            solo.ledger.rig.decide(|situation| self.scout.see(situation, was_set_up)).await?;
        self.screens.insert(screen);
        if let Some(discoveries) = self.discoveries.as_mut().filter(|_| is_new) {
            let (_, picture) = discoveries.entry(screen).or_insert((now(), None));
            *picture = solo.photograph().await?.screenshot;
        }
        Ok(())
    }
}

/// Explores for `limit` within the run in hand, avoiding tarpits, and gives the crashes as they
/// came. None of them is confirmed.
pub(in crate::exec) async fn roam_for(
    solo: &mut Solo<'_>,
    policy: Policy,
    seed: u64,
    limit: Duration,
) -> Result<Vec<Crash>, ExecError> {
    let deadline = Instant::now() + limit;
    let mut roamer = Roamer::new(solo, &Explore::default(), policy);
    let mut crashes = Vec::new();
    for round in 0.. {
        // Each round ends with some steps behind the blocked doors.
        roamer.scout.start_run(seed.wrapping_add(round), LONGEST_EPISODE as u32, false);
        let end = solo.ledger.summary.steps + LONGEST_EPISODE as u64;
        while let Some(events @ 1..) = end.checked_sub(solo.ledger.summary.steps) {
            let Ok(ended) = timeout_at(deadline, Box::pin(roamer.episode(solo, events))).await
            else {
                return Ok(crashes);
            };
            crashes.extend(solo.play.steps.last().and_then(|last| last.crash.clone()));
            solo.ledger.ended(&solo.play.steps, ended.err())?;
            solo.ledger.record(&mut solo.play).await?;
        }
    }
    Ok(crashes)
}
