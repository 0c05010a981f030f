//! The answer of `getprop`.

use std::collections::BTreeMap;

use tandem_shared::blob::fingerprint;

pub(in crate::device) struct Properties(pub BTreeMap<String, String>);

impl Properties {
    pub fn parse(text: &str) -> Self {
        // A value can span lines, so an entry ends only where the next begins.
        let text = format!("\n{}", text.replace('\r', ""));
        let entries = text.split("\n[").filter_map(|entry| {
            let (name, value) = entry.split_once("]: [")?;
            Some((name.to_owned(), value.trim_end().strip_suffix(']')?.to_owned()))
        });
        Self(entries.collect())
    }

    /// Empty if it is not set.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn booted(&self) -> bool {
        self.get("sys.boot_completed") == "1" && self.get("init.svc.bootanim") != "running"
    }

    /// Whether it is the SDK's emulator, Cuttlefish, redroid or Genymotion. adb reaches these by
    /// a pipe or a wired interface, which no radio setting cuts.
    pub fn is_virtual(&self) -> bool {
        let virtual_hardware = ["ranchu", "goldfish", "cutf", "redroid", "vbox86"];
        self.get("ro.kernel.qemu") == "1"
            || self.get("ro.boot.qemu") == "1"
            || virtual_hardware.iter().any(|name| self.get("ro.hardware").starts_with(name))
    }

    /// The journal's file name, which must follow the device: an emulator's serial passes from
    /// one AVD to the next, and a phone's changes with the way it is attached.
    pub(crate) fn journal_name(&self, serial: &str) -> String {
        let own_serial = self.get("ro.serialno");
        let identity = [
            if self.is_virtual() || own_serial.is_empty() { serial } else { own_serial },
            self.get("ro.product.model"),
            self.get("ro.boot.qemu.avd_name"),
            self.get("ro.kernel.qemu.avd_name"),
        ];
        format!("{}.json", fingerprint(identity))
    }
}
