//! Sends spans to an OTLP receiver. The exporter reads most standard variables by itself.

use std::{env, time::Duration};

use opentelemetry_otlp::{
    ExporterBuildError, SpanExporter, WithExportConfig, WithTonicConfig,
    tonic_types::transport::ClientTlsConfig,
};
use opentelemetry_sdk::{Resource, trace::SdkTracerProvider};

const EXPORT_DEADLINE: Duration = Duration::from_secs(5);

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A setting of the exporter. The one for traces comes before the one for all signals.
fn setting(name: &str) -> Option<String> {
    ["TRACES_", ""].iter().find_map(|scope| variable(&format!("OTEL_EXPORTER_OTLP_{scope}{name}")))
}

/// None if no receiver is named, or exporting is turned off.
pub fn provider(
    service: &'static str,
    given: Option<&str>,
) -> Result<Option<SdkTracerProvider>, ExporterBuildError> {
    let is = |name, value: &str| variable(name).is_some_and(|it| it.eq_ignore_ascii_case(value));
    let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
    let is_over_http = setting("PROTOCOL").is_some_and(|protocol| protocol != "grpc");
    let exporter = match (given, setting("ENDPOINT")) {
        (Some(url), _) if url.contains("://") => over_grpc(url)?,
        (Some(address), _) => over_grpc(&format!("http://{address}"))?,
        (None, Some(_)) if !is_off && is_over_http => SpanExporter::builder().build()?,
        (None, Some(url)) if !is_off => over_grpc(&url)?,
        (None, _) => return Ok(None),
    };
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|all| all.contains("service.name"));
    let resource = Resource::builder();
    let resource = if is_named { resource } else { resource.with_service_name(service) };
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter);
    Ok(Some(provider.with_resource(resource.build()).build()))
}

fn over_grpc(url: &str) -> Result<SpanExporter, ExporterBuildError> {
    let mut builder = SpanExporter::builder().with_tonic().with_endpoint(url);
    if setting("TIMEOUT").is_none() {
        builder = builder.with_timeout(EXPORT_DEADLINE);
    }
    if !url.starts_with("http://") {
        builder = builder.with_tls_config(ClientTlsConfig::new().with_enabled_roots());
    }
    builder.build()
}
