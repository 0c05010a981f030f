//! `tandem demo`

mod benchmark;
mod explore;
mod intents;
mod settings;
mod transfer;

use std::path::PathBuf;

use anyhow::Context;
use tandem_shared::{
    campaign::{Campaign, Kind},
    outcome::Exit,
};
use tandem_sim::{Farm, FarmConfig};

use crate::{client::reporting_to, devices::DeviceArgs, local, output};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of testing to show: settings, explore, benchmark, intents or transfer
    #[arg(default_value_t)]
    kind: Kind,
    /// Test the apps' repaired twins, which have no defects
    #[arg(long, env = "TANDEM_FIXED")]
    fixed: bool,
    /// Events in each run; more find more of the defects
    #[arg(long, env = "TANDEM_EVENTS", value_name = "N")]
    events: Option<u32>,
    /// The folder to write the report in
    #[arg(long, env = "TANDEM_OUT", value_name = "DIR", default_value = "tandem-demo")]
    out: PathBuf,
    /// Print the report as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
}

/// A campaign, and the simulated devices for it.
struct Demo {
    /// What it does, for the first line of output.
    doing: String,
    farm: FarmConfig,
    campaign: Campaign,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let Demo { doing, farm, campaign } = match args.kind {
        Kind::Settings => settings::demo(&args),
        Kind::Benchmark => benchmark::demo(&args, scratch.path())?,
        Kind::Explore => explore::demo(&args, scratch.path())?,
        Kind::Intents => intents::demo(&args, scratch.path())?,
        Kind::Transfer => transfer::demo(&args, scratch.path())?,
    };
    let simulator = Farm::start(farm).await?;
    let adb_server = simulator.adb_server().context("the simulator has no adb server")?;
    let devices = DeviceArgs::named(adb_server.to_string(), Vec::new()).private_to(scratch.path());
    output::note(format_args!("{doing}, on {} simulated devices", simulator.devices().len()));
    let written = reporting_to(&args.out, async |out| {
        local::run(Campaign { seed: Some(0), ..campaign }, &devices, out, &Default::default()).await
    })
    .await?;
    written.print(args.json)?;
    // Finding the planted defects is the demo's success.
    Ok(match written.report.exit() {
        Exit::Findings => Exit::Clean,
        other => other,
    })
}
