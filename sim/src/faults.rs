//! What can go wrong with a device, and when it does.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Something wrong with a device. One described as lasting holds until it is healed; the others happen once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    /// Lasting: the device leaves the list. Healing boots it again, with its stored settings and packages.
    Die,
    /// Lasting: the device is listed as `offline`, and its streams are cut.
    Offline,
    /// Lasting: the device is listed as `unauthorized`.
    Unauthorized,
    /// Lasting: the device is listed as `device`, and no call is answered. Healing cuts the calls that wait.
    Unreachable,
    /// The next shell command or u2 call never returns.
    Hang,
    /// Lasting: adb and the shell work, but Android's services never come up.
    NeverBoots,
    /// The next install fails with `INSTALL_FAILED_INTERNAL_ERROR`.
    InstallFails,
    /// The u2 server crashes, and logs its crash.
    UiServerDies,
    /// The u2 server answers `/ping` and fails every call, until it is restarted.
    UiServerDisconnects,
    /// A u2 server that nobody owns holds UiAutomation and the port, and fails every call.
    LeftoverUiServer,
    /// Lasting: another tool's instrumentation holds UiAutomation. Stopping its package also ends it.
    ForeignAutomation,
    /// Lasting: accessibility events never stop, so the screen is never idle.
    NeverIdle,
    /// "System UI isn't responding" covers the screen until it is dismissed.
    SystemAnr,
    /// The next typed text loses its last character.
    LoseCharacters,
    /// Lasting: no file can be written and nothing installed.
    DiskFull,
    /// The simulator's own adb server drops every client and forward, and is away for half a second.
    AdbRestart,
    /// The notification shade opens. Back and Home close it, and starting an app does not.
    Shade,
    /// Another app comes to the front.
    ForeignActivity,
    /// Lasting: an app that is started closes again at once, without a crash.
    AppQuits,
    /// Lasting: the u2 server's dumps show every window with nothing in it.
    BlankWindows,
    /// Lasting: the u2 server's dumps show each change three seconds late.
    Janky,
    /// Lasting: the app in front has a second, tiny window, as a text cursor's handle is.
    TextHandle,
    /// Lasting: `screencap` gives one byte.
    BrokenScreenshots,
    /// Lasting: `screencap` never returns.
    ScreenshotsHang,
    /// Lasting: `screencap` prints a warning before its picture, as with two displays.
    ScreenshotWarning,
    /// Lasting: the package manager prints a line before `Success`.
    InstallWarning,
    /// Lasting: nothing is logged, as when the logger is off in Developer options.
    LogOff,
    /// Lasting: a stopped app's activity lingers. If its data is cleared meanwhile, Android kills
    /// the next process that it starts within a second, and `am start -W` never returns.
    SlowStop,
    /// Lasting: Wi-Fi takes eight times as long to connect.
    SlowWifi,
    /// Lasting: Play services covers the screen with a warning whenever location goes off.
    LocationWarning,
    /// Lasting: every app counts as built for an older Android, and gets that notice until OK is pressed.
    OldAppNotice,
}

/// The faults before this one in [`NAMES`] are those that a farm recovers from in full.
const FARM_FAULTS: usize = 16;

const NAMES: [(Fault, &str); 31] = [
    (Fault::Die, "die"),
    (Fault::Offline, "offline"),
    (Fault::Unauthorized, "unauthorized"),
    (Fault::Unreachable, "unreachable"),
    (Fault::Hang, "hang"),
    (Fault::NeverBoots, "never-boots"),
    (Fault::InstallFails, "install-fails"),
    (Fault::UiServerDies, "ui-server-dies"),
    (Fault::UiServerDisconnects, "ui-server-disconnects"),
    (Fault::LeftoverUiServer, "leftover-ui-server"),
    (Fault::ForeignAutomation, "foreign-automation"),
    (Fault::NeverIdle, "never-idle"),
    (Fault::SystemAnr, "system-anr"),
    (Fault::LoseCharacters, "lose-characters"),
    (Fault::DiskFull, "disk-full"),
    (Fault::AdbRestart, "adb-restart"),
    (Fault::Shade, "shade"),
    (Fault::ForeignActivity, "foreign-activity"),
    (Fault::AppQuits, "app-quits"),
    (Fault::BlankWindows, "blank-windows"),
    (Fault::Janky, "janky"),
    (Fault::TextHandle, "text-handle"),
    (Fault::BrokenScreenshots, "broken-screenshots"),
    (Fault::ScreenshotsHang, "screenshots-hang"),
    (Fault::ScreenshotWarning, "screenshot-warning"),
    (Fault::InstallWarning, "install-warning"),
    (Fault::LogOff, "log-off"),
    (Fault::SlowStop, "slow-stop"),
    (Fault::SlowWifi, "slow-wifi"),
    (Fault::LocationWarning, "location-warning"),
    (Fault::OldAppNotice, "old-app-notice"),
];

impl Fault {
    /// Every fault.
    pub fn all() -> Vec<Self> {
        NAMES.iter().map(|(fault, _)| *fault).collect()
    }

    /// The faults of links, tools and storage, which are the ones drawn unless others are named.
    pub fn of_farms() -> Vec<Self> {
        NAMES[..FARM_FAULTS].iter().map(|(fault, _)| *fault).collect()
    }

    pub(crate) fn lasts(self) -> bool {
        use Fault::*;
        !matches!(
            self,
            Hang | InstallFails
                | UiServerDies
                | UiServerDisconnects
                | LeftoverUiServer
                | SystemAnr
                | LoseCharacters
                | AdbRestart
                | Shade
                | ForeignActivity
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(fault, _)| fault == self).map_or("", |(_, name)| name))
    }
}

/// A name that is no fault's.
#[derive(Debug, thiserror::Error)]
#[error("the faults are {}", NAMES.map(|(_, name)| name).join(", "))]
pub struct UnknownFault;

impl FromStr for Fault {
    type Err = UnknownFault;

    fn from_str(text: &str) -> Result<Self, UnknownFault> {
        NAMES
            .iter()
            .find(|(_, name)| name.eq_ignore_ascii_case(text))
            .map(|(fault, _)| *fault)
            .ok_or(UnknownFault)
    }
}

/// A fault that fires once, as a chosen call arrives. A call is a shell invocation or a u2 request.
#[derive(Clone, Debug)]
pub struct ScriptedFault {
    fault: Fault,
    matching: String,
    calls_left: u64,
    lasting: Option<Duration>,
}

impl ScriptedFault {
    /// Fires at the next call.
    pub fn new(fault: Fault) -> Self {
        Self { fault, matching: String::new(), calls_left: 0, lasting: None }
    }

    /// Counts only calls whose command line or u2 method contains `text`.
    pub fn matching(self, text: impl Into<String>) -> Self {
        Self { matching: text.into(), ..self }
    }

    /// Lets this many calls through first.
    pub fn after(self, calls: u64) -> Self {
        Self { calls_left: calls, ..self }
    }

    /// Heals a lasting fault after this much real time.
    pub fn lasting(self, time: Duration) -> Self {
        Self { lasting: Some(time), ..self }
    }
}

/// Faults drawn at random as calls arrive.
#[derive(Clone, Debug)]
pub struct RandomFaults {
    /// The chance of a fault at each call, from 0 to 1.
    pub rate: f64,
    /// The faults to draw from, each as likely as the others.
    pub kinds: Vec<Fault>,
    /// The real time after which a lasting fault heals.
    pub lasting: Duration,
}

impl RandomFaults {
    /// [`Fault::of_farms`] at this rate, healed after two seconds.
    pub fn at_rate(rate: f64) -> Self {
        Self { rate, kinds: Fault::of_farms(), lasting: Duration::from_secs(2) }
    }
}

/// One device's faults: those to come, those in force and those that have fired.
pub(crate) struct Faults {
    pub scripted: Vec<ScriptedFault>,
    pub random: Option<RandomFaults>,
    pub active: Vec<Fault>,
    pub fired: std::collections::BTreeMap<Fault, u64>,
    dice: ChaCha8Rng,
}

impl Faults {
    pub fn new(random: Option<RandomFaults>, seed: u64) -> Self {
        let dice = ChaCha8Rng::seed_from_u64(seed);
        Self { scripted: Vec::new(), random, active: Vec::new(), fired: Default::default(), dice }
    }

    /// The faults that fire at this call, each with the time after which it heals.
    pub fn due_at(&mut self, call: &str) -> Vec<(Fault, Option<Duration>)> {
        let mut due = Vec::new();
        self.scripted.retain_mut(|script| {
            if !call.contains(&script.matching) {
                return true;
            }
            let fires = script.calls_left == 0;
            script.calls_left = script.calls_left.saturating_sub(1);
            due.extend(fires.then_some((script.fault, script.lasting)));
            !fires
        });
        if let Some(random) = &self.random
            && self.dice.random::<f64>() < random.rate
        {
            due.extend(
                random.kinds.choose(&mut self.dice).map(|fault| (*fault, Some(random.lasting))),
            );
        }
        due
    }

    /// Uses up one occurrence of a fault, if there is one.
    pub fn take(&mut self, fault: Fault) -> bool {
        self.active
            .iter()
            .position(|active| *active == fault)
            .map(|at| self.active.swap_remove(at))
            .is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_fires_once_at_the_chosen_matching_call() {
        let mut faults = Faults::new(None, 0);
        faults.scripted.push(ScriptedFault::new(Fault::Hang).matching("dump").after(1));
        let fired = ["dump", "tap", "dump", "dump"].map(|call| faults.due_at(call).len());
        assert_eq!(fired, [0, 0, 1, 0]);
    }

    #[test]
    fn random_faults_follow_their_seed_and_rate() {
        let draw = |seed| {
            let mut faults = Faults::new(Some(RandomFaults::at_rate(0.1)), seed);
            (0..5_000).flat_map(|_| faults.due_at("")).collect::<Vec<_>>()
        };
        assert_eq!(draw(1), draw(1));
        assert_ne!(draw(1), draw(2));
        assert!((400..600).contains(&draw(1).len()));
    }
}
