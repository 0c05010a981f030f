//! Moves knobs: reads, journals, writes, and reads back.

use std::time::Duration;

use tandem_shared::setting::Setting;

use super::{
    Applied,
    knob::{HOUR_FORMAT, Knob, Position, ROTATION},
};
use crate::device::{
    Device, Result,
    error::gist,
    link::{self, Call},
    lock,
};

const READ_BACK: Duration = Duration::from_secs(8);

pub(super) fn holds(wanted: &Position, now: &Option<Position>) -> bool {
    now.as_ref().is_some_and(|now| wanted.is(&now.value))
}

fn is_refusal(line: &str) -> bool {
    let starts = ["Error", "Exception", "Security exception", "Unknown ", "cmd: "];
    line.contains("Exception:") || starts.iter().any(|start| line.starts_with(start))
}

/// The commands that read some knobs, each once, and how to understand their answers.
struct Reading<'a> {
    wanted: &'a [Position],
    commands: Vec<String>,
    api: u32,
}

impl<'a> Reading<'a> {
    fn new(wanted: &'a [Position], api: u32) -> Self {
        let mut commands: Vec<_> = wanted.iter().map(|position| position.knob.read(api)).collect();
        commands.dedup();
        Self { wanted, commands, api }
    }

    fn positions(&self, answers: &[String]) -> Vec<Option<Position>> {
        let read = |Position { knob, .. }: &Position| {
            let at = self.commands.iter().position(|command| *command == knob.read(self.api))?;
            Some(knob.clone().at(knob.value(answers.get(at)?, self.api)?))
        };
        self.wanted.iter().map(read).collect()
    }

    fn all_hold(&self, answers: &[String]) -> bool {
        self.wanted.iter().zip(self.positions(answers)).all(|(wanted, now)| holds(wanted, &now))
    }
}

impl Device {
    /// Where the knobs of `wanted` stand now.
    pub(super) async fn positions(&self, wanted: &[Position]) -> Result<Vec<Option<Position>>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let reading = Reading::new(wanted, self.info.api);
        let answers = self.link.text("reading a setting", &link::join(&reading.commands)).await?;
        Ok(reading.positions(&link::split(&answers)))
    }

    /// Moves knobs whose originals are in the journal. Gives the reason if they did not move.
    pub(super) async fn turn(&self, wanted: &[Position]) -> Result<Option<String>> {
        if wanted.is_empty() {
            return Ok(None);
        }
        let mut writes = Vec::new();
        for position in wanted {
            if let Some(reason) = Box::pin(self.by_hand(position)).await? {
                return Ok(Some(reason));
            }
            writes.extend(position.write(&self.settings.platform));
        }
        let reading = Reading::new(wanted, self.info.api);
        let read = link::join(&reading.commands);
        let write = if writes.is_empty() { "true".to_owned() } else { writes.join("; ") };
        let call = Call { patience: 2, ..Call::new("changing a setting") };
        let output = self.link.run(call, &link::join(&[&write, &read])).await?;
        let answers = link::split(&output.text());
        let said = format!("{}\n{}", answers[0], String::from_utf8_lossy(&output.stderr));
        // A refused broadcast leaves a stored value that reads back well and means nothing.
        if said.lines().any(is_refusal) {
            return Ok(Some(format!("the device refused: {}", gist(&said))));
        }
        let done = |text: &str| reading.all_hold(&link::split(text));
        let confirmed = reading.all_hold(&answers[1..])
            || self.link.poll("reading a setting", &read, READ_BACK, done).await?;
        Ok((!confirmed).then(|| "the device took the command, but did not change".to_owned()))
    }

    /// Brings the device to `wanted` and sees it take effect, or else leaves it as it was.
    pub(super) async fn apply(&self, wanted: &[Position]) -> Result<Applied> {
        let (mut changes, mut before) = (Vec::new(), Vec::new());
        for (position, now) in wanted.iter().zip(self.positions(wanted).await?) {
            let Some(now) = now else {
                self.probe().await?;
                let command = position.knob.read(self.info.api);
                return Ok(Applied::Unsupported(format!("`{command}` does not give its value")));
            };
            if !position.is(&now.value) {
                changes.push(position.clone());
                before.push(now);
            }
        }
        let Some(main) = changes.last() else {
            // System UI may have put the lock where it is now wanted.
            if let Some(rotation) = wanted.iter().find(|it| it.knob == Knob::stored(ROTATION)) {
                *lock(&self.settings.rotation) = Some(rotation.clone());
            }
            return Ok(Applied::Done);
        };
        let watch = match self.watch(main).await? {
            Ok(watch) => watch,
            Err(pointless) => return Ok(Applied::NotApplicable(pointless.to_owned())),
        };
        lock(&self.settings.journal).note(&before)?;
        let failure = match self.turn(&changes).await? {
            Some(reason) => Some(Applied::Unsupported(reason)),
            None => self.await_effect(main, watch).await?,
        };
        // Upright is where the lock belongs, even under a screen that is always sideways.
        let is_rotation = main.knob == Knob::stored(ROTATION);
        if is_rotation && (failure.is_none() || main.is("0")) {
            *lock(&self.settings.rotation) = Some(main.clone());
        } else if failure.is_some() {
            before.reverse();
            self.turn(&before).await?;
        }
        Ok(failure.unwrap_or_else(|| aftermath(&main.knob, self.info.api)))
    }

    /// Unlike other settings, this one succeeds if only some of its knobs move.
    pub(super) async fn set_permissions(
        &self,
        setting: &Setting,
        package: &str,
    ) -> Result<Applied> {
        let Some(mut app) = self.package(package).await? else {
            return Ok(Applied::NotApplicable("the app is not installed".to_owned()));
        };
        let knob = |name: &str| Knob::Permission { package: package.into(), name: name.into() };
        app.runtime.retain(|name, _| !lock(&self.settings.stuck).contains(&knob(name)));
        let current: Vec<_> = app.runtime.iter().map(|(name, on)| knob(name).at(on)).collect();
        let names: Vec<_> = app.runtime.into_keys().collect();
        let mut changes = self.settings.platform.plan(setting, package, &names);
        if changes.is_empty() {
            return Ok(Applied::NotApplicable("the app has no such runtime permission".to_owned()));
        }
        let planned = changes.len();
        changes.retain(|wanted| !current.contains(wanted));
        let Some(revoking) = changes.first().map(|change| !change.is_on()) else {
            return Ok(Applied::Done);
        };
        lock(&self.settings.journal).note(&current)?;

        // Revoking kills the app. A user does it from Settings, once the app has saved its state.
        let leaves = revoking && self.foreground().await?.is_some_and(|a| a.package == package);
        if leaves {
            self.leave_app(package).await?;
            self.kill_once_stopped(package).await?;
        }
        if let Some(reason) = self.turn(&changes).await? {
            self.probe().await?;
            let now = self.positions(&changes).await?;
            let stuck = changes.iter().zip(&now).filter(|(wanted, now)| !holds(wanted, now));
            let stuck: Vec<_> = stuck.map(|(wanted, _)| wanted.knob.clone()).collect();
            if stuck.len() == planned {
                return Ok(Applied::Unsupported(reason));
            }
            lock(&self.settings.stuck).extend(stuck);
        }
        Ok(if leaves { Applied::LeftApp } else { Applied::Done })
    }
}

/// What a change of `knob` means for the app that was in front.
fn aftermath(knob: &Knob, api: u32) -> Applied {
    match knob {
        Knob::DontKeepActivities => Applied::LeftApp,
        Knob::SplitScreen(_) if api >= 34 => Applied::LeftApp,
        // Apps learn of these by a broadcast that the shell cannot send.
        Knob::Stored(row) if row == HOUR_FORMAT => Applied::NeedsRestart,
        Knob::TimeZone if api < 28 => Applied::NeedsRestart,
        _ => Applied::Done,
    }
}
