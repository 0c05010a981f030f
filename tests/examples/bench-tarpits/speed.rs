//! The time to analyse a trace, against the time that `md5sum` takes over the same files.

use std::{
    fs,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::ensure;
use tandem_tests::{cpu_of_children, tandem, walks::Walk};

/// With this many panels a step's file is about 16 kB.
const PANELS: usize = 21;
const MAX_TIMES_MD5SUM: f64 = 4.0;

pub fn run(sizes: &[usize]) -> anyhow::Result<bool> {
    let mut passed = true;
    for &steps in sizes {
        let dir = tempfile::tempdir()?;
        let trace = dir.path().join("walk-long-1");
        Walk::of_length(steps).write(&trace, PANELS)?;
        let files = fs::read_dir(&trace)?.collect::<Result<Vec<_>, _>>()?;
        let bytes = files.iter().map(|it| Ok(it.metadata()?.len())).sum::<anyhow::Result<u64>>()?;
        println!("{steps} steps, {} MB", bytes / 1_000_000);

        let hash = |files: &[fs::DirEntry]| {
            let mut md5sum = Command::new("md5sum");
            md5sum.current_dir(&trace).args(files.iter().map(fs::DirEntry::file_name));
            md5sum
        };
        let floor = best_of_three(files.chunks(10_000).map(hash).collect())?;
        println!("  md5sum                {:6.2} s, CPU {:6.2} s", floor[0], floor[1]);
        for flags in [&[][..], &["--vet"]] {
            let mut command = tandem();
            command.current_dir(&dir).arg("tarpits").arg(&trace).args(flags);
            let [wall, cpu] = best_of_three(vec![command])?;
            let (by_wall, by_cpu) = (wall / floor[0], cpu / floor[1]);
            println!(
                "  tandem tarpits {:6} {wall:6.2} s, CPU {cpu:6.2} s: {by_wall:.1} and {by_cpu:.1} times md5sum",
                flags.concat()
            );
            passed &= by_cpu <= MAX_TIMES_MD5SUM;
        }
    }
    Ok(passed)
}

/// The least wall time and the least CPU time, in seconds, of running all of `commands`.
fn best_of_three(mut commands: Vec<Command>) -> anyhow::Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..3 {
        let (start, cpu) = (Instant::now(), cpu_of_children()?);
        for command in &mut commands {
            ensure!(command.stdout(Stdio::null()).status()?.success(), "{command:?} failed");
        }
        best = [best[0].min(start.elapsed().as_secs_f64()), best[1].min(cpu_of_children()? - cpu)];
    }
    Ok(best)
}
