//! The list of campaigns, and the page of one.

use std::time::SystemTime;

use axum::{
    extract::{Path, Query, State},
    http::StatusCode,
};
use maud::{Markup, html};
use serde::Deserialize;
use tandem_proto::v1::{
    Campaign, CampaignState, CancelCampaignRequest, GetCampaignRequest, ListCampaignsRequest,
    ListShardsRequest, Progress, campaign_service_server::CampaignService,
};
use tonic::Request;

use super::{
    Page, Problem,
    frame::{self, Section, ago, pager, query, span, time},
    timeline::timeline,
};
use crate::api::Api;

const CAMPAIGNS_PER_PAGE: u32 = 50;
const SHARDS_PER_PAGE: u32 = 500;

#[derive(Deserialize)]
pub(super) struct ListQuery {
    #[serde(default)]
    page: String,
}

pub(super) async fn list(
    State(api): State<Api>,
    Query(ListQuery { page }): Query<ListQuery>,
) -> Page {
    let newest = (!page.is_empty()).then(|| "/".to_owned());
    let request = ListCampaignsRequest { page_size: CAMPAIGNS_PER_PAGE, page_token: page };
    let listed = api.list_campaigns(Request::new(request)).await?.into_inner();
    let next = listed.next_page_token;
    let older = (!next.is_empty()).then(|| query(&[("page", &next)]));
    let now = SystemTime::now();
    let body = html! {
        section.verdict { h1 { "Campaigns" } }
        div #campaigns .card.scroll data-live {
            @if listed.campaigns.is_empty() {
                p.quiet { "None yet. Start one with " code { "tandem submit" } "." }
            } @else {
                table {
                    thead { tr {
                        th { "Campaign" } th { "State" } th { "Runs" } th.number { "Steps" }
                        th.number { "Findings" } th.number { "Submitted" }
                    } }
                    tbody { @for campaign in &listed.campaigns { (row(campaign, now)) } }
                }
            }
            (pager([("Newest", newest), ("Older", older)]))
        }
    };
    Ok(frame::page(Some(Section::Campaigns), "Campaigns", &body))
}

fn row(campaign: &Campaign, now: SystemTime) -> Markup {
    let progress = campaign.progress.unwrap_or_default();
    let (tone, state) = state(campaign);
    html! {
        tr {
            th scope="row" {
                a id={ "campaign-" (campaign.id) } href={ "/campaigns/" (campaign.id) } { (name(campaign)) }
                " " code.quiet { (campaign.id) }
                @if let Some(waiting) = &campaign.waiting { div.obstacle { (waiting.detail) } }
            }
            td { span class={ "badge " (tone) } { (state) } }
            td.runs { (bar(&progress)) " " (runs(&progress)) }
            td.number { (progress.steps + progress.steps_running) }
            td.number { @if progress.findings > 0 { b.bad { (progress.findings) } } @else { "0" } }
            td.number.quiet { (ago(campaign.submit_time, now)) }
        }
    }
}

fn name(campaign: &Campaign) -> String {
    if campaign.name.is_empty() { campaign.packages.join(", ") } else { campaign.name.clone() }
}

fn state(campaign: &Campaign) -> (&'static str, &'static str) {
    match campaign.state() {
        CampaignState::Queued | CampaignState::Unspecified => ("quiet", "Queued"),
        CampaignState::Running => ("accent", "Running"),
        CampaignState::Stopping => ("warn", "Stopping"),
        CampaignState::Completed => match campaign.exit_code {
            Some(0) => ("good", "Completed: passed"),
            Some(_) => ("bad", "Completed: failed"),
            None => ("quiet", "Completed"),
        },
        CampaignState::Incomplete => ("warn", "Incomplete"),
        CampaignState::Cancelled => ("warn", "Cancelled"),
        CampaignState::Invalid => ("bad", "Invalid"),
    }
}

fn runs(progress: &Progress) -> String {
    match progress.runs_planned {
        Some(planned) => format!("{} of {planned}", progress.runs_finished),
        None => progress.runs_finished.to_string(),
    }
}

fn bar(progress: &Progress) -> Markup {
    html! {
        @if let Some(planned) = progress.runs_planned {
            progress max=(planned) value=(progress.runs_finished) aria-label="Runs finished" {}
        }
    }
}

#[derive(Deserialize)]
pub(super) struct TimelineQuery {
    /// The first shard to draw. Left out: the latest are drawn.
    from: Option<u64>,
}

pub(super) async fn one(
    State(api): State<Api>,
    Path(id): Path<String>,
    Query(TimelineQuery { from }): Query<TimelineQuery>,
) -> Page {
    let request = GetCampaignRequest { campaign_id: id.clone() };
    let campaign =
        api.get_campaign(Request::new(request)).await?.into_inner().campaign.unwrap_or_default();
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
        div #overview data-live { (overview(&campaign, now)) }
        // The findings are costly to load, so the script fetches them only when their number changes.
        div #findings data-source={ "/campaigns/" (campaign.id) "/findings" } data-version=(progress.findings) {}
        section {
            h2 { "Shards by device" }
            div #timeline .card data-live {
                (timeline(&shards, now))
                (pager([("Earlier shards", earlier), ("Later shards", later)]))
            }
        }
    };
    Ok(frame::page(Some(Section::Campaigns), &name(&campaign), &body))
}

fn overview(campaign: &Campaign, now: SystemTime) -> Markup {
    let progress = campaign.progress.unwrap_or_default();
    let (tone, state) = state(campaign);
    let elapsed =
        time(campaign.start_time).map(|start| span(start, time(campaign.end_time).unwrap_or(now)));
    let figures = [
        ("Findings", progress.findings.to_string()),
        ("Runs", runs(&progress)),
        ("Steps", (progress.steps + progress.steps_running).to_string()),
        ("Shards running", progress.shards_running.to_string()),
        ("Broken attempts", progress.attempts_broken.to_string()),
        ("Time", elapsed.unwrap_or("–".to_owned())),
    ];
    html! {
        section.verdict {
            h1 { (name(campaign)) }
            span #state class={ "badge " (tone) } { (state) }
            code.quiet { (campaign.id) }
            @if matches!(campaign.state(), CampaignState::Queued | CampaignState::Running) {
                button #cancel type="button" data-address={ "/campaigns/" (campaign.id) "/cancel" } { "Cancel" }
            }
            dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        div.whole { (bar(&progress)) }
        @if let Some(waiting) = &campaign.waiting { p.notice { b { "Waiting: " } (waiting.detail) } }
        @if !campaign.problems.is_empty() {
            ul.notice { @for problem in &campaign.problems { li { (problem) } } }
        }
    }
}

pub(super) async fn cancel(
    State(api): State<Api>,
    Path(campaign_id): Path<String>,
) -> Result<StatusCode, Problem> {
    api.cancel_campaign(Request::new(CancelCampaignRequest { campaign_id })).await?;
    Ok(StatusCode::NO_CONTENT)
}
