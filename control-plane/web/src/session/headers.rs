//! The security headers that every response of both sites has.

use axum::response::Response;
use http::HeaderValue;
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};

/// Adds headers so that a response runs only our own script, sends no `Referer`, is not cached, and
/// can be framed only by `frame_origins`. A response that already has a content security policy or
/// a caching rule keeps it.
pub fn protect(mut response: Response, frame_origins: &[String]) -> Response {
    let origins = frame_origins.join(" ");
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors {}",
        if origins.is_empty() {
            "'none'"
        } else {
            &origins
        }
    );
    let headers = response.headers_mut();
    headers
        .entry(CONTENT_SECURITY_POLICY)
        .or_insert(policy.try_into().expect("origins are checked at start"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    response
}
