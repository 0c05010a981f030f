//! The list of campaigns.

use std::time::SystemTime;

use axum::{
    Extension,
    extract::{Query, State},
};
use maud::{Markup, html};
use serde::Deserialize;
use tandem_proto::v1::{
    Campaign, CampaignState, ListCampaignsRequest, Progress,
    campaign_service_server::CampaignService,
};
use tonic::Request;

use super::{
    Page,
    frame::{self, Section, ago, pager, query},
    hosts,
};
use crate::{api::Api, front::tokens::Caller};

const CAMPAIGNS_PER_PAGE: u32 = 50;

#[derive(Deserialize)]
pub(super) struct ListQuery {
    #[serde(default)]
    page: String,
}

pub(super) async fn list(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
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
        (hosts::notice(&api).await?)
        div #campaigns .card.scroll data-live {
            @if listed.campaigns.is_empty() {
                p.quiet { "None yet. Start one with " code { "tandem submit" } "." }
            } @else {
                table {
                    thead { tr {
                        th { "Campaign" } th { "Owner" } th { "State" } th { "Runs" } th.number { "Steps" }
                        th.number { "Findings" } th.number { "Submitted" }
                    } }
                    tbody { @for campaign in &listed.campaigns { (row(campaign, now)) } }
                }
            }
            (pager([("Newest", newest), ("Older", older)]))
        }
    };
    Ok(frame::page(Some(Section::Campaigns), Some(&caller), "Campaigns", &body))
}

fn row(campaign: &Campaign, now: SystemTime) -> Markup {
    let progress = campaign.progress.unwrap_or_default();
    let (tone, state) = state(campaign);
    html! {
        tr {
            th.name scope="row" {
                a id={ "campaign-" (campaign.id) } href={ "/campaigns/" (campaign.id) } { (name(campaign)) }
                " " code.quiet { (campaign.id) }
                @if let Some(waiting) = &campaign.waiting { div.obstacle { (waiting.detail) } }
            }
            td { (campaign.owner) }
            td { span class={ "badge " (tone) } { (state) } }
            td.runs { (bar(&progress)) " " (runs(&progress)) }
            td.number { (progress.steps + progress.steps_running) }
            td.number { @if progress.findings > 0 { b.bad { (progress.findings) } } @else { "0" } }
            td.number.quiet { (ago(campaign.submit_time, now)) }
        }
    }
}

pub(super) fn name(campaign: &Campaign) -> String {
    if campaign.name.is_empty() { campaign.packages.join(", ") } else { campaign.name.clone() }
}

pub(super) fn state(campaign: &Campaign) -> (&'static str, &'static str) {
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

pub(super) fn runs(progress: &Progress) -> String {
    let finished = progress.runs_finished + progress.runs_pending;
    match progress.runs_planned {
        Some(planned) => format!("{finished} of {planned}"),
        None => finished.to_string(),
    }
}

pub(super) fn bar(progress: &Progress) -> Markup {
    html! {
        @if let Some(planned) = progress.runs_planned {
            progress max=(planned) value=(progress.runs_finished + progress.runs_pending) aria-label="Runs finished" {}
        }
    }
}
