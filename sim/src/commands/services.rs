//! `settings`, `svc`, `wm` and the `cmd` verbs that change a setting.

use super::{Call, Reply, without_user};
use crate::android::Android;
use crate::ui::{DENSITY, HEIGHT, Network, WIDTH};

const NATIVE_SERVICES: &str = "SurfaceFlinger installd";
const SYSTEM_SERVICES: &str = "accessibility activity alarm battery connectivity deviceidle \
    display input input_method location notification package phone power settings uimode wifi \
    window";
const MAX_SETTINGS: usize = 4096;

pub(super) fn running(android: &Android) -> impl Iterator<Item = &'static str> + use<> {
    let booted = android.booted();
    let system = SYSTEM_SERVICES.split(' ').chain((android.api >= 33).then_some("locale"));
    NATIVE_SERVICES.split(' ').chain(system.filter(move |_| booted))
}

fn switch(word: &str, on: &str, off: &str) -> Option<bool> {
    (word == on || word == off).then_some(word == on)
}

pub(super) fn svc(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    match *arguments {
        ["wifi", word] => android.set_wifi(switch(word, "enable", "disable")?),
        ["data", word] => android.set_mobile_data(switch(word, "enable", "disable")?),
        ["power", "stayon", word] => {
            let on = switch(word, "true", "false")?;
            android.awake |= on;
            android.store("global/stay_on_while_plugged_in", if on { 7 } else { 0 });
        }
        _ => return None,
    }
    Some(Reply::silent())
}

pub(super) fn command(call: &Call, service: &str, arguments: &[&str]) -> Option<Reply> {
    let android = &mut *call.device.android();
    let arguments = &without_user(arguments)[..];
    let first_level = match service {
        "connectivity" | "alarm" | "phone" => 28,
        "power" | "uimode" | "notification" => 26,
        "location" | "wifi" => 30,
        _ => 0,
    };
    if android.api < first_level {
        return Some(Reply::error(0, "No shell command implementation."));
    }
    match (service, arguments) {
        ("settings", _) => settings(android, arguments),
        ("window", _) => window(android, arguments),
        ("locale", _) => locale(android, arguments),
        ("battery" | "deviceidle", _) => {
            super::dumpsys::run(android, &[&[service], arguments].concat())
        }
        ("connectivity", ["airplane-mode"]) => {
            Some(Reply::line(if android.is_on("global/airplane_mode_on") {
                "enabled"
            } else {
                "disabled"
            }))
        }
        ("connectivity", ["airplane-mode", _]) if android.api == 28 && !call.root => {
            let refusal = "java.lang.SecurityException: ConnectivityService: Neither user 2000 \
                nor current process has android.permission.CONNECTIVITY_INTERNAL.";
            Some(Reply::line(refusal).with_status(255))
        }
        ("wifi", ["status"]) => {
            Some(Reply::line(match (android.radios.wifi_is_on(), android.environment().network) {
                (true, Network::Wifi) => "Wifi is enabled\nWifi is connected to \"AndroidWifi\"",
                (true, _) => "Wifi is enabled\nWifi is not connected",
                (false, _) => "Wifi is disabled",
            }))
        }
        ("location", ["is-location-enabled"]) if android.api >= 31 => {
            Some(Reply::line(android.environment().location.gps))
        }
        ("location", [verb @ "is-location-enabled"]) => Some(Reply::unknown_verb(verb)),
        ("notification", [verb @ "set_dnd", ..]) if android.api < 30 => {
            Some(Reply::unknown_verb(verb))
        }
        ("phone", [verb @ "data", ..]) if android.api < 30 => Some(Reply::unknown_verb(verb)),
        ("uimode", ["night", mode @ ..]) => night(android, mode),
        _ => change(android, service, arguments).map(|()| Reply::silent()),
    }
}

/// The verbs that print nothing, whether or not they worked.
fn change(android: &mut Android, service: &str, arguments: &[&str]) -> Option<()> {
    match (service, arguments) {
        ("connectivity", ["airplane-mode", word]) => {
            android.set_airplane(switch(word, "enable", "disable")?)
        }
        ("wifi", ["set-wifi-enabled", word]) => {
            android.set_wifi(switch(word, "enabled", "disabled")?)
        }
        ("phone", ["data", word]) => android.set_mobile_data(switch(word, "enable", "disable")?),
        ("location", ["set-location-enabled", word]) => {
            android.put_setting(
                "secure/location_mode",
                Some(if switch(word, "true", "false")? { "3" } else { "0" }),
            );
        }
        ("notification", ["set_dnd", mode]) => android.set_zen_mode(match *mode {
            "off" | "all" => 0,
            "priority" => 1,
            "none" | "on" => 2,
            "alarms" => 3,
            _ => return None,
        }),
        ("notification", ["allow_dnd" | "disallow_dnd", _]) if android.api >= 28 => {}
        ("power", ["set-mode", word]) => android.set_battery_saver(switch(word, "1", "0")?),
        ("alarm", ["set-timezone", zone]) => android.set_time_zone(zone),
        _ => return None,
    }
    Some(())
}

fn night(android: &mut Android, mode: &[&str]) -> Option<Reply> {
    match mode {
        [] => {}
        [word] => {
            let night = switch(word, "yes", "no")?;
            // Night mode is locked until API 29.
            if android.api >= 29 {
                android.night_mode = night;
                android.apply_night_mode();
            }
        }
        _ => return None,
    }
    Some(Reply::line(format!("Night mode: {}", if android.night_mode { "yes" } else { "no" })))
}

fn settings(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    let [verb, namespace, rest @ ..] = arguments else { return None };
    let prefix = format!("{}/", namespace.to_lowercase());
    if !["system/", "secure/", "global/"].contains(&prefix.as_str()) {
        return Some(Reply::error(255, format!("Invalid namespace '{namespace}'")));
    }
    let key = format!("{prefix}{}", rest.first().unwrap_or(&""));
    Some(match (*verb, rest) {
        ("get", [_]) => Reply::line(android.setting(&key).unwrap_or("null")),
        ("put", [_, value]) if android.settings.len() < MAX_SETTINGS => {
            android.put_setting(&key, Some(value));
            Reply::silent()
        }
        ("put", [_]) => Reply::error(255, "Bad arguments"),
        ("delete", [_]) => {
            let rows = u8::from(android.setting(&key).is_some());
            android.put_setting(&key, None);
            Reply::line(format!("Deleted {rows} rows"))
        }
        ("list", []) => {
            let row = |(key, value): (&String, &String)| {
                Some(format!("{}={value}", key.strip_prefix(&prefix)?))
            };
            Reply::lines(android.settings.iter().filter_map(row))
        }
        _ => return None,
    })
}

fn window(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    let rotation_verb = match android.api {
        ..=28 => "",
        29 | 30 => "set-user-rotation",
        _ => "user-rotation",
    };
    match *arguments {
        ["size"] => return Some(Reply::line(format!("Physical size: {WIDTH}x{HEIGHT}"))),
        ["size", "reset"] => {}
        ["density"] => {
            let density = android.environment().density;
            let overridden = (density != DENSITY).then(|| format!("Override density: {density}"));
            return Some(Reply::lines(
                [format!("Physical density: {DENSITY}")].into_iter().chain(overridden),
            ));
        }
        ["density", "reset"] => android.change(|environment| environment.density = DENSITY),
        ["density", number] => match number.parse() {
            Ok(..72) => return Some(Reply::error(255, "Error: density must be >= 72")),
            Ok(density @ ..=1280) => android.change(|environment| environment.density = density),
            _ => return None,
        },
        ["dismiss-keyguard"] => android.keyguard &= !android.awake,
        [verb @ ("set-user-rotation" | "user-rotation"), ..] if verb != rotation_verb => {
            return Some(Reply::unknown_verb(verb));
        }
        ["user-rotation"] => {
            return Some(Reply::line(
                android.rotation_lock().map_or("free".to_owned(), |turns| format!("lock {turns}")),
            ));
        }
        [verb, "free"] if verb == rotation_verb => android.lock_rotation(None),
        [verb, "lock", turns] if verb == rotation_verb => {
            android.lock_rotation(Some(turns.parse().ok().filter(|turns| *turns < 4)?))
        }
        _ => return None,
    }
    Some(Reply::silent())
}

fn locale(android: &mut Android, arguments: &[&str]) -> Option<Reply> {
    let sets_device = android.api >= 36;
    match *arguments {
        ["help" | "-h"] => {
            let verbs = [
                "set-app-locales <PACKAGE_NAME> [--user <USER_ID>] [--locales <LOCALE_INFO>]",
                "get-app-locales <PACKAGE_NAME> [--user <USER_ID>]",
            ];
            let newest = ["set-device-locale <LOCALE_NAME>", "get-device-locale"]
                .into_iter()
                .filter(|_| sets_device);
            let verbs = verbs.into_iter().chain(newest).map(|verb| format!("  {verb}"));
            return Some(
                Reply::lines(
                    ["Locale manager (locale) shell commands:".to_owned()].into_iter().chain(verbs),
                )
                .with_status(255),
            );
        }
        [verb @ ("set-device-locale" | "get-device-locale"), ..] if !sets_device => {
            return Some(Reply::unknown_verb(verb));
        }
        ["get-device-locale"] => return Some(Reply::line(&android.environment().locale)),
        ["set-device-locale", tag] => android.set_locale(tag),
        ["set-app-locales" | "get-app-locales", package, ..]
            if !android.packages.contains_key(package) =>
        {
            return Some(Reply::line(format!("Unknown package {package} for userId 0")));
        }
        ["get-app-locales", package] => {
            let tags = android.environment().app_locales.get(package).map_or("", String::as_str);
            return Some(Reply::line(format!("Locales for {package} for user 0 are [{tags}]")));
        }
        ["set-app-locales", package] | ["set-app-locales", package, "--locales", ""] => {
            android.change(|environment| drop(environment.app_locales.remove(package)));
        }
        ["set-app-locales", package, "--locales", tags] => {
            android.change(|environment| {
                drop(environment.app_locales.insert(package.to_owned(), tags.to_owned()))
            });
        }
        _ => return None,
    }
    Some(Reply::silent())
}
