//! The demo of paired setting fuzzing.

use tandem_shared::{
    campaign::{App, Campaign},
    device::DeviceSelector,
};
use tandem_sim::{DeviceConfig, FarmConfig};

use super::{Args, Demo};

/// Between them these support every strategy, which no one level does.
const API_LEVELS: [u32; 3] = [26, 30, 34];
/// Between them these have a defect for each of SetDroid's strategies.
const PACKAGES: [&str; 4] =
    ["org.tandem.gather", "org.tandem.wayfarer", "org.tandem.castaway", "org.tandem.inkwell"];
const EVENTS: u32 = 160;

/// The campaign knows the apps' package names and nothing else about them.
pub(super) fn demo(args: &Args) -> Demo {
    let device = |api| DeviceConfig { fixed: args.fixed, ..DeviceConfig::new(api) };
    // With a pair for each app, all shards start at once, and none learns from another by luck of timing.
    let pairs = API_LEVELS.into_iter().flat_map(|api| vec![device(api); 2 * PACKAGES.len()]);
    let mut apps = tandem_sim::App::built_in();
    apps.retain(|app| PACKAGES.contains(&app.package()));
    let defects: usize = apps.iter().map(|app| app.defects().len()).sum();
    let condition = if args.fixed { "repaired" } else { "planted" };
    let app = |app: &tandem_sim::App| App { package: Some(app.package().into()), ..App::default() };
    let selector = |api| DeviceSelector { api: Some(api), ..DeviceSelector::default() };
    Demo {
        doing: format!("testing {} sample apps with {defects} {condition} defects", apps.len()),
        farm: FarmConfig::new(pairs.collect()),
        campaign: Campaign {
            name: "Demo".into(),
            apps: apps.iter().map(app).collect(),
            devices: API_LEVELS.map(selector).into(),
            runs: Some(1),
            events: args.events.unwrap_or(EVENTS),
            ..Campaign::default()
        },
    }
}
