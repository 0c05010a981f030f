//! Whether two devices that are given the same events show the same screens.

use std::{
    fs,
    path::{Path, PathBuf},
};

use futures::future::try_join_all;
use rand::{SeedableRng, rngs::StdRng};
use tandem_shared::screen::{Node, Screen};
use tandem_tests::JvmLab;

use crate::{Args, walk};

const EVENTS: usize = 100;
/// The share of runs in which they must.
const ALIKE: f64 = 0.95;

/// The widgets outside the status bar, sorted, since windows are dumped in any order. Words with a
/// digit are masked, since they show clocks, dice and random ids.
fn masked(screen: &Screen) -> Vec<String> {
    let describe = |node: &Node| {
        let is_steady = |word: &&str| !word.contains(|c: char| c.is_ascii_digit());
        let label: Vec<_> = node.label().split_whitespace().filter(is_steady).collect();
        let states = (node.checked, node.enabled, node.selected);
        format!("{} {} {label:?} {states:?}", node.class, node.short_id())
    };
    let nodes = screen.nodes.iter().filter(|node| node.package != "com.android.systemui");
    let mut widgets: Vec<_> = nodes.map(describe).collect();
    widgets.sort();
    widgets
}

/// The first difference, if there is one. Its events and both hierarchies are kept in `out`.
async fn compare(apk: PathBuf, seed: u64, out: &Path) -> anyhow::Result<Option<String>> {
    let lab = JvmLab::start(&[apk], 2, Default::default()).await?;
    let (mut random, mut has_shown) = (StdRng::seed_from_u64(seed), false);
    let mut events = String::new();
    for played in 0..=EVENTS {
        let screens = try_join_all(lab.devices.iter().map(|device| device.dump())).await?;
        let [ours, theirs] = [0, 1].map(|side| masked(&screens[side]));
        if ours != theirs {
            fs::create_dir_all(out)?;
            for (name, text) in
                [("events.txt", &*events), ("1.xml", &screens[0].xml), ("2.xml", &screens[1].xml)]
            {
                fs::write(out.join(name), text)?;
            }
            return Ok(Some(format!("after {played} events; see {}", out.display())));
        }
        has_shown |= screens[0].nodes.iter().any(|node| node.package == lab.package);
        let event = walk::choose(&screens[0], &lab.package, &mut random);
        events += &format!("{event:?}\n");
        let sides = lab.devices.iter().zip(&screens).filter(|_| played < EVENTS);
        try_join_all(sides.map(|(device, screen)| walk::play(&lab, device, screen, event))).await?;
    }
    anyhow::ensure!(has_shown, "it never showed a screen");
    Ok(None)
}

pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let (mut alike, mut runs) = (0, 0);
    for (name, apk) in args.apps()? {
        let compared = compare(apk, args.seed, &args.out.join("twins").join(&name)).await;
        runs += u32::from(compared.is_ok());
        match compared {
            Ok(None) => alike += 1,
            Ok(Some(difference)) => println!("{name}: differs {difference}"),
            Err(error) => println!("{name}: not counted: {error}"),
        }
    }
    println!("\nThe devices showed the same screens throughout {alike} of {runs} runs.");
    Ok(runs > 0 && f64::from(alike) >= ALIKE * f64::from(runs))
}
