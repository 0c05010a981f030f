//! Changes settings to absolute values, confirms them, and puts them back.

mod by_hand;
mod effect;
mod journal;
mod knob;
mod plan;
mod turn;

use std::{
    path::PathBuf,
    sync::{Mutex, atomic::AtomicBool},
    time::Duration,
};

use tandem_shared::setting::Setting;

pub(super) use knob::SETTINGS_APP;
pub(super) use plan::Platform;

use super::{Device, DeviceError, Result, lock};
use journal::Journal;
use knob::{AUTO_ROTATE, Knob, Position, ROTATION};

const WAKE: &str = "input keyevent 224; wm dismiss-keyguard";
/// The whole of `dumpsys window` begins with a copy of the state at the last ANR.
const KEYGUARD: &str =
    "dumpsys window policy | grep Lockscreen=; dumpsys window displays | grep Lockscreen=";
const UNLOCKING: Duration = Duration::from_secs(5);

/// How a change of a setting ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Applied {
    /// It holds, or held already.
    Done,
    /// It holds, but the app had to be left for that. Resume it, and treat its twin alike.
    LeftApp,
    /// It holds, but a running app will not notice until it is launched again.
    NeedsRestart,
    /// It means nothing for this app or screen.
    NotApplicable(String),
    /// The device cannot do it, or did not confirm it.
    Unsupported(String),
}

pub(super) struct Settings {
    pub platform: Platform,
    journal: Mutex<Journal>,
    /// Held through each change; true while the device is prepared.
    prepared: tokio::sync::Mutex<bool>,
    /// What the rotation is meant to be locked to, while the device is prepared.
    rotation: Mutex<Option<Position>>,
    /// Permissions that Android turned out not to let the shell change.
    stuck: Mutex<Vec<Knob>>,
    /// What Tandem could not put back as it is now, and why.
    irreversible: Mutex<Vec<(Knob, &'static str)>>,
    /// The device was using Wi-Fi when its network was last cut.
    had_wifi: AtomicBool,
}

impl Settings {
    pub fn load(platform: Platform, journal: PathBuf) -> Result<Self> {
        let (prepared, rotation, stuck, irreversible, had_wifi) = Default::default();
        Ok(Self {
            platform,
            journal: Mutex::new(Journal::load(journal)?),
            prepared,
            rotation,
            stuck,
            irreversible,
            had_wifi,
        })
    }

    /// Whether anything is still to be put back.
    pub(crate) fn are_changed(&self) -> bool {
        !lock(&self.journal).originals().is_empty()
    }

    /// What to run after a UI Automator client has disconnected, which rewrites the rotation.
    pub(crate) fn relock_rotation(&self) -> Option<String> {
        let turn = lock(&self.rotation).as_ref()?.write(&self.platform)?;
        Some(format!("settings put {AUTO_ROTATE} 0; {turn}"))
    }
}

impl Device {
    /// Makes the device fit for testing, until [`Self::restore_all`]: awake, upright, with no
    /// animations, and with its UI server running. Crashes up to now are forgotten.
    pub async fn prepare(&self) -> Result<()> {
        let mut prepared = self.settings.prepared.lock().await;
        // Another tool, a reboot or a snapshot may have undone it since.
        self.set_up_bench().await?;
        *prepared = true;
        self.start_log().await
    }

    /// Whether the rotation is meant to be locked sideways.
    pub(crate) fn is_turned(&self) -> bool {
        lock(&self.settings.rotation).as_ref().is_some_and(|rotation| !rotation.is("0"))
    }

    /// Locks the rotation sideways again, whether or not the screen in front can turn.
    pub(crate) async fn keep_turned(&self) -> Result<()> {
        *lock(&self.settings.rotation) = Some(Knob::stored(ROTATION).at(1));
        self.relock_if_turned().await
    }

    /// System UI moves the lock to upright whenever a screen has turned the display upright.
    pub(super) async fn relock_if_turned(&self) -> Result<()> {
        match self.settings.relock_rotation().filter(|_| self.is_turned()) {
            Some(relock) => self.link.text("`settings`", &relock).await.map(drop),
            None => Ok(()),
        }
    }

    /// Keeps what is typed from now on out of the device's log. Gives the reason if it cannot.
    pub(super) async fn silence_logs(&self) -> Result<Option<String>> {
        let _changing = self.settings.prepared.lock().await;
        Ok(match Box::pin(self.apply(&plan::silent_logs())).await? {
            Applied::Unsupported(reason) => Some(reason),
            _ => None,
        })
    }

    /// Makes [`Self::restore_all`] clear the app's data, so that no later campaign has its login.
    pub(crate) fn note_sign_in(&self, package: &str) -> Result<()> {
        lock(&self.settings.journal).note(&[Knob::SignedIn(package.to_owned()).at(false)])
    }

    async fn note_what_is_irreversible(&self) -> Result<()> {
        let [quiet, locales] =
            [Knob::DoNotDisturb, Knob::stored("system system_locales")].map(|knob| knob.at(""));
        let [quiet, locales] =
            <[_; 2]>::try_from(self.positions(&[quiet, locales]).await?).unwrap_or_default();
        let mut found = Vec::new();
        if !self.info.emulator && quiet.is_some_and(|now| !now.is("off")) {
            found.push((Knob::DoNotDisturb, "Do Not Disturb is on, and its schedule or end time could not be put back; turn it off first"));
        }
        if locales.is_some_and(|now| now.value.contains(',')) {
            found.push((Knob::SystemLocale, "the device has several languages, and only one could be put back; leave it one, or use API 33 or later"));
        }
        // What Tandem has changed already is Tandem's to put back.
        found.retain(|(knob, _)| lock(&self.settings.journal).original(knob).is_none());
        *lock(&self.settings.irreversible) = found;
        Ok(())
    }

    async fn set_up_bench(&self) -> Result<()> {
        self.note_what_is_irreversible().await?;
        let bench = plan::test_bench();
        // Those that are right already are noted too, because UI Automator rewrites some.
        let current = self.positions(&bench).await?;
        lock(&self.settings.journal)
            .note(&current.iter().flatten().cloned().collect::<Vec<_>>())?;
        let wrong = bench.iter().zip(&current).filter(|(wanted, now)| !turn::holds(wanted, now));
        let wrong: Vec<_> = wrong.map(|(wanted, _)| wanted.clone()).collect();
        if let Some(reason) = self.turn(&wrong).await? {
            return Err(DeviceError::failed("preparing the device", &reason));
        }
        *lock(&self.settings.rotation) = Some(Knob::stored(ROTATION).at(0));
        self.wake().await?;
        self.start_ui().await
    }

    /// Makes [`Self::restore_all`] put back the settings that another tool may change.
    pub(crate) async fn note_what_tools_change(&self) -> Result<()> {
        let current = self.positions(&plan::changed_by_tools(self.info.api)).await?;
        lock(&self.settings.journal).note(&current.into_iter().flatten().collect::<Vec<_>>())
    }

    async fn wake(&self) -> Result<()> {
        let state = ["dumpsys power | grep mWakefulness=", KEYGUARD];
        let unlocked = |text: &str| !text.contains("Lockscreen=true");
        let state = self.link.text("`dumpsys power`", &state.join("; ")).await?;
        if state.contains("mWakefulness=Awake") && unlocked(&state) {
            return Ok(());
        }
        self.link.text("waking the device", WAKE).await?;
        match self.link.poll("`dumpsys window`", KEYGUARD, UNLOCKING, unlocked).await? {
            true => Ok(()),
            false => Err(DeviceError::Locked),
        }
    }

    /// Why the device cannot take `setting`, if that is known without asking it.
    pub fn unsupported(&self, setting: &Setting) -> Option<String> {
        let platform = &self.settings.platform;
        let moves =
            |knob: &Knob| platform.plan(setting, "", &[]).iter().any(|step| step.knob == *knob);
        let irreversible =
            lock(&self.settings.irreversible).iter().find(|it| moves(&it.0)).map(|it| it.1);
        platform.unsupported(setting).or(irreversible).map(str::to_owned)
    }

    /// Brings a setting to a value and confirms it. `package` is the app under test.
    #[tracing::instrument(level = "debug", skip_all, fields(serial = self.serial(), %setting))]
    pub async fn set(&self, setting: &Setting, package: &str) -> Result<Applied> {
        let mut prepared = self.settings.prepared.lock().await;
        if !*prepared && self.unsupported(setting).is_none() {
            Box::pin(self.set_up_bench()).await?;
            *prepared = true;
        }
        if let Some(reason) = self.unsupported(setting) {
            return Ok(Applied::Unsupported(reason));
        }
        let applied = match setting {
            Setting::Permissions { .. } => Box::pin(self.set_permissions(setting, package)).await,
            _ => Box::pin(self.apply(&self.settings.platform.plan(setting, package, &[]))).await,
        }?;
        // A failed try may have left the app, and only `LeftApp` asks the caller to return to it.
        let leaves = matches!(
            setting,
            Setting::Permissions { .. } | Setting::SplitScreen(_) | Setting::DontKeepActivities(_)
        );
        if leaves && matches!(applied, Applied::Unsupported(_)) {
            self.return_to(package).await?;
        }
        Ok(applied)
    }

    /// Puts back what the device had before Tandem first changed this setting. The value in
    /// `setting` is ignored. A prepared device's rotation goes back to upright.
    pub async fn restore(&self, setting: &Setting, package: &str) -> Result<Applied> {
        if let Setting::Rotated(_) = setting {
            return self.set(&Setting::Rotated(false), package).await;
        }
        let _changing = self.settings.prepared.lock().await;
        let originals = lock(&self.settings.journal).originals().to_vec();
        let permissions = originals.iter().filter_map(|original| match &original.knob {
            Knob::Permission { name, .. } => Some(name.clone()),
            _ => None,
        });
        let plan = self.settings.platform.plan(setting, package, &permissions.collect::<Vec<_>>());
        let planned = |original: &Position| plan.iter().any(|step| step.knob == original.knob);
        Box::pin(self.apply(&originals.into_iter().rev().filter(planned).collect::<Vec<_>>())).await
    }

    /// Stops the UI server and puts back everything in the journal, whichever agent wrote it.
    #[tracing::instrument(level = "debug", skip_all, fields(serial = self.serial()))]
    pub async fn restore_all(&self) -> Result<()> {
        let mut prepared = self.settings.prepared.lock().await;
        *prepared = false;
        self.hold_clock(false).await?;
        let mut originals = lock(&self.settings.journal).originals().to_vec();
        originals.reverse();
        // Developer options are read in the device's own language, with the UI server; that in
        // turn rewrites stored rows as it stops.
        originals.sort_by_key(|original| original.knob != Knob::SystemLocale);
        let logins: Vec<_> =
            originals.extract_if(.., |it| matches!(it.knob, Knob::SignedIn(_))).collect();
        let (rows, others): (Vec<_>, Vec<_>) =
            originals.into_iter().partition(|original| matches!(original.knob, Knob::Stored(_)));
        let mut failures = Vec::new();
        for original in others.chunks(1) {
            failures.extend(Box::pin(self.put_back(original)).await?);
        }
        *lock(&self.settings.rotation) = None;
        self.stop_ui().await;
        failures.extend(Box::pin(self.put_back(&rows)).await?);
        for login in logins {
            Box::pin(self.sign_out(login)).await?;
        }
        lock(&self.clearable).clear();
        match failures.is_empty() {
            true => Ok(()),
            false => Err(DeviceError::NotRestored { what: failures.join("; ") }),
        }
    }

    async fn sign_out(&self, login: Position) -> Result<()> {
        if let Knob::SignedIn(package) = &login.knob
            && self.package(package).await?.is_some()
            // After an agent was killed, the phone's owner may have made the app their own.
            && !matches!(self.check_may_clear(package).await, Err(DeviceError::Owners { .. }))
        {
            self.force_stop(package).await?;
            self.clear_data(package).await?;
        }
        lock(&self.settings.journal).forget(&[login])
    }

    /// Gives the reason if it did not work.
    async fn put_back(&self, originals: &[Position]) -> Result<Option<String>> {
        let current = self.positions(originals).await?;
        let mut changed = Vec::new();
        for (original, now) in originals.iter().zip(&current) {
            if now.is_none() && original.knob.is_an_apps() {
                // The app is gone, unless it is the package manager that is.
                self.probe().await?;
            } else if !turn::holds(original, now) {
                changed.push(original.clone());
            }
        }
        if let Some(reason) = self.turn(&changed).await? {
            let values: Vec<_> =
                changed.iter().map(|o| format!("{:?} = {}", o.knob, o.value)).collect();
            return Ok(Some(format!("{} ({reason})", values.join(", "))));
        }
        lock(&self.settings.journal).forget(originals).map(|()| None)
    }
}
