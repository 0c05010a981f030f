//! Submitting, following and reading campaigns.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use futures::{
    FutureExt, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tandem_proto::v1::{self, campaign_service_server::CampaignService};
use tandem_shared::{
    store::{Key, StoreError},
    telemetry,
};
use tonic::{Request, Response, Status};
use tracing::Instrument;

use super::{
    Api, PAGE_BYTES, bad_token, caller, cut_page, outgoing, page_size, store_status, token_number,
};
use crate::{
    results::is_result_of,
    scheduler::{message::Refusal, view::CampaignView},
    state::load,
};

/// A watch sends at most one message in this time, however busy its campaign is.
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
const MAX_INLINE_RESULT: usize = 2 << 20;
const RESULTS_AT_ONCE: usize = 16;
/// The length of a W3C `traceparent`.
const TRACEPARENT_BYTES: usize = 55;

impl Api {
    pub(super) async fn view(&self, id: &str) -> Result<CampaignView, Status> {
        let id = id.to_owned();
        self.ask(move |scheduler, now| scheduler.campaign(&id, now)).await
    }

    async fn findings(&self, id: &str, positions: Range<u32>) -> Result<Vec<v1::Finding>, Status> {
        let findings = load::findings(&*self.leader()?.term, id, positions).await?;
        Ok(findings.into_iter().map(outgoing::finding).collect())
    }

    /// Waits until a campaign differs from `last`, and adds the findings after the first `seen`.
    async fn next_change(
        &self,
        id: &str,
        last: Option<&v1::Campaign>,
        seen: u32,
    ) -> Result<(v1::Campaign, Vec<v1::Finding>), Status> {
        loop {
            if last.is_some() {
                tokio::time::sleep(WATCH_INTERVAL).await;
            }
            let view = self.view(id).await?;
            let confirmed = view.tally.findings;
            if seen > confirmed {
                return Err(bad_token());
            }
            let campaign = outgoing::campaign(view);
            if last != Some(&campaign) {
                return Ok((campaign, self.findings(id, seen..confirmed).await?));
            }
        }
    }

    /// Fills in results until the page is full, and drops the shards that are left without.
    async fn with_results(&self, shards: Vec<v1::Shard>) -> Result<Vec<v1::Shard>, Status> {
        let fill = |mut shard: v1::Shard| async move {
            if let Ok(key) = shard.result_key.parse::<Key>() {
                // One result that is lost must not hide the others.
                let result = match self.artifacts().get(&key).await {
                    Err(StoreError::NotFound(_)) => return Ok(shard),
                    other => other.map_err(store_status)?,
                };
                if result.len() <= MAX_INLINE_RESULT && is_result_of(&shard, &result) {
                    shard.result_json = String::from_utf8(result.into()).unwrap_or_default();
                }
            }
            Ok::<_, Status>(shard)
        };
        let mut filled = stream::iter(shards).map(fill).buffered(RESULTS_AT_ONCE).boxed();
        let (mut page, mut bytes) = (Vec::new(), 0);
        while bytes <= PAGE_BYTES
            && let Some(shard) = filled.try_next().await?
        {
            bytes += shard.encoded_len();
            page.push(shard);
        }
        Ok(page)
    }
}

#[tonic::async_trait]
impl CampaignService for Api {
    type WatchCampaignStream = BoxStream<'static, Result<v1::WatchCampaignResponse, Status>>;

    async fn submit_campaign(
        &self,
        request: Request<v1::SubmitCampaignRequest>,
    ) -> Result<Response<v1::SubmitCampaignResponse>, Status> {
        let given = request.metadata().get(telemetry::TRACEPARENT).and_then(|id| id.to_str().ok());
        let given = given.filter(|id| id.len() == TRACEPARENT_BYTES).unwrap_or_default();
        let span = tracing::info_span!(parent: None, "submit_campaign");
        telemetry::continue_trace(&span, given);
        // A coordinator that exports no spans must still not break the trace.
        let own = Some(telemetry::traceparent(&span)).filter(|own| !own.is_empty());
        let traceparent = own.unwrap_or_else(|| given.to_owned());
        let owner = caller(&request)?.name;
        let submitted = self.submit(request.into_inner(), owner, traceparent).instrument(span);
        let (view, created) = submitted.boxed().await?;
        let campaign = Some(outgoing::campaign(view));
        Ok(Response::new(v1::SubmitCampaignResponse { campaign, created }))
    }

    async fn get_campaign(
        &self,
        request: Request<v1::GetCampaignRequest>,
    ) -> Result<Response<v1::GetCampaignResponse>, Status> {
        let id = request.into_inner().campaign_id;
        let campaign = Some(outgoing::campaign(self.view(&id).await?));
        let document = load::document(&*self.leader()?.term, &id).await?;
        let document_json = document.ok_or(Refusal::NoCampaign(id))?.json.to_string();
        Ok(Response::new(v1::GetCampaignResponse { campaign, document_json }))
    }

    async fn list_campaigns(
        &self,
        request: Request<v1::ListCampaignsRequest>,
    ) -> Result<Response<v1::ListCampaignsResponse>, Status> {
        let request = request.into_inner();
        let before = token_number(&request.page_token)?.unwrap_or(u64::MAX);
        let size = page_size(request.page_size);
        let views = self.ask(move |scheduler, now| {
            Ok(scheduler.campaigns(before, now).take(size + 1).collect::<Vec<_>>())
        });
        let views = views.await?.into_iter();
        let (numbers, mut campaigns): (Vec<_>, Vec<_>) =
            views.map(|view| (view.header.number, outgoing::campaign(view))).unzip();
        let next_page_token = cut_page(&mut campaigns, size, |last, _| numbers[last].to_string());
        Ok(Response::new(v1::ListCampaignsResponse { campaigns, next_page_token }))
    }

    async fn watch_campaign(
        &self,
        request: Request<v1::WatchCampaignRequest>,
    ) -> Result<Response<Self::WatchCampaignStream>, Status> {
        let v1::WatchCampaignRequest { campaign_id, resume_token } = request.into_inner();
        let seen = token_number(&resume_token)?.unwrap_or(0);
        self.view(&campaign_id).await?;
        let start = (self.clone(), campaign_id, None::<v1::Campaign>, seen);
        let changes = stream::try_unfold(start, |(api, id, last, seen)| async move {
            if last.as_ref().is_some_and(|last| last.state().is_final()) {
                return Ok(None);
            }
            let (campaign, findings) = api.next_change(&id, last.as_ref(), seen).await?;
            let (campaign, seen) = (Some(campaign), seen + findings.len() as u32);
            let resume_token = seen.to_string();
            let message =
                v1::WatchCampaignResponse { campaign: campaign.clone(), findings, resume_token };
            Ok(Some((message, (api, id, campaign, seen))))
        });
        Ok(Response::new(changes.boxed()))
    }

    async fn cancel_campaign(
        &self,
        request: Request<v1::CancelCampaignRequest>,
    ) -> Result<Response<v1::CancelCampaignResponse>, Status> {
        let (caller, id) = (caller(&request)?, request.into_inner().campaign_id);
        let view = self.ask(move |scheduler, now| {
            scheduler.check_owner(&id, |owner| caller.may_change(owner))?;
            if scheduler.cancel(&id, now)? {
                scheduler.audit(&caller.name, "cancel", &id);
            }
            scheduler.campaign(&id, now)
        });
        let campaign = Some(outgoing::campaign(view.await?));
        Ok(Response::new(v1::CancelCampaignResponse { campaign }))
    }

    async fn delete_campaign(
        &self,
        request: Request<v1::DeleteCampaignRequest>,
    ) -> Result<Response<v1::DeleteCampaignResponse>, Status> {
        let (caller, id) = (caller(&request)?, request.into_inner().campaign_id);
        let leader = self.leader()?;
        let deleted = leader.ask(move |scheduler, now| {
            scheduler.check_owner(&id, |owner| caller.may_change(owner))?;
            scheduler.delete(&id, now).map(|()| scheduler.audit(&caller.name, "delete", &id))
        });
        deleted.await??;
        leader.trash_waiting.notify_one();
        Ok(Response::new(v1::DeleteCampaignResponse {}))
    }

    async fn list_shards(
        &self,
        request: Request<v1::ListShardsRequest>,
    ) -> Result<Response<v1::ListShardsResponse>, Status> {
        let request = request.into_inner();
        let first: u64 = token_number(&request.page_token)?.unwrap_or(0);
        let (id, size) = (request.campaign_id.clone(), page_size(request.page_size));
        let asked = self.ask(move |scheduler, now| {
            let made = scheduler.campaign(&id, now)?.shards_made;
            let indexes = first..made.min(first.saturating_add(size as u64));
            Ok((scheduler.open_shards(&id, &indexes), indexes, made))
        });
        let ((open, indexes, made), id) = (asked.await?, request.campaign_id);
        // Read second, so that a shard that settles meanwhile is seen twice rather than missed.
        let settled = load::shards(&*self.leader()?.term, &id, &indexes).await?;
        let by_index: BTreeMap<_, _> =
            open.into_iter().chain(settled).map(|shard| (shard.index, shard)).collect();
        if by_index.len() < indexes.count() {
            return Err(Refusal::NoCampaign(id).into());
        }
        let mut shards = by_index.into_values().map(|shard| outgoing::shard(&id, shard)).collect();
        if request.include_results {
            shards = self.with_results(shards).await?;
        }
        cut_page(&mut shards, size, |_, _| String::new());
        let next = shards.last().map(|last| last.index + 1).filter(|next| *next < made);
        let next_page_token = next.map(|next| next.to_string()).unwrap_or_default();
        Ok(Response::new(v1::ListShardsResponse { shards, next_page_token }))
    }

    async fn list_findings(
        &self,
        request: Request<v1::ListFindingsRequest>,
    ) -> Result<Response<v1::ListFindingsResponse>, Status> {
        let request = request.into_inner();
        let first: u32 = token_number(&request.page_token)?.unwrap_or(0);
        let confirmed = self.view(&request.campaign_id).await?.tally.findings;
        let end = confirmed.min(first.saturating_add(page_size(request.page_size) as u32));
        let findings = self.findings(&request.campaign_id, first..end).await?;
        let next_page_token = if end < confirmed { end.to_string() } else { String::new() };
        Ok(Response::new(v1::ListFindingsResponse { findings, next_page_token }))
    }
}
