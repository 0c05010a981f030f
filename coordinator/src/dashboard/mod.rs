//! The dashboard: pages rendered from the gRPC API's own answers, behind the API's authentication.

mod campaign;
mod campaigns;
mod devices;
mod evidence;
mod frame;
mod hosts;
mod timeline;

use axum::{
    Router,
    http::{HeaderValue, StatusCode, header},
    middleware::map_response,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use maud::html;
use tandem_report::page;
use tandem_shared::store::StoreError;
use tonic::{Code, Status};

use crate::api::Api;

/// Even text that escaped escaping could run no script and reach no other host.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
                      connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(crate) fn routes(api: Api) -> Router {
    let asset = |kind: &'static str, parts: [&str; 2]| {
        let body = bytes::Bytes::from(parts.concat());
        get(move || async move { ([(header::CONTENT_TYPE, kind)], body) })
    };
    let style = asset("text/css; charset=utf-8", [page::STYLE, include_str!("dashboard.css")]);
    let script =
        asset("text/javascript; charset=utf-8", [page::SCRIPT, include_str!("dashboard.js")]);
    Router::new()
        .route("/", get(campaigns::list))
        .route("/campaigns/{id}", get(campaign::page))
        .route("/campaigns/{id}/cancel", post(campaign::cancel))
        .route("/campaigns/{id}/findings", get(evidence::findings))
        .route("/campaigns/{id}/blobs/{blob}", get(evidence::blob))
        .route("/devices", get(devices::page))
        .route("/hosts", get(hosts::page))
        .route("/assets/dashboard.css", style)
        .route("/assets/dashboard.js", script)
        .layer(map_response(protect))
        .with_state(api)
}

async fn protect(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

type Page = Result<Html<String>, Problem>;

/// Why a page cannot be shown.
struct Problem(StatusCode, String);

impl From<Status> for Problem {
    fn from(status: Status) -> Self {
        let code = match status.code() {
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::PermissionDenied => StatusCode::FORBIDDEN,
            Code::InvalidArgument => StatusCode::BAD_REQUEST,
            Code::Unavailable | Code::ResourceExhausted => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(code, status.message().to_owned())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        if matches!(error, StoreError::NotFound(_)) {
            return Self(StatusCode::NOT_FOUND, error.to_string());
        }
        // The cause may name the store's address, which is not a viewer's to know.
        tracing::warn!(%error, "the dashboard cannot read an artifact");
        Self(StatusCode::SERVICE_UNAVAILABLE, "the artifact store cannot be read".to_owned())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self(code, message) = self;
        let title = code.canonical_reason().unwrap_or("Error");
        let body =
            html! { section.verdict { h1.warn { (title) } } p #problem .notice { (message) } };
        (code, frame::page(None, None, title, &body)).into_response()
    }
}
