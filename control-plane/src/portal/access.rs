//! How a link becomes a session, and what keeps other sites out of it.
//!
//! The link's token moves into a cookie, and the viewer to a path that a hash of the token names. The cookie is good for
//! that path alone, so two links in two tabs never stand in for each other, and the address bar holds no credential.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::{RawQuery, State};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, REFERRER_POLICY, SET_COOKIE, X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue};

use super::Portal;
use super::form::Form;
use super::pages::refusal;
use crate::domain::{Locale, Time};
use crate::service::{Caller, Code, Error, PortalAccess};

/// What a good link allows.
pub struct Link {
    pub caller: Caller,
    pub read_only: bool,
    pub locale: Locale,
    pub expires_at: Time,
}

/// Why a viewer was not let in, and in which language to say so.
pub struct Denied {
    pub error: Error,
    pub locale: Option<Locale>,
}

impl From<Error> for Denied {
    fn from(error: Error) -> Self {
        Self { error, locale: None }
    }
}

/// Finds out what a token allows.
pub async fn link(portal: &Portal, token: &str) -> Result<Link, Denied> {
    let error = Error::new(Code::Unauthenticated, "the link has expired, or is not valid");
    match portal.door.service.portal_access(token).await? {
        PortalAccess::Granted { caller, read_only, locale, expires_at, .. } => {
            Ok(Link { caller, read_only, locale, expires_at })
        }
        PortalAccess::Expired(locale) => Err(Denied { error, locale: Some(locale) }),
        PortalAccess::Invalid => Err(error.into()),
    }
}

/// Opens a link.
pub async fn enter(State(portal): State<Arc<Portal>>, RawQuery(query): RawQuery) -> Response {
    let query = Form::parse(query.unwrap_or_default().as_bytes());
    let token = query.get("token");
    if let Err(denied) = link(&portal, token).await {
        return refusal::outside(&portal, &denied);
    }
    let base = format!("{}/{}", portal.root, session(token));
    let secure = if portal.settings.public_url.starts_with("https:") { "; Secure" } else { "" };
    let mut cookies = vec![(SET_COOKIE, format!("malote_portal={token}; Path={base}; HttpOnly; SameSite=Lax{secure}"))];
    if !portal.settings.frame_origins.is_empty() {
        // Only such a cookie is kept in another site's frame. It can't replace the first, which plain HTTP needs.
        let framed = format!("malote_framed={token}; Path={base}; HttpOnly; SameSite=None; Secure; Partitioned");
        cookies.push((SET_COOKIE, framed));
    }
    (AppendHeaders(cookies), Redirect::to(&format!("{base}/webhooks"))).into_response()
}

/// The token of the session that a request's path names, from its cookies.
pub fn token<'a>(headers: &'a HeaderMap, named: &str) -> Option<&'a str> {
    let cookies = headers.get_all(COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
        .find(|(name, token)| matches!(*name, "malote_portal" | "malote_framed") && session(token) == named)
        .map(|(_, token)| token)
}

/// What a session's forms carry. Only someone who has the link's token can know it.
pub fn csrf(token: &str) -> String {
    fingerprint(&["csrf", token], 16)
}

fn session(token: &str) -> String {
    fingerprint(&["session", token], 6)
}

/// The first bytes of a hash, in hex.
pub fn fingerprint(parts: &[&str], bytes: usize) -> String {
    digest(&SHA256, parts.join("\n").as_bytes()).as_ref()[..bytes].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Adds the headers that every answer of the portal has.
pub async fn protect(State(portal): State<Arc<Portal>>, mut response: Response) -> Response {
    let origins = portal.settings.frame_origins.join(" ");
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors {}",
        if origins.is_empty() { "'none'" } else { &origins }
    );
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, policy.try_into().expect("origins are checked at start"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
