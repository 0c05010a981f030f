//! Sends one Intent, and watches what comes of it.

use std::time::Duration;

use tandem_shared::{
    campaign::{App, Key},
    crash::Crash,
    finding::Finding,
    kinds::intents::{Intent, RowOutcome, Trigger},
};

use super::findings::{describe, moment};
use crate::{
    device::{Activity, Delivery},
    exec::{
        error::{ExecError, blame},
        replay::{ReplayOutcome, Script},
        session::{AppDriver, InstalledApp, setup},
    },
};

/// What came of an Intent.
pub struct Reception {
    pub outcome: RowOutcome,
    /// The app's first crash, from its start until it was stopped.
    pub crash: Option<Crash>,
    /// Why the app did not get it.
    pub obstacle: Option<String>,
}

impl Reception {
    pub fn undelivered(outcome: RowOutcome, why: String) -> Self {
        Self { outcome, crash: None, obstacle: Some(why) }
    }
}

/// The app as it is to be installed: it needs no launcher icon unless it has set-up steps.
pub fn startable(app: &App, activity: &str) -> App {
    let stand_in = app.setup.is_none().then(|| activity.to_owned());
    App { activity: app.activity.clone().or(stand_in), ..app.clone() }
}

/// Sends a reset app the Intent of each of the finding's triggers, until its crash recurs. Each
/// is watched for `wait`. The caller restores the device afterwards.
pub async fn replay_intents(
    script: Script,
    finding: &Finding,
    wait: Duration,
) -> Result<ReplayOutcome, ExecError> {
    let (app, devices) = (startable(&script.app, &finding.activity), &script.devices);
    let devices = &devices[..devices.len().min(1)];
    let installed = InstalledApp::install(&app, &script.files, devices).await?;
    let mut driver = AppDriver::new(devices[0].clone(), installed.into()).await?;
    let mut played = ReplayOutcome { moments: Vec::new(), findings: Vec::new(), stopped: None };
    for Trigger { intent, command, .. } in &finding.triggers {
        setup::reset(&mut driver).await?;
        let Reception { crash, obstacle, .. } = send(&driver, intent, wait).await?;
        played.moments.push(moment(command.clone(), Vec::new(), 0));
        let describe =
            |crash| describe(&finding.package, driver.device.info(), &crash, intent.clone(), None);
        let seen = crash.map(describe);
        let recurs = seen.as_ref().is_some_and(|seen| seen.site == finding.site);
        let masked = seen.as_ref().map(|_| "another crash may have come first".to_owned());
        played.findings.extend(seen);
        if recurs {
            return Ok(ReplayOutcome { stopped: None, ..played });
        }
        played.stopped = played.stopped.or(obstacle).or(masked);
    }
    if played.stopped.is_some() {
        played.moments.clear();
    }
    Ok(played)
}

fn outcome(intent: &Intent, before: Option<&Activity>, after: Option<&Activity>) -> RowOutcome {
    match after {
        Some(front) if front.class == intent.activity => RowOutcome::Shown,
        Some(_) if after != before => RowOutcome::Jumped,
        _ => RowOutcome::Closed,
    }
}

/// Sends an Intent. Leaves the app stopped, with its data kept.
pub async fn send(
    driver: &AppDriver,
    intent: &Intent,
    wait: Duration,
) -> Result<Reception, ExecError> {
    let (device, package) = (&driver.device, &driver.app.package);
    let fault = blame(device);
    // Whatever is in the log by now is not this Intent's doing.
    let before = device.glance().await.map_err(&fault)?;
    driver.observer.own_crashes(before.crashes)?;
    let delivery = device.send(package, intent).await.map_err(&fault)?;
    match delivery {
        Delivery::Refused(why) => return Ok(Reception::undelivered(RowOutcome::Refused, why)),
        Delivery::NoSender => {
            let why =
                "it needs Tandem's sender; run `tandem setup` with a JDK and Maven on this host";
            return Ok(Reception::undelivered(RowOutcome::Unsendable, why.to_owned()));
        }
        Delivery::Started | Delivery::TimedOut => {}
    }
    let early = device.glance().await.map_err(&fault)?;
    let mut crashes = driver.observer.own_crashes(early.crashes)?;
    let mut front = None;
    if crashes.is_empty() {
        device.pause(wait).await.map_err(&fault)?;
        front = device.foreground().await.map_err(&fault)?;
    }
    device.force_stop(package).await.map_err(&fault)?;
    let late = device.glance().await.map_err(&fault)?;
    crashes.extend(driver.observer.own_crashes(late.crashes)?);
    if let Some(what) = early.unsupported.or(late.unsupported).filter(|_| crashes.is_empty()) {
        let why = ExecError::NotSupported(driver.observer.secrets.blank_text(&what)).to_string();
        return Ok(Reception::undelivered(RowOutcome::Unsendable, why));
    }
    let outcome = match delivery {
        _ if !crashes.is_empty() => RowOutcome::Crashed,
        Delivery::TimedOut => RowOutcome::TimedOut,
        _ => outcome(intent, before.foreground.as_ref(), front.as_ref()),
    };
    if outcome == RowOutcome::Jumped && front.is_some_and(|front| front.package != *package) {
        device.key(Key::Home).await.map_err(&fault)?;
    }
    Ok(Reception { outcome, crash: crashes.into_iter().next(), obstacle: None })
}
