//! `tandem list`

use serde_json::json;
use tandem_proto::v1::Campaign;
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
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let campaigns = args.client.connect()?.list(args.limit).await?;
    if args.client.json {
        output::json(&json!({ "campaigns": campaigns.iter().map(describe).collect::<Vec<_>>() }))?;
    } else {
        let header = ["ID", "STATE", "RUNS", "FINDINGS", "SUBMITTED", "NAME", "NOTE"];
        output::table(header, campaigns.iter().map(row))?;
    }
    Ok(Exit::Clean)
}

fn row(campaign: &Campaign) -> [String; 7] {
    let progress = campaign.progress.unwrap_or_default();
    let to_the_second = |time| prost_types::Timestamp { nanos: 0, ..time }.to_string();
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
        campaign.submit_time.map(to_the_second).unwrap_or_default(),
        if campaign.name.is_empty() { campaign.packages.join(", ") } else { campaign.name.clone() },
        waiting.or(campaign.problems.first()).map_or(verdict, String::as_str).to_owned(),
    ]
}
