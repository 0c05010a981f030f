//! The recipes: how each piece of a device's state is read and written, by API level.

use serde::{Deserialize, Serialize};

use super::plan::Platform;
use crate::{
    adb::quote,
    device::parse::{self, Package, Task, word_after},
};

pub(in crate::device) const SETTINGS_APP: &str = "io.appium.settings";

pub(super) const AUTO_ROTATE: &str = "system accelerometer_rotation";
pub(super) const ROTATION: &str = "system user_rotation";
pub(super) const FONT_SCALE: &str = "system font_scale";
pub(super) const HOUR_FORMAT: &str = "system time_12_24";

/// One piece of state. The names are part of the journal's format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Knob {
    /// A row of the settings provider, as `TABLE NAME`; `null` if it is not set.
    Stored(String),
    Airplane,
    Wifi,
    /// Up to API 28: `gps,network`, one of them, or nothing.
    LocationProviders,
    Location,
    /// An argument of `set_dnd`.
    DoNotDisturb,
    /// The battery service pretends that no charger is attached.
    Unplugged,
    BatterySaver,
    BatteryExempt(String),
    SplitScreen(String),
    Permission {
        package: String,
        name: String,
    },
    DontKeepActivities,
    /// The settings app is installed.
    SettingsApp,
    SystemLocale,
    /// Empty if the app follows the system.
    AppLocale(String),
    /// An argument of `cmd uimode night`.
    NightMode,
    /// In dots per inch.
    Density,
    TimeZone,
    /// The least level that is logged under this tag; empty if none is set.
    LogLevel(String),
    /// A secret was typed into this app, whose data must be cleared.
    SignedIn(String),
}

/// A knob at a value: `true` or `false`, unless the knob says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Position {
    pub knob: Knob,
    pub value: String,
}

impl Knob {
    pub fn stored(row: &str) -> Self {
        Self::Stored(row.to_owned())
    }

    pub fn at(self, value: impl ToString) -> Position {
        Position { knob: self, value: value.to_string() }
    }

    /// The command that shows the value. It asks the owning service wherever that will say.
    pub fn read(&self, api: u32) -> String {
        match self {
            Self::Stored(row) => return format!("settings get {row}"),
            Self::Permission { package, .. } => {
                return format!("dumpsys package {}", quote(package));
            }
            Self::AppLocale(package) => {
                return format!("cmd locale get-app-locales {}", quote(package));
            }
            Self::SettingsApp => return format!("pm path {SETTINGS_APP}"),
            Self::SignedIn(package) => return format!("pm path {}", quote(package)),
            Self::LogLevel(tag) => return format!("getprop log.tag.{tag}"),
            Self::Airplane if api >= 30 => "cmd connectivity airplane-mode",
            Self::Airplane => "settings get global airplane_mode_on",
            // Unlike the service's state, this stands still while airplane mode comes and goes.
            Self::Wifi => "settings get global wifi_on",
            Self::LocationProviders => "settings get secure location_providers_allowed",
            Self::Location if api >= 31 => "cmd location is-location-enabled",
            Self::Location => "settings get secure location_mode",
            Self::DoNotDisturb => "dumpsys notification | grep mZenMode=",
            Self::Unplugged => "dumpsys battery",
            Self::BatterySaver => {
                "dumpsys power | grep -E 'mLowPowerModeEnabled=|Battery Saver is currently'"
            }
            Self::BatteryExempt(_) => "dumpsys deviceidle whitelist",
            Self::SplitScreen(_) if api < 28 => "am stack list",
            Self::SplitScreen(_) => "dumpsys activity activities",
            Self::DontKeepActivities => "dumpsys activity processes | grep mAlwaysFinishActivities",
            Self::SystemLocale => "getprop persist.sys.locale; getprop ro.product.locale",
            Self::NightMode => "cmd uimode night",
            Self::Density => "wm density",
            Self::TimeZone => "getprop persist.sys.timezone",
        }
        .to_owned()
    }

    /// The value in the answer to [`Self::read`]. None if the device did not give it.
    pub fn value(&self, answer: &str, api: u32) -> Option<String> {
        let answer = answer.trim();
        let flag = |on: bool| Some(on.to_string());
        let word = |key| word_after(answer, key);
        match self {
            Self::TimeZone if answer.is_empty() => Some("GMT".to_owned()),
            Self::Stored(_) | Self::TimeZone => {
                (answer.lines().count() == 1).then(|| answer.to_owned())
            }
            Self::Airplane | Self::Wifi | Self::Location => match answer {
                "enabled" | "true" | "1" | "2" | "3" => flag(true),
                "disabled" | "false" | "0" | "null" => flag(false),
                _ => None,
            },
            Self::LocationProviders => {
                let allowed = |name: &&str| answer.split(',').any(|listed| listed == *name);
                Some(["gps", "network"].into_iter().filter(allowed).collect::<Vec<_>>().join(","))
            }
            Self::DoNotDisturb => match word("mZenMode=")? {
                "ZEN_MODE_OFF" => Some("off"),
                "ZEN_MODE_IMPORTANT_INTERRUPTIONS" => Some("priority"),
                "ZEN_MODE_NO_INTERRUPTIONS" => Some("none"),
                "ZEN_MODE_ALARMS" => Some("alarms"),
                _ => None,
            }
            .map(str::to_owned),
            Self::Unplugged => flag(answer.contains("UPDATES STOPPED")),
            Self::BatterySaver => {
                let state = word("currently:").or(word("mLowPowerModeEnabled="))?;
                flag(matches!(state, "ON" | "true"))
            }
            Self::BatteryExempt(package) => flag(answer.contains(&format!("user,{package},"))),
            Self::SplitScreen(package) => flag(Task::of(package, answer).is_some_and(|t| t.split)),
            Self::Permission { package, name } => {
                flag(*Package::parse(answer, package, api)?.runtime.get(name)?)
            }
            Self::DontKeepActivities => flag(answer.contains("mAlwaysFinishActivities=true")),
            Self::SettingsApp | Self::SignedIn(_) => flag(answer.contains("package:")),
            Self::LogLevel(_) => Some(answer.to_owned()),
            Self::SystemLocale => answer.lines().next().map(str::to_owned),
            Self::AppLocale(_) => {
                Some(answer.split_once(" are [")?.1.split_once(']')?.0.to_owned())
            }
            Self::NightMode => word("Night mode:").map(str::to_owned),
            Self::Density => parse::density(answer).map(|density| density.current.to_string()),
        }
    }

    /// Whether it ceases to exist when an app is uninstalled.
    pub(crate) fn is_an_apps(&self) -> bool {
        matches!(self, Self::Permission { .. } | Self::AppLocale(_) | Self::BatteryExempt(_))
    }
}

impl Position {
    pub fn is_on(&self) -> bool {
        self.value == "true"
    }

    /// Whether `value`, as read from the device, is this position.
    pub fn is(&self, value: &str) -> bool {
        let number = |text: &str| text.parse::<f64>().ok();
        // A locale comes back in its canonical case, and the settings app may add a region.
        let extended = self.knob == Knob::SystemLocale
            && value.to_lowercase().starts_with(&format!("{}-", self.value.to_lowercase()));
        self.value.eq_ignore_ascii_case(value)
            || number(value).is_some_and(|read| Some(read) == number(&self.value))
            || extended
    }

    /// The command that moves the knob here. None if that takes more than a command.
    pub fn write(&self, platform: &Platform) -> Option<String> {
        let (on, value, api) = (self.is_on(), quote(&self.value), platform.api);
        let either = |yes, no| if on { yes } else { no };
        let (enable, bit) = (either("enable", "disable"), either("1", "0"));
        Some(match &self.knob {
            Knob::Stored(row) if self.value == "null" => format!("settings delete {row}"),
            Knob::Stored(row) => format!("settings put {row} {value}"),
            // The radios obey the broadcast, which only root may send.
            Knob::Airplane if api < 30 && platform.root => format!(
                "settings put global airplane_mode_on {bit}; \
                 su 0 am broadcast -a android.intent.action.AIRPLANE_MODE --ez state {on}"
            ),
            Knob::Airplane => format!("cmd connectivity airplane-mode {enable}"),
            Knob::Wifi => format!("svc wifi {enable}"),
            Knob::LocationProviders => ["gps", "network"]
                .map(|name| {
                    let sign = if self.value.contains(name) { '+' } else { '-' };
                    format!("settings put secure location_providers_allowed {sign}{name}")
                })
                .join("; "),
            Knob::Location if api >= 30 => format!("cmd location set-location-enabled {on}"),
            Knob::Location => format!("settings put secure location_mode {}", either("3", "0")),
            Knob::DoNotDisturb => format!("cmd notification set_dnd {value}"),
            Knob::Unplugged => format!("dumpsys battery {}", either("unplug", "reset")),
            Knob::BatterySaver => format!("cmd power set-mode {bit}"),
            Knob::BatteryExempt(package) => {
                format!("dumpsys deviceidle whitelist {}{}", either("+", "-"), quote(package))
            }
            Knob::Permission { package, name } => {
                format!("pm {} {} {}", either("grant", "revoke"), quote(package), quote(name))
            }
            Knob::SettingsApp if !on => format!("pm uninstall {SETTINGS_APP}"),
            Knob::SystemLocale => system_locale(&self.value),
            Knob::AppLocale(package) if self.value.is_empty() => {
                format!("cmd locale set-app-locales {}", quote(package))
            }
            Knob::AppLocale(package) => {
                format!("cmd locale set-app-locales {} --locales {value}", quote(package))
            }
            Knob::NightMode => format!("cmd uimode night {value}"),
            Knob::Density if self.is(&platform.density.to_string()) => {
                "wm density reset".to_owned()
            }
            Knob::Density => format!("wm density {value}"),
            Knob::TimeZone if api >= 28 => format!("cmd alarm set-timezone {value}"),
            Knob::TimeZone => format!("su 0 setprop persist.sys.timezone {value}"),
            Knob::LogLevel(tag) => format!("setprop log.tag.{tag} {value}"),
            Knob::SplitScreen(_)
            | Knob::DontKeepActivities
            | Knob::SettingsApp
            | Knob::SignedIn(_) => return None,
        })
    }
}

fn system_locale(tag: &str) -> String {
    let mut subtags = tag.split('-').take_while(|subtag| subtag.len() > 1);
    let language = subtags.next().unwrap_or_default().to_lowercase();
    let subtag = |lengths: &[usize]| subtags.clone().find(|tag| lengths.contains(&tag.len()));
    // Given no country, the app sets American English.
    let country = subtag(&[2, 3]).map_or_else(|| usual_country(&language), str::to_uppercase);
    let script = subtag(&[4]).map(|script| format!(" --es script {}", quote(script)));
    // A process reads the policy on hidden APIs as it starts.
    format!(
        "am force-stop {SETTINGS_APP}; pm grant {SETTINGS_APP} android.permission.CHANGE_CONFIGURATION; \
         am broadcast -a {SETTINGS_APP}.locale -n {SETTINGS_APP}/.receivers.LocaleSettingReceiver \
         --es skip_locale_check 1 --es lang {} --es country {}{}",
        quote(&language),
        quote(&country),
        script.unwrap_or_default()
    )
}

/// Most languages share their code with their country, as in de-DE.
fn usual_country(language: &str) -> String {
    const OTHERS: &str = "af-ZA am-ET ar-EG be-BY bn-BD ca-ES cs-CZ da-DK el-GR en-US et-EE eu-ES \
        fa-IR fil-PH gl-ES gu-IN he-IL hi-IN hy-AM iw-IL ja-JP ka-GE kk-KZ km-KH kn-IN ko-KR ml-IN \
        mr-IN ms-MY my-MM nb-NO ne-NP pa-IN ps-AF si-LK sl-SI sq-AL sr-RS sv-SE sw-TZ ta-IN te-IN \
        uk-UA ur-PK vi-VN zh-CN";
    let known = OTHERS.split(' ').find_map(|tag| tag.strip_prefix(language)?.strip_prefix('-'));
    known.map_or_else(|| language.to_uppercase(), str::to_owned)
}
