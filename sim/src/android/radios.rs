//! Wi-Fi, mobile data and airplane mode. A radio drops at once and takes time to return.

use super::Android;
use crate::ui::Network;

/// The values of `wifi_on`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wifi {
    Off = 0,
    On = 1,
    OnInAirplaneMode = 2,
    OffForAirplaneMode = 3,
}

pub(crate) struct Radios {
    pub airplane: bool,
    wifi: Wifi,
    mobile_data: bool,
    wifi_connects_at: Option<u64>,
    mobile_connects_at: Option<u64>,
    connecting_ms: u64,
    /// The ids of the Wi-Fi and mobile networks. Every connection gets a new one.
    ids: [u32; 2],
}

impl Radios {
    pub fn new(connecting_ms: u64) -> Self {
        let (wifi_connects_at, mobile_connects_at) = (Some(0), Some(0));
        Self {
            airplane: false,
            wifi: Wifi::On,
            mobile_data: true,
            wifi_connects_at,
            mobile_connects_at,
            connecting_ms,
            ids: [101, 100],
        }
    }

    pub fn wifi_is_on(&self) -> bool {
        matches!(self.wifi, Wifi::On | Wifi::OnInAirplaneMode)
    }

    pub fn network(&self, now: u64) -> Network {
        match [self.wifi_connects_at, self.mobile_connects_at]
            .map(|at| at.is_some_and(|at| at <= now))
        {
            [true, _] => Network::Wifi,
            [_, true] => Network::Mobile,
            _ => Network::None,
        }
    }

    /// The id of the default network, if one is up.
    pub fn network_id(&self, now: u64) -> Option<u32> {
        match self.network(now) {
            Network::Wifi => Some(self.ids[0]),
            Network::Mobile => Some(self.ids[1]),
            Network::None => None,
        }
    }

    /// The id and the transport of each network that is up.
    pub fn connected(&self, now: u64) -> impl Iterator<Item = (u32, &'static str)> {
        let radios = [(self.wifi_connects_at, "WIFI"), (self.mobile_connects_at, "CELLULAR")];
        let all = self.ids.into_iter().zip(radios);
        all.filter(move |(_, (at, _))| at.is_some_and(|at| at <= now))
            .map(|(id, (_, name))| (id, name))
    }

    /// The moments after `from`, up to `to`, at which a radio connects.
    pub(super) fn connections_between(
        &self,
        from: u64,
        to: u64,
    ) -> impl Iterator<Item = u64> + use<> {
        let mut moments = [self.wifi_connects_at, self.mobile_connects_at];
        moments.sort();
        moments.into_iter().flatten().filter(move |at| from < *at && *at <= to)
    }
}

impl Android {
    pub fn set_airplane(&mut self, on: bool) {
        self.radios.wifi = match (self.radios.wifi, on) {
            (Wifi::On, true) => Wifi::OffForAirplaneMode,
            (Wifi::OffForAirplaneMode | Wifi::OnInAirplaneMode, false) => Wifi::On,
            (unchanged, _) => unchanged,
        };
        self.radios.airplane = on;
        self.store("global/airplane_mode_on", u8::from(on));
        self.switch_radios();
    }

    pub fn set_wifi(&mut self, on: bool) {
        self.radios.wifi = match (on, self.radios.airplane) {
            (true, true) => Wifi::OnInAirplaneMode,
            (true, false) => Wifi::On,
            (false, _) => Wifi::Off,
        };
        self.switch_radios();
    }

    pub fn set_mobile_data(&mut self, on: bool) {
        self.radios.mobile_data = on;
        self.store("global/mobile_data", u8::from(on));
        self.switch_radios();
    }

    fn switch_radios(&mut self) {
        let slowness = if self.suffers(crate::Fault::SlowWifi) { 8 } else { 1 };
        let radios = &mut self.radios;
        // Wi-Fi has to scan and get an address, so mobile data is back first.
        let soon =
            [self.now + radios.connecting_ms * slowness, self.now + radios.connecting_ms / 2];
        let wanted = [radios.wifi_is_on(), radios.mobile_data && !radios.airplane];
        for (radio, connects_at) in
            [&mut radios.wifi_connects_at, &mut radios.mobile_connects_at].into_iter().enumerate()
        {
            if wanted[radio] && connects_at.is_none() {
                radios.ids[radio] = radios.ids[0].max(radios.ids[1]) + 1;
            }
            *connects_at = wanted[radio].then_some(connects_at.unwrap_or(soon[radio]));
        }
        self.store("global/wifi_on", self.radios.wifi as u8);
        self.apply_network();
    }

    pub(super) fn apply_network(&mut self) {
        let network = self.radios.network(self.now);
        self.change(|environment| environment.network = network);
    }
}
