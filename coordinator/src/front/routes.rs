//! What is served at which path.

use std::{sync::Arc, time::Duration};

use axum::{
    Router, middleware,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, StatusCode, header};
use tandem_proto::v1::{
    agent_service_server::AgentServiceServer, artifact_service_server::ArtifactServiceServer,
    campaign_service_server::CampaignServiceServer, farm_service_server::FarmServiceServer,
};
use tokio::sync::watch;
use tonic::{Status, service::Routes};
use tonic_health::{
    ServingStatus,
    pb::health_server::HealthServer,
    server::{HealthReporter, HealthService},
};
use tonic_reflection::server::Builder;

use super::{
    access::{self, Access},
    forward, is_grpc, refuse,
};
use crate::{api::Api, dashboard, leader::election::Role, metrics::Metrics};

/// An attempt's end must always fit, or its agent would send it for ever.
const MAX_AGENT_MESSAGE: usize = 32 << 20;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const CENSUS_DEADLINE: Duration = Duration::from_secs(2);

/// Health and metrics, which each coordinator answers for itself.
pub(crate) fn probes(api: Api, metrics: Arc<Metrics>, health: HealthReporter) -> Router {
    let page = || async move {
        let census = api.ask(|scheduler, now| Ok(scheduler.census(now)));
        let census = tokio::time::timeout(CENSUS_DEADLINE, census).await.ok().and_then(Result::ok);
        let page = metrics
            .render(api.leader().is_ok(), census)
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR);
        page.map(|page| ([(header::CONTENT_TYPE, OPEN_METRICS)], page))
    };
    let health = HealthServer::new(HealthService::from_health_reporter(health));
    let pages = Router::new().route("/metrics", get(page)).fallback(nothing_here);
    Routes::from(pages).add_service(health).into_axum_router()
}

async fn nothing_here(headers: HeaderMap) -> Response {
    if is_grpc(&headers) {
        return refuse(true, Status::unimplemented("this address has no such service"));
    }
    (StatusCode::NOT_FOUND, "there is no such page").into_response()
}

/// What an address with TLS answers to a caller that uses none.
pub fn needs_tls() -> Router {
    Router::new().fallback(async |headers: HeaderMap| {
        let status =
            Status::failed_precondition("this farm uses TLS; use https:// and give --tls-ca");
        refuse(is_grpc(&headers), status)
    })
}

/// Everything that the main address serves.
pub fn all(
    api: Api,
    probes: Router,
    role: watch::Receiver<Role>,
    access: Access,
) -> Result<Router, tonic_reflection::server::Error> {
    let pages = dashboard::routes(api.clone());
    let agents = AgentServiceServer::new(api.clone()).max_decoding_message_size(MAX_AGENT_MESSAGE);
    let on_the_leader = Routes::from(pages)
        .add_service(agents)
        .add_service(CampaignServiceServer::new(api.clone()))
        .add_service(FarmServiceServer::new(api.clone()))
        .into_axum_router()
        .route_layer(middleware::from_fn_with_state(role, forward::to_leader));
    let reflection = || {
        Builder::configure()
            .register_encoded_file_descriptor_set(tandem_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    Ok(Routes::from(probes.merge(on_the_leader))
        .add_service(ArtifactServiceServer::new(api))
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?)
        .into_axum_router()
        .layer(middleware::from_fn_with_state(Arc::new(access), access::guard)))
}

/// This coordinator is ready while it knows a leader, once it has reached the artifact store.
/// `liveness` is healthy while the process answers.
pub(crate) async fn report_health(
    health: HealthReporter,
    mut role: watch::Receiver<Role>,
    mut has_reached_store: watch::Receiver<bool>,
) {
    use tandem_proto::v1::{
        agent_service_server as agent, artifact_service_server as artifact,
        campaign_service_server as campaign, farm_service_server as farm,
    };
    for name in ["liveness", artifact::SERVICE_NAME] {
        health.set_service_status(name, ServingStatus::Serving).await;
    }
    loop {
        let knows_leader =
            matches!(*role.borrow_and_update(), Role::Leading(_) | Role::Following(_));
        let is_ready = *has_reached_store.borrow_and_update() && knows_leader;
        let status = if is_ready { ServingStatus::Serving } else { ServingStatus::NotServing };
        for name in ["", agent::SERVICE_NAME, campaign::SERVICE_NAME, farm::SERVICE_NAME] {
            health.set_service_status(name, status).await;
        }
        tokio::select! {
            Ok(()) = has_reached_store.changed() => {}
            changed = role.changed() => if changed.is_err() { return },
        }
    }
}
