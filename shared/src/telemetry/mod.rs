//! Logs and traces, and the thread that ties one campaign's spans together across processes.

mod export;

use std::{
    collections::HashMap,
    io::{self, IsTerminal},
};

use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_otlp::ExporterBuildError;
use opentelemetry_sdk::{propagation::TraceContextPropagator, trace::SdkTracerProvider};
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{
    EnvFilter, Layer,
    filter::{ParseError, Targets},
    layer::SubscriberExt,
    util::{SubscriberInitExt, TryInitError},
};

/// The name of the W3C header, and of the gRPC metadata, that carries a span's identity.
pub const TRACEPARENT: &str = "traceparent";
/// The target of a coordinator's audit lines.
pub const AUDIT: &str = "tandem_audit";

/// Where logs and spans go.
pub struct Settings<'a> {
    /// The process's `service.name`, unless the environment gives one.
    pub service: &'static str,
    /// Which logs to write, such as `warn,tandem_agent=debug`.
    pub filter: &'a str,
    /// One JSON object a line, rather than text.
    pub json: bool,
    /// An OTLP receiver's gRPC address. Left out: the one of the standard `OTEL_` variables, if any.
    pub otlp_endpoint: Option<&'a str>,
}

/// Why telemetry could not start.
#[derive(Debug, thiserror::Error)]
pub enum TelemetryError {
    #[error("the log filter is wrong; give a level such as `info`: {0}")]
    Filter(#[from] ParseError),
    #[error("the OTLP endpoint is wrong; give a URL such as http://collector:4317: {0}")]
    Otlp(#[from] ExporterBuildError),
    #[error("telemetry was started twice")]
    Twice(#[from] TryInitError),
}

/// Keeps spans flowing. Call [`Self::finish`] before the process ends.
#[must_use]
pub struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    /// Sends logs to standard error and, with an endpoint, Tandem's own spans down to the debug
    /// level to it. Needs a Tokio runtime.
    pub fn start(settings: &Settings) -> Result<Self, TelemetryError> {
        let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr);
        let logs = if settings.json {
            lines.json().flatten_event(true).with_current_span(false).boxed()
        } else {
            lines.with_ansi(io::stderr().is_terminal()).with_target(false).boxed()
        };
        let logs = logs.with_filter(EnvFilter::try_new(settings.filter)?);
        // The variables may be meant for another program, so a wrong one does not stop this one.
        let (provider, problem) = match export::provider(settings.service, settings.otlp_endpoint) {
            Err(error) if settings.otlp_endpoint.is_none() => (None, Some(error)),
            built => (built?, None),
        };
        let spans = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("tandem"))
                .with_filter(Targets::new().with_target("tandem", Level::DEBUG))
        });
        tracing_subscriber::registry().with(logs).with(spans).try_init()?;
        if let Some(error) = problem {
            tracing::warn!(%error, "no spans are exported; check the OTEL_ variables");
        }
        Ok(Self(provider))
    }

    /// Sends the spans that are still queued.
    pub async fn finish(self) {
        let Some(provider) = self.0 else { return };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || provider.shutdown()).await {
            tracing::warn!(%error, "some spans were not exported");
        }
    }
}

/// `span`'s identity in the W3C form, to send to another process. Empty if no spans are exported.
pub fn traceparent(span: &Span) -> String {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&span.context(), &mut headers);
    headers.remove(TRACEPARENT).unwrap_or_default()
}

/// Makes `span`, which has not been entered yet, a child of another process's span.
/// A `traceparent` that is empty or malformed leaves it as it is.
pub fn continue_trace(span: &Span, traceparent: &str) {
    use opentelemetry::trace::TraceContextExt;
    let headers = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    let parent = TraceContextPropagator::new().extract_with_context(&Default::default(), &headers);
    if parent.span().span_context().is_valid() {
        // This fails only when no spans are exported, and then there is nothing to link.
        let _ = span.set_parent(parent);
    }
}
