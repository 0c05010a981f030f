//! `tandem run`

use tandem_shared::outcome::Exit;

use crate::{
    campaign::CampaignArgs,
    client::{ReportArgs, reporting_to},
    devices::DeviceArgs,
    local,
};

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
    let written = reporting_to(&args.report.out, async |destination| {
        let campaign = args.campaign.load()?;
        args.devices.follow(&campaign);
        local::run(campaign, &args.devices, destination, &args.report.judgement()?).await
    })
    .await?;
    written.print(args.json)?;
    Ok(written.report.exit())
}
