//! Passes requests on to the leader, so that any coordinator will do for a caller.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::{HeaderValue, Version, header};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tonic::{
    Status,
    transport::{self, Channel, Endpoint},
};
use tower::ServiceExt;

use super::{cut_short, is_grpc, refuse, reload::Current, tls};
use crate::{leader::election::Role, state::Address};

/// Marks a request that has been passed on once, so that none goes round in a circle. Its value is
/// the leader's key.
pub(super) const FORWARDED: &str = "tandem-forwarded";
/// The name of the certificate that the first coordinator was shown.
pub(super) const CERTIFICATE: &str = "tandem-certificate";
const WAIT_FOR_LEADER: Duration = Duration::from_secs(2);
const LEADER_LOST: &str = "the leader went away; try again";

/// Makes connections to other coordinators.
pub struct Dialler(pub Option<Current<tls::Settings>>);

/// The coordinator that leads.
#[derive(Clone)]
pub struct Peer {
    pub address: Address,
    /// Cancelled when it leads no more. A paused leader would otherwise keep its streams for ever.
    pub gone: CancellationToken,
    tls: Option<Arc<tls::Settings>>,
    channel: Channel,
}

impl Dialler {
    fn tls(&self) -> Option<Arc<tls::Settings>> {
        self.0.as_ref().map(|current| current.borrow().clone())
    }

    pub fn peer(&self, address: Address) -> Result<Peer, transport::Error> {
        let mut endpoint = Endpoint::from_shared(address.url.clone())?
            .connect_timeout(WAIT_FOR_LEADER)
            .http2_keep_alive_interval(Duration::from_secs(10))
            // So wide that a few callers who do not read cannot hold up the others.
            .initial_connection_window_size(1 << 30);
        let tls = self.tls();
        if let Some(tls) = &tls {
            endpoint = endpoint.tls_config(tls.peers.clone())?;
        }
        Ok(Peer { address, gone: CancellationToken::new(), tls, channel: endpoint.connect_lazy() })
    }

    /// Whether `peer` is dialled with the certificates as they are now.
    pub fn is_current(&self, peer: &Peer) -> bool {
        self.tls().zip(peer.tls.as_ref()).is_none_or(|(now, then)| Arc::ptr_eq(&now, then))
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
        Role::Starting | Role::Adrift(_) => false,
    });
    let settled = async { settled.await.ok().map(|role| role.clone()) };
    let settled = tokio::time::timeout(WAIT_FOR_LEADER, settled).await.ok().flatten();
    let role = settled.unwrap_or_else(|| role.borrow().clone());
    let cause = match role {
        Role::Leading(_) => return next.run(request).await,
        Role::Following(peer) if !forwarded => {
            return pass_on(peer, request).await.unwrap_or_else(|status| refuse(grpc, status));
        }
        Role::Adrift(Some(cause)) => cause,
        _ => "try again".into(),
    };
    refuse(grpc, Status::unavailable(format!("the farm has no leader at the moment; {cause}")))
}

async fn pass_on(peer: Peer, request: Request) -> Result<Response, Status> {
    let Peer { address: Address { url, key }, gone, channel, .. } = peer;
    let (mut head, body) = request.into_parts();
    let certificate = tls::certificate_name(&head.extensions).unwrap_or_default();
    head.version = Version::HTTP_2;
    head.extensions.clear();
    // These have been checked, and would not fit the leader's address.
    head.headers.remove(header::HOST);
    head.headers.remove(header::ORIGIN);
    for (name, text) in [(FORWARDED, &*key), (CERTIFICATE, &*certificate)] {
        head.headers.insert(name, text.parse().unwrap_or(HeaderValue::from_static("")));
    }
    let call = channel.oneshot(Request::from_parts(head, tonic::body::Body::new(body)));
    let response = gone.run_until_cancelled(call).await.ok_or(Status::unavailable(LEADER_LOST))?;
    let response = response.map_err(|error| {
        let message = format!("cannot reach the leader at {url}");
        Status::unavailable(crate::describe(&message, Some(&error)))
    })?;
    Ok(cut_short(response.map(Body::new), async move {
        gone.cancelled().await;
        Status::unavailable(LEADER_LOST)
    }))
}
