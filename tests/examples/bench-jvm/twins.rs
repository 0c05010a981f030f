//! Whether two devices that are given the same events show the same screens.

use std::path::PathBuf;

use futures::future::try_join_all;
use rand::{SeedableRng, rngs::StdRng};
use tandem_shared::screen::Screen;
use tandem_tests::JvmLab;

use crate::{Args, walk};

const EVENTS: usize = 100;
/// The share of runs in which they must.
const ALIKE: f64 = 0.95;

/// The widgets outside the status bar. Digits are masked, since they show clocks and dice.
fn masked(screen: &Screen) -> Vec<String> {
    let mask = |text: &str| text.split(|c: char| c.is_ascii_digit()).collect::<String>();
    let nodes = screen.nodes.iter().filter(|node| node.package != "com.android.systemui");
    let states = |node: &tandem_shared::screen::Node| (node.checked, node.enabled, node.selected);
    nodes
        .map(|node| {
            format!(
                "{} {} {:?} {:?}",
                node.class,
                node.short_id(),
                mask(node.label()),
                states(node)
            )
        })
        .collect()
}

/// The first difference, if there is one.
async fn compare(apk: PathBuf, seed: u64) -> anyhow::Result<Option<String>> {
    let lab = JvmLab::start(&[apk], 2, Default::default()).await?;
    let (mut random, mut has_shown) = (StdRng::seed_from_u64(seed), false);
    for played in 0..=EVENTS {
        let screens = try_join_all(lab.devices.iter().map(|device| device.dump())).await?;
        let [ours, theirs] = [0, 1].map(|side| masked(&screens[side]));
        if ours != theirs {
            let differing = ours.iter().zip(&theirs).find(|(one, other)| one != other);
            return Ok(Some(format!("after {played} events: {differing:?}")));
        }
        has_shown |= screens[0].nodes.iter().any(|node| node.package == lab.package);
        let event = walk::choose(&screens[0], &lab.package, &mut random);
        let sides = lab.devices.iter().zip(&screens).filter(|_| played < EVENTS);
        try_join_all(sides.map(|(device, screen)| walk::play(&lab, device, screen, event))).await?;
    }
    anyhow::ensure!(has_shown, "it never showed a screen");
    Ok(None)
}

pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let (mut alike, mut runs) = (0, 0);
    for (name, apk) in args.apps()? {
        let compared = compare(apk, args.seed).await;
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
