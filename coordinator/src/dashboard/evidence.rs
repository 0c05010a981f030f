//! Findings and their screenshots, from the artifact store.

use std::{collections::BTreeSet, time::Duration};

use axum::{
    extract::{Path, State},
    http::header,
    response::{Html, IntoResponse, Response},
};
use futures::{StreamExt, TryStreamExt, stream};
use maud::html;
use tandem_proto::v1::{
    AttemptState, Finding, ListFindingsRequest, ListShardsRequest, Shard,
    campaign_service_server::CampaignService,
};
use tandem_report::{
    Ending, Fold,
    page::{Group, Links, viewer},
};
use tandem_shared::{blob::BlobId, store::Key};
use tonic::{Request, Status};

use super::{Page, Problem, campaign};
use crate::{api::Api, results::Gathered};

const MAX_FINDINGS: u32 = 200;
/// How many of a campaign's first shards are searched for the shortest steps of its findings.
const SEARCHED_SHARDS: u32 = 1000;
const RESULTS_AT_ONCE: usize = 16;

/// Those of the first shards that may hold findings, and the later ones that first confirmed any.
async fn shards_to_read(api: &Api, id: &str, findings: &[Finding]) -> Result<Vec<Shard>, Status> {
    let page = async |first: u64, page_size| {
        let (campaign_id, page_token) = (id.to_owned(), first.to_string());
        let request =
            ListShardsRequest { campaign_id, page_size, page_token, include_results: false };
        api.list_shards(Request::new(request)).await.map(|answer| answer.into_inner().shards)
    };
    let mut shards =
        if findings.is_empty() { Vec::new() } else { page(0, SEARCHED_SHARDS).await? };
    let later = findings.iter().map(|it| it.shard).filter(|index| *index >= shards.len() as u64);
    for index in later.collect::<BTreeSet<_>>() {
        shards.extend(page(index, 1).await?);
    }
    shards.retain(|shard| {
        !shard.occurrences.is_empty()
            || shard.attempts.iter().any(|attempt| attempt.state() != AttemptState::Accepted)
    });
    Ok(shards)
}

/// The part of a campaign's page that shows its findings, as its report would now.
pub(super) async fn findings(State(api): State<Api>, Path(id): Path<String>) -> Page {
    let request = ListFindingsRequest {
        campaign_id: id.clone(),
        page_size: MAX_FINDINGS,
        ..Default::default()
    };
    let listed = api.list_findings(Request::new(request)).await?.into_inner();
    let (campaign, definition) = campaign::get(&api, &id).await?;
    let mut fold = Fold::new(&id, definition);
    let shards = shards_to_read(&api, &id, &listed.findings).await?;
    let gather = |shard| Gathered::from_store(&id, shard, api.artifacts());
    let mut gathered = stream::iter(shards).map(gather).buffered(RESULTS_AT_ONCE).boxed();
    while let Some(shard) = gathered.try_next().await? {
        shard.add_to(&mut fold);
    }
    let mut report = fold.finish(Ending::Running, Duration::ZERO);
    let progress = campaign.progress.unwrap_or_default();
    let is_whole = listed.next_page_token.is_empty()
        && progress.shards_completed + progress.shards_failed + progress.shards_cancelled
            < SEARCHED_SHARDS.into();
    if !is_whole {
        // The count of some shards would pass for the campaign's.
        report.findings.iter_mut().for_each(|finding| finding.occurrences = 0);
    }
    let unread: Vec<_> =
        listed.findings.iter().filter(|news| report.finding(&news.id).is_none()).collect();
    let links = Links {
        evidence: &|blob| Some(format!("/campaigns/{id}/blobs/{blob}")),
        remote_campaign: Some(&id),
    };
    let confirmed = Group { title: "Confirmed", findings: report.findings.iter().collect() };
    let part = html! {
        (viewer(&[confirmed], &links, Some(&report)))
        @if !unread.is_empty() {
            div.card.unread {
                p.quiet { "These were confirmed, but their results are not in the artifact store or are damaged." }
                ul { @for news in unread { li { (news.title) } } }
            }
        }
        @if !is_whole { p.quiet { "The report may have more findings, and shorter steps." } }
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
