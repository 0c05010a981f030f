//! Which knobs make up a setting, and which devices have them.

use tandem_shared::setting::Setting;

use super::knob::{AUTO_ROTATE, FONT_SCALE, HOUR_FORMAT, Knob, Position, ROTATION};

/// What decides the recipes of a device.
#[derive(Clone, Copy, Debug)]
pub(in crate::device) struct Platform {
    pub api: u32,
    /// The physical one.
    pub density: u32,
    /// `su` works without asking.
    pub root: bool,
    /// adb reaches it over a link that its own radio settings may cut.
    pub adb_over_radio: bool,
    /// It is a JVM device whose operator allows apps no network.
    pub offline: bool,
    /// The settings app is installed, or can be.
    pub settings_app: bool,
}

const LOWEST_DENSITY: u32 = 72;

impl Platform {
    pub(crate) fn can_change_language(&self) -> bool {
        self.api >= 33 || (self.api >= 26 && self.settings_app)
    }

    /// Why no recipe can work, if that is known without trying.
    pub fn unsupported(&self, setting: &Setting) -> Option<&'static str> {
        let api = self.api;
        Some(match setting {
            Setting::Airplane(_) | Setting::Wifi(_) if self.offline => {
                "apps on these JVM devices are offline; start the devices with --allow-network"
            }
            Setting::Airplane(true) | Setting::Wifi(false) if self.adb_over_radio => {
                "it would cut the device's own adb link; attach the device by USB"
            }
            Setting::Airplane(_) if api < 28 && !self.root => {
                "airplane mode needs root before Android 9; use an image without Google Play"
            }
            Setting::TimeZone(_) if api < 28 && !self.root => {
                "the time zone needs root before Android 9; use an image without Google Play"
            }
            Setting::DeviceOnlyLocation(_) if api >= 29 => {
                "Android 10 and later have no location modes; use API 26 to 28"
            }
            Setting::DoNotDisturb(_) if api < 30 => {
                "the shell cannot set Do Not Disturb before Android 11; use API 30 or later"
            }
            Setting::BatterySaver(_) if api < 26 => {
                "`cmd power` cannot set battery saver before Android 8; use API 26 or later"
            }
            Setting::FontScale(_) if api < 26 => {
                "a font scale cannot be confirmed before Android 8; use API 26 or later"
            }
            Setting::DarkMode(_) if api < 29 => {
                "there is no dark mode before Android 10; use API 29 or later"
            }
            Setting::Locale(_) if api < 26 => {
                "the settings app needs Android 8; use API 26 or later"
            }
            Setting::Locale(_) if !self.can_change_language() => {
                "changing the language before Android 13 needs the settings app; run `tandem setup`"
            }
            Setting::Density(percent) if self.scaled(*percent) < LOWEST_DENSITY => {
                "Android allows no density under 72 dpi; choose a larger percentage"
            }
            _ => return None,
        })
    }

    fn scaled(&self, percent: u16) -> u32 {
        self.density * u32::from(percent) / 100
    }

    /// Where the knobs stand when `setting` holds, in the order in which to move them.
    /// `permissions` are the app's runtime permissions.
    pub(super) fn plan(
        &self,
        setting: &Setting,
        package: &str,
        permissions: &[String],
    ) -> Vec<Position> {
        let package = package.to_owned();
        let either = |on: &bool, yes, no| if *on { yes } else { no };
        match setting {
            Setting::Airplane(on) => vec![Knob::Airplane.at(on)],
            Setting::Wifi(on) => vec![Knob::Wifi.at(on)],
            Setting::Location(on) if self.api >= 29 => vec![Knob::Location.at(on)],
            Setting::Location(on) => {
                vec![Knob::LocationProviders.at(either(on, "gps,network", ""))]
            }
            Setting::DeviceOnlyLocation(on) => {
                vec![Knob::LocationProviders.at(either(on, "gps", "gps,network"))]
            }
            Setting::DoNotDisturb(on) => vec![Knob::DoNotDisturb.at(either(on, "priority", "off"))],
            // Saver would also turn the screen dark, which is another strategy's doing.
            Setting::BatterySaver(on) if self.api >= 29 => vec![
                Knob::stored("global battery_saver_constants").at("enable_night_mode=false"),
                Knob::BatterySaver.at(on),
            ],
            Setting::BatterySaver(on) => vec![Knob::BatterySaver.at(on)],
            Setting::BatteryExempt(on) => vec![Knob::BatteryExempt(package).at(on)],
            Setting::Rotated(on) => vec![Knob::stored(ROTATION).at(u8::from(*on))],
            Setting::SplitScreen(on) => vec![Knob::SplitScreen(package).at(on)],
            Setting::Permissions { only, granted } => permissions
                .iter()
                .filter(|name| only.as_ref().is_none_or(|only| only == *name))
                .map(|name| Knob::Permission { package: package.clone(), name: name.clone() })
                .map(|knob| knob.at(granted))
                .collect(),
            Setting::DontKeepActivities(on) => vec![Knob::DontKeepActivities.at(on)],
            Setting::Locale(tag) if self.api >= 33 => vec![Knob::AppLocale(package).at(tag)],
            // From Android 12, the call that the settings app makes is a hidden API.
            Setting::Locale(tag) if self.api >= 31 => {
                vec![Knob::stored("global hidden_api_policy").at(1), Knob::SystemLocale.at(tag)]
            }
            Setting::Locale(tag) => vec![Knob::SystemLocale.at(tag)],
            Setting::Hours24(on) => vec![Knob::stored(HOUR_FORMAT).at(either(on, "24", "12"))],
            Setting::DarkMode(on) => vec![Knob::NightMode.at(either(on, "yes", "no"))],
            Setting::FontScale(percent) => {
                vec![Knob::stored(FONT_SCALE).at(format!("{:?}", f64::from(*percent) / 100.0))]
            }
            Setting::Density(percent) => vec![Knob::Density.at(self.scaled(*percent))],
            Setting::TimeZone(zone) => {
                vec![Knob::stored("global auto_time_zone").at(0), Knob::TimeZone.at(zone)]
            }
        }
    }
}

/// Where the knobs of a device under test stand, whatever the strategy.
pub(super) fn test_bench() -> Vec<Position> {
    let stored = |row, value| Knob::stored(row).at(value);
    vec![
        // The app's own animators stay on, since battery saver turns them off as its effect.
        stored("global window_animation_scale", 0),
        stored("global transition_animation_scale", 0),
        stored("system screen_off_timeout", i32::MAX),
        stored(AUTO_ROTATE, 0),
        stored(ROTATION, 0),
        // Battery saver needs this, and the charger must not be a second difference in a pair.
        Knob::Unplugged.at(true),
    ]
}

/// The UI server logs every request and every text that it sets, and adbd every command.
pub(super) fn silent_logs() -> [Position; 3] {
    ["UIAutomatorStub", "UiObject", "adbd"].map(|tag| Knob::LogLevel(tag.to_owned()).at("S"))
}

/// What other tools are known to change: Monkey reaches the quick settings, and DroidBot brings a keyboard
/// and an accessibility service.
pub(super) fn changed_by_tools(api: u32) -> [Position; 6] {
    let location = if api >= 29 { Knob::Location } else { Knob::LocationProviders };
    let rows = ["secure default_input_method", "secure enabled_accessibility_services"];
    let [keyboard, services] = rows.map(Knob::stored);
    [Knob::Airplane, Knob::Wifi, location, Knob::Density, keyboard, services]
        .map(|knob| knob.at(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    const EMULATOR: Platform = Platform {
        api: 34,
        density: 420,
        root: true,
        adb_over_radio: false,
        offline: false,
        settings_app: true,
    };

    #[test]
    fn a_change_that_would_cut_the_adb_link_is_refused_and_its_undoing_is_not() {
        let wireless = Platform { adb_over_radio: true, ..EMULATOR };
        for (cut, mend) in [
            (Setting::Airplane(true), Setting::Airplane(false)),
            (Setting::Wifi(false), Setting::Wifi(true)),
        ] {
            assert!(wireless.unsupported(&cut).unwrap().contains("adb link"));
            assert_eq!((wireless.unsupported(&mend), EMULATOR.unsupported(&cut)), (None, None));
        }
    }

    #[test]
    fn a_locale_is_sent_as_its_parts_and_always_with_a_country() {
        for (tag, extras) in [
            ("zh-Hans-CN-u-nu-latn", "--es lang 'zh' --es country 'CN' --es script 'Hans'"),
            ("ar", "--es lang 'ar' --es country 'EG'"),
            ("de", "--es lang 'de' --es country 'DE'"),
        ] {
            let command = Knob::SystemLocale.at(tag).write(&EMULATOR).unwrap();
            assert!(command.ends_with(extras), "{command}");
        }
    }
}
