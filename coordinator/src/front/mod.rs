//! What every request passes before it is served: who may make it, and on which coordinator.

pub mod access;
pub mod forward;
pub mod reload;
pub mod routes;
pub mod tls;
pub mod tokens;

use std::convert::Infallible;

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures::stream;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tonic::{Code, Status};

fn is_grpc(headers: &HeaderMap) -> bool {
    let content_type = headers.get(header::CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// Turns a request away in the way that its sender understands.
fn refuse(grpc: bool, status: Status) -> Response {
    if grpc {
        return status.into_http::<Body>();
    }
    let message = status.message().to_owned();
    match status.code() {
        Code::Unauthenticated => {
            let challenge = [(header::WWW_AUTHENTICATE, r#"Basic realm="Tandem""#)];
            (StatusCode::UNAUTHORIZED, challenge, message).into_response()
        }
        Code::PermissionDenied => (StatusCode::FORBIDDEN, message).into_response(),
        Code::FailedPrecondition => (StatusCode::BAD_REQUEST, message).into_response(),
        _ => (StatusCode::SERVICE_UNAVAILABLE, message).into_response(),
    }
}

/// Ends a response with the status that `end` gives, or as UNAVAILABLE if its body breaks.
fn cut_short(response: Response, end: impl Future<Output = Status> + Send + 'static) -> Response {
    // gRPC wants an answer that is only a status to end with its headers.
    if response.headers().contains_key(Status::GRPC_STATUS) {
        return response.map(|_| Body::empty());
    }
    response.map(|body| {
        let frames = stream::unfold(Some((body, Box::pin(end))), |state| async move {
            let (mut body, mut end) = state?;
            let status = tokio::select! {
                frame = body.frame() => match frame? {
                    Ok(frame) => return Some((Ok::<_, Infallible>(frame), Some((body, end)))),
                    Err(_) => Status::unavailable("the answer broke off; try again"),
                },
                status = &mut end => status,
            };
            let mut trailers = HeaderMap::new();
            status.add_header(&mut trailers).ok()?;
            Some((Ok(Frame::trailers(trailers)), None))
        });
        Body::new(StreamBody::new(frames))
    })
}
