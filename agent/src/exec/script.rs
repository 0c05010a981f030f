//! Plays given steps: a finding's, or those of a SetDroid trace.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use tandem_shared::{
    action::Step,
    blob::BlobId,
    campaign::{App, Ignore},
    finding::{Finding, Site},
    trace::Moment,
};

use super::{
    ExecError, Sink,
    actor::Stop,
    evidence::{Archive, finding},
    investigate::{Inquiry, LONG_PATIENCE},
    knowledge::Knowledge,
    rig::{Purpose, Rig},
    stage::{Manner, Pictures},
    subject::Subject,
};
use crate::device::Device;

/// How often a difference on the way is given another chance to turn out to be noise.
const MOST_FRUITLESS: usize = 4;

/// Steps to play, and on what.
pub struct Script {
    pub app: App,
    pub ignore: Ignore,
    /// Where the app's files lie on this host.
    pub files: BTreeMap<BlobId, PathBuf>,
    /// One opened device, or a reference and a mutant. The caller restores them afterwards.
    pub devices: Vec<Arc<Device>>,
    pub steps: Vec<Step>,
    /// The play ends at the first step that shows this. It always ends where the devices part ways.
    /// Without it, every step gets a screenshot.
    pub sought: Option<Site>,
    /// Takes the screens and screenshots.
    pub sink: Arc<dyn Sink>,
}

/// How a script fared.
#[derive(Debug)]
pub struct Performance {
    /// The steps that were played.
    pub moments: Vec<Moment>,
    /// What was wrong after the last of them, seen this once and not minimised.
    pub findings: Vec<Finding>,
    /// Why the next step could not be played, or the last could not be judged.
    pub stopped: Option<String>,
}

/// Learns what varies on the script's screens without a setting change, then plays it and compares.
///
/// A strategy that the devices do not support is [`ExecError::Input`].
pub async fn play_script(script: Script) -> Result<Performance, ExecError> {
    let Script { app, ignore, files, devices, steps, sought, sink } = script;
    let subject = Subject::install(&app, &ignore, &files, &devices).await?;
    let mut rig = Rig::new(subject, &devices, Knowledge::default(), Vec::new()).await?;
    let unsupported = |strategy: &_, reason| {
        ExecError::Input(format!("these devices cannot do {strategy}: {reason}"))
    };
    for strategy in steps.iter().filter_map(Step::injected) {
        if let Some(reason) = rig.normalise(strategy).await? {
            return Err(unsupported(strategy, reason));
        }
    }
    let manner = match &sought {
        Some(site) => Manner::seeking(site, LONG_PATIENCE),
        None => Manner { patience: LONG_PATIENCE, pictures: Pictures::All },
    };
    let purpose = Purpose { manner, sought: sought.as_ref(), swapped: false };
    let mut play = rig.play(&steps, purpose).await?;
    // Each round explains away one screen's noise, unless the control happens not to show it.
    let mut fruitless = 0;
    for _ in 0..steps.len() + MOST_FRUITLESS {
        let last = play.steps.last().filter(|last| last.diverged() && last.crash.is_none());
        let Some((last, found)) = last.and_then(|last| Some((last, last.differences.first()?)))
        else {
            break;
        };
        let learnt = rig.knowledge.learnt();
        Inquiry {
            rig: &mut rig,
            site: found.site.clone(),
            summary: &found.summary,
            usable: &[],
            other: None,
        }
        .control(&play.script(), last)
        .await?;
        let is_on_the_way = sought.as_ref().is_some_and(|site| !play.shows(site));
        fruitless += usize::from(rig.knowledge.learnt() == learnt);
        if rig.knowledge.learnt() == learnt && (!is_on_the_way || fruitless > MOST_FRUITLESS) {
            break;
        }
        play = rig.play(&steps, purpose).await?;
    }
    rig.finish().await;
    let stopped = match play.stop.take() {
        Some(Stop::Unsupported(strategy, reason)) => return Err(unsupported(&strategy, reason)),
        Some(Stop::Fault(fault)) => return Err(fault),
        Some(Stop::Derailed(reason) | Stop::Disturbed(reason)) => Some(reason),
        None => match &sought {
            Some(site) => play.blindness(site).map(str::to_owned),
            None => play
                .steps
                .iter()
                .all(|it| it.scene.is_none() || it.is_blind())
                .then(|| "the app was never on the screen".to_owned()),
        },
    };
    let moments = Archive::new(sink, &devices).moments(&play.steps, None).await?;
    let mut findings = Vec::new();
    if let Some((last, device)) = play.steps.last().filter(|last| !last.excused).zip(devices.last())
    {
        let describe = |found| {
            finding(&rig.subject.package, device.info(), (last, found), moments.clone(), None)
        };
        findings.extend(last.differences.iter().map(describe));
    }
    Ok(Performance { moments, findings, stopped })
}
