//! `tandem submit`

use tandem_proto::v1;
use tandem_shared::outcome::Exit;

use crate::{
    campaign::{self, CampaignArgs},
    client::{Client, ClientArgs, ReportArgs, describe, reporting_to},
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
    /// Follow the campaign to its end, write its report, and exit with its verdict. The options of
    /// a report count only with this
    #[arg(long, env = "TANDEM_WAIT")]
    wait: bool,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    campaign: CampaignArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let Args { request_key, jvm, wait, report, client: farm, campaign } = args;
    if !wait {
        let campaign = submit(campaign, jvm, request_key, &farm.connect()?).await?;
        match farm.json {
            true => output::json(&describe(&campaign))?,
            false => output::line(&campaign.id)?,
        }
        return Ok(Exit::Clean);
    }
    let written = reporting_to(&report.out, async |destination| {
        let (judgement, client) = (report.judgement()?, farm.connect()?);
        let id = submit(campaign, jvm, request_key, &client).await?.id;
        output::note(format_args!("submitted {id}"));
        client.watch(&id).await?;
        client.write_report(&id, destination, |report| judgement.apply(report)).await
    })
    .await?;
    written.print(farm.json)?;
    Ok(written.report.exit())
}

async fn submit(
    campaign: CampaignArgs,
    jvm: bool,
    request_key: Option<String>,
    client: &Client,
) -> anyhow::Result<v1::Campaign> {
    let mut campaign = campaign.load()?;
    campaign.jvm |= jvm;
    let _files = campaign::prepare(&mut campaign)?;
    let (campaign, created) = client.submit(campaign, request_key).await?;
    if !created {
        output::note("this request key was used before, so nothing was added");
    }
    Ok(campaign)
}
