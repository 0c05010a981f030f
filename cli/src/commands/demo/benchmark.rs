//! The demo of tools against known bugs.

use std::{fs, path::Path, time::Duration};

use anyhow::Context;
use tandem_shared::{
    campaign::{App, Campaign, FileRef, Kind},
    kinds::benchmark::{Benchmark, BugRef},
};
use tandem_sim::{DeviceConfig, FarmConfig};

use super::{Args, Demo};

/// Android 7.1, which Themis's emulators run.
const API_LEVEL: u32 = 25;
const DEVICES: usize = 4;
const REPEATS: u64 = 3;
/// By the devices' clocks, which do not wait. The explorer plays about an event a second.
const SECONDS: u32 = 120;

/// The app's name, its bug's number, its file, and the bug's three files by name.
macro_rules! sample {
    ($app:literal, $number:literal) => {
        sample!($app, $number, [concat!($number, "-NFA.jff"), concat!("configuration-#", $number, ".json"), concat!("crash_stack_#", $number, ".txt")])
    };
    ($app:literal, $number:literal, [$($file:expr),+]) => {
        ($app, $number, sample!(@ $app, "app.toml"), [$(($file, sample!(@ $app, $file))),+])
    };
    (@ $app:literal, $file:expr) => {
        include_str!(concat!("../../../../sim/apps/bug-set/", $app, "/", $file))
    };
}

pub(super) fn demo(args: &Args, scratch: &Path) -> anyhow::Result<Demo> {
    let (mut simulated, mut apps) = (Vec::new(), Vec::new());
    for (name, number, source, files) in
        [sample!("Darkroom", "5"), sample!("Jotter", "12"), sample!("Larder", "47")]
    {
        let folder = scratch.join(name);
        let written = fs::create_dir_all(&folder).and_then(|()| {
            files.iter().try_for_each(|(file, text)| fs::write(folder.join(file), text))
        });
        written.context("cannot write in the temporary folder")?;
        let [automaton, configuration, stack] =
            files.map(|(file, _)| Some(FileRef(folder.join(file).to_string_lossy().into_owned())));
        let app = tandem_sim::App::parse(source, name)?;
        let bug = BugRef { name: format!("{name}#{number}"), automaton, configuration, stack };
        apps.push(App { package: Some(app.package().into()), bug: Some(bug), ..App::default() });
        simulated.push(app);
    }
    let device =
        DeviceConfig { apps: simulated, fixed: args.fixed, ..DeviceConfig::new(API_LEVEL) };
    let condition = if args.fixed { "repaired" } else { "known" };
    let time_limit = Duration::from_secs(args.events.unwrap_or(SECONDS).into());
    let tools = vec!["monkey".into(), "tandem".into()];
    Ok(Demo {
        doing: format!(
            "running Monkey and Tandem's explorer on {} {condition} bugs, {REPEATS} times each",
            apps.len()
        ),
        farm: FarmConfig::new(vec![device; DEVICES]),
        campaign: Campaign {
            name: "Demo".into(),
            kind: Kind::Benchmark,
            apps,
            runs: Some(REPEATS),
            benchmark: Benchmark { tools, time_limit, ..Benchmark::default() },
            ..Campaign::default()
        },
    })
}
