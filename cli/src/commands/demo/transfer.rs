//! The demo of test transfer between apps.

use std::{fs, path::Path};

use tandem_shared::{
    campaign::{App, Campaign, FileRef, Kind},
    kinds::transfer::{MatcherKind, Transfer},
};
use tandem_sim::{DeviceConfig, FarmConfig};

use super::{Args, Demo};

/// A test of a fourth to-do list: it adds a to-do, and swipes it away.
const TEST: &str = include_str!("transfer.json");
/// Each with the defect that it has, unless it is repaired.
const TARGETS: [(&str, Option<&str>); 3] = [
    (include_str!("../../../../tests/families/todo/apps/chores.toml"), None),
    (include_str!("../../../../tests/families/todo/apps/agenda.toml"), None),
    (include_str!("../../../../tests/families/todo/apps/listo.toml"), Some("remove")),
];
const DEVICES: usize = 6;
const TRIES: u32 = 60;

/// `scratch` is a folder for the campaign's files.
pub(super) fn demo(args: &Args, scratch: &Path) -> anyhow::Result<Demo> {
    let mut apps = Vec::new();
    for (text, defect) in TARGETS {
        let app = tandem_sim::App::parse(text, "the demo")?;
        apps.push(
            defect
                .filter(|_| !args.fixed)
                .and_then(|defect| app.with_only(defect))
                .unwrap_or_else(|| app.fixed()),
        );
    }
    let test = scratch.join("test.json");
    fs::write(&test, TEST)?;
    let target =
        |app: &tandem_sim::App| App { package: Some(app.package().into()), ..App::default() };
    let campaign = Campaign {
        name: "Demo".into(),
        kind: Kind::Transfer,
        apps: apps.iter().map(target).collect(),
        transfer: Transfer {
            tests: vec![FileRef(test.to_string_lossy().into_owned())],
            names: vec!["remove/quill".into()],
            matcher: MatcherKind::Words,
            devices_at_once: 2,
            tries: TRIES,
            ..Transfer::default()
        },
        ..Campaign::default()
    };
    let broken = if args.fixed { "" } else { ", one of which cannot remove a to-do" };
    Ok(Demo {
        doing: format!("carrying a to-do list's test to {} others{broken}", apps.len()),
        farm: FarmConfig::new(vec![DeviceConfig { apps, ..DeviceConfig::new(30) }; DEVICES]),
        campaign,
    })
}
