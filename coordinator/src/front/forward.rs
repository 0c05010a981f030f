//! Passes requests on to the leader, so that any coordinator will do for a caller.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use futures::stream;
use http::{HeaderMap, HeaderValue, Version, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::{
    Status,
    transport::{self, Channel, ClientTlsConfig, Endpoint},
};
use tower::ServiceExt;

use super::{is_grpc, refuse};
use crate::leader::election::Role;

/// Marks a request that has been passed on once, so that none goes round in a circle.
const FORWARDED: &str = "tandem-forwarded";
const WAIT_FOR_LEADER: Duration = Duration::from_secs(2);
const LEADER_LOST: &str = "the leader went away; try again";

/// Makes connections to other coordinators.
pub struct Dialler(pub Option<ClientTlsConfig>);

/// The coordinator that leads.
#[derive(Clone)]
pub struct Peer {
    pub url: String,
    /// Cancelled when it leads no more. A paused leader would otherwise keep its streams for ever.
    pub gone: CancellationToken,
    channel: Channel,
}

impl Dialler {
    pub fn peer(&self, url: String) -> Result<Peer, transport::Error> {
        let mut endpoint = Endpoint::from_shared(url.clone())?
            .connect_timeout(WAIT_FOR_LEADER)
            .http2_keep_alive_interval(Duration::from_secs(10))
            // So wide that a few callers who do not read cannot hold up the others.
            .initial_connection_window_size(1 << 30);
        if let Some(tls) = &self.0 {
            endpoint = endpoint.tls_config(tls.clone())?;
        }
        Ok(Peer { url, gone: CancellationToken::new(), channel: endpoint.connect_lazy() })
    }
}

pub(crate) async fn to_leader(
    State(mut role): State<watch::Receiver<Role>>,
    request: Request,
    next: Next,
) -> Response {
    let (grpc, forwarded) = (is_grpc(request.headers()), request.headers().contains_key(FORWARDED));
    let settled = role.wait_for(|role| match role {
        Role::Leading(_) => true,
        Role::Following(_) => !forwarded,
        Role::Starting | Role::Adrift => false,
    });
    let settled = async { settled.await.ok().map(|role| role.clone()) };
    match tokio::time::timeout(WAIT_FOR_LEADER, settled).await.ok().flatten() {
        Some(Role::Leading(_)) => next.run(request).await,
        Some(Role::Following(peer)) => {
            pass_on(peer, request).await.unwrap_or_else(|status| refuse(grpc, status))
        }
        _ => refuse(grpc, Status::unavailable("the farm has no leader at the moment; try again")),
    }
}

async fn pass_on(Peer { url, gone, channel }: Peer, request: Request) -> Result<Response, Status> {
    let (mut head, body) = request.into_parts();
    head.version = Version::HTTP_2;
    head.extensions.clear();
    // These have been checked, and would not fit the leader's address.
    head.headers.remove(header::HOST);
    head.headers.remove(header::ORIGIN);
    head.headers.insert(FORWARDED, HeaderValue::from_static("1"));
    let call = channel.oneshot(Request::from_parts(head, tonic::body::Body::new(body)));
    let response = gone.run_until_cancelled(call).await.ok_or(Status::unavailable(LEADER_LOST))?;
    let response = response.map_err(|error| {
        let message = format!("cannot reach the leader at {url}");
        Status::unavailable(crate::describe(&message, Some(&error)))
    })?;
    // gRPC wants an answer that is only a status to end with its headers.
    if response.headers().contains_key(Status::GRPC_STATUS) {
        return Ok(response.map(|_| Body::empty()));
    }
    Ok(response.map(|body| until_gone(body, gone)))
}

/// A body that ends as UNAVAILABLE if the leader is lost, which tells the caller to try again.
fn until_gone(body: tonic::body::Body, gone: CancellationToken) -> Body {
    let frames = stream::unfold(Some((body, gone)), |state| async move {
        let (mut body, gone) = state?;
        match gone.run_until_cancelled(body.frame()).await {
            Some(None) => None,
            Some(Some(Ok(frame))) => Some((Ok::<_, Infallible>(frame), Some((body, gone)))),
            Some(Some(Err(_))) | None => {
                let mut trailers = HeaderMap::new();
                Status::unavailable(LEADER_LOST).add_header(&mut trailers).ok()?;
                Some((Ok(Frame::trailers(trailers)), None))
            }
        }
    });
    Body::new(StreamBody::new(frames))
}
