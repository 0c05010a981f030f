//! The page of one campaign.

use std::{collections::BTreeSet, time::SystemTime};

use axum::{
    Extension,
    extract::{Path, Query, State},
    http::StatusCode,
};
use maud::{Markup, html};
use serde::Deserialize;
use tandem_proto::v1::{
    Campaign, CampaignState, CancelCampaignRequest, GetCampaignRequest, ListShardsRequest,
    campaign_service_server::CampaignService,
};
use tandem_shared::campaign::{Campaign as Definition, Kind};
use tandem_shared::strategy::Combination;
use tonic::{Request, Status};

use super::{
    Page, Problem,
    campaigns::{bar, name, runs, state},
    frame::{self, Section, pager, seconds, span, time},
    hosts,
    timeline::timeline,
};
use crate::{api::Api, front::tokens::Caller};

const SHARDS_PER_PAGE: u32 = 500;

/// A campaign as it stands, and as it was submitted.
pub(super) async fn get(api: &Api, id: &str) -> Result<(Campaign, Definition), Status> {
    let request = GetCampaignRequest { campaign_id: id.to_owned() };
    let answer = api.get_campaign(Request::new(request)).await?.into_inner();
    let definition = Definition::from_json(&answer.document_json);
    let definition = definition.map_err(|error| Status::internal(error.to_string()))?;
    Ok((answer.campaign.unwrap_or_default(), definition))
}

#[derive(Deserialize)]
pub(super) struct TimelineQuery {
    /// The first shard to draw. Left out: the latest are drawn.
    from: Option<u64>,
}

pub(super) async fn page(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(TimelineQuery { from }): Query<TimelineQuery>,
) -> Page {
    let (campaign, definition) = get(&api, &id).await?;
    let progress = campaign.progress.unwrap_or_default();
    let settled = progress.shards_completed + progress.shards_failed + progress.shards_cancelled;
    let made = settled + progress.shards_running + progress.shards_retrying;
    let latest = made.saturating_sub(SHARDS_PER_PAGE.into());
    let first = from.unwrap_or(latest).min(latest);
    let request = ListShardsRequest {
        campaign_id: id,
        page_size: SHARDS_PER_PAGE,
        page_token: if first == 0 { String::new() } else { first.to_string() },
        include_results: false,
    };
    let shards = api.list_shards(Request::new(request)).await?.into_inner().shards;
    let starting = |index: u64| format!("?from={index}");
    let earlier = (first > 0).then(|| starting(first.saturating_sub(SHARDS_PER_PAGE.into())));
    let later = (first < latest).then(|| starting(first + u64::from(SHARDS_PER_PAGE)));
    let now = SystemTime::now();
    let body = html! {
        (heading(&campaign, &caller))
        @if !campaign.state().is_final() { (hosts::notice(&api).await?) }
        div #overview data-live { (overview(&campaign, now)) }
        (about(&campaign, &definition))
        // The findings are costly to load, so the script fetches them only when they may have changed.
        div #findings data-source={ "/campaigns/" (campaign.id) "/findings" }
            data-version={ (progress.findings) " " (settled) " " (progress.runs_pending) } {}
        section {
            h2 { "Shards by device" }
            div #timeline .card data-live {
                (timeline(&shards, now))
                (pager([("Earlier shards", earlier), ("Later shards", later)]))
            }
        }
    };
    Ok(frame::page(Some(Section::Campaigns), Some(&caller), &name(&campaign), &body))
}

/// The button is in a part of its own, which is not replaced while it is being clicked.
fn heading(campaign: &Campaign, caller: &Caller) -> Markup {
    let (tone, state) = state(campaign);
    let is_active = matches!(campaign.state(), CampaignState::Queued | CampaignState::Running);
    html! {
        section.verdict {
            h1 { (name(campaign)) }
            span #state data-live { span class={ "badge " (tone) } { (state) } }
            code.quiet { (campaign.id) }
            span #actions data-live {
                @if is_active && caller.may_change(&campaign.owner) {
                    button #cancel type="button" data-address={ "/campaigns/" (campaign.id) "/cancel" } { "Cancel" }
                }
            }
        }
    }
}

fn overview(campaign: &Campaign, now: SystemTime) -> Markup {
    let progress = campaign.progress.unwrap_or_default();
    let elapsed =
        time(campaign.start_time).map(|start| span(start, time(campaign.end_time).unwrap_or(now)));
    let figures = [
        ("Findings", progress.findings.to_string()),
        ("Runs", runs(&progress)),
        ("Steps", (progress.steps + progress.steps_running).to_string()),
        ("Shards running", progress.shards_running.to_string()),
        ("Broken attempts", progress.attempts_broken.to_string()),
        ("Time", elapsed.unwrap_or("–".to_owned())),
        ("Device time", seconds(progress.device_seconds)),
    ];
    html! {
        section.verdict { dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } } }
        div.whole { (bar(&progress)) }
        @if let Some(waiting) = &campaign.waiting {
            p.notice {
                b { "Waiting: " } (waiting.detail.trim_start_matches("waiting").trim_start_matches([' ', ','])) "."
                @if let Some(then) = time(waiting.give_up_time) { " It gives up in " (span(now, then)) "." }
            }
        }
        @if !campaign.problems.is_empty() {
            ul.notice { @for problem in &campaign.problems { li { (problem) } } }
        }
    }
}

fn about(campaign: &Campaign, definition: &Definition) -> Markup {
    let selectors: BTreeSet<_> =
        definition.cells().iter().map(|cell| cell.selector.to_string()).collect();
    let strategies: Vec<_> = definition
        .strategies
        .iter()
        .map(|strategy| Combination::label_of(&strategy.to_string()))
        .collect();
    let strategies = match definition.kind {
        Kind::Settings if strategies.is_empty() => "all that can matter".to_owned(),
        _ => strategies.join(", "),
    };
    let facts = [
        ("Kind", campaign.kind.clone()),
        ("Apps", campaign.packages.join(", ")),
        ("Strategies", strategies),
        ("Devices", Vec::from_iter(selectors).join("; ")),
        ("Owner", campaign.owner.clone()),
    ];
    html! {
        div.card.about {
            dl { @for (name, value) in facts { @if !value.is_empty() { div { dt { (name) } dd { (value) } } } } }
            div.command {
                code { "tandem report " (campaign.id) " --coordinator " span.origin { "URL" } }
                button.copy type="button" { "Copy" }
            }
        }
    }
}

pub(super) async fn cancel(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Path(campaign_id): Path<String>,
) -> Result<StatusCode, Problem> {
    let mut request = Request::new(CancelCampaignRequest { campaign_id });
    request.extensions_mut().insert(caller);
    api.cancel_campaign(request).await?;
    Ok(StatusCode::NO_CONTENT)
}
