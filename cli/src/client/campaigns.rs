//! Submits, follows and cancels campaigns.

use anyhow::Context;
use serde_json::{Value, json};
use tandem_proto::{
    connect::{self, Channel},
    v1::{self, campaign_service_client::CampaignServiceClient},
};
use tandem_shared::campaign::Campaign;

use super::{Client, LARGEST_MESSAGE, TRANSFER_DEADLINE, refusal};
use crate::progress::Progress;

const NO_CAMPAIGN: &str = "the coordinator's answer has no campaign";

pub(super) fn service(channel: Channel) -> CampaignServiceClient<Channel> {
    CampaignServiceClient::new(channel).max_decoding_message_size(LARGEST_MESSAGE)
}

impl Client {
    /// Uploads the campaign's files and submits it. Says too whether that made a new campaign.
    #[tracing::instrument(name = "submit", skip_all)]
    pub async fn submit(
        &self,
        campaign: Campaign,
        request_key: Option<String>,
    ) -> anyhow::Result<(v1::Campaign, bool)> {
        let ours = request_key.is_none();
        // With a key, a repeated call cannot make a second campaign.
        let request_key = request_key.unwrap_or_else(|| format!("{:032x}", rand::random::<u128>()));
        let submit = async || {
            let mut campaign = campaign.clone();
            for file in campaign.files_mut() {
                if let Some(path) = file.path() {
                    *file = self.upload(path).await?;
                }
            }
            let document = serde_json::to_string(&campaign)?;
            let request = v1::SubmitCampaignRequest { document, request_key: request_key.clone() };
            let call = async |to| service(to).submit_campaign(request.clone()).await;
            anyhow::Ok(self.farm.retry(self.patience, TRANSFER_DEADLINE, &call).await)
        };
        let answer = match submit().await? {
            // A file was freed between its upload and now.
            Err(status) if status.code() == tonic::Code::FailedPrecondition => submit().await?,
            answer => answer,
        };
        let answer = answer.map_err(refusal)?.into_inner();
        Ok((answer.campaign.context(NO_CAMPAIGN)?, answer.created || ours))
    }

    /// Shows a campaign's progress until it has ended, through any change of coordinator.
    pub async fn watch(&self, id: &str) -> anyhow::Result<()> {
        let mut progress = Progress::new();
        let mut request =
            v1::WatchCampaignRequest { campaign_id: id.to_owned(), resume_token: String::new() };
        loop {
            let open = async |to, it| {
                let mut updates = service(to).watch_campaign(it).await?.into_inner();
                let first = updates.message().await?;
                let first = first.ok_or_else(|| tonic::Status::unavailable("the watch ended"))?;
                Ok(tonic::Response::new((first, updates)))
            };
            let (mut update, mut updates) = self.call(request.clone(), open).await?;
            loop {
                let campaign = update.campaign.context(NO_CAMPAIGN)?;
                progress.show(&campaign, &update.findings);
                if campaign.state().is_final() {
                    return Ok(());
                }
                request.resume_token = update.resume_token;
                update = match updates.message().await {
                    Ok(Some(update)) => update,
                    // The token file may hold a new token by now.
                    Err(status) if status.code() == tonic::Code::Unauthenticated => break,
                    Err(status) if !connect::is_transient(&status) => return Err(refusal(status)),
                    _ => break,
                };
            }
            self.farm.move_on().await;
            tokio::time::sleep(connect::pause_after(1)).await;
        }
    }

    /// Asks for a campaign to stop.
    pub async fn cancel(&self, id: &str) -> anyhow::Result<v1::Campaign> {
        let request = v1::CancelCampaignRequest { campaign_id: id.to_owned() };
        let answer =
            self.call(request, async |to, it| service(to).cancel_campaign(it).await).await?;
        answer.campaign.context(NO_CAMPAIGN)
    }

    /// Forgets a campaign that has ended.
    pub async fn delete(&self, id: &str) -> anyhow::Result<()> {
        let request = v1::DeleteCampaignRequest { campaign_id: id.to_owned() };
        self.call(request, async |to, it| service(to).delete_campaign(it).await).await.map(drop)
    }

    /// The newest campaigns.
    pub async fn list(&self, most: usize) -> anyhow::Result<Vec<v1::Campaign>> {
        let (mut campaigns, mut page_token) = (Vec::new(), String::new());
        while campaigns.len() < most {
            let page_size = (most - campaigns.len()).min(1000) as u32;
            let request = v1::ListCampaignsRequest { page_size, page_token };
            let page =
                self.call(request, async |to, it| service(to).list_campaigns(it).await).await?;
            campaigns.extend(page.campaigns);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                break;
            }
        }
        Ok(campaigns)
    }

    /// A campaign as it stands, and as it was submitted.
    pub(super) async fn get(&self, id: &str) -> anyhow::Result<(v1::Campaign, Campaign)> {
        let request = v1::GetCampaignRequest { campaign_id: id.to_owned() };
        let answer = self.call(request, async |to, it| service(to).get_campaign(it).await).await?;
        let definition = serde_json::from_str(&answer.document_json)
            .context("this release cannot read the campaign; upgrade Tandem")?;
        Ok((answer.campaign.context(NO_CAMPAIGN)?, definition))
    }
}

/// Such as `running`.
pub fn state_name(campaign: &v1::Campaign) -> String {
    campaign.state().as_str_name().trim_start_matches("CAMPAIGN_STATE_").to_lowercase()
}

/// A campaign as commands print it with `--json`.
pub fn describe(campaign: &v1::Campaign) -> Value {
    let progress = campaign.progress.unwrap_or_default();
    json!({
        "id": campaign.id,
        "name": campaign.name,
        "owner": Some(&campaign.owner).filter(|owner| !owner.is_empty()),
        "kind": campaign.kind,
        "packages": campaign.packages,
        "state": state_name(campaign),
        "exit_code": campaign.exit_code,
        "waiting": campaign.waiting.as_ref().map(|waiting| &waiting.detail),
        "problems": campaign.problems,
        "runs_planned": progress.runs_planned,
        "runs_finished": progress.runs_finished,
        "steps": progress.steps,
        "findings": progress.findings,
        "device_seconds": progress.device_seconds,
        "submitted": campaign.submit_time.map(|time| time.to_string()),
        "ended": campaign.end_time.map(|time| time.to_string()),
    })
}
