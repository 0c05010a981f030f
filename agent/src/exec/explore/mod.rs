//! A shard of the `explore` kind: guided exploration.

mod roam;

use tandem_shared::{
    campaign::{FileRef, Screenshots},
    kinds::explore::ExploreResult,
    kinds::explore::map::AppMap,
    stored::Stored,
};

use super::{ExecError, Job, Outcome, ledger::cell, solo::Solo, stage::Pictures};
pub(super) use roam::roam_for;
use roam::{Roamer, now};

pub(super) async fn run(job: Job) -> Result<Outcome, ExecError> {
    let (campaign, settings) = (&job.campaign, &job.campaign.explore);
    let opening = Box::pin(Solo::open(&job, cell(&job)?.app));
    let Some(mut solo) = job.cancel.run_until_cancelled(opening).await.transpose()? else {
        return Ok(Outcome::default());
    };
    if campaign.screenshots == Screenshots::All {
        solo.pictures = Pictures::All;
    }
    let package = solo.ledger.result.package.clone();
    let rules = read(&job, settings.rules.as_ref()).await?.unwrap_or_default();
    let model: Option<AppMap> = read(&job, settings.model.as_ref()).await?;
    if let Some(other) = model.as_ref().filter(|model| model.package != package) {
        let other = &other.package;
        return Err(ExecError::Input(format!("`explore.model` is of {other}, not of {package}")));
    }
    let mut roamer = Roamer::new(&solo, settings, campaign.policy);
    let shard = job.runs.start / u64::from(campaign.scheduling.runs_per_shard.max(1));
    roamer.scout.brief(rules, model.as_ref(), &job.lessons, shard);
    roamer.discoveries = Some(Default::default());

    let (began, mut screens) = (now(), Vec::new());
    for run in job.runs.clone() {
        let seed = solo.ledger.begin_run(run);
        roamer.scout.start_run(seed, campaign.events, run + 1 == job.runs.end);
        let playing = Box::pin(play_run(&mut solo, &mut roamer));
        let finished = job.cancel.run_until_cancelled(playing).await.transpose()?;
        roamer.scout.end_run();
        Box::pin(solo.end_run()).await?;
        screens.push(std::mem::take(&mut roamer.screens));
        if finished.is_none() {
            break;
        }
    }

    let (mut found, lessons, warnings) = roamer.scout.finish();
    for (id, (time, screenshot)) in roamer.discoveries.unwrap_or_default() {
        found.first_seen.insert(id, time);
        found.map.screens.entry(id).or_default().screenshot = screenshot;
    }
    found.map.package = package;
    let declared = solo.ledger.rig.subject.activities.iter().cloned().collect();
    found.set_up.clone_from(&solo.actor().set_up_activities);
    let inherited = model.filter(|_| shard == 0);
    let mut outcome = solo.ledger.finish().await;
    let result = &mut outcome.result;
    // The map's screens are counted, so that the report has one number for them.
    result.screens = screens.iter().flatten().map(|id| format!("{id:016x}")).collect();
    for (run, screens) in result.runs.iter_mut().zip(&screens) {
        run.screens = screens.len() as u64;
    }
    result.warnings.extend(warnings);
    result.explore = Some(ExploreResult { inherited, began, ended: now(), declared, ..found });
    outcome.lessons.extend(lessons);
    Ok(outcome)
}

async fn play_run(solo: &mut Solo<'_>, roamer: &mut Roamer) -> Result<(), ExecError> {
    let events = u64::from(solo.ledger.job.campaign.events);
    while let Some(left @ 1..) = events.checked_sub(solo.ledger.summary.steps) {
        let stop = Box::pin(roamer.episode(solo, left)).await.err();
        solo.end_episode(stop).await?;
    }
    Ok(())
}

async fn read<T: Stored>(job: &Job, file: Option<&FileRef>) -> Result<Option<T>, ExecError> {
    let Some(file) = file else { return Ok(None) };
    let unusable = |problem| ExecError::Input(format!("cannot use the {}: {problem}", T::WHAT));
    let path = file.blob().and_then(|id| job.files.get(&id)).cloned();
    let path = path.ok_or_else(|| unusable("it was not uploaded".to_owned()))?;
    let file = tokio::fs::File::open(path).await.map_err(|error| unusable(error.to_string()))?;
    let read = tandem_shared::kinds::explore::read_file(file.into_std().await);
    read.map(Some).map_err(|error| unusable(error.to_string()))
}
