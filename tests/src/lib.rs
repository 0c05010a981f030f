//! The harness of the whole-system tests and benchmarks: real processes on loopback.

mod devices;
mod etcd_member;
mod farm;
mod jvm;
mod lab;
mod planted;
mod process;
mod relay;
mod services;
mod sim;
mod slow_link;
mod tandem;
pub mod walks;

use std::{
    net::TcpListener,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::bail;

pub use crate::{
    devices::{Devices, TALLY, tally},
    etcd_member::EtcdMember,
    farm::{Coordinator, Farm, files_in, http_get, metric},
    jvm::{JvmLab, own_apk, tandem_with_jvm},
    lab::{Lab, merged},
    planted::has_planted_inputs,
    process::{Finished, Process, cpu_of_children},
    relay::Relay,
    services::{Etcd, Minio},
    sim::{AdbServer, Sim},
    slow_link::SlowLink,
    tandem::{binary, confirmed_ids, read_report, tandem},
};

/// How long any wait may last. It is generous, since it is reached only by a test that fails.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The root of the checkout.
pub fn repository() -> &'static Path {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    tests.parent().unwrap_or(tests)
}

/// Where the scripts in `tests/tools` put what they fetch.
pub fn tools() -> PathBuf {
    std::env::var_os("TANDEM_TEST_TOOLS")
        .map_or_else(|| repository().join("target/tools"), PathBuf::from)
}

/// A loopback port for a server that cannot be given port 0, or must come back on the same one.
///
/// It lies below the range that the kernel hands out, so no outgoing connection can take it.
pub fn free_port() -> anyhow::Result<u16> {
    use std::sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    };
    const FIRST: u32 = 10_000;
    const COUNT: u32 = 20_000;
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| rand::random_range(0..COUNT).into());
    for _ in 0..COUNT {
        let port = u16::try_from(FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT)?;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return Ok(port);
        }
    }
    bail!("no loopback port is free")
}

/// Not a number if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => (values[(count - 1) / 2] + values[count / 2]) / 2.0,
    }
}

/// Asks `probe` until it gives a value.
pub fn wait_for<T>(
    what: &str,
    mut probe: impl FnMut() -> anyhow::Result<Option<T>>,
) -> anyhow::Result<T> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    while start.elapsed() < PATIENCE {
        if let Some(value) = probe()? {
            return Ok(value);
        }
        thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_millis(200));
    }
    bail!("gave up waiting for {what}")
}

/// Asks `probe` until it says yes.
pub fn wait_until(
    what: &str,
    mut probe: impl FnMut() -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    wait_for(what, || Ok(probe()?.then_some(())))
}
