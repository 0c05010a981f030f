//! Plays campaigns in real time: how long a tap takes, whether screenshots show their dumps, and
//! whether device time can be computed from counts of operations.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::future::{try_join, try_join_all};
use tandem_agent::exec::{Sink, SinkError};
use tandem_shared::{
    action::{Action, Step},
    blob::BlobId,
    campaign::{Campaign, Screenshots},
    result::ShardResult,
    screen::Screen,
    trace::{Moment, Trace},
};
use tandem_sim::{App, DeviceConfig, Latency, ui::Node};
use tandem_tests::{Lab, median};

use crate::{Args, measure::device_seconds};

/// Shorter than any frame of a transition.
const SAMPLING: Duration = Duration::from_millis(25);

type Labels = BTreeSet<String>;

#[derive(Default)]
struct Kept {
    screens: HashMap<BlobId, Screen>,
    episodes: Vec<Vec<Moment>>,
}

#[derive(Default)]
struct Keeper(Mutex<Kept>);

#[async_trait::async_trait]
impl Sink for Keeper {
    async fn blob(&self, id: BlobId, bytes: Bytes) -> Result<(), SinkError> {
        let screen = str::from_utf8(&bytes).ok().map(Screen::parse).transpose()?;
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .screens
            .extend(screen.map(|screen| (id, screen)));
        Ok(())
    }

    async fn run_finished(&self, trace: Trace, _: &ShardResult) -> Result<(), SinkError> {
        let episodes = trace.episodes.into_iter().map(|episode| episode.moments);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).episodes.extend(episodes);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Usual,
    /// With a screenshot of every step.
    Pictured,
    /// The same, checked against the simulator. That draws so many pictures that it is not timed.
    Sampled,
}

#[derive(Default)]
struct Measured {
    /// Of the taps that changed the screen, in seconds.
    taps: Vec<f64>,
    /// Screenshots that show their dump's labels, that show others, and that no sample caught.
    screenshots: [usize; 3],
    elapsed: f64,
    computed: f64,
    computed_at_instant: f64,
}

/// Says whether every screenshot showed the screen of its dump.
pub async fn run(args: &Args) -> anyhow::Result<bool> {
    let apps = args.apps()?;
    let all = |pass| try_join_all(apps.iter().map(move |app| measure(args, app, pass)));
    let (usual, pictured) = try_join(all(Pass::Usual), all(Pass::Pictured)).await?;
    let sampled = all(Pass::Sampled).await?;
    println!("All figures are from simulated devices under the `emulator` profile.");
    for (name, measured) in [("needed", &usual), ("all", &pictured)] {
        let taps: Vec<_> = measured.iter().flat_map(|one| one.taps.clone()).collect();
        println!(
            "screenshots = \"{name}\": the median of {} screen-changing taps took {:.3} s",
            taps.len(),
            median(taps)
        );
    }
    let [right, wrong, unchecked] =
        [0, 1, 2].map(|kind| sampled.iter().map(|one| one.screenshots[kind]).sum::<usize>());
    println!(
        "screenshots: {right} show the screen of their dump, {wrong} do not, {unchecked} could not be checked"
    );
    let sum = |part: fn(&Measured) -> f64| usual.iter().map(part).sum::<f64>();
    println!(
        "device time: {:.0} s by the clock, {:.0} s from its operations, {:.0} s from those of the same campaigns under `instant`",
        sum(|one| one.elapsed),
        sum(|one| one.computed),
        sum(|one| one.computed_at_instant)
    );
    Ok(wrong == 0 && right > 0)
}

async fn measure(args: &Args, app: &App, pass: Pass) -> anyhow::Result<Measured> {
    let screenshots = if pass == Pass::Usual { Screenshots::Needed } else { Screenshots::All };
    // Investigations are part of device time, and only slow the count of screenshots down.
    let app = if screenshots == Screenshots::All { app.fixed() } else { app.clone() };
    let campaign = Campaign { screenshots, events: 60, ..args.campaign(args.first_seed, 1) };
    let lab =
        Lab::start(&app, DeviceConfig { latency: Latency::Emulator, ..DeviceConfig::new(34) }, 2)
            .await?;
    let (keeper, mut drawn) = (Arc::new(Keeper::default()), HashMap::new());
    let start = Instant::now();
    let results = tokio::select! {
        results = lab.run_until(&campaign, keeper.clone(), |_| false) => results?,
        never = sample(&lab, app.package(), &mut drawn), if pass == Pass::Sampled => never,
    };
    let seconds = |results: &[ShardResult]| {
        results.iter().map(|result| device_seconds(result.operations)).sum()
    };
    let mut measured = Measured {
        elapsed: start.elapsed().as_secs_f64(),
        computed: seconds(&results),
        ..Measured::default()
    };
    if screenshots == Screenshots::Needed {
        measured.computed_at_instant =
            seconds(&Lab::pair(&app, 34, 0).await?.run(&campaign).await?);
    }
    let kept = std::mem::take(&mut *keeper.0.lock().unwrap_or_else(PoisonError::into_inner));
    let labels = |screen: &BlobId| -> Labels {
        let nodes = kept.screens.get(screen).into_iter().flat_map(|screen| &screen.nodes);
        nodes
            .filter(|node| node.package == app.package())
            .map(|node| node.label().to_owned())
            .collect()
    };
    for episode in &kept.episodes {
        for (before, moment) in episode.iter().zip(&episode[1..]) {
            let [was, is] = [before, moment]
                .map(|moment| moment.reference.as_ref().map(|frame| labels(&frame.screen)));
            if matches!(moment.step, Step::Event(Action::Tap { .. })) && was != is {
                measured.taps.push(moment.millis as f64 / 1000.0);
            }
        }
        for frame in episode.iter().flat_map(|moment| moment.reference.iter().chain(&moment.mutant))
        {
            let Some(screenshot) = frame.screenshot else { continue };
            let kind = drawn
                .get(&screenshot)
                .map_or(2, |drawn| usize::from(!drawn.contains(&labels(&frame.screen))));
            measured.screenshots[kind] += 1;
            if kind == 1 {
                let dumped = labels(&frame.screen);
                let apart = drawn[&screenshot].iter().map(|drawn| drawn ^ &dumped);
                println!("a screenshot and its dump differ in {:?}", apart.min_by_key(Labels::len));
            }
        }
    }
    Ok(measured)
}

/// Asks the simulator itself, for ever, which labels go with each picture that it draws.
async fn sample<T>(lab: &Lab, package: &str, drawn: &mut HashMap<BlobId, BTreeSet<Labels>>) -> T {
    fn collect(node: &Node, labels: &mut Labels) {
        labels.insert(if node.text.is_empty() { &node.description } else { &node.text }.clone());
        node.children.iter().for_each(|child| collect(child, labels));
    }
    loop {
        for device in lab.farm.devices() {
            // The labels are noted even if the picture is as before, since an icon's is not drawn.
            let (windows, png) = device.picture();
            let mut labels = Labels::new();
            windows
                .iter()
                .filter(|window| window.package == package)
                .for_each(|window| collect(&window.root, &mut labels));
            drawn.entry(BlobId::of(&png)).or_default().insert(labels);
        }
        tokio::time::sleep(SAMPLING).await;
    }
}
