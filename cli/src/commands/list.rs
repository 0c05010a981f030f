//! `tandem list`

use std::time::Duration;

use serde_json::json;
use tandem_proto::v1::{Campaign, ListUsageRequest, Usage, farm_service_client::FarmServiceClient};
use tandem_shared::outcome::Exit;

use crate::{
    client::{ClientArgs, describe, state_name},
    output, progress,
};

#[derive(clap::Args)]
pub struct Args {
    /// How many of the newest campaigns to list
    #[arg(long, env = "TANDEM_LIMIT", value_name = "N", default_value_t = 100)]
    limit: usize,
    /// List each owner's device time instead, that of deleted campaigns included
    #[arg(long, env = "TANDEM_USAGE")]
    usage: bool,
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    if args.usage {
        return list_usage(&args.client).await.map(|()| Exit::Clean);
    }
    let campaigns = args.client.connect()?.list(args.limit).await?;
    if args.client.json {
        output::json(&json!({ "campaigns": campaigns.iter().map(describe).collect::<Vec<_>>() }))?;
    } else {
        let header = [
            "ID",
            "STATE",
            "RUNS",
            "FINDINGS",
            "SUBMITTED",
            "OWNER",
            "DEVICE TIME",
            "NAME",
            "NOTE",
        ];
        output::table(header, campaigns.iter().map(row))?;
    }
    Ok(Exit::Clean)
}

async fn list_usage(farm: &ClientArgs) -> anyhow::Result<()> {
    let page = async |to, page_token| {
        let request = ListUsageRequest { page_size: 1000, page_token };
        let page = FarmServiceClient::new(to).list_usage(request).await?.into_inner();
        Ok((page.usage, page.next_page_token))
    };
    let usage = farm.connect()?.all(page).await?.into_iter();
    if farm.json {
        let describe = |Usage { owner, device_seconds, devices, quota }| {
            let owner = (!owner.is_empty()).then_some(owner);
            json!({ "owner": owner, "device_seconds": device_seconds, "devices": devices, "quota": quota })
        };
        return output::json(&json!({ "usage": usage.map(describe).collect::<Vec<_>>() }));
    }
    let row = |Usage { owner, device_seconds, devices, quota }| {
        let quota = quota.map(|quota| quota.to_string()).unwrap_or_default();
        [owner, device_time(device_seconds), devices.to_string(), quota]
    };
    output::table(["OWNER", "DEVICE TIME", "DEVICES NOW", "QUOTA"], usage.map(row))
}

fn device_time(seconds: u64) -> String {
    humantime::format_duration(Duration::from_secs(seconds)).to_string()
}

fn row(campaign: &Campaign) -> [String; 9] {
    let progress = campaign.progress.unwrap_or_default();
    let waiting = campaign.waiting.as_ref().map(|waiting| &waiting.detail);
    let verdict = match campaign.exit_code {
        Some(0) => "passed",
        Some(1) => "has findings",
        _ => "",
    };
    [
        campaign.id.clone(),
        state_name(campaign),
        progress::runs(&progress),
        progress.findings.to_string(),
        output::moment(campaign.submit_time),
        campaign.owner.clone(),
        device_time(progress.device_seconds),
        if campaign.name.is_empty() { campaign.packages.join(", ") } else { campaign.name.clone() },
        waiting.or(campaign.problems.first()).map_or(verdict, String::as_str).to_owned(),
    ]
}
