//! Reads the answers of Android's tools.

mod activity;
mod package;
mod properties;
#[cfg(test)]
mod tests;

pub use activity::Activity;
pub(super) use activity::{Start, Task, component_of, font_scale, resumed_activity, rotation};
pub use package::Package;
pub(super) use properties::Properties;

/// The word that follows `key`.
pub(super) fn word_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_once(key)?.1.split_whitespace().next()
}

/// The default network's id, or `none`, from `dumpsys connectivity`.
pub(super) fn default_network(text: &str) -> Option<&str> {
    word_after(text, "Active default network:")
}

/// Whether the default network is Wi-Fi, from the same.
pub(super) fn is_on_wifi(text: &str) -> bool {
    let name = format!("network{{{}}}", default_network(text).unwrap_or_default());
    let mut transports = text
        .lines()
        .filter(|line| line.contains(&name))
        .filter_map(|line| word_after(line, "Transports:"));
    transports.any(|transports| transports.contains("WIFI"))
}

/// The answer of `wm size`.
pub(super) fn size(text: &str) -> Option<(u32, u32)> {
    let (width, height) = word_after(text, "Physical size:")?.split_once('x')?;
    Some((width.parse().ok()?, height.parse().ok()?))
}

#[derive(Clone, Copy)]
pub(super) struct Density {
    pub physical: u32,
    pub current: u32,
}

/// The answer of `wm density`.
pub(super) fn density(text: &str) -> Option<Density> {
    let number = |key| word_after(text, key)?.parse().ok();
    let physical = number("Physical density:")?;
    Some(Density { physical, current: number("Override density:").unwrap_or(physical) })
}

/// The user, pid and name of each row of `ps`. Android 7 has other columns between them.
pub(super) fn processes(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let (user, pid, name) = (words.next()?, words.next()?, words.last()?);
        pid.parse::<u32>().is_ok().then_some((user, pid, name))
    })
}

/// Whether adb reaches the device over TCP: by address, or by wireless debugging's mDNS name.
pub(super) fn is_network_serial(serial: &str) -> bool {
    serial.contains(':') || serial.contains("._tcp")
}
