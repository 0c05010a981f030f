//! JVM devices, and the APKs of `jvm/apps`.

use std::{env, path::PathBuf, process::Command, sync::Arc};

use anyhow::Context;
use tandem_agent::{
    adb::Adb,
    device::{Device, Options},
};
use tandem_apk::Apk;
use tandem_sim::{
    DeviceConfig, Farm, FarmConfig,
    jvm::{Folders, Policy, Runtime},
};
use tempfile::TempDir;

use crate::{tandem, tools};

/// One of the apps that `tests/tools/jvm.sh` builds.
pub fn own_apk(name: &str) -> PathBuf {
    tools().join(format!("jvm/{name}.apk"))
}

fn cache() -> PathBuf {
    env::var_os("TANDEM_JVM_DIR").map_or_else(|| tools().join("jvm/cache"), PathBuf::from)
}

fn runtime(policy: Policy) -> anyhow::Result<Arc<Runtime>> {
    Ok(Runtime::prepare(
        Folders { cache: cache(), apps: None, scratch: env::temp_dir() },
        policy,
        &|step| eprintln!("{step}"),
    )?)
}

/// [`tandem()`] with the runtime of JVM devices built, which takes the user's own Maven settings.
pub fn tandem_with_jvm() -> anyhow::Result<Command> {
    runtime(Policy::default())?;
    let mut command = tandem();
    command.env("TANDEM_JVM_DIR", cache());
    command.envs(env::var_os("JAVA_HOME").map(|home| ("JAVA_HOME", home)));
    Ok(command)
}

/// JVM devices in this process with one app, opened by the real driver.
pub struct JvmLab {
    pub farm: Farm,
    pub devices: Vec<Arc<Device>>,
    pub package: String,
    /// As `PKG/CLASS`.
    pub launcher: String,
    _journals: TempDir,
}

impl JvmLab {
    /// `apks` are the base APK and its splits.
    pub async fn start(apks: &[PathBuf], count: usize, policy: Policy) -> anyhow::Result<Self> {
        let mut lab = Self::without_app(count, policy).await?;
        lab.install(apks).await?;
        Ok(lab)
    }

    pub async fn without_app(count: usize, policy: Policy) -> anyhow::Result<Self> {
        let config = DeviceConfig::jvm(runtime(policy)?);
        let farm = Farm::start(FarmConfig::new(vec![config; count])).await?;
        let adb = Adb::new(farm.adb_server().context("there is no adb server")?.to_string());
        let (journals, mut devices) = (tempfile::tempdir()?, Vec::new());
        for listed in adb.devices().await? {
            let device = Device::open(&adb, &listed.serial, &Options::new(journals.path())).await?;
            device.prepare().await?;
            devices.push(device);
        }
        let (package, launcher) = Default::default();
        Ok(Self { farm, devices, package, launcher, _journals: journals })
    }

    pub async fn install(&mut self, apks: &[PathBuf]) -> anyhow::Result<()> {
        let base = apks.first().context("there is no APK")?;
        self.package = Apk::open(base).with_context(|| base.display().to_string())?.package;
        for device in &self.devices {
            device.install(&self.package, apks).await?;
            let installed = device.package(&self.package).await?;
            self.launcher = installed.and_then(|it| it.launcher).context("it has no icon")?;
        }
        Ok(())
    }
}
