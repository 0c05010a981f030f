//! Cold starts, resets, taps and memory, on one device at a time.

use std::{fs, path::PathBuf, time::Instant};

use anyhow::{Context, ensure};
use rand::{SeedableRng, rngs::StdRng};
use tandem_agent::device::Device;
use tandem_sim::{App, DeviceConfig, Latency};
use tandem_tests::{JvmLab, Lab, median};

use crate::{
    Args,
    walk::{self, Event},
};

const EVENTS: usize = 40;
const MAX_MEGABYTES: f64 = 600.0;
/// Memory is flat if the last quarter of the resets needs no more than this times the second.
const FLAT: f64 = 1.1;

/// Times are in milliseconds, and memory in megabytes.
struct Figures {
    cold: f64,
    reset: f64,
    taps: Vec<f64>,
    /// The most in each quarter of the resets.
    memory: Vec<f64>,
}

fn most(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

/// The resident memory of all that `pid` has started.
fn megabytes_below(pid: &str) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    let own = |child: &str| {
        let status = fs::read_to_string(format!("/proc/{child}/status")).ok()?;
        status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    let all = children.split_whitespace();
    all.map(|child| own(child).unwrap_or(0.0) * 1024.0 / 1e6 + megabytes_below(child)).sum()
}

async fn open(lab: &JvmLab, device: &Device) -> anyhow::Result<()> {
    device.launch(&lab.launcher).await?;
    let screen = device.dump().await?;
    let is_home = screen.nodes.iter().any(|node| node.package.contains("nexuslauncher"));
    ensure!(!is_home, "it shows no screen: {:?}", device.glance().await?);
    Ok(())
}

async fn measure(apk: PathBuf, args: &Args) -> anyhow::Result<Figures> {
    let apks = [apk];
    // A cold start includes no translation, which a host does once.
    JvmLab::start(&apks, 1, Default::default()).await?;
    let mut lab = JvmLab::without_app(1, Default::default()).await?;
    let (device, start) = (lab.devices[0].clone(), Instant::now());
    lab.install(&apks).await?;
    open(&lab, &device).await?;
    let (cold, mut taps, mut random) = (since(start), Vec::new(), StdRng::seed_from_u64(args.seed));
    let mut screen = device.dump().await?;
    for _ in 0..EVENTS {
        let (event, start) = (walk::choose(&screen, &lab.package, &mut random), Instant::now());
        walk::play(&lab, &device, &screen, event).await?;
        screen = device.dump().await?;
        taps.extend(matches!(event, Event::Tap(_)).then(|| since(start)));
    }
    let (mut resets, mut memory) = (Vec::new(), Vec::new());
    for _ in 0..args.resets {
        let start = Instant::now();
        device.clear_data(&lab.package).await?;
        let granted = tandem_shared::setting::Setting::Permissions { only: None, granted: true };
        device.set(&granted, &lab.package).await?;
        open(&lab, &device).await?;
        resets.push(since(start));
        memory.push(megabytes_below("self"));
    }
    ensure!(most(&memory) > 0.0, "this system does not list a process's children");
    let memory = memory.chunks(memory.len().div_ceil(4)).map(most).collect();
    Ok(Figures { cold, reset: median(resets), taps, memory })
}

/// A tap and a dump on a simulated device that takes as long as an emulator is assumed to.
async fn emulator_tap() -> anyhow::Result<f64> {
    let app = App::built_in().into_iter().next().context("there is no built-in app")?;
    let config = DeviceConfig { latency: Latency::Emulator, ..DeviceConfig::new(34) };
    let (lab, mut taps) = (Lab::start(&app, config, 1).await?, Vec::new());
    lab.devices[0].prepare().await?;
    for _ in 0..11 {
        let start = Instant::now();
        lab.devices[0].tap((5, 600)).await?;
        lab.devices[0].dump().await?;
        taps.push(since(start));
    }
    Ok(median(taps))
}

pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let mut all = Vec::new();
    for (name, apk) in args.apps()? {
        match measure(apk, args).await {
            Ok(it) => {
                let Figures { cold, reset, memory, .. } = &it;
                let tap = median(it.taps.clone());
                println!(
                    "{name}: cold {cold:.0} ms, reset {reset:.0} ms, tap {tap:.0} ms, MB {memory:.0?}"
                );
                all.push(it);
            }
            Err(error) => println!("{name}: not counted: {error}"),
        }
    }
    let (cold, reset) =
        (median(all.iter().map(|it| it.cold)), median(all.iter().map(|it| it.reset)));
    let quick = all.iter().filter(|it| it.reset * 8.0 <= it.cold).count();
    println!("\nMedian cold start {cold:.0} ms and reset {reset:.0} ms.");
    println!("A reset takes at most an eighth of a cold start for {quick} of {} apps.", all.len());
    let (tap, profile) = (median(all.iter().flat_map(|it| it.taps.clone())), emulator_tap().await?);
    println!("Median tap and dump {tap:.0} ms; {profile:.0} ms under the `emulator` profile.");
    let peak = most(&all.iter().map(|it| most(&it.memory)).collect::<Vec<_>>());
    let growth = |it: &Figures| it.memory[it.memory.len() - 1] / it.memory[1];
    let growth = most(&all.iter().map(growth).collect::<Vec<_>>());
    println!(
        "At most {peak:.0} MB; the last quarter of {} resets needs at most {growth:.2} times the second.",
        args.resets
    );
    Ok(reset * 8.0 <= cold && tap * 4.0 <= profile && peak <= MAX_MEGABYTES && growth <= FLAT)
}
