//! Reading the body of a REST request, and making a response with a JSON body.

use axum::body::Body;
use axum::response::Response;
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use hyper::body::Body as _;

use crate::api::{Api, Received};
use crate::service::{Caller, Error};

/// Reads a body of at most `limit` bytes, within the API's memory budget.
pub async fn receive<'a>(
    api: &'a Api,
    caller: &Caller,
    head: &Parts,
    body: Body,
    limit: usize,
) -> Result<Received<'a>, Error> {
    let length = body
        .size_hint()
        .exact()
        .map(|length| length.try_into().unwrap_or(usize::MAX));
    api.receive(caller, &head.headers, body, limit, |_| length)
        .await
}

/// A response whose body is this JSON text.
pub fn json(status: StatusCode, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
