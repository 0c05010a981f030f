//! `tandem devices`

use serde_json::{Value, json};
use tandem_proto::v1::{Device, ListDevicesRequest, farm_service_client::FarmServiceClient};
use tandem_shared::{device::DeviceInfo, outcome::Exit};

use crate::{client::ClientArgs, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    client: ClientArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let page = async |to, page_token| {
        let request = ListDevicesRequest { page_size: 1000, page_token };
        let page = FarmServiceClient::new(to).list_devices(request).await?.into_inner();
        Ok((page.devices, page.next_page_token))
    };
    let devices = args.client.connect()?.all(page).await?;
    if args.client.json {
        output::json(&json!({ "devices": devices.iter().map(describe).collect::<Vec<_>>() }))?;
    } else {
        let header = ["AGENT", "SERIAL", "STATE", "API", "MODEL", "NOTE"];
        output::table(header, devices.iter().map(row))?;
    }
    Ok(Exit::Clean)
}

fn info(device: &Device) -> DeviceInfo {
    device.info.clone().unwrap_or_default().into()
}

fn state(device: &Device) -> String {
    device.state().as_str_name().trim_start_matches("DEVICE_STATE_").to_lowercase()
}

fn describe(device: &Device) -> Value {
    let mut value = json!(info(device));
    value["agent"] = json!(device.agent);
    value["state"] = json!(state(device));
    value["reason"] = json!(Some(&device.reason).filter(|reason| !reason.is_empty()));
    value["campaign"] = json!(device.attempt.as_ref().map(|attempt| &attempt.campaign_id));
    value
}

fn row(device: &Device) -> [String; 6] {
    let DeviceInfo { serial, api, model, .. } = info(device);
    let note = match &device.attempt {
        Some(attempt) => format!("shard {} of {}", attempt.shard, attempt.campaign_id),
        None => device.reason.clone(),
    };
    let api = if api == 0 { String::new() } else { api.to_string() };
    [device.agent.clone(), serial, state(device), api, model, note]
}
