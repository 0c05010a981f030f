//! What a farm and its devices are made from.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{App, Latency, RandomFaults, jvm};

/// The API levels a device can have.
pub const API_LEVELS: RangeInclusive<u32> = 25..=36;

/// One simulated device.
#[derive(Clone, Debug)]
pub struct DeviceConfig {
    /// One of [`API_LEVELS`].
    pub api: u32,
    /// Whether operations really take time.
    pub latency: Latency,
    /// Whether `u2.jar` and `io.appium.settings` are already there.
    pub helpers: bool,
    /// Whether `su` and `adb root` work, as on a `google_apis` image.
    pub rooted: bool,
    /// Whether it presents itself as a phone rather than an emulator.
    pub physical: bool,
    /// Makes it a network device: this `HOST:PORT` is its serial, and our own adb server lists it only after a
    /// `connect` to that name. Nothing listens there. A physical one loses its link when its Wi-Fi goes off.
    pub address: Option<String>,
    /// The apps it can run. Installing an APK of one of these packages brings that app up.
    pub apps: Vec<App>,
    /// Whether the apps run as their repaired twins.
    pub fixed: bool,
    /// Whether the apps are already installed.
    pub preinstalled: bool,
    /// With the device's place in the farm, fixes its costs, its noise and its random faults.
    pub seed: u64,
    /// Faults to draw at random.
    pub random_faults: Option<RandomFaults>,
    /// Makes it a JVM device, which runs the code of the APKs that it is given.
    pub jvm: Option<Arc<jvm::Runtime>>,
}

impl DeviceConfig {
    /// A rooted emulator at `instant` latency, with the helpers and the built-in apps installed.
    pub fn new(api: u32) -> Self {
        Self {
            api,
            latency: Latency::Instant,
            helpers: true,
            rooted: true,
            physical: false,
            address: None,
            apps: App::built_in(),
            fixed: false,
            preinstalled: true,
            seed: 0,
            random_faults: None,
            jvm: None,
        }
    }

    /// A JVM device, with the helpers and no app.
    pub fn jvm(runtime: Arc<jvm::Runtime>) -> Self {
        Self { apps: Vec::new(), jvm: Some(runtime), ..Self::new(jvm::API) }
    }

    /// An emulator with nothing pushed or installed.
    pub fn bare(api: u32) -> Self {
        Self { helpers: false, preinstalled: false, ..Self::new(api) }
    }
}

/// A farm: its devices, and where they can be reached.
#[derive(Clone, Debug)]
pub struct FarmConfig {
    /// The devices, in the order of their serials.
    pub devices: Vec<DeviceConfig>,
    /// Where to act as an adb server. Port 0 picks a free one.
    pub adb_server: Option<SocketAddr>,
    /// Where the first device acts as adbd; the others take the next ports. Port 0 picks a free one for each.
    pub adbd: Option<SocketAddr>,
}

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

impl FarmConfig {
    /// These devices behind our own adb server, on a free loopback port.
    pub fn new(devices: Vec<DeviceConfig>) -> Self {
        Self { devices, adb_server: Some(ANY_LOOPBACK_PORT), adbd: None }
    }

    /// These devices on free loopback ports, for a real adb server to `connect` to.
    pub fn for_adb_connect(devices: Vec<DeviceConfig>) -> Self {
        Self { devices, adb_server: None, adbd: Some(ANY_LOOPBACK_PORT) }
    }
}
