//! System properties.

use std::collections::BTreeMap;

use super::Android;
use crate::DeviceConfig;
use crate::ui::Environment;

pub(crate) const PRODUCT: &str = "tandem_sim";
pub(crate) const MODEL: &str = "Tandem Simulator";
pub(crate) const ABIS: [&str; 4] = ["x86_64", "x86", "arm64-v8a", "armeabi-v7a"];

pub(super) fn defaults(
    config: &DeviceConfig,
    serial: &str,
    environment: &Environment,
) -> BTreeMap<String, String> {
    let release = match config.api {
        25 => "7.1.1".to_owned(),
        26 => "8.0.0".to_owned(),
        27 => "8.1.0".to_owned(),
        api @ ..=31 => (api - 19).to_string(),
        api => (api - 20).to_string(),
    };
    let build_type = if config.rooted { "userdebug" } else { "user" };
    let fingerprint = format!("Tandem/{PRODUCT}/{PRODUCT}:{release}/SIM1/1:{build_type}/test-keys");
    let everywhere = [
        ("init.svc.adbd", "running"),
        ("persist.sys.timezone", &environment.time_zone),
        ("ro.build.characteristics", if config.physical { "nosdcard" } else { "emulator" }),
        ("ro.build.fingerprint", &fingerprint),
        ("ro.build.id", "SIM1"),
        ("ro.build.type", build_type),
        ("ro.build.version.codename", "REL"),
        ("ro.build.version.release", &release),
        ("ro.build.version.sdk", &config.api.to_string()),
        ("ro.secure", "1"),
        ("ro.debuggable", if config.rooted { "1" } else { "0" }),
        ("ro.hardware", if config.physical { "tandem" } else { "ranchu" }),
        ("ro.product.brand", "Tandem"),
        ("ro.product.cpu.abi", ABIS[0]),
        ("ro.product.cpu.abilist", &ABIS.join(",")),
        ("ro.product.device", PRODUCT),
        ("ro.product.locale", &environment.locale),
        ("ro.product.manufacturer", "Tandem"),
        ("ro.product.model", MODEL),
        ("ro.product.name", PRODUCT),
        ("ro.serialno", &serial.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")),
        ("ro.sf.lcd_density", &environment.density.to_string()),
    ];
    let emulator = [(if config.api >= 31 { "ro.boot.qemu" } else { "ro.kernel.qemu" }, "1")];
    let all = everywhere.into_iter().chain(emulator.into_iter().filter(|_| !config.physical));
    let jvm = config.jvm.iter().flat_map(|runtime| {
        let network = if runtime.allows_network() { "1" } else { "0" };
        [("ro.product.model", "Tandem JVM"), ("ro.tandem.jvm", "1"), ("ro.tandem.network", network)]
    });
    let is_holdable = config.jvm.is_none() && config.latency == crate::Latency::Instant;
    all.chain(jvm)
        .chain(is_holdable.then_some(("ro.tandem.clock", "holdable")))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

impl Android {
    fn boot_properties(&self) -> &'static [(&'static str, &'static str)] {
        if self.booted() {
            &[
                ("dev.bootcomplete", "1"),
                ("init.svc.bootanim", "stopped"),
                ("sys.boot_completed", "1"),
            ]
        } else {
            &[("init.svc.bootanim", "running")]
        }
    }

    /// Empty when it is not set.
    pub fn property(&self, name: &str) -> String {
        let of_boot = self.boot_properties().iter().find(|(known, _)| *known == name);
        of_boot
            .map(|(_, value)| (*value).to_owned())
            .or_else(|| self.properties.get(name).cloned())
            .unwrap_or_default()
    }

    pub fn all_properties(&self) -> BTreeMap<&str, &str> {
        let stored = self.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        stored.chain(self.boot_properties().iter().copied()).collect()
    }
}
