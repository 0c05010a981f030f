//! The demo of guided exploration.

use std::path::Path;

use tandem_shared::campaign::Campaign;
use tandem_sim::{App, DeviceConfig, FarmConfig};

use super::{Args, Demo};

const CAMPAIGN: &str = include_str!("../../../../examples/explore.toml");
const DEVICES: usize = 4;

/// The campaign knows the app's package name and how to sign in, and nothing else about it.
pub(super) fn demo(args: &Args, _scratch: &Path) -> anyhow::Result<Demo> {
    let app = App::generated(0);
    let condition = if args.fixed { "repaired" } else { "planted" };
    let doing = format!(
        "exploring a generated app with {} activities and {} {condition} crashes",
        app.activities().len(),
        app.defects().len()
    );
    let device = DeviceConfig { apps: vec![app], fixed: args.fixed, ..DeviceConfig::new(34) };
    let campaign = Campaign::from_toml(CAMPAIGN)?;
    let events = args.events.unwrap_or(campaign.events);
    Ok(Demo {
        doing,
        farm: FarmConfig::new(vec![device; DEVICES]),
        campaign: Campaign { name: "Demo".into(), events, ..campaign },
    })
}
