//! Tokens, roles, and what each role may do.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, Method, Version, header, uri::Authority};
use subtle::ConstantTimeEq;
use tandem_shared::blob::BlobId;
use tonic::Status;

use super::{is_grpc, refuse};
use crate::metrics::Metrics;

const SHORTEST_TOKEN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Agent,
    Submitter,
    Viewer,
}

const ROLES: [(&str, Role); 3] =
    [("agent", Role::Agent), ("submitter", Role::Submitter), ("viewer", Role::Viewer)];

/// What is wrong with a tokens file. It never quotes the file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TokensError {
    #[error("line {0} of the tokens is not `agent TOKEN`, `submitter TOKEN` or `viewer TOKEN`")]
    Line(usize),
    #[error(
        "the token on line {0} must be at least {SHORTEST_TOKEN} printable ASCII characters; make one with `openssl rand -hex 24`"
    )]
    Weak(usize),
    #[error("there are no tokens; give a line such as `submitter TOKEN` for each")]
    Empty,
}

/// The hash of each token, with its role.
#[derive(Debug, PartialEq, Eq)]
pub struct Tokens(Vec<(BlobId, Role)>);

impl Tokens {
    pub fn parse(text: &str) -> Result<Self, TokensError> {
        let mut tokens = Vec::new();
        let lines = text.lines().flat_map(|line| line.split('\r'));
        for (line, number) in lines.zip(1..) {
            let words: Vec<_> =
                line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
            let (role, token) = match words[..] {
                [] => continue,
                [role, token] => (role, token),
                _ => return Err(TokensError::Line(number)),
            };
            let named = ROLES.iter().find(|(name, _)| name.eq_ignore_ascii_case(role));
            let (_, role) = named.ok_or(TokensError::Line(number))?;
            if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(TokensError::Weak(number));
            }
            tokens.push((BlobId::of(token.as_bytes()), *role));
        }
        if tokens.is_empty() { Err(TokensError::Empty) } else { Ok(Self(tokens)) }
    }

    fn roles_of(&self, token: &[u8]) -> Vec<Role> {
        let hash = BlobId::of(token);
        let matching = self.0.iter().filter(|(known, _)| known.0.ct_eq(&hash.0).into());
        matching.map(|(_, role)| *role).collect()
    }
}

/// Who may call.
pub struct Access {
    /// None: every caller has every role.
    pub tokens: Option<Tokens>,
    /// Only listening on loopback keeps strangers out.
    pub local_only: bool,
    pub metrics: Arc<Metrics>,
}

/// The roles that may make a request, the least first. None: it needs no token.
fn roles_for(method: &Method, path: &str) -> Option<&'static [Role]> {
    const ANY: &[Role] = &[Role::Viewer, Role::Submitter, Role::Agent];
    const READ: &[Role] = &[Role::Viewer, Role::Submitter];
    const CHANGE: &[Role] = &[Role::Submitter];
    let (service, call) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
    Some(match (service, call) {
        ("grpc.health.v1.Health", "Check" | "Watch") => return None,
        ("grpc.reflection.v1.ServerReflection" | "grpc.reflection.v1alpha.ServerReflection", _)
        | ("tandem.v1.ArtifactService", "StatArtifact" | "ReadArtifact") => ANY,
        ("tandem.v1.AgentService", _) | ("tandem.v1.ArtifactService", "WriteArtifacts") => {
            &[Role::Agent]
        }
        (
            "tandem.v1.CampaignService",
            "GetCampaign" | "ListCampaigns" | "WatchCampaign" | "ListShards" | "ListFindings",
        )
        | ("tandem.v1.FarmService", "ListDevices" | "ListAgents") => READ,
        _ if method.is_safe() && !service.starts_with("tandem.") => READ,
        _ => CHANGE,
    })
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
    fn check(&self, request: &Request) -> Result<(), Status> {
        let Some(allowed) = roles_for(request.method(), request.uri().path()) else {
            return Ok(());
        };
        self.keep_out_other_sites(request)?;
        let Some(tokens) = &self.tokens else { return Ok(()) };
        let Some(token) = token_in(request.headers()) else {
            return Err(Status::unauthenticated("this farm needs a token"));
        };
        let roles = tokens.roles_of(&token);
        if roles.is_empty() {
            return Err(Status::unauthenticated("this farm does not know that token"));
        }
        if roles.iter().any(|role| allowed.contains(role)) {
            return Ok(());
        }
        let needed = ROLES.iter().find(|(_, role)| allowed.first() == Some(role));
        let needed = needed.map_or("", |(name, _)| name);
        Err(Status::permission_denied(format!("this needs a token with the {needed} role")))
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

pub async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    match access.check(&request) {
        Ok(()) => next.run(request).await,
        Err(status) => {
            access.metrics.calls_refused.inc();
            refuse(is_grpc(request.headers()), status)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "agent aaaaaaaaaaaaaaaa\nviewer vvvvvvvvvvvvvvvv\n";

    #[test]
    fn a_tokens_file_reads_alike_however_it_was_saved() {
        let saved = "# farm\r\n\r\n  Agent\taaaaaaaaaaaaaaaa # hosts\r\nVIEWER vvvvvvvvvvvvvvvv ";
        assert_eq!(Tokens::parse(saved), Tokens::parse(CLEAN));
        assert_eq!(Tokens::parse(&CLEAN.replace('\n', "\r")), Tokens::parse(CLEAN));
        assert_eq!(Tokens::parse(saved).unwrap().roles_of(b"aaaaaaaaaaaaaaaa"), [Role::Agent]);
    }

    #[test]
    fn a_wrong_tokens_file_is_refused_by_line() {
        for (text, error) in [
            ("# none\n", TokensError::Empty),
            ("\nssssssssssssssss", TokensError::Line(2)),
            ("admin ssssssssssssssss", TokensError::Line(1)),
            ("agent two words-words-words", TokensError::Line(1)),
            ("agent short", TokensError::Weak(1)),
        ] {
            assert_eq!(Tokens::parse(text), Err(error));
        }
    }

    #[test]
    fn a_page_of_another_site_is_kept_out() {
        let access = Access { tokens: None, local_only: true, metrics: Arc::default() };
        let allowed = |method: &str, host: &str, extra: Option<(&str, &str)>| {
            let request = http::Request::builder().method(method).uri("/x").header("host", host);
            let request =
                extra.iter().fold(request, |all, (name, value)| all.header(*name, *value));
            access.check(&request.body(axum::body::Body::empty()).unwrap()).is_ok()
        };
        assert!(allowed("GET", "localhost:7400", Some(("sec-fetch-site", "cross-site"))));
        assert!(allowed("POST", "[::1]:7400", Some(("origin", "http://[::1]:7400"))));
        assert!(!allowed("POST", "127.0.0.1:7400", Some(("origin", "http://other.example"))));
        assert!(!allowed("POST", "127.0.0.1:7400", Some(("sec-fetch-site", "cross-site"))));
        assert!(!allowed("GET", "other.example:7400", None));
    }
}
