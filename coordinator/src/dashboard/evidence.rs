//! Findings and their screenshots, from the artifact store.

use std::collections::{BTreeMap, BTreeSet};

use axum::{
    extract::{Path, State},
    http::header,
    response::{Html, IntoResponse, Response},
};
use maud::html;
use tandem_proto::v1::{ListFindingsRequest, campaign_service_server::CampaignService};
use tandem_report::page::{Group, Links, viewer};
use tandem_shared::{
    blob::BlobId,
    finding::{Finding, Status},
    result::ShardResult,
    store::{Key, Store, StoreError},
};
use tonic::Request;

use super::{Page, Problem};
use crate::api::Api;

const MAX_FINDINGS: u32 = 200;

/// An attempt's result, or as much of it as has been stored.
async fn result_so_far(
    store: &Store,
    campaign: &str,
    (shard, attempt): (u64, u32),
) -> Result<ShardResult, StoreError> {
    for key in
        [Key::result(campaign, shard, attempt), Key::partial_result(campaign, shard, attempt)]
    {
        match store.load(&key).await {
            Err(StoreError::NotFound(_)) => {}
            loaded => return loaded,
        }
    }
    Ok(ShardResult::default())
}

/// The part of a campaign's page that shows its findings.
pub(super) async fn findings(State(api): State<Api>, Path(id): Path<String>) -> Page {
    let request = ListFindingsRequest {
        campaign_id: id.clone(),
        page_size: MAX_FINDINGS,
        ..Default::default()
    };
    let listed = api.list_findings(Request::new(request)).await?.into_inner();
    let attempts: BTreeSet<_> =
        listed.findings.iter().map(|news| (news.shard, news.attempt)).collect();
    let mut stored = BTreeMap::new();
    for attempt in attempts {
        let found = result_so_far(api.artifacts(), &id, attempt).await?.findings;
        for finding in found.into_iter().filter(|finding| finding.status == Status::Confirmed) {
            // One shard's count would pass for the campaign's.
            stored.entry(finding.id.clone()).or_insert(Finding { occurrences: 0, ..finding });
        }
    }
    let findings = listed.findings.iter().filter_map(|news| stored.get(&news.id)).collect();
    let awaited: Vec<_> =
        listed.findings.iter().filter(|news| !stored.contains_key(&news.id)).collect();
    let links = Links {
        evidence: &|blob| Some(format!("/campaigns/{id}/blobs/{blob}")),
        remote_campaign: Some(&id),
    };
    let part = html! {
        (viewer(&[Group { title: "Confirmed", findings }], &links, None))
        @if !awaited.is_empty() {
            div.card.awaited {
                p.quiet { "Confirmed in a run that has not been stored. The steps follow when it is, or are in the report." }
                ul { @for news in awaited { li { (news.title) } } }
            }
        }
        @if !listed.next_page_token.is_empty() { p.quiet { "More findings are in the report." } }
    };
    Ok(Html(part.into_string()))
}

/// A screenshot or a hierarchy. Whatever is not a picture is served as plain text.
pub(super) async fn blob(
    State(api): State<Api>,
    Path((id, blob)): Path<(String, BlobId)>,
) -> Result<Response, Problem> {
    let bytes = api.artifacts().get(&Key::blob(&id, blob)).await?;
    let kind = match *bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, ..] => "image/jpeg",
        _ => "text/plain; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "private, max-age=86400, immutable"),
    ];
    Ok((headers, bytes).into_response())
}
