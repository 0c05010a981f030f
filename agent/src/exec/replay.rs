//! Plays given steps: a finding's, or those of a SetDroid trace.

use std::sync::Arc;

use tandem_analysis::episode::{Knowledge, ObserveOptions, Screenshots};
use tandem_shared::{
    action::Step,
    campaign::{App, Ignore},
    finding::{Finding, Site},
    trace::Moment,
};

use super::{
    error::{ExecError, InputError, Stop},
    job::{Files, Sink},
    pair::{DeviceGroup, Mode, ReplayOptions},
    record::{Archive, finding},
    session::InstalledApp,
};
use crate::device::Device;

/// How often a difference on the way is given another chance to turn out to be noise.
const MAX_FRUITLESS: usize = 4;

/// Steps to play, and on what.
pub struct Script {
    pub app: App,
    pub ignore: Ignore,
    /// Where the app's files lie on this host.
    pub files: Files,
    /// One opened device, or a reference and a mutant. The caller restores them afterwards.
    pub devices: Vec<Arc<Device>>,
    pub steps: Vec<Step>,
    /// The play ends at the first step that shows this site, and always where the devices diverge.
    /// Without a site, every step gets a screenshot.
    pub sought: Option<Site>,
    /// Takes the screens and screenshots.
    pub sink: Arc<dyn Sink>,
}

/// How a script fared.
#[derive(Debug)]
pub struct ReplayOutcome {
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
pub async fn play_script(script: Script) -> Result<ReplayOutcome, ExecError> {
    let Script { app, ignore, files, devices, steps, sought, sink } = script;
    let app = Arc::new(InstalledApp::install(&app, &files, &devices).await?);
    let mut group =
        DeviceGroup::new(app, &devices, Mode::Compared, Knowledge::new(&[], ignore)).await?;
    for step in &steps {
        if let Some(strategy) = step.injected()
            && let Some(reason) = group.normalise(strategy).await?
        {
            return Err(InputError::Unsupported { strategy: strategy.clone(), reason }.into());
        }
    }
    let observe = match &sought {
        Some(site) => ObserveOptions::seeking(site, ObserveOptions::LONG),
        None => ObserveOptions { patience: ObserveOptions::LONG, screenshots: Screenshots::All },
    };
    let options = ReplayOptions::new(observe, sought.as_ref());
    let (mut played, mut stop) = group.replay(&steps, options).await?;
    // Each round explains away one screen's noise, unless the control happens not to show it.
    let mut fruitless = 0;
    for _ in 0..steps.len() + MAX_FRUITLESS {
        let last = played.steps.last().filter(|last| last.differing_pair().is_some());
        let Some(found) = last.and_then(|last| last.differences.first()) else { break };
        let learnt = group.knowledge.learnt();
        group.control(&played.script(), last, &found.site).await?;
        let is_on_the_way = sought.as_ref().is_some_and(|site| !played.shows(site));
        fruitless += usize::from(group.knowledge.learnt() == learnt);
        if group.knowledge.learnt() == learnt && (!is_on_the_way || fruitless > MAX_FRUITLESS) {
            break;
        }
        (played, stop) = group.replay(&steps, options).await?;
    }
    group.finish().await;
    let stopped = match (stop, &sought) {
        (Some(Stop::Unsupported(strategy, reason)), _) => {
            return Err(InputError::Unsupported { strategy, reason }.into());
        }
        (Some(stop), _) => Some(stop.to_string()),
        (None, Some(site)) => played.blindness(site).map(str::to_owned),
        (None, None) => played.is_blind().then(|| "the app was never on the screen".to_owned()),
    };
    let moments = Archive::new(sink, &devices).moments(&played.steps, None).await?;
    let mut findings = Vec::new();
    if let Some(last) = played.steps.last().filter(|last| !last.excused) {
        let describe = |found| {
            finding(
                &group.app().package,
                group.busiest().info(),
                (&played.steps, found),
                moments.clone(),
                None,
            )
        };
        findings.extend(last.differences.iter().map(describe));
    }
    Ok(ReplayOutcome { moments, findings, stopped })
}
