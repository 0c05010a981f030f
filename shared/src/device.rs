//! Devices as the farm describes and selects them.

use std::{collections::BTreeMap, fmt, ops::AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kinds::is_default;

/// What a device is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub serial: String,
    pub api: u32,
    pub abi: String,
    pub model: String,
    /// Physical size in pixels, in the natural orientation.
    pub width: u32,
    pub height: u32,
    /// Physical density in dots per inch.
    pub density: u32,
    pub emulator: bool,
    /// Only for labelling reports: nothing may behave differently on a simulated device.
    pub simulated: bool,
    /// It runs apps on Android's framework in a JVM.
    #[serde(default, skip_serializing_if = "is_default")]
    pub jvm: bool,
    /// Given by the device's agent.
    pub labels: BTreeMap<String, String>,
}

impl DeviceInfo {
    /// Equal for devices that show an app alike, and so can be paired.
    pub fn likeness(&self) -> String {
        let Self { api, abi, model, width, height, density, .. } = self;
        format!("{model}, API {api}, {abi}, {width}x{height} at {density} dpi")
    }
}

/// Which devices a campaign may use. Every key that is given must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DeviceSelector {
    /// Exactly this API level.
    pub api: Option<u32>,
    /// This API level or a later one.
    pub min_api: Option<u32>,
    /// This API level or an earlier one.
    pub max_api: Option<u32>,
    /// The primary ABI, such as `x86_64`.
    pub abi: Option<String>,
    /// The model's name, in any letter case.
    pub model: Option<String>,
    /// Labels that the device's agent must have given it.
    pub labels: BTreeMap<String, String>,
    /// Only devices with one of these serials.
    pub serials: Vec<String>,
    /// JVM devices, and no others. It comes from the campaign's own key.
    #[serde(skip)]
    pub jvm: bool,
}

impl DeviceSelector {
    /// What to tell a user if one of `devices` is passed over only for being a JVM device.
    pub fn jvm_advice<'a>(
        &self,
        devices: impl IntoIterator<Item = &'a DeviceInfo>,
    ) -> &'static str {
        let asking = Self { jvm: true, ..self.clone() };
        match !self.jvm && devices.into_iter().any(|device| asking.matches(device)) {
            true => {
                "; JVM devices take only a campaign that asks for them, with --jvm or `jvm = true`"
            }
            false => "",
        }
    }

    /// Whether `device` will do.
    pub fn matches(&self, device: &DeviceInfo) -> bool {
        self.jvm == device.jvm
            && self.api.is_none_or(|api| device.api == api)
            && self.min_api.is_none_or(|api| device.api >= api)
            && self.max_api.is_none_or(|api| device.api <= api)
            && self.abi.as_ref().is_none_or(|abi| abi.eq_ignore_ascii_case(&device.abi))
            && self.model.as_ref().is_none_or(|model| model.eq_ignore_ascii_case(&device.model))
            && self.labels.iter().all(|(key, value)| device.labels.get(key) == Some(value))
            && (self.serials.is_empty() || self.serials.contains(&device.serial))
    }
}

impl fmt::Display for DeviceSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        parts.extend(self.jvm.then(|| "JVM devices".to_owned()));
        parts.extend(self.api.map(|api| format!("API {api}")));
        parts.extend(self.min_api.map(|api| format!("API {api} or later")));
        parts.extend(self.max_api.map(|api| format!("API {api} or earlier")));
        parts.extend(self.abi.iter().chain(&self.model).cloned());
        parts.extend(self.labels.iter().map(|(key, value)| format!("{key}={value}")));
        if !self.serials.is_empty() {
            parts.push(format!("serial {}", self.serials.join(" or ")));
        }
        if parts.is_empty() { f.write_str("any device") } else { f.write_str(&parts.join(", ")) }
    }
}

/// How often a device was asked for each kind of operation. Device time is computed from these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operations {
    /// Shell commands and UI server calls that are not counted below.
    pub calls: u64,
    /// Reads of the log and of the foreground activity, which run beside a dump.
    pub side_calls: u64,
    /// Hierarchies read through the UI server.
    pub dumps: u64,
    /// Hierarchies read with `uiautomator dump`.
    pub shell_dumps: u64,
    pub screenshots: u64,
    /// Taps, swipes, keys and texts sent through the UI server.
    pub inputs: u64,
    /// The same, sent with `input`.
    pub shell_inputs: u64,
    pub launches: u64,
    pub installs: u64,
    /// Time spent waiting on the device, and holding a long press or a swipe.
    pub paused_ms: u64,
}

impl Operations {
    /// What was done after `earlier` was read from the same device.
    pub fn since(self, earlier: Self) -> Self {
        self.zip(earlier, u64::saturating_sub)
    }

    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            calls: combine(self.calls, other.calls),
            side_calls: combine(self.side_calls, other.side_calls),
            dumps: combine(self.dumps, other.dumps),
            shell_dumps: combine(self.shell_dumps, other.shell_dumps),
            screenshots: combine(self.screenshots, other.screenshots),
            inputs: combine(self.inputs, other.inputs),
            shell_inputs: combine(self.shell_inputs, other.shell_inputs),
            launches: combine(self.launches, other.launches),
            installs: combine(self.installs, other.installs),
            paused_ms: combine(self.paused_ms, other.paused_ms),
        }
    }
}

impl AddAssign for Operations {
    fn add_assign(&mut self, other: Self) {
        *self = self.zip(other, u64::saturating_add);
    }
}
