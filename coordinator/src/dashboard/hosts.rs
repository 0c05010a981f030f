//! The list of hosts, and what every page says when some are missing.

use std::time::SystemTime;

use axum::{
    Extension,
    extract::{Query, State},
};
use maud::{Markup, html};
use serde::Deserialize;
use tandem_proto::v1::{Agent, AgentState, ListAgentsRequest, farm_service_server::FarmService};
use tonic::{Request, Status};

use super::{
    Page,
    frame::{self, Section, ago, pager, query},
};
use crate::{api::Api, front::tokens::Caller};

const HOSTS_PER_PAGE: u32 = 200;

#[derive(Deserialize)]
pub(super) struct HostsQuery {
    #[serde(default)]
    page: String,
}

pub(super) async fn page(
    State(api): State<Api>,
    Extension(caller): Extension<Caller>,
    Query(HostsQuery { page }): Query<HostsQuery>,
) -> Page {
    let first = (!page.is_empty()).then(|| "/hosts".to_owned());
    let request = ListAgentsRequest { page_size: HOSTS_PER_PAGE, page_token: page };
    let listed = api.list_agents(Request::new(request)).await?.into_inner();
    let next =
        (!listed.next_page_token.is_empty()).then(|| query(&[("page", &listed.next_page_token)]));
    let now = SystemTime::now();
    let body = html! {
        section.verdict { h1 { "Hosts" } }
        div #hosts .card.scroll data-live {
            @if listed.agents.is_empty() {
                p.quiet { "None yet. Add one with " code { "tandem agent" } "." }
            } @else {
                table {
                    thead { tr {
                        th { "Host" } th { "State" } th { "Version" } th.number { "Devices" }
                        th.number { "Shards running" } th.number { "Last heard from" }
                    } }
                    tbody { @for agent in &listed.agents { (host(agent, now)) } }
                }
            }
            @if listed.agents.iter().any(|agent| agent.state() == AgentState::Lost) {
                p.quiet { "A lost host stays here for a week, or until " code { "tandem agents --forget NAME" } "." }
            }
            (pager([("First", first), ("Next", next)]))
        }
    };
    Ok(frame::page(Some(Section::Hosts), Some(&caller), "Hosts", &body))
}

fn host(agent: &Agent, now: SystemTime) -> Markup {
    let (tone, state) = match agent.state() {
        AgentState::Connected | AgentState::Unspecified => ("good", "connected"),
        AgentState::Silent => ("warn", "silent"),
        AgentState::Lost => ("bad", "lost"),
        AgentState::Stopped => ("quiet", "stopped"),
    };
    html! {
        tr {
            th.name scope="row" {
                a id={ "host-" (agent.name) } href={ "/devices" (query(&[("host", &agent.name)])) } { (agent.name) }
                @if !agent.reason.is_empty() { div.obstacle { (agent.reason) } }
            }
            td {
                span class={ "badge " (tone) } { (state) }
                @if agent.draining { " " span.badge.warn { "takes no work" } }
            }
            td { (agent.version) }
            td.number { (agent.devices) }
            td.number { (agent.attempts) }
            td.number.quiet { (ago(agent.last_seen_time, now)) }
        }
    }
}

/// A warning if hosts are lost or there is none, since no other figure would show it.
pub(super) async fn notice(api: &Api) -> Result<Markup, Status> {
    let census = api.ask(|scheduler, now| Ok(scheduler.census(now))).await?;
    Ok(html! {
        div #missing-hosts data-live {
            @if census.agents_down > 0 {
                p.notice { a href="/hosts" { "Lost hosts: " (census.agents_down) } }
            }
            @if census.agents == 0 {
                p.notice { "No host is connected, so no campaign can run. Add one with " code { "tandem agent" } "." }
            }
        }
    })
}
