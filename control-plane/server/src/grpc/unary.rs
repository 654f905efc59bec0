//! The framing of unary gRPC calls, which have one request message and one response message.
//!
//! tonic's generated servers would read a message before the credential is checked and outside the
//! memory budget, and refuse one that is too large or damaged with codes of their own. So the API's
//! calls are framed here.

use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use http_body_util::{BodyExt, Full};
use tonic::Status;

use crate::api::{Api, Received, TimedBody};
use crate::service::{Caller, Code, Error};

/// The length of a message's prefix: one byte that says whether the message is compressed, and four
/// for its length.
const PREFIX: usize = 5;

/// An authenticated call whose message has arrived.
pub struct Call<'a> {
    pub caller: Caller,
    pub headers: HeaderMap,
    pub body: Received<'a>,
}

impl Call<'_> {
    /// The encoded request.
    pub fn message(&self) -> Bytes {
        self.body.bytes.slice(PREFIX..)
    }
}

/// Checks a call's credential, and then reads its message of at most `limit` bytes.
pub async fn accept(api: &Api, request: Request, limit: usize) -> Result<Call<'_>, Status> {
    let (head, body) = request.map(TimedBody::wrap).into_parts();
    let caller = api.authenticate(&head.headers).await?;
    let body = api
        .receive(&caller, &head.headers, body, PREFIX + limit, framed_length)
        .await?;
    if framed_length(&body.bytes) != Some(body.bytes.len()) {
        return Err(Error::new(
            Code::InvalidArgument,
            "the call must carry exactly one message",
        )
        .into());
    }
    if body.bytes[0] != 0 {
        let mut status =
            Status::unimplemented("compressed messages are not supported; turn compression off");
        status.metadata_mut().insert(
            "grpc-accept-encoding",
            tonic::metadata::MetadataValue::from_static("identity"),
        );
        return Err(status);
    }
    Ok(Call {
        caller,
        headers: head.headers,
        body,
    })
}

fn framed_length(start: &[u8]) -> Option<usize> {
    let [_, length @ ..] = start.first_chunk::<PREFIX>()?;
    Some(PREFIX.saturating_add(u32::from_be_bytes(*length) as usize))
}

/// The answer to a call: its encoded message, or its error.
pub fn respond(outcome: Result<Vec<u8>, Status>) -> Response {
    let message = match outcome {
        Ok(message) => message,
        Err(status) => return status.into_http(),
    };
    let framed = Bytes::from([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat());
    let ok = HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))]);
    // `map_frame` hides the body's length, so that no `Content-Length` is sent. Given that header,
    // a proxy might drop the trailers.
    let body = Full::new(framed)
        .with_trailers(std::future::ready(Some(Ok(ok))))
        .map_frame(|frame| frame);
    (
        [(CONTENT_TYPE, tonic::metadata::GRPC_CONTENT_TYPE)],
        Body::new(body),
    )
        .into_response()
}
