//! The device's settings, as a hosted app is told them.

use crate::jvm::protocol::Phone;
use crate::ui::{Display, HEIGHT, Network, WIDTH};

impl Display {
    pub(super) fn phone(&self, package: &str, may_be_online: bool) -> Phone {
        let env = &self.env;
        let granted = env.granted.get(package).cloned().unwrap_or_default();
        let refusals = self.installed.get(package).into_iter().flat_map(|it| &it.refusals);
        let explainable = refusals.filter(|(name, times)| **times == 1 && !granted.contains(*name));
        Phone {
            width: WIDTH,
            height: HEIGHT,
            density: env.usable_density(),
            rotation: env.rotation % 4,
            split: self.is_split() && self.tasks[0].package == package,
            locale: env.locale.clone(),
            app_locale: env.app_locales.get(package).cloned().unwrap_or_default(),
            night: env.night,
            font_scale: env.font_scale,
            time_zone: env.time_zone.clone(),
            hour_format: env.hour24.map_or("", |is_24| if is_24 { "24" } else { "12" }),
            network: match env.network {
                Network::Wifi if may_be_online => "wifi",
                Network::Mobile if may_be_online => "mobile",
                _ => "none",
            },
            location: env.location.gps || env.location.network,
            do_not_disturb: env.do_not_disturb,
            battery_saver: env.battery_saver,
            exempt_from_doze: env.doze_whitelist.contains(package),
            animations: env.animations,
            always_finish: env.always_finish,
            explainable: explainable.map(|(name, _)| name.clone()).collect(),
            granted,
        }
    }
}
