//! A shard of a `settings` campaign: runs of episodes on a reference and a mutant.

use tandem_analysis::policy::Explorer;
use tandem_shared::campaign::Screenshots;

use super::{
    ExecError, Job, Outcome,
    actor::Stop,
    episode::improvise,
    investigate::USUAL_PATIENCE,
    ledger::{Ledger, cell},
    part::Tape,
    repertoire::Repertoire,
    rig::{Play, Purpose},
    stage::{Manner, Pictures, Played},
    subject::read_test,
};

pub(super) async fn run(job: Job) -> Result<Outcome, ExecError> {
    let Some(mut shard) =
        job.cancel.run_until_cancelled(Box::pin(Shard::open(&job))).await.transpose()?
    else {
        return Ok(Outcome::default());
    };
    for run in job.runs.clone() {
        let seed = shard.ledger.begin_run(run);
        shard.explorer.start_run(seed, job.campaign.events);
        let finished = job.cancel.run_until_cancelled(Box::pin(shard.fuzz())).await.transpose()?;
        Box::pin(shard.end_run()).await?;
        if finished.is_none() {
            break;
        }
    }
    Ok(shard.ledger.finish().await)
}

struct Shard<'a> {
    ledger: Ledger<'a>,
    repertoire: Repertoire,
    explorer: Explorer,
    /// The episode in hand, until it is recorded.
    play: Play,
}

impl<'a> Shard<'a> {
    async fn open(job: &'a Job) -> Result<Self, ExecError> {
        let (campaign, cell) = (&job.campaign, cell(job)?);
        let mut ledger = Ledger::open(job, cell.app).await?;
        let repertoire = Repertoire::survey(&cell.strategies, &mut ledger.rig).await?;
        let tests = cell.app.tests.iter().map(|file| read_test(file, &job.files));
        let (tests, usable) = (tests.collect::<Result<Vec<_>, _>>()?, repertoire.usable().to_vec());
        let explorer = match tests.is_empty() {
            true => Explorer::new(campaign.policy, campaign.weights, usable),
            false => Explorer::following(tests, usable),
        };
        Ok(Self { ledger, repertoire, explorer, play: Play::default() })
    }

    #[tracing::instrument(level = "debug", name = "run", skip_all, fields(run = self.ledger.summary.run))]
    async fn fuzz(&mut self) -> Result<(), ExecError> {
        while self.ledger.summary.steps < self.ledger.job.campaign.events.into() {
            let stop = Box::pin(self.episode()).await.err();
            match &stop {
                Some(Stop::Unsupported(strategy, reason)) => {
                    self.explorer.give_up(strategy);
                    self.repertoire.unsupported(strategy, reason.clone());
                }
                Some(Stop::Derailed(reason)) => {
                    self.explorer.could_not_play(reason);
                    self.explorer.dead_end();
                }
                None if !self.play.steps.last().is_some_and(Played::diverged) => {}
                _ => self.explorer.dead_end(),
            }
            self.ledger.ended(&self.play.steps, stop)?;
            let play = self.record().await?;
            let usable = self.repertoire.usable().iter();
            let usable: Vec<_> = usable.flat_map(|usable| usable.parts().to_vec()).collect();
            Box::pin(self.ledger.look_into(&play, &usable)).await?;
        }
        Ok(())
    }

    async fn episode(&mut self) -> Result<(), Stop> {
        let job = self.ledger.job;
        let is_single = self.ledger.rig.actors.len() == 1;
        let pictures = match job.campaign.screenshots {
            Screenshots::Needed => Pictures::New,
            Screenshots::All => Pictures::All,
            Screenshots::None => Pictures::None,
        };
        let manner = Manner { patience: USUAL_PATIENCE, pictures };
        let events = u64::from(job.campaign.events) - self.ledger.summary.steps;
        let (sink, mut steps) = (&job.sink, self.ledger.steps());
        let progress = || {
            steps += 1;
            if !is_single {
                sink.progress(steps);
            }
        };
        let mut tape = Tape::new();
        let stage = self.ledger.rig.stage(manner, false, &mut tape).await?;
        if !is_single {
            return improvise(stage, &mut self.explorer, events, &mut self.play, progress).await;
        }
        let mut recorded = Play::default();
        let stop = improvise(stage, &mut self.explorer, events, &mut recorded, progress).await;
        if let Err(fault @ Stop::Fault(_)) = stop {
            return Err(fault);
        }
        self.play = self
            .ledger
            .rig
            .play_against(
                &tape,
                &recorded.script(),
                Purpose { manner, sought: None, swapped: false },
            )
            .await?;
        self.play.stop.take().map_or(stop, Err)
    }

    async fn record(&mut self) -> Result<Play, ExecError> {
        let play = self.ledger.record(&mut self.play).await?;
        self.repertoire.count(&play.steps);
        Ok(play)
    }

    async fn end_run(&mut self) -> Result<(), ExecError> {
        self.record().await?;
        self.ledger.result.work.tests = self.explorer.tests().to_vec();
        self.ledger.result.strategies = self.repertoire.uses().clone();
        self.ledger.end_run().await
    }
}
