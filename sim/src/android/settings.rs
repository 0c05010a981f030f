//! The settings provider, and which of its rows the system watches.

use std::collections::BTreeMap;

use super::Android;
use crate::Fault;
use crate::ui::{Location, Overlay};

const ANIMATION_SCALES: [&str; 3] = [
    "global/window_animation_scale",
    "global/transition_animation_scale",
    "global/animator_duration_scale",
];
const SAVER_POLICY: &str = "global/battery_saver_constants";
const PROVIDERS: &str = "secure/location_providers_allowed";

pub(super) fn defaults(api: u32) -> BTreeMap<String, String> {
    let location =
        if api <= 28 { (PROVIDERS, "gps,network") } else { ("secure/location_mode", "3") };
    let rows = [
        ("global/adb_enabled", "1"),
        ("global/airplane_mode_on", "0"),
        ("global/auto_time", "1"),
        ("global/auto_time_zone", "1"),
        ("global/device_provisioned", "1"),
        ("global/low_power", "0"),
        ("global/mobile_data", "1"),
        ("global/stay_on_while_plugged_in", "0"),
        ("global/transition_animation_scale", "1.0"),
        ("global/wifi_on", "1"),
        ("global/window_animation_scale", "1.0"),
        ("global/zen_mode", "0"),
        ("secure/default_input_method", "com.android.inputmethod.latin/.LatinIME"),
        ("secure/user_setup_complete", "1"),
        ("system/accelerometer_rotation", "1"),
        ("system/font_scale", "1.0"),
        ("system/screen_off_timeout", "1800000"),
        ("system/user_rotation", "0"),
        location,
    ];
    rows.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

impl Android {
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    fn number(&self, key: &str) -> Option<f32> {
        self.setting(key)?.parse().ok().filter(|number: &f32| number.is_finite())
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.setting(key)
            .and_then(|value| value.parse::<i32>().ok())
            .is_some_and(|number| number != 0)
    }

    /// Writes a row as the service that owns it does, with no further effect.
    pub fn store(&mut self, key: &str, value: impl ToString) {
        self.settings.insert(key.to_owned(), value.to_string());
    }

    /// Writes or deletes a row as `settings` does. Only a row that the system watches has any effect.
    pub fn put_setting(&mut self, key: &str, value: Option<&str>) {
        match value {
            Some(change) if key == PROVIDERS && self.api <= 28 => self.change_provider(change),
            Some(value) => self.store(key, value),
            None => drop(self.settings.remove(key)),
        }
        match key {
            "system/accelerometer_rotation" | "system/user_rotation" => self.apply_rotation(),
            "system/font_scale" => {
                let scale =
                    self.number(key).filter(|scale| *scale > 0.0).unwrap_or(1.0).clamp(0.25, 5.0);
                self.change(|environment| environment.font_scale = scale);
            }
            "system/time_12_24" => {
                self.change(|environment| environment.hour24 = value.map(|hours| hours == "24"))
            }
            "global/zen_mode" => self.store(key, self.zen_mode),
            SAVER_POLICY => self.apply_night_mode(),
            "global/low_power" => self.set_battery_saver(self.is_on(key)),
            "global/hide_error_dialogs" if self.api >= 28 => {
                let hidden = self.is_on(key);
                self.change(|environment| environment.hide_error_dialogs = hidden);
            }
            PROVIDERS if self.api <= 28 => {
                let allowed = |name| {
                    self.setting(key)
                        .unwrap_or_default()
                        .split(',')
                        .any(|provider| provider == name)
                };
                let location = Location { gps: allowed("gps"), network: allowed("network") };
                self.change(|environment| environment.location = location);
            }
            "secure/location_mode" if self.api >= 29 => {
                let on = self.is_on(key);
                self.change(|environment| environment.location = Location { gps: on, network: on });
                if !on && self.suffers(Fault::LocationWarning) {
                    self.display.show(self.now, Overlay::LocationWarning);
                }
            }
            _ if ANIMATION_SCALES.contains(&key) => {
                let animations =
                    ANIMATION_SCALES.iter().any(|scale| self.number(scale) != Some(0.0));
                self.change(|environment| environment.animations = animations);
            }
            _ => {}
        }
    }

    fn change_provider(&mut self, change: &str) {
        let Some(name) = change.strip_prefix(['+', '-']).filter(|name| !name.contains(',')) else {
            return;
        };
        let stored = self.setting(PROVIDERS).unwrap_or_default();
        let mut providers: Vec<_> =
            stored.split(',').filter(|provider| !provider.is_empty()).collect();
        if change.starts_with('-') {
            providers.retain(|provider| *provider != name);
        } else if !providers.contains(&name) {
            providers.push(name);
        }
        self.store(PROVIDERS, providers.join(","));
    }

    /// The rotation that the display is locked to, if it is.
    pub fn rotation_lock(&self) -> Option<u8> {
        let turns = self.setting("system/user_rotation").and_then(|turns| turns.parse().ok());
        (!self.is_on("system/accelerometer_rotation"))
            .then(|| turns.filter(|turns| *turns < 4).unwrap_or(0))
    }

    pub fn lock_rotation(&mut self, turns: Option<u8>) {
        self.store("system/accelerometer_rotation", u8::from(turns.is_none()));
        if let Some(turns) = turns {
            self.store("system/user_rotation", turns);
        }
        self.apply_rotation();
    }

    fn apply_rotation(&mut self) {
        // The sensor always says upright.
        let rotation = self.rotation_lock().unwrap_or(0);
        self.change(|environment| environment.rotation = rotation);
    }

    /// Battery saver cannot be on while the device charges.
    pub fn set_battery_saver(&mut self, wanted: bool) {
        let on = wanted && self.unplugged;
        self.store("global/low_power", u8::from(on));
        self.change(|environment| environment.battery_saver = on);
        self.apply_night_mode();
    }

    /// From Android 10, battery saver turns the screen dark unless its policy says otherwise.
    pub fn apply_night_mode(&mut self) {
        let policy = self.setting(SAVER_POLICY).unwrap_or_default();
        let is_forced =
            self.environment().battery_saver && !policy.contains("enable_night_mode=false");
        let night = self.api >= 29 && (self.night_mode || is_forced);
        self.change(|environment| environment.night = night);
    }

    /// From Android 9, System UI moves the lock to upright whenever the display turns upright.
    pub fn follow_rotation(&mut self) {
        let now = self.display.rotation();
        let has_turned_upright = std::mem::replace(&mut self.shown_rotation, now) != 0 && now == 0;
        if self.api >= 28 && has_turned_upright && self.rotation_lock().is_some_and(|it| it != 0) {
            self.lock_rotation(Some(0));
        }
    }

    pub fn set_unplugged(&mut self, unplugged: bool) {
        self.unplugged = unplugged;
        self.set_battery_saver(self.environment().battery_saver);
    }

    pub fn set_zen_mode(&mut self, mode: u8) {
        self.zen_mode = mode;
        self.store("global/zen_mode", mode);
        self.change(|environment| environment.do_not_disturb = mode != 0);
    }

    /// Replaces the whole list of languages.
    pub fn set_locale(&mut self, tag: &str) {
        self.settings
            .entry("system/system_locales".to_owned())
            .and_modify(|it| *it = tag.to_owned());
        self.properties.insert("persist.sys.locale".to_owned(), tag.to_owned());
        self.change(|environment| environment.locale = tag.to_owned());
    }

    /// A name that is no zone's is ignored.
    pub fn set_time_zone(&mut self, name: &str) {
        if jiff::tz::TimeZone::get(name).is_ok_and(|zone| zone.iana_name() == Some(name)) {
            self.properties.insert("persist.sys.timezone".to_owned(), name.to_owned());
            self.change(|environment| environment.time_zone = name.to_owned());
        }
    }
}
