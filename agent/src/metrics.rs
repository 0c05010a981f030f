//! What an agent tells Prometheus.

use std::sync::Arc;

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use tokio::sync::watch;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Label = [(&'static str, &'static str); 1];

/// Clones count together.
#[derive(Clone, Default)]
pub struct Metrics {
    pub connected: Gauge,
    pub devices: Family<Label, Gauge>,
    pub attempts: Family<Label, Counter>,
    pub steps: Counter,
    pub spool_bytes: Gauge,
    pub uploaded_bytes: Counter,
    pub downloaded_bytes: Counter,
    pub store_retries: Counter,
    pub cache_bytes: Gauge,
    /// None until it is known whether the agent is ready. Then why it is not, if it is not.
    pub readiness: watch::Sender<Option<Result<(), String>>>,
}

impl Metrics {
    /// Serves `/metrics`, `/healthz` and `/readyz`.
    pub fn router(&self) -> Router {
        let this = self.clone();
        let mut registry = Registry::with_prefix("tandem_agent");
        registry.register("connected", "1 while a coordinator has its stream", this.connected);
        registry.register("devices", "Devices by state", this.devices);
        registry.register("attempts", "Ended attempts by outcome", this.attempts);
        registry.register("steps", "Fuzzing steps played", this.steps);
        registry.register("spool_bytes", "Artifacts waiting to be stored", this.spool_bytes);
        registry.register("uploaded_bytes", "Artifacts stored", this.uploaded_bytes);
        registry.register("downloaded_bytes", "Uploaded files fetched", this.downloaded_bytes);
        registry.register("store_retries", "Failed calls to the store", this.store_retries);
        registry.register("cache_bytes", "Size of the app cache", this.cache_bytes);
        let registry = Arc::new(registry);
        let metrics = async move || {
            let mut text = String::new();
            // Writing to a string cannot fail.
            let _ = encode(&mut text, &registry);
            ([(CONTENT_TYPE, OPEN_METRICS)], text)
        };
        let ready = async move || match this.readiness.borrow().clone() {
            Some(Ok(())) => (StatusCode::OK, "ok\n".to_owned()),
            Some(Err(reason)) => (StatusCode::SERVICE_UNAVAILABLE, reason + "\n"),
            None => (StatusCode::SERVICE_UNAVAILABLE, "the agent is starting\n".to_owned()),
        };
        Router::new()
            .route("/metrics", get(metrics))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
    }
}
