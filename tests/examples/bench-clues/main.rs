//! Times `tandem clues` against `md5sum` on generated logs, and checks its figures. Linux only.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use rand::{Rng, SeedableRng, rngs::StdRng};
use tandem_tests::{Finished, Process, cpu_of_children, repository, tandem};

#[derive(Parser)]
struct Args {
    /// The size of each log
    #[arg(long, default_value_t = 200)]
    megabytes: u64,
    /// Times to run each command; the median is given
    #[arg(long, default_value_t = 5)]
    repeats: usize,
}

/// A name; of 1,000 entries, how many are events and how many are traces; and the threads that
/// write the rest.
type Shape = (&'static str, u32, u32, u32);
const SHAPES: [Shape; 4] = [
    ("half events", 620, 20, 8),
    ("only events", 1000, 0, 1),
    ("only traces", 0, 1000, 1),
    ("30,000 threads", 0, 0, 30_000),
];
const BATCH: u64 = 8;

/// Gives the result folder, with the number of events and of the bug's traces in it.
fn generate(parent: &Path, number: u64, shape: Shape, bytes: u64) -> Result<(PathBuf, [u64; 2])> {
    let dir = parent.join(format!("instrumented-Jotter-#12.apk.monkey.result.{number}"));
    fs::create_dir_all(&dir)?;
    fs::write(dir.join("monkey_testing_time_on_emulator.txt"), "2024-05-01-00:00:00\n")?;
    let mut log = BufWriter::new(File::create(dir.join("logcat.log"))?);
    let (_, events, traces, threads) = shape;
    let (mut random, mut counts, mut written, mut ms) =
        (StdRng::seed_from_u64(number), [0; 2], 0, 0);
    let mut pid = 2000;
    while written < bytes {
        ms += random.random_range(0..20_u64);
        let time = format!(
            "{:02}:{:02}:{:02}.{:03}",
            ms / 3_600_000,
            ms / 60_000 % 60,
            ms / 1000 % 60,
            ms % 1000
        );
        let line = |tid: u32, tag: &str, text: &str| {
            format!("05-01 {time} {pid:5} {tid:5} {tag:<10}: {text}\n")
        };
        let kind = random.random_range(0..1000);
        let entry = if kind < events {
            counts[0] += 1;
            line(
                pid,
                "I Themis",
                &format!("Event {}: Opened an entry.", random.random_range(1..=5)),
            )
        } else if kind < events + traces {
            let is_known = random.random_bool(0.5);
            counts[1] += u64::from(is_known);
            let method = if is_known { "archive" } else { "rename" };
            let own = format!(
                "\tat org.tandem.jotter.NotebookPresenter.{method}(NotebookPresenter.java:7)"
            );
            let head =
                ["FATAL EXCEPTION: main", "java.lang.IllegalStateException: No cursor", &own];
            let platform = ["\tat android.os.Handler.handleCallback(Handler.java:938)"; 12];
            let trace =
                head.iter().chain(&platform).map(|text| line(pid, "E AndroidRuntime", text));
            let trace = trace.collect();
            pid = 2000 + (pid + 1) % 30_000;
            trace
        } else {
            let text = "\tat java.io.FileInputStream.open(FileInputStream.java:231)";
            line(40_000 + random.random_range(0..threads), "W System.err", text)
        };
        written += entry.len() as u64;
        log.write_all(entry.as_bytes())?;
    }
    log.flush()?;
    Ok((dir, counts))
}

struct Cost {
    cpu: f64,
    wall: f64,
    peak_megabytes: f64,
    /// The CPU seconds of the thread that worked most. Unlike `wall`, it ignores other load.
    busiest: f64,
    finished: Finished,
}

fn busiest_thread(pid: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let stats = threads.filter_map(|it| fs::read_to_string(it.path().join("schedstat")).ok());
    let nanos = stats.filter_map(|stat| stat.split(' ').next()?.parse::<f64>().ok());
    nanos.fold(0.0, f64::max) / 1e9
}

fn measure_once(command: &mut Command) -> Result<Cost> {
    let (before, start) = (cpu_of_children()?, Instant::now());
    let mut process = Process::spawn(command)?;
    let (mut peak_kib, mut busiest) = (0.0, 0.0);
    while process.is_running()? {
        let status =
            fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
        let peak = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        peak_kib = peak.and_then(|peak| peak.parse().ok()).unwrap_or(peak_kib);
        busiest = busiest_thread(process.id()).max(busiest);
        std::thread::sleep(Duration::from_millis(2));
    }
    let (wall, finished) = (start.elapsed().as_secs_f64(), process.wait()?.expect_code(0)?);
    Ok(Cost {
        cpu: cpu_of_children()? - before,
        wall,
        peak_megabytes: peak_kib * 1024.0 / 1e6,
        busiest,
        finished,
    })
}

fn measure(command: &mut Command, repeats: usize) -> Result<Cost> {
    let mut costs =
        (0..repeats.max(1)).map(|_| measure_once(command)).collect::<Result<Vec<_>>>()?;
    costs.sort_by(|one, other| one.cpu.total_cmp(&other.cpu));
    Ok(costs.swap_remove(costs.len() / 2))
}

fn clues(dir: &Path, repeats: usize) -> Result<Cost> {
    let bugs = repository().join("sim/apps/bug-set");
    measure(tandem().args(["clues", "--json", "--bugs"]).args([&bugs, dir]), repeats)
}

fn main() -> Result<()> {
    let Args { megabytes, repeats } = Args::parse();
    let bytes = megabytes * 1_000_000;
    println!("{:<16}{:>12}{:>12}{:>8}{:>10}", "LOG", "CLUES CPU", "MD5SUM CPU", "RATIO", "PEAK");
    for shape in SHAPES {
        let folder = tempfile::tempdir()?;
        let (dir, expected) = generate(folder.path(), 0, shape, bytes)?;
        let md5sum = measure(Command::new("md5sum").arg(dir.join("logcat.log")), repeats)?.cpu;
        let Cost { cpu, peak_megabytes, finished, .. } = clues(&dir, repeats)?;
        let run = finished.json()?["runs"][0].take();
        let events = run["event_counts"].as_object().context("no counts")?.values();
        let counted = [
            events.filter_map(|count| count.as_u64()).sum(),
            run["stack_matches"].as_u64().unwrap_or(0),
        ];
        ensure!(counted == expected, "{}: counted {counted:?}, and wrote {expected:?}", shape.0);
        println!(
            "{:<16}{cpu:>10.2} s{md5sum:>10.2} s{:>8.2}{peak_megabytes:>7.1} MB",
            shape.0,
            cpu / md5sum
        );
    }

    let folder = tempfile::tempdir()?;
    (0..BATCH)
        .try_for_each(|number| generate(folder.path(), number, SHAPES[0], bytes / 4).map(drop))?;
    let Cost { cpu, wall, peak_megabytes, busiest, finished } = clues(folder.path(), repeats)?;
    ensure!(finished.json()?["best"][0]["runs"] == BATCH, "a run of the batch is missing");
    println!(
        "A batch of {BATCH} logs of {} MB: {cpu:.2} s of CPU in {wall:.2} s, on {} cores; \
         {busiest:.2} s in the busiest thread; peak {peak_megabytes:.1} MB",
        megabytes / 4,
        std::thread::available_parallelism()?
    );
    Ok(())
}
