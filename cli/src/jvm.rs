//! JVM devices, for the commands that set them up or start them.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use tandem_agent::{
    Scratch,
    doctor::{Check, Status},
};
use tandem_sim::{
    DeviceConfig, Farm, FarmConfig,
    jvm::{Folders, JvmError, Policy, Runtime},
};
use tokio::sync::oneshot;

use crate::{
    failure::{OrBadInput, bad_input},
    output,
};

/// What only the operator of a machine may decide.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "JVM devices")]
pub struct JvmArgs {
    /// Let apps on JVM devices use this machine's network, loopback included
    #[arg(long, env = "TANDEM_ALLOW_NETWORK")]
    allow_network: bool,
    /// If no sandbox can be made, run apps with your own rights
    #[arg(long, env = "TANDEM_TRUST_APK")]
    trust_apk: bool,
    /// Keeps translated apps, for a --jvm-dir that cannot be written [default: in --jvm-dir]
    #[arg(long, env = "TANDEM_JVM_APPS_DIR", value_name = "DIR")]
    jvm_apps_dir: Option<PathBuf>,
    #[command(flatten)]
    cache: CacheArgs,
}

#[derive(Clone, Default, clap::Args)]
pub struct CacheArgs {
    /// Keeps the runtime of JVM devices, and translated apps [default: ~/.cache/tandem/jvm]
    #[arg(long, env = "TANDEM_JVM_DIR", value_name = "DIR")]
    jvm_dir: Option<PathBuf>,
}

/// Devices that end with this value, behind an adb server on loopback.
pub struct JvmFarm {
    _farm: Farm,
    pub adb_server: String,
    pub runtime: Arc<Runtime>,
    /// For their apps, journals and locks, which mean nothing once they are gone.
    pub scratch: Scratch,
}

impl CacheArgs {
    fn dir(&self) -> anyhow::Result<PathBuf> {
        let cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let dir = self.jvm_dir.clone().or(cache.map(|cache| cache.join("tandem/jvm")));
        dir.ok_or_else(|| bad_input("there is no home folder; give --jvm-dir"))
    }

    /// Builds the runtime unless it is there, and gives its folder.
    pub async fn build(&self) -> anyhow::Result<Result<PathBuf, JvmError>> {
        let dir = self.dir()?;
        detached(move || Runtime::build(&dir, &|step| output::note(step))).await
    }
}

/// Runs `work` on a thread that Ctrl-C need not wait for.
async fn detached<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> anyhow::Result<T> {
    let (done, result) = oneshot::channel();
    std::thread::spawn(move || done.send(work()).is_ok());
    result.await.context("setting up JVM devices failed")
}

impl JvmArgs {
    /// The runtime, which is set up at its first use.
    pub async fn runtime(&self, scratch: &Path) -> anyhow::Result<Arc<Runtime>> {
        let policy = Policy { allow_network: self.allow_network, trust_apk: self.trust_apk };
        let apps = self.jvm_apps_dir.as_ref().map(std::path::absolute).transpose()?;
        let folders =
            Folders { cache: self.cache.dir()?, apps, scratch: std::path::absolute(scratch)? };
        match detached(move || Runtime::prepare(folders, policy, &|step| output::note(step)))
            .await?
        {
            Err(error) if error.is_bad_input() => Err(error).or_bad_input(),
            prepared => Ok(prepared?),
        }
    }

    /// What a killed process leaves in `data_dir` is swept away by the next.
    pub async fn start(&self, devices: usize, data_dir: &Path) -> anyhow::Result<JvmFarm> {
        let scratch = Scratch::new(data_dir).context("cannot use the data folder")?;
        let runtime = self.runtime(scratch.path()).await?;
        let config = FarmConfig::new(vec![DeviceConfig::jvm(runtime.clone()); devices]);
        let farm = Farm::start(config).await?;
        let adb_server = farm.adb_server().context("there is no adb server")?.to_string();
        Ok(JvmFarm { _farm: farm, adb_server, runtime, scratch })
    }
}

impl JvmFarm {
    /// What `tandem doctor` says of this host.
    pub async fn examine_host(&self) -> anyhow::Result<Vec<Check>> {
        let runtime = self.runtime.clone();
        let framework = match detached(move || runtime.self_test()).await? {
            Ok(()) => {
                (Status::Ok, format!("Android starts, from {}", self.runtime.folder().display()))
            }
            Err(error) => (Status::Failed, error.to_string()),
        };
        let either = |is_there, yes: &str, no: &str| match is_there {
            true => (Status::Ok, yes.to_owned()),
            false => (Status::Unavailable, no.to_owned()),
        };
        let jdk = self.runtime.jdk();
        let checks = [
            ("JDK", (Status::Ok, format!("version {}, in {}", jdk.version, jdk.home.display()))),
            ("runtime", framework),
            (
                "sandbox",
                either(self.runtime.is_sandboxed(), "bubblewrap", "apps run with your own rights"),
            ),
            (
                "network",
                either(
                    self.runtime.allows_network(),
                    "apps may use it",
                    "apps are offline without --allow-network",
                ),
            ),
        ];
        Ok(checks.map(|(name, verdict)| Check::new(name, verdict)).into())
    }
}
