//! Waits for what a stored value is meant to bring about.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use super::{
    Applied,
    by_hand::SETTINGS,
    knob::{FONT_SCALE, Knob, Position, ROTATION},
};
use crate::device::{
    Device, DeviceError, Result,
    parse::{self, default_network as network},
};

const NETWORK: &str = "dumpsys connectivity | grep -E 'Active default network|NetworkAgentInfo'";
const CONFIGURATION: &str = "dumpsys activity activities | grep mGlobalConfig";

const RADIOS: Duration = Duration::from_secs(30);
const RECONFIGURING: Duration = Duration::from_secs(8);
/// Short, because every try to rotate a portrait-only screen waits it out.
const ROTATING: Duration = Duration::from_secs(2);

/// What to look at after a change.
pub(super) enum Watch {
    Nothing,
    /// The default network before the change: its id, or `none`.
    Network(String),
    Rotation,
    FontScale,
    Night,
}

/// The whole of `dumpsys window` begins with a copy of the state at the last ANR.
fn display(api: u32) -> &'static str {
    if api >= 29 {
        "dumpsys window displays | grep mRotation="
    } else {
        "dumpsys window windows | grep mRotation="
    }
}

impl Device {
    /// Looks at the device before a change. Gives the reason instead if the change is pointless.
    pub(super) async fn watch(&self, change: &Position) -> Result<Result<Watch, &'static str>> {
        Ok(Ok(match &change.knob {
            Knob::Airplane | Knob::Wifi => {
                let cutting = change.is_on() == (change.knob == Knob::Airplane);
                let networks = self.link.text("`dumpsys connectivity`", NETWORK).await?;
                if cutting {
                    self.settings.had_wifi.store(parse::is_on_wifi(&networks), Relaxed);
                }
                match network(&networks) {
                    Some("none") if cutting => return Ok(Err("the device is offline already")),
                    Some(id) => Watch::Network(id.to_owned()),
                    // A vendor may print something else, and the switch is still read back.
                    None => Watch::Nothing,
                }
            }
            Knob::Stored(row) if row == ROTATION => {
                let shown = self.link.text("`dumpsys window`", display(self.info.api)).await?;
                if !change.is("0") && parse::rotation(&shown) != Some("0") {
                    return Ok(Err("this screen is always sideways"));
                }
                Watch::Rotation
            }
            Knob::SplitScreen(package) if package == SETTINGS && self.info.api >= 34 => {
                return Ok(Err(
                    "Settings fills the other half, so it cannot be the app; give --package another",
                ));
            }
            Knob::Stored(row) if row == FONT_SCALE => Watch::FontScale,
            Knob::NightMode if change.is("yes") || change.is("no") => Watch::Night,
            _ => Watch::Nothing,
        }))
    }

    /// None once the change has taken effect.
    pub(super) async fn await_effect(
        &self,
        change: &Position,
        watch: Watch,
    ) -> Result<Option<Applied>> {
        let (link, what) = (&self.link, "reading a setting's effect");
        let (seen, otherwise) = match watch {
            Watch::Nothing => return Ok(None),
            Watch::Network(before) => return self.await_network(change, &before).await,
            Watch::Rotation => {
                let turned = |text: &str| parse::rotation(text).is_some_and(|now| change.is(now));
                let fixed =
                    Applied::NotApplicable("this screen has a fixed orientation".to_owned());
                return Ok((!link.poll(what, display(self.info.api), ROTATING, turned).await?)
                    .then_some(fixed));
            }
            Watch::FontScale => {
                let wanted = change.value.parse().unwrap_or(1.0);
                let scaled = |text: &str| {
                    parse::font_scale(text).is_some_and(|now| (now - wanted).abs() < 0.005)
                };
                let seen = link.poll(what, CONFIGURATION, RECONFIGURING, scaled).await?;
                (seen, "the font scale was stored, but the device did not apply it")
            }
            Watch::Night => {
                let switched = |text: &str| {
                    let now = parse::word_after(text, "config:");
                    now.is_some_and(|config| config.contains("-night") == change.is("yes"))
                };
                let seen = link.poll(what, "am get-config", RECONFIGURING, switched).await?;
                (seen, "night mode is locked, or the device's set-up is not complete")
            }
        };
        Ok((!seen).then(|| Applied::Unsupported(otherwise.to_owned())))
    }

    /// Radios settle seconds after their switches.
    async fn await_network(&self, change: &Position, before: &str) -> Result<Option<Applied>> {
        let (airplane, on) = (change.knob == Knob::Airplane, change.is_on());
        // Mobile data is back before Wi-Fi is.
        let awaits_wifi = airplane != on && self.settings.had_wifi.load(Relaxed);
        let settled = |text: &str| match (network(text), airplane && on) {
            (Some(now), true) => now == "none",
            (Some(_), false) if awaits_wifi => parse::is_on_wifi(text),
            (Some(now), false) => now != "none" && now != before,
            (None, _) => false,
        };
        if self.link.poll("`dumpsys connectivity`", NETWORK, RADIOS, settled).await? {
            return Ok(None);
        }
        let now = self.link.text("`dumpsys connectivity`", NETWORK).await?;
        let online = network(&now).is_some_and(|id| id != "none");
        let reason = match (airplane, on, online) {
            (true, true, _) => "the device stays online in airplane mode, by Ethernet or Wi-Fi",
            (false, false, true) => "the device was not using Wi-Fi; connect it to a network",
            (false, false, false) => "the device has no mobile data to fall back on",
            (_, _, true) => return Ok(None),
            (_, _, false) => return Err(DeviceError::NetworkDown),
        };
        Ok(Some(Applied::Unsupported(reason.to_owned())))
    }
}
