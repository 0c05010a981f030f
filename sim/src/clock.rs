//! A device's own clock, and what each operation costs on it.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rand::Rng;
use tokio::time::Instant;

use crate::locked;

/// Whether the cost of an operation is waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Latency {
    /// Costs are added to the device's clock, and nothing sleeps.
    #[default]
    Instant,
    /// Costs are slept.
    Emulator,
}

impl FromStr for Latency {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "instant" => Ok(Self::Instant),
            "emulator" => Ok(Self::Emulator),
            _ => Err("the latency profiles are instant and emulator"),
        }
    }
}

/// Something that takes time on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// A shell invocation that holds nothing costlier.
    ShellCommand,
    /// A u2 call that is no dump, screenshot, tap or key.
    U2Call,
    /// `dumpWindowHierarchy`.
    U2Dump,
    /// `screencap` or `takeScreenshot`.
    Screenshot,
    /// A tap, key, swipe or `setText` through u2.
    U2Input,
    /// The `input` command.
    InputCommand,
    /// The screen changing after an action. No call waits for it, so it is never counted.
    Transition,
    /// An activity being recreated. No call waits for it, so it is never counted.
    Recreation,
    /// An app starting.
    Launch,
    /// The network coming back. No call waits for it, so it is never counted.
    NetworkReturn,
    /// `uiautomator dump`.
    UiautomatorDump,
    /// Installing a package.
    Install,
}

impl Operation {
    const ALL: [Self; 12] = [
        Self::ShellCommand,
        Self::U2Call,
        Self::U2Dump,
        Self::Screenshot,
        Self::U2Input,
        Self::InputCommand,
        Self::Transition,
        Self::Recreation,
        Self::Launch,
        Self::NetworkReturn,
        Self::UiautomatorDump,
        Self::Install,
    ];

    /// The cost before a device's own variation. Benchmarks are stated against these figures, so they never change.
    pub fn nominal_cost(self) -> Duration {
        Duration::from_millis(match self {
            Self::ShellCommand | Self::U2Call => 30,
            Self::U2Dump | Self::U2Input => 100,
            Self::Screenshot => 150,
            Self::InputCommand | Self::Transition => 300,
            Self::Recreation => 500,
            Self::Launch | Self::NetworkReturn => 1_000,
            Self::UiautomatorDump => 2_000,
            Self::Install => 3_000,
        })
    }
}

/// A steady clock counts a pause between two calls only from this length on.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);

/// How much of real time a clock counts.
enum RealTime {
    /// All of it, unless the clock is held. It holds since when it runs, and the time before that.
    All(Mutex<(Option<Instant>, Duration)>),
    /// Only long pauses, so that a busy host does not change what an app does. It holds when the
    /// last call ended, and the pauses before that.
    Pauses(Mutex<(Instant, Duration)>),
}

/// The time since the device was made: what really passed, plus what was skipped.
pub(crate) struct Clock {
    latency: Latency,
    real: RealTime,
    spent_micros: AtomicU64,
    costs: [Duration; Operation::ALL.len()],
    counts: [AtomicU64; Operation::ALL.len()],
}

impl Clock {
    pub fn new(latency: Latency, random: &mut impl Rng) -> Self {
        Self {
            latency,
            real: RealTime::All(Mutex::new((Some(Instant::now()), Duration::ZERO))),
            spent_micros: AtomicU64::new(0),
            costs: Operation::ALL
                .map(|op| op.nominal_cost().mul_f64(random.random_range(0.8..=1.2))),
            counts: Default::default(),
        }
    }

    /// One that reads the same on every device that is given the same calls.
    pub fn steady() -> Self {
        Self {
            latency: Latency::Instant,
            real: RealTime::Pauses(Mutex::new((Instant::now(), Duration::ZERO))),
            spent_micros: AtomicU64::new(0),
            costs: Operation::ALL.map(Operation::nominal_cost),
            counts: Default::default(),
        }
    }

    /// Stops counting real time, or counts it again. A clock that is held first moves on to the
    /// next whole day, so that it reads the same whatever time has passed before.
    pub fn hold(&self, hold: bool) {
        const DAY: u64 = 24 * 3600;
        let RealTime::All(counted) = &self.real else { return };
        let now = self.now();
        let then = if hold { Duration::from_secs((now.as_secs() / DAY + 1) * DAY) } else { now };
        if self.latency == Latency::Instant {
            *locked(counted) = ((!hold).then(Instant::now), then.saturating_sub(self.spent()));
        }
    }

    /// The device begins to work on a call.
    pub fn resume(&self) {
        if let RealTime::Pauses(pauses) = &self.real {
            let (rested_at, total) = &mut *locked(pauses);
            *total +=
                Some(rested_at.elapsed()).filter(|it| *it >= SHORTEST_PAUSE).unwrap_or_default();
        }
    }

    /// It has done so.
    pub fn rest(&self) {
        if let RealTime::Pauses(pauses) = &self.real {
            locked(pauses).0 = Instant::now();
        }
    }

    pub fn now(&self) -> Duration {
        let real = match &self.real {
            RealTime::All(counted) => {
                let (since, before) = *locked(counted);
                before + since.map(|since| since.elapsed()).unwrap_or_default()
            }
            RealTime::Pauses(pauses) => locked(pauses).1,
        };
        real + if self.latency == Latency::Instant { self.spent() } else { Duration::ZERO }
    }

    /// All the time that calls have waited, or would have.
    pub fn spent(&self) -> Duration {
        Duration::from_micros(self.spent_micros.load(Relaxed))
    }

    pub fn cost(&self, operation: Operation) -> Duration {
        self.costs[operation as usize]
    }

    /// Lets `time` pass on the device, at most a day of it.
    pub async fn pass(&self, time: Duration) {
        let time = time.min(Duration::from_secs(24 * 3600));
        self.spent_micros.fetch_add(time.as_micros() as u64, Relaxed);
        if self.latency == Latency::Emulator && !time.is_zero() {
            tokio::time::sleep(time).await;
        }
    }

    /// Lets time pass until the clock reads `millis`.
    pub async fn pass_until(&self, millis: u64) {
        self.pass(Duration::from_millis(millis).saturating_sub(self.now())).await;
    }

    /// Counts an operation and lets its cost pass.
    pub async fn spend(&self, operation: Operation) {
        self.count(operation);
        self.pass(self.cost(operation)).await;
    }

    pub fn count(&self, operation: Operation) {
        self.counts[operation as usize].fetch_add(1, Relaxed);
    }

    pub fn uncount(&self, operation: Operation) {
        self.counts[operation as usize].fetch_sub(1, Relaxed);
    }

    pub fn counts(&self) -> BTreeMap<Operation, u64> {
        let count = |op: Operation| (op, self.counts[op as usize].load(Relaxed));
        Operation::ALL.into_iter().map(count).filter(|(_, count)| *count > 0).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn costs_differ_between_devices_by_at_most_a_fifth() {
        let clocks: Vec<_> = (0..50)
            .map(|seed| {
                Clock::new(Latency::Instant, &mut rand_chacha::ChaCha8Rng::seed_from_u64(seed))
            })
            .collect();
        for operation in Operation::ALL {
            let ratio =
                |clock: &Clock| clock.cost(operation).div_duration_f64(operation.nominal_cost());
            assert!(clocks.iter().all(|clock| (0.799..=1.201).contains(&ratio(clock))));
            assert_ne!(clocks[0].cost(operation), clocks[1].cost(operation));
        }
    }
}
