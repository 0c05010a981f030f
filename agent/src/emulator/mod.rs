//! Emulators that Tandem starts, keeps alive and stops.

mod host;
mod instance;

use std::{io, path::PathBuf, time::Duration};

use futures::future::join_all;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

pub(crate) use host::{installed_program, kvm_problem};

use crate::adb::{Adb, AdbError};
use instance::{Instance, Recipe};

/// Failed boots in a row after which a dead emulator is given up.
const MAX_FAILED_BOOTS: u32 = 3;

/// How emulators are started.
#[derive(Clone, Debug)]
pub struct EmulatorOptions {
    /// The SDK's `emulator`. By default it is sought under `$ANDROID_HOME`, then on the `PATH`.
    pub program: Option<PathBuf>,
    /// How long a boot may take.
    pub boot_timeout: Duration,
    /// The first console port to try. adb finds emulators from 5554 up by itself.
    pub first_port: u16,
}

impl Default for EmulatorOptions {
    fn default() -> Self {
        Self { program: None, boot_timeout: Duration::from_secs(300), first_port: 5554 }
    }
}

/// Why emulators could not be started.
#[derive(Debug, thiserror::Error)]
pub enum EmulatorError {
    #[error("cannot run {} ({source}); install the Android Emulator and set ANDROID_HOME", .program.display())]
    NoProgram { program: PathBuf, source: io::Error },
    #[error("there is no AVD named `{name}`; {}", known_avds(.known))]
    NoAvd { name: String, known: Vec<String> },
    #[error("this host cannot run emulators: {0}")]
    NoAcceleration(String),
    #[error("there are not enough free ports for {0} emulators; start fewer")]
    NoPorts(usize),
    #[error("{serial} exited while it was booting: {said}")]
    Exited { serial: String, said: String },
    #[error("{serial} did not boot within {}: {state}", humantime::format_duration(*.after))]
    NeverBooted { serial: String, after: Duration, state: String },
    #[error(transparent)]
    Adb(#[from] AdbError),
}

fn known_avds(known: &[String]) -> String {
    match known {
        [] => "create one with `avdmanager create avd`".to_owned(),
        names => format!("this host has {}", names.join(", ")),
    }
}

impl EmulatorError {
    /// Whether the user asked for something that this host does not have.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::NoProgram { .. } | Self::NoAvd { .. } | Self::NoPorts(_))
    }
}

/// Read-only instances of one AVD. Dropping this kills them; no other emulator is ever touched.
pub struct Emulators {
    serials: Vec<String>,
    stopping: CancellationToken,
    keepers: Vec<AbortOnDropHandle<()>>,
}

impl Emulators {
    /// Returns once all have booted. One that dies later is replaced under the same serial.
    pub async fn start(
        adb: &Adb,
        avd: &str,
        count: usize,
        options: &EmulatorOptions,
    ) -> Result<Self, EmulatorError> {
        let program =
            options.program.clone().or_else(installed_program).unwrap_or("emulator".into());
        host::check(&program, avd).await?;
        let ports = host::free_ports(&adb.devices().await?, options.first_port, count)?;
        let recipe = |port| Recipe {
            adb: adb.clone(),
            program: program.clone(),
            avd: avd.to_owned(),
            port,
            boot_timeout: options.boot_timeout,
        };
        let recipes: Vec<_> = ports.into_iter().map(recipe).collect();
        let instances = futures::future::try_join_all(recipes.iter().map(Recipe::boot)).await?;
        let stopping = CancellationToken::new();
        let serials = recipes.iter().map(Recipe::serial).collect();
        let keepers = recipes.into_iter().zip(instances).map(|(recipe, instance)| {
            AbortOnDropHandle::new(tokio::spawn(keep(recipe, instance, stopping.clone())))
        });
        Ok(Self { serials, keepers: keepers.collect(), stopping })
    }

    pub fn serials(&self) -> Vec<String> {
        self.serials.clone()
    }

    /// Asks each to quit, and waits until it has.
    pub async fn stop(self) {
        self.stopping.cancel();
        join_all(self.keepers).await;
    }
}

async fn keep(recipe: Recipe, mut instance: Instance, stopping: CancellationToken) {
    loop {
        let Some(reason) = stopping.run_until_cancelled(instance.death(&recipe)).await else {
            return instance.quit().await;
        };
        tracing::warn!(serial = recipe.serial(), reason, "replacing an emulator");
        instance.quit().await;
        match stopping.run_until_cancelled(replace(&recipe)).await.flatten() {
            Some(next) => instance = next,
            None => return,
        }
    }
}

async fn replace(recipe: &Recipe) -> Option<Instance> {
    for failures in 0..MAX_FAILED_BOOTS {
        tokio::time::sleep(Duration::from_secs(5) * failures).await;
        match recipe.boot().await {
            Ok(instance) => return Some(instance),
            Err(error) => tracing::warn!(%error, "cannot replace an emulator"),
        }
    }
    tracing::error!(serial = recipe.serial(), "giving up an emulator that does not boot");
    None
}
