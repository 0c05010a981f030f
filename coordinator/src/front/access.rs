//! Who makes a request, and what each role may do.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, Method, Version, header, uri::Authority};
use subtle::ConstantTimeEq;
use tonic::Status;

use super::{
    cut_short,
    forward::{CERTIFICATE, FORWARDED},
    is_grpc, refuse,
    reload::Current,
    tls,
    tokens::{Caller, Role, Tokens},
};
use crate::{metrics::Metrics, scheduler::record::Name};

/// A browser forgets a password only by being given another. This path takes only this one.
const SIGN_OUT: (&str, &[u8]) = ("/sign-out", b"signed-out");
/// These can last for days, so they end when their caller's token is taken away.
const STREAMS: [&str; 2] =
    ["/tandem.v1.AgentService/Work", "/tandem.v1.CampaignService/WatchCampaign"];

/// Who may call.
pub struct Access {
    pub tokens: Option<Current<Tokens>>,
    /// Only listening on loopback keeps strangers out.
    pub local_only: bool,
    /// What other coordinators show when they pass on a caller's name. None without client certificates.
    pub peer_key: Option<String>,
    pub metrics: Arc<Metrics>,
}

/// The roles that may make a request, the least first. None: it needs no token.
fn roles_for(method: &Method, path: &str) -> Option<&'static [Role]> {
    const READ: &[Role] = &[Role::Viewer, Role::Submitter, Role::Operator];
    const SUBMIT: &[Role] = &[Role::Submitter, Role::Operator];
    let (service, call) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
    Some(match (service, call) {
        ("grpc.health.v1.Health", "Check" | "Watch") => return None,
        ("grpc.reflection.v1.ServerReflection" | "grpc.reflection.v1alpha.ServerReflection", _)
        | ("tandem.v1.ArtifactService", "StatArtifact" | "ReadArtifact") => &Role::ALL,
        ("tandem.v1.AgentService", _) | ("tandem.v1.ArtifactService", "WriteArtifacts") => {
            &[Role::Agent]
        }
        (
            "tandem.v1.CampaignService",
            "GetCampaign" | "ListCampaigns" | "WatchCampaign" | "ListShards" | "ListFindings",
        )
        | ("tandem.v1.FarmService", "ListDevices" | "ListAgents" | "ListUsage") => READ,
        _ if method.is_safe() && !service.starts_with("tandem.") => READ,
        ("tandem.v1.CampaignService" | "tandem.v1.ArtifactService" | "campaigns", _) => SUBMIT,
        _ => &[Role::Operator],
    })
}

/// What a caller has shown.
struct Proof {
    token: Option<Vec<u8>>,
    certificate: Option<Name>,
}

impl Proof {
    fn caller(&self, tokens: Option<&Tokens>, allowed: &[Role]) -> Result<Caller, Status> {
        let caller = match (tokens, &self.token) {
            (None, _) => Caller::unlisted(self.certificate.clone()),
            (Some(tokens), Some(token)) => (tokens.with_token(token).cloned())
                .ok_or_else(|| Status::unauthenticated("this farm does not know that token"))?,
            (Some(tokens), None) => (self.certificate.as_ref())
                .and_then(|name| tokens.with_certificate(name).cloned())
                .ok_or_else(|| Status::unauthenticated("this farm needs a token"))?,
        };
        if allowed.iter().any(|role| caller.roles.contains(role)) {
            return Ok(caller);
        }
        let (name, role) = (caller.name, allowed.first().map_or("", |role| role.name()));
        Err(Status::permission_denied(format!(
            "this needs the {role} role, which the farm's tokens file does not give to {name}"
        )))
    }
}

/// A bearer token, or the password that a browser asked its user for.
fn token_in(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, value) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("basic") {
        let login = BASE64_STANDARD.decode(value.trim()).ok()?;
        return Some(login.splitn(2, |byte| *byte == b':').nth(1)?.to_vec());
    }
    scheme.eq_ignore_ascii_case("bearer").then(|| value.trim().into())
}

impl Access {
    fn check(&self, request: &Request, allowed: &[Role]) -> Result<(Caller, Proof), Status> {
        self.keep_out_other_sites(request)?;
        let proof =
            Proof { token: token_in(request.headers()), certificate: self.certificate(request)? };
        let tokens = self.tokens.as_ref().map(|tokens| tokens.borrow().clone());
        Ok((proof.caller(tokens.as_deref(), allowed)?, proof))
    }

    fn certificate(&self, request: &Request) -> Result<Option<Name>, Status> {
        let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
        let (Some(key), Some(name)) = (&self.peer_key, text(CERTIFICATE)) else {
            return Ok(tls::certificate_name(request.extensions()));
        };
        let is_from_peer = key.as_bytes().ct_eq(text(FORWARDED).unwrap_or("").as_bytes());
        match bool::from(is_from_peer) && !name.is_empty() {
            true => Ok(Some(name.into())),
            false => {
                Err(Status::unavailable("the request was meant for another leader; try again"))
            }
        }
    }

    /// A page of any site can make its reader's browser send requests here, password and all, and
    /// can even read the answers by pointing its own name at this host.
    fn keep_out_other_sites(&self, request: &Request) -> Result<(), Status> {
        let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
        let host = request.uri().authority().map(Authority::as_str).or(text("host")).unwrap_or("");
        let same_origin = match (text("sec-fetch-site"), text("origin")) {
            (Some(site), _) => site == "same-origin",
            (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, from)| from == host),
            (None, None) => true,
        };
        if !same_origin && !request.method().is_safe() {
            return Err(Status::permission_denied("another site's page may change nothing here"));
        }
        // Without TLS, browsers speak only HTTP/1.
        if self.local_only && request.version() < Version::HTTP_2 && !names_no_site(host) {
            return Err(Status::permission_denied(
                "use `localhost` or an IP address, or set tokens",
            ));
        }
        Ok(())
    }
}

fn names_no_site(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
    })
}

/// Refuses a request, or adds its [`Caller`] to it.
pub async fn guard(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    if path == SIGN_OUT.0 {
        return match token_in(request.headers()).as_deref() == Some(SIGN_OUT.1) {
            true => ().into_response(),
            false => refuse(false, Status::unauthenticated("you are signed out")),
        };
    }
    let is_stream = STREAMS.contains(&path);
    let Some(allowed) = roles_for(request.method(), path) else { return next.run(request).await };
    let (caller, proof) = match access.check(&request, allowed) {
        Ok(checked) => checked,
        Err(status) => {
            access.metrics.calls_refused.inc();
            return refuse(is_grpc(request.headers()), status);
        }
    };
    request.extensions_mut().insert(caller);
    let response = next.run(request).await;
    let Some(mut tokens) = access.tokens.clone().filter(|_| is_stream) else { return response };
    cut_short(response, async move {
        loop {
            let current = tokens.borrow_and_update().clone();
            if let Err(status) = proof.caller(Some(&current), allowed) {
                return status;
            }
            if tokens.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_of_another_site_is_kept_out() {
        let access =
            Access { tokens: None, local_only: true, peer_key: None, metrics: Arc::default() };
        let allowed = |method: &str, host: &str, extra: Option<(&str, &str)>| {
            let request = http::Request::builder().method(method).uri("/x").header("host", host);
            let request =
                extra.iter().fold(request, |all, (name, value)| all.header(*name, *value));
            access.check(&request.body(axum::body::Body::empty()).unwrap(), &Role::ALL).is_ok()
        };
        assert!(allowed("GET", "localhost:7400", Some(("sec-fetch-site", "cross-site"))));
        assert!(allowed("POST", "[::1]:7400", Some(("origin", "http://[::1]:7400"))));
        assert!(!allowed("POST", "127.0.0.1:7400", Some(("origin", "http://other.example"))));
        assert!(!allowed("POST", "127.0.0.1:7400", Some(("sec-fetch-site", "cross-site"))));
        assert!(!allowed("GET", "other.example:7400", None));
    }
}
