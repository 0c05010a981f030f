//! Starts, stops and resets apps.

use std::time::Duration;

use tandem_shared::campaign::Key;

use super::{
    Applied, Device, DeviceError, Package, Result,
    link::Call,
    lock,
    log::FOREGROUND,
    parse::{self, Start},
};
use crate::adb::{AdbError, quote};

const LAUNCHER: &str = "-a android.intent.action.MAIN -c android.intent.category.LAUNCHER";
const LEAVING: Duration = Duration::from_secs(5);
/// Android kills an app only once it has stopped, and so has saved its state.
const STOPPING: Duration = Duration::from_secs(4);

/// What a launcher sends: it brings back the task if there is one.
pub(super) fn launcher_intent(component: &str) -> String {
    format!("{LAUNCHER} -f 0x10200000 -n {}", quote(component))
}

impl Device {
    /// What the device knows of an app, if it is installed.
    pub async fn package(&self, name: &str) -> Result<Option<Package>> {
        let quoted = quote(name);
        let asked = [
            &format!("cmd package resolve-activity --brief {LAUNCHER} {quoted}"),
            &format!("dumpsys package {quoted}"),
        ];
        let answers = self.link.texts("`dumpsys package`", &asked.map(String::as_str)).await?;
        let [resolved, dump, ..] = &answers[..] else { return Err(DeviceError::NotBooted) };
        let Some(mut package) = Package::parse(dump, name, self.info.api) else {
            // A package manager that is down knows no package either.
            return self.probe().await.map(|()| None);
        };
        package.launcher = parse::component_of(resolved, name);
        if package.launcher.is_none() && resolved.contains("ResolverActivity") {
            let query = format!("cmd package query-activities --brief {LAUNCHER} {quoted}");
            package.launcher = parse::component_of(&self.link.text("`pm`", &query).await?, name);
        }
        Ok(Some(package))
    }

    /// Stops the app and starts `component` (`PKG/CLASS`). An app that dies at once is no error.
    pub async fn launch(&self, component: &str) -> Result<()> {
        self.start_app("-S ", component).await
    }

    /// Brings the app's task back as it was left, or starts it if there is none.
    pub async fn resume(&self, component: &str) -> Result<()> {
        self.start_app("", component).await
    }

    /// Opens a deep link in the app. Gives the reason if Android will not.
    pub(crate) async fn open_link(&self, package: &str, link: &str) -> Result<Option<String>> {
        self.start(&format!(
            "-a android.intent.action.VIEW -d {} -p {}",
            quote(link),
            quote(package)
        ))
        .await
    }

    async fn start_app(&self, flags: &str, component: &str) -> Result<()> {
        let package = component.split('/').next().unwrap_or_default();
        lock(&self.launched).insert(package.to_owned(), component.to_owned());
        let intent = format!("{flags}{}", launcher_intent(component));
        // The launcher is always upright, and a lock that is right beforehand spares the app a turn.
        self.relock_if_turned().await?;
        let refusal = match self.start(&intent).await {
            // `-W` waits for ever if Android kills the new process before it has attached.
            Err(DeviceError::Adb(AdbError::Timeout { .. }))
                if !self.is_running(package).await? =>
            {
                self.start(&intent).await
            }
            other => other,
        }?;
        refusal.map_or(Ok(()), |reason| {
            Err(DeviceError::CannotStart { component: component.to_owned(), reason })
        })
    }

    /// Starts an activity and waits for it. Gives the reason if Android will not.
    pub(super) async fn start(&self, intent: &str) -> Result<Option<String>> {
        let call = Call { patience: 3, ..Call::counted("`am start`", |count| &mut count.launches) };
        let answer = self.link.run(call, &format!("am start -W {intent}")).await?.all();
        match Start::parse(&answer) {
            Some(Start::Accepted { state, millis }) => {
                tracing::trace!(serial = self.serial(), state, millis, "started an activity");
                Ok(None)
            }
            Some(Start::Refused(reason)) => Ok(Some(reason)),
            None => Err(DeviceError::failed(call.what, &answer)),
        }
    }

    async fn is_running(&self, package: &str) -> Result<bool> {
        Ok(!self
            .link
            .text("`pidof`", &format!("pidof {}", quote(package)))
            .await?
            .trim()
            .is_empty())
    }

    /// Stops the app, and waits until its activities are gone. From Android 14, clearing an app
    /// whose activity is still finishing kills whatever process it has a second later.
    pub async fn force_stop(&self, package: &str) -> Result<()> {
        let activities = format!(
            "dumpsys activity activities | grep 'Hist ' | grep -F {}",
            quote(&format!(" {package}/"))
        );
        let command = format!("am force-stop {} && {{ {activities}; true; }}", quote(package));
        let output = self.link.run(Call::new("`am force-stop`"), &command).await?;
        if output.status != 0 {
            return Err(DeviceError::failed("`am force-stop`", &output.all()));
        }
        let is_gone = |listed: &str| !listed.contains(" u0 ");
        if !is_gone(&output.text()) {
            self.link.poll("`dumpsys activity`", &activities, LEAVING, is_gone).await?;
        }
        Ok(())
    }

    /// Deletes the data of an app that has been stopped. Its permissions and its own language go too.
    pub async fn clear_data(&self, package: &str) -> Result<()> {
        self.check_may_clear(package).await?;
        let call = Call { patience: 2, ..Call::new("`pm clear`") };
        let answer = self.link.run(call, &format!("pm clear {}", quote(package))).await?.all();
        match answer.lines().any(|line| line.trim_start().starts_with("Success")) {
            true => Ok(()),
            false => Err(DeviceError::failed(call.what, &answer)),
        }
    }

    /// Presses Home, and waits until the app has left the foreground.
    pub async fn leave_app(&self, package: &str) -> Result<()> {
        let left = |text: &str| parse::resumed_activity(text).is_some_and(|a| a.package != package);
        self.key(Key::Home).await?;
        match self.link.poll("`dumpsys activity`", FOREGROUND, LEAVING, left).await? {
            true => Ok(()),
            false => Err(DeviceError::failed("the Home key", "the app stayed in front")),
        }
    }

    /// Kills the app as Android does for want of memory: in the background, its state saved.
    pub async fn kill_in_background(&self, package: &str) -> Result<Applied> {
        self.leave_app(package).await?;
        if self.kill_once_stopped(package).await? {
            return Ok(Applied::LeftApp);
        }
        // Nothing was changed, so the app belongs where it was.
        self.return_to(package).await?;
        Ok(Applied::NotApplicable("the app keeps running in the background".to_owned()))
    }

    /// False if the app goes on running, as with a foreground service.
    pub(super) async fn kill_once_stopped(&self, package: &str) -> Result<bool> {
        let command = format!("am kill {0}; pidof {0}", quote(package));
        self.link.poll("`am kill`", &command, STOPPING, |pids| pids.trim().is_empty()).await
    }

    /// Resumes the app, if it was started through this `Device`.
    pub(super) async fn return_to(&self, package: &str) -> Result<()> {
        match self.launched_as(package) {
            Some(component) => self.resume(&component).await,
            None => Ok(()),
        }
    }

    pub(super) fn launched_as(&self, package: &str) -> Option<String> {
        lock(&self.launched).get(package).cloned()
    }

    /// Runs a command that says by its exit status whether it worked.
    pub(super) async fn must(&self, call: Call, command: &str) -> Result<()> {
        let output = self.link.run(call, command).await?;
        match (output.status, call.public) {
            (0, _) => Ok(()),
            (_, true) => Err(DeviceError::failed(call.what, &output.all())),
            (status, false) => Err(DeviceError::failed(call.what, &format!("exit {status}"))),
        }
    }
}
