//! JVM devices, with the apps of `jvm/apps` and with ApiDemos. What an app should see is taken from
//! Android's documentation.

mod code;
mod commands;
mod framework;
mod settings;
mod team;
mod trust;

use anyhow::Result;
use tandem_agent::device::{Applied, Device};
use tandem_shared::setting::Setting;
use tandem_sim::jvm::Policy;
use tandem_tests::{JvmLab, own_apk};

/// One device with one of our apps.
struct Phone(JvmLab);

impl Phone {
    async fn with(app: &str, policy: Policy) -> Result<Self> {
        let apks = [own_apk(app), own_apk(&format!("{app}_de"))];
        Ok(Self(JvmLab::start(&apks, 1, policy).await?))
    }

    async fn probe() -> Result<Self> {
        Self::with("probe", Policy::default()).await
    }

    fn device(&self) -> &Device {
        &self.0.devices[0]
    }

    async fn shell(&self, command: &str) -> String {
        self.0.farm.devices()[0].shell(command).await.stdout
    }

    async fn launch(&self) -> Result<()> {
        Ok(self.device().launch(&self.0.launcher).await?)
    }

    async fn resume(&self) -> Result<()> {
        Ok(self.device().resume(&self.0.launcher).await?)
    }

    /// `arguments` are an activity's simple name and any flags of `am start`.
    async fn start(&self, arguments: &str) {
        self.shell(&format!("am start -W -n {}/org.tandem.apps.{arguments}", self.0.package)).await;
    }

    async fn set(&self, setting: Setting) -> Result<Applied> {
        Ok(self.device().set(&setting, &self.0.package).await?)
    }

    async fn find(&self, label: &str) -> Result<(i32, i32)> {
        let screen = self.device().dump().await?;
        let node = screen.nodes.iter().find(|node| node.label().eq_ignore_ascii_case(label));
        match node {
            Some(node) => Ok(node.bounds.centre()),
            None => Err(self.missing(label).await?),
        }
    }

    async fn tap(&self, label: &str) -> Result<()> {
        Ok(self.device().tap(self.find(label).await?).await?)
    }

    /// Every text outside the status bar.
    async fn texts(&self) -> Result<String> {
        let screen = self.device().dump().await?;
        let nodes = screen.nodes.iter().filter(|node| node.package != "com.android.systemui");
        Ok(nodes
            .filter(|node| !node.text.is_empty())
            .map(|node| format!("{} | ", node.text))
            .collect())
    }

    async fn shows(&self, text: &str) -> Result<()> {
        if self.texts().await?.contains(text) { Ok(()) } else { Err(self.missing(text).await?) }
    }

    async fn missing(&self, text: &str) -> Result<anyhow::Error> {
        let log = self.shell("logcat -d -v tag | tail -n 40").await;
        Ok(anyhow::anyhow!("no {text:?} in {:?}; the log ends:\n{log}", self.texts().await?))
    }

    /// What the app has logged since the last call.
    async fn notes(&self) -> String {
        let log = self.shell("logcat -d -b main -v tag -s Probe; logcat -b main -c").await;
        let notes: Vec<_> = log.lines().filter_map(|line| Some(line.split_once(": ")?.1)).collect();
        notes.join(" ")
    }
}
