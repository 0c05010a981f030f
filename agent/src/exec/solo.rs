//! One device with the app on it, played step by step by an executor that needs no mutant.
//!
//! A solo [`Rig`] drives the device, and [`Solo`] keeps a shard's books besides.

use std::{sync::Arc, time::Duration};

use tandem_analysis::policy::Situation;
use tandem_shared::{
    action::{Action, Step},
    campaign::App,
    trace::Frame,
};

use super::{
    ExecError, Job,
    actor::{Actor, Extras, Sight, Stop},
    episode::choose,
    investigate::USUAL_PATIENCE,
    knowledge::Knowledge,
    ledger::Ledger,
    part::Part,
    rig::{Play, Rig},
    stage::{Manner, Pictures, Played, Scene, Stage},
    subject::Subject,
};
use crate::device::Device;

/// Where the last step left a solo rig's device.
#[derive(Default)]
pub(super) struct Pose {
    scene: Option<Scene>,
    rotated: bool,
}

impl Rig {
    /// Prepares one device, which has the app already, to play alone.
    pub async fn solo(subject: Arc<Subject>, device: &Arc<Device>) -> Result<Self, ExecError> {
        let (devices, started_at) = (std::slice::from_ref(device), vec![device.operations()]);
        let mut rig = Self::new(subject, devices, Knowledge::default(), started_at).await?;
        rig.is_solo = true;
        Ok(rig)
    }

    /// What the device showed after the last step; none until the app is opened.
    pub fn sight(&self) -> Option<&Sight> {
        self.pose.scene.as_ref().map(|scene| &scene.sights[0])
    }

    /// Leaves the app with its data cleared and its set-up played, ready to be opened.
    pub async fn reset(&mut self) -> Result<(), Stop> {
        self.pose = Pose::default();
        Ok(self.actors[0].reset().await?)
    }

    /// Acts, answers system dialogs, waits until the screen has loaded and stands still, and comes
    /// back to the app if the action left it. The step has any crash.
    pub async fn act(&mut self, action: Action, pictures: Pictures) -> Result<Played, Stop> {
        let mut stage = self.resume(pictures).await?;
        let played = Box::pin(stage.step(&Step::Event(action), true)).await;
        self.pose = Pose { scene: stage.scene, rotated: stage.rotated };
        played
    }

    /// Waits in the same way after something that is no action, such as an intent, but stays
    /// wherever that has led. An unchanged screen is believed after `quiet`. The sight has the first
    /// crash, if there was one.
    pub async fn observe(&mut self, quiet: Duration, pictures: Pictures) -> Result<Sight, Stop> {
        let mut stage = self.resume(pictures).await?;
        Box::pin(stage.settle(quiet, true)).await?;
        let crashes = stage.crash.into_iter().collect();
        self.pose.scene = stage.scene;
        let sight = self.sight().ok_or_else(|| Stop::Derailed("nothing was seen".to_owned()))?;
        Ok(Sight { crashes, ..sight.clone() })
    }

    /// Shows `policy` the screen; gives the default if the app is not open.
    pub async fn decide<T: Default>(
        &mut self,
        policy: impl FnOnce(&Situation<'_>) -> T,
    ) -> Result<T, Stop> {
        Ok(choose(&self.resume(Pictures::None).await?, policy))
    }

    /// The stage as the last step left it.
    async fn resume(&mut self, pictures: Pictures) -> Result<Stage<'_>, Stop> {
        let manner = Manner { patience: USUAL_PATIENCE, pictures };
        // Nobody plays a part while it opens, so nothing is reset.
        let parts = [Part::Absent, Part::Absent];
        let mut stage = Stage::open(parts, &self.subject, &mut self.knowledge, manner).await?;
        stage.parts[0] = Part::Live(&mut self.actors[0]);
        (stage.scene, stage.rotated) = (self.pose.scene.clone(), self.pose.rotated);
        Ok(stage)
    }
}

/// A run is `ledger.begin_run`, then episodes, then [`Self::end_run`]. An episode is
/// [`Self::reset`], [`Self::act`] with `Action::Launch` and what follows, then [`Self::end_episode`].
pub(super) struct Solo<'a> {
    pub ledger: Ledger<'a>,
    /// Which steps get a screenshot: `None` or `All`.
    pub pictures: Pictures,
    /// The episode in hand, until it is recorded.
    pub play: Play,
}

impl<'a> Solo<'a> {
    /// Installs `app` on the job's device, and prepares the device.
    pub async fn open(job: &'a Job, app: &App) -> Result<Self, ExecError> {
        let mut ledger = Ledger::open(job, app).await?;
        (ledger.rig.is_solo, ledger.archive.is_solo) = (true, true);
        Ok(Self { ledger, pictures: Pictures::None, play: Play::default() })
    }

    // `Subject::install` refuses a job without a device.
    pub fn actor(&mut self) -> &mut Actor {
        &mut self.ledger.rig.actors[0]
    }

    pub fn sight(&self) -> Option<&Sight> {
        self.ledger.rig.sight()
    }

    pub async fn reset(&mut self) -> Result<(), Stop> {
        self.ledger.rig.reset().await
    }

    /// See [`Rig::act`]. The step is added to the episode.
    pub async fn act(&mut self, action: Action) -> Result<&Played, Stop> {
        let position = self.play.steps.len();
        self.play.steps.push(self.ledger.rig.act(action, self.pictures).await?);
        Ok(&self.play.steps[position])
    }

    /// Stores the screen as it is now, with a screenshot.
    pub async fn photograph(&mut self) -> Result<Frame, ExecError> {
        let extras = Extras { screenshot: true, ..Extras::default() };
        let activity = self.sight().map(|sight| sight.activity.clone()).unwrap_or_default();
        let sight = Sight { activity, ..self.actor().look(Duration::ZERO, extras).await? };
        self.ledger.archive.frame(0, &sight).await
    }

    /// Adds the episode to the run's trace, and confirms and minimises its crash unless that is
    /// known. `stop` is why it ended early. Fails if the attempt cannot go on.
    pub async fn end_episode(&mut self, stop: Option<Stop>) -> Result<(), ExecError> {
        self.ledger.ended(&self.play.steps, stop)?;
        let play = self.ledger.record(&mut self.play).await?;
        Box::pin(self.ledger.look_into(&play, &[])).await
    }

    /// Records what is left of the episode, and hands in the run's trace.
    pub async fn end_run(&mut self) -> Result<(), ExecError> {
        self.ledger.record(&mut self.play).await?;
        self.ledger.end_run().await
    }
}
