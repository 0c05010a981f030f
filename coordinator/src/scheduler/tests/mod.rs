//! The scheduler on a virtual clock: scripted scenarios, and random histories of faults.

mod blame;
mod ledger;
mod owners;
mod placement;
mod recovery;
mod rig;
mod simulation;

use tandem_shared::{blob::BlobId, campaign::Campaign, device::DeviceInfo};

use super::{
    Plan,
    record::{Document, Header, RequestKey},
};

fn device(serial: &str, api: u32) -> DeviceInfo {
    DeviceInfo { serial: serial.into(), api, ..DeviceInfo::default() }
}

/// A campaign of one app, unless `toml` names others.
fn campaign(toml: &str) -> Campaign {
    let app = if toml.contains("apps") { "" } else { "app.package = 'org.example'\n" };
    let campaign = Campaign::from_toml(&format!("{app}{toml}")).unwrap();
    campaign.check().unwrap();
    campaign
}

fn submission(id: &str, key: &str, campaign: &Campaign) -> (Header, Document, Plan) {
    let json = serde_json::to_string(campaign).unwrap();
    let request = Some(RequestKey { key: key.into(), digest: BlobId::of(json.as_bytes()) });
    let header = Header { id: id.into(), request, ..Header::default() };
    (header, Document { json: json.into() }, Plan::of(campaign))
}
