//! Every strategy, and which of them do part of what others do.

use super::{Appearance, Need, Timing, Topic};
use crate::setting::Setting;

pub(super) struct Entry {
    /// The name that people read.
    pub label: &'static str,
    /// The name that files hold. It is SetDroid's, if SetDroid has the strategy.
    pub name: &'static str,
    pub summary: &'static str,
    pub topic: Topic,
    pub timing: Timing,
    pub need: Need,
    /// What may follow the name after a colon.
    pub argument: Option<Argument>,
    /// The changed and the normal value of each setting, given the argument.
    pub settings: fn(Option<&str>) -> Vec<(Setting, Setting)>,
}

/// What may follow a strategy's name after a colon.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Locale,
    Permission,
    Percent,
    TimeZone,
}

fn switch(setting: fn(bool) -> Setting, changed: bool) -> Vec<(Setting, Setting)> {
    vec![(setting(changed), setting(!changed))]
}

fn scale(setting: fn(u16) -> Setting, given: Option<&str>, usual: u16) -> Vec<(Setting, Setting)> {
    vec![(setting(given.and_then(|percent| percent.parse().ok()).unwrap_or(usual)), setting(100))]
}

fn revoke(only: Option<&str>) -> Vec<(Setting, Setting)> {
    let permissions = |granted| Setting::Permissions { only: only.map(str::to_owned), granted };
    vec![(permissions(false), permissions(true))]
}

const fn entry(
    (label, name): (&'static str, &'static str),
    summary: &'static str,
    (topic, timing, need): (Topic, Timing, Need),
    settings: fn(Option<&str>) -> Vec<(Setting, Setting)>,
) -> Entry {
    Entry { label, name, summary, topic, timing, need, argument: None, settings }
}

const fn taking(argument: Argument, entry: Entry) -> Entry {
    Entry { argument: Some(argument), ..entry }
}

/// SetDroid's strategies come first.
pub(super) const SETDROID_COUNT: usize = 14;

pub(super) static TABLE: &[Entry] = {
    use {Appearance as A, Need as N, Timing::*, Topic as T};
    &[
        entry(
            ("airplane_brief", "network_immediate_1"),
            "Airplane mode on, then off",
            (T::Network, Immediate, N::Network),
            |_| switch(Setting::Airplane, true),
        ),
        entry(
            ("airplane", "network_lazy_1"),
            "Airplane mode on until the app asks for the network",
            (T::Network, Lazy, N::Network),
            |_| switch(Setting::Airplane, true),
        ),
        entry(
            ("wifi_off", "network_lazy_2"),
            "Wi-Fi off, with mobile data, until the app asks for it",
            (T::Network, Lazy, N::Network),
            |_| switch(Setting::Wifi, false),
        ),
        entry(
            ("location_off", "location_lazy_1"),
            "Location off until the app asks for it",
            (T::Location, Lazy, N::Location),
            |_| switch(Setting::Location, false),
        ),
        entry(
            ("gps_only", "location_lazy_2"),
            "Device-only location until the app asks for more",
            (T::Location, Lazy, N::Location),
            |_| switch(Setting::DeviceOnlyLocation, true),
        ),
        entry(
            ("do_not_disturb", "sound_lazy_1"),
            "Do Not Disturb on until the app mentions it",
            (T::Sound, Lazy, N::Nothing),
            |_| switch(Setting::DoNotDisturb, true),
        ),
        entry(
            ("battery_saver_exempt", "battery_immediate_1"),
            "Battery saver on, with the app exempt from optimisation",
            (T::Battery, Held(A::Same), N::Nothing),
            |_| {
                [switch(Setting::BatteryExempt, true), switch(Setting::BatterySaver, true)].concat()
            },
        ),
        entry(
            ("battery_saver", "battery_lazy_1"),
            "Battery saver on until the app mentions it",
            (T::Battery, Lazy, N::Nothing),
            |_| switch(Setting::BatterySaver, true),
        ),
        entry(
            ("rotate", "display_immediate_1"),
            "Rotate, then rotate back",
            (T::Lifecycle, Immediate, N::Nothing),
            |_| switch(Setting::Rotated, true),
        ),
        entry(
            ("split_screen", "display_immediate_2"),
            "Enter split screen, then leave it",
            (T::Lifecycle, Immediate, N::Nothing),
            |_| switch(Setting::SplitScreen, true),
        ),
        entry(
            ("revoke_permissions", "permission_lazy_1"),
            "Revoke all runtime permissions until the app asks for them",
            (T::Permission, Lazy, N::Permissions),
            revoke,
        ),
        entry(
            ("dont_keep_activities", "developer_lazy_1"),
            "\"Don't keep activities\" on",
            (T::Lifecycle, Held(A::Same), N::Nothing),
            |_| switch(Setting::DontKeepActivities, true),
        ),
        taking(
            Argument::Locale,
            entry(
                ("language", "language"),
                "Each of the app's languages and a right-to-left one in turn, or `language:TAG`",
                (T::Lifecycle, Held(A::Translated), N::Nothing),
                |tag| {
                    let locale = |tag: &str| Setting::Locale(tag.to_owned());
                    vec![(locale(tag.unwrap_or("zh-CN")), locale("en-US"))]
                },
            ),
        ),
        entry(
            ("time", "time"),
            "The 24-hour format",
            (T::Time, Held(A::Hours24), N::Nothing),
            |_| switch(Setting::Hours24, true),
        ),
        entry(
            ("dark_mode", "dark_mode"),
            "Dark mode",
            (T::Lifecycle, Held(A::Recoloured), N::Nothing),
            |_| switch(Setting::DarkMode, true),
        ),
        taking(
            Argument::Percent,
            entry(
                ("font_scale", "font_scale"),
                "Larger text: 130%, or `font_scale:PERCENT`",
                (T::Lifecycle, Held(A::Resized), N::Nothing),
                |percent| scale(Setting::FontScale, percent, 130),
            ),
        ),
        taking(
            Argument::Percent,
            entry(
                ("density", "density"),
                "A larger display size: 120%, or `density:PERCENT`",
                (T::Lifecycle, Held(A::Resized), N::Nothing),
                |percent| scale(Setting::Density, percent, 120),
            ),
        ),
        entry(
            ("process_death", "process_death"),
            "Kill the app in the background, then return to it",
            (T::Lifecycle, Kill, N::Nothing),
            |_| Vec::new(),
        ),
        taking(
            Argument::TimeZone,
            entry(
                ("time_zone", "time_zone"),
                "From New York to Tokyo, or to `time_zone:ZONE`",
                (T::Time, Held(A::TimesShifted), N::Nothing),
                |zone| {
                    let zone_of = |name: &str| Setting::TimeZone(name.to_owned());
                    vec![(zone_of(zone.unwrap_or("Asia/Tokyo")), zone_of("America/New_York"))]
                },
            ),
        ),
        taking(
            Argument::Permission,
            entry(
                ("permission_single", "permission_single"),
                "Revoke one permission at a time: each in turn, or `permission_single:NAME`",
                (T::Permission, Lazy, N::Permissions),
                revoke,
            ),
        ),
        entry(
            ("decline_permissions", "decline_permissions"),
            "Revoke all runtime permissions, and decline when the app asks for them",
            (T::Permission, Held(A::Declined), N::Permissions),
            revoke,
        ),
        entry(
            ("stay_in_split_screen", "stay_in_split_screen"),
            "Use the app in split screen",
            (T::Lifecycle, Held(A::Resized), N::Nothing),
            |_| switch(Setting::SplitScreen, true),
        ),
    ]
};

/// The strategies that do only part of what `entry` does to an app, mildest first. If one of them
/// shows the same defect, the finding names that one.
pub(super) fn milder(entry: &Entry) -> impl Iterator<Item = &'static str> {
    let labels: &[&str] = match (entry.label, entry.topic) {
        ("airplane" | "wifi_off", _) => &["airplane_brief", "wifi_off"],
        ("location_off", _) => &["gps_only"],
        ("battery_saver_exempt", _) => &["battery_saver"],
        ("decline_permissions", _) => &["rotate", "process_death", "revoke_permissions"],
        ("stay_in_split_screen", _) => &["rotate", "split_screen"],
        (_, Topic::Lifecycle | Topic::Permission) => {
            &["rotate", "dont_keep_activities", "process_death"]
        }
        _ => &[],
    };
    labels.iter().copied().take_while(|&label| label != entry.label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milder_strategies_exist_and_no_name_is_taken_twice() {
        let called =
            |name| TABLE.iter().filter(|entry| [entry.label, entry.name].contains(&name)).count();
        for entry in TABLE {
            assert!(
                milder(entry).chain([entry.label, entry.name]).all(|name| called(name) == 1),
                "{}",
                entry.label
            );
        }
    }
}
