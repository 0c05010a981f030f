//! `tandem submit`

use tandem_shared::outcome::Exit;

use crate::{
    campaign::{self, CampaignArgs},
    client::{ClientArgs, describe},
    output,
};

#[derive(clap::Args)]
pub struct Args {
    /// Submitting again with the same key prints the first campaign's id and adds nothing
    #[arg(long, env = "TANDEM_REQUEST_KEY", value_name = "TEXT")]
    request_key: Option<String>,
    /// Run on the farm's JVM devices, and on no others
    #[arg(long, env = "TANDEM_JVM")]
    jvm: bool,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    campaign: CampaignArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut campaign = args.campaign.load()?;
    campaign.jvm |= args.jvm;
    campaign::prepare(&mut campaign)?;
    let (campaign, created) = args.client.connect()?.submit(campaign, args.request_key).await?;
    if !created {
        output::note("this request key was used before, so nothing was added");
    }
    if args.client.json {
        output::json(&describe(&campaign))?;
    } else {
        output::line(&campaign.id)?;
    }
    Ok(Exit::Clean)
}
