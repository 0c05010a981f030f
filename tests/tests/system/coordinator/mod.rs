//! The coordinator through its API, with agents that are played by hand.

mod artifacts;
mod campaigns;
mod certificates;
mod etcd;
mod load;
mod pki;
mod scripted;
mod security;
mod settings;

use anyhow::{Context, Result};
use tandem_proto::v1::{
    self, artifact_service_client::ArtifactServiceClient,
    campaign_service_client::CampaignServiceClient, farm_service_client::FarmServiceClient,
};
use tandem_tests::{Farm, PATIENCE};
use tonic::{Code, Status, transport::Channel};

/// One coordinator's services, as any generated client sees them.
#[derive(Clone)]
struct Api(Channel);

impl Api {
    async fn at(farm: &Farm, coordinator: usize) -> Result<Self> {
        let url = format!("http://127.0.0.1:{}", farm.coordinators[coordinator].port);
        Ok(Self(Channel::from_shared(url)?.timeout(PATIENCE).connect().await?))
    }

    fn campaigns(&self) -> CampaignServiceClient<Channel> {
        CampaignServiceClient::new(self.0.clone())
    }

    fn artifacts(&self) -> ArtifactServiceClient<Channel> {
        ArtifactServiceClient::new(self.0.clone())
    }

    fn farm(&self) -> FarmServiceClient<Channel> {
        FarmServiceClient::new(self.0.clone())
    }

    async fn try_submit(&self, document: &str, key: &str) -> Result<v1::Campaign, Status> {
        let request =
            v1::SubmitCampaignRequest { document: document.into(), request_key: key.into() };
        Ok(self
            .campaigns()
            .submit_campaign(request)
            .await?
            .into_inner()
            .campaign
            .unwrap_or_default())
    }

    /// Submits a campaign for an installed app, and gives its id.
    async fn submit(&self, toml: &str) -> Result<String> {
        Ok(self.try_submit(&format!("app.package = 'org.example'\n{toml}"), "").await?.id)
    }

    async fn get(&self, id: &str) -> Result<v1::GetCampaignResponse, Status> {
        let request = v1::GetCampaignRequest { campaign_id: id.into() };
        Ok(self.campaigns().get_campaign(request).await?.into_inner())
    }

    async fn cancel(&self, id: &str) -> Result<v1::CampaignState> {
        let request = v1::CancelCampaignRequest { campaign_id: id.into() };
        let answer = self.campaigns().cancel_campaign(request).await?.into_inner();
        Ok(answer.campaign.context("no campaign")?.state())
    }

    async fn delete(&self, id: &str) -> Result<(), Status> {
        let request = v1::DeleteCampaignRequest { campaign_id: id.into() };
        self.campaigns().delete_campaign(request).await.map(drop)
    }

    async fn upload(&self, bytes: &[u8]) -> Result<String> {
        let piece = |piece: &[u8]| v1::UploadFileRequest { data: piece.to_vec().into() };
        let pieces: Vec<_> = bytes.chunks(tandem_proto::CHUNK_BYTES).map(piece).collect();
        Ok(self.artifacts().upload_file(tokio_stream::iter(pieces)).await?.into_inner().file)
    }

    /// Writes artifacts from pieces, each a key, a size and some bytes.
    async fn write(&self, pieces: &[(&str, usize, &str)]) -> Result<(), Status> {
        let piece = |(key, size, data): &(&str, usize, &str)| v1::WriteArtifactsRequest {
            key: key.to_string(),
            size: *size as u64,
            data: data.to_string().into(),
        };
        let pieces: Vec<_> = pieces.iter().map(piece).collect();
        self.artifacts().write_artifacts(tokio_stream::iter(pieces)).await.map(drop)
    }

    async fn read(&self, key: &str) -> Result<Vec<u8>, Status> {
        let request = v1::ReadArtifactRequest { key: key.into(), offset: 0 };
        let mut pieces = self.artifacts().read_artifact(request).await?.into_inner();
        let mut bytes = Vec::new();
        while let Some(piece) = pieces.message().await? {
            bytes.extend(piece.data);
        }
        Ok(bytes)
    }
}

fn code<T>(outcome: Result<T, Status>) -> Code {
    outcome.map_or_else(|status| status.code(), |_| Code::Ok)
}

/// Asks `probe` until it says yes.
async fn eventually(what: &str, mut probe: impl AsyncFnMut() -> bool) -> Result<()> {
    let asking = async {
        while !probe().await {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(PATIENCE, asking).await.with_context(|| format!("waiting for {what}"))
}
