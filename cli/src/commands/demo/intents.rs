//! The demo of combinatorial tests of exported activities.

use std::path::Path;

use anyhow::Context;
use tandem_shared::campaign::{App, Campaign, FileRef, Kind};
use tandem_sim::{DeviceConfig, FarmConfig};

use super::{Args, Demo};

const API_LEVELS: [u32; 3] = [26, 30, 34];

/// The campaign gets the apps' APKs, which are put in `scratch`, and nothing else about them.
pub(super) fn demo(args: &Args, scratch: &Path) -> anyhow::Result<Demo> {
    let (samples, apks): (Vec<_>, Vec<_>) = tandem_sim::App::intent_samples().into_iter().unzip();
    let mut apps = Vec::new();
    for (sample, apk) in samples.iter().zip(apks) {
        let path = scratch.join(format!("{}.apk", sample.package()));
        std::fs::write(&path, apk).context("cannot write in the temporary folder")?;
        apps.push(App { apk: Some(FileRef(path.to_string_lossy().into())), ..App::default() });
    }
    let defects: usize = samples.iter().map(|sample| sample.defects().len()).sum();
    let device =
        |api| DeviceConfig { apps: samples.clone(), fixed: args.fixed, ..DeviceConfig::bare(api) };
    let condition = if args.fixed { "repaired" } else { "planted" };
    Ok(Demo {
        doing: format!(
            "sending Intents to {} sample apps with {defects} {condition} crashes",
            apps.len()
        ),
        farm: FarmConfig::new(API_LEVELS.map(device).into()),
        campaign: Campaign {
            name: "Demo".into(),
            kind: Kind::Intents,
            apps,
            ..Campaign::default()
        },
    })
}
