//! `tandem run`

use tandem_shared::outcome::Exit;

use crate::{campaign::CampaignArgs, client::ReportArgs, devices::DeviceArgs, local};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    report: ReportArgs,
    /// Print the report as JSON
    #[arg(long, env = "TANDEM_JSON")]
    json: bool,
    #[command(flatten)]
    campaign: CampaignArgs,
    #[command(flatten)]
    devices: DeviceArgs,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
    let campaign = args.campaign.load()?;
    args.devices.follow(&campaign);
    let baseline = args.report.read_baseline()?;
    let written = local::run(campaign, &args.devices, &args.report.out, baseline.as_ref()).await?;
    written.print(args.json)?;
    Ok(written.report.exit())
}
