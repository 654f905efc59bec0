//! The receiver's side of Standard Webhooks.

use aws_lc_rs::hmac;
use axum::http::HeaderMap;
use base64::prelude::*;
use malote_control_plane::domain::Secret;
use tonic::Status;

/// How far a request's timestamp may be from now, as in the stock libraries.
const TOLERANCE_SECONDS: u64 = 5 * 60;

/// What a request's signature is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// Made with one of the secrets, just now.
    Valid,
    /// Made with none of the secrets, or for another request.
    Invalid,
    /// Genuine, but from another time: a copy of an old request, or a wrong clock.
    Stale,
    /// The request has none.
    Missing,
    /// There is no secret to check it with.
    Unchecked,
}

impl Signature {
    /// Whether a careful receiver would turn the request away.
    pub fn is_refused(self) -> bool {
        !matches!(self, Self::Valid | Self::Unchecked)
    }

    /// Its name in the output.
    pub fn word(self) -> &'static str {
        match self {
            Self::Valid => "valid",
            Self::Invalid => "invalid",
            Self::Stale => "stale",
            Self::Missing => "missing",
            Self::Unchecked => "unchecked",
        }
    }
}

/// A header's text; empty if the request has none.
pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// The keys that a request may be signed with.
pub(super) struct Verifier(Vec<hmac::Key>);

impl Verifier {
    pub fn new(secrets: &[String]) -> Result<Self, Status> {
        let key = |text: &String| {
            let key = Secret { text: text.trim().into(), expires_at: None }.key();
            let malformed = || Status::invalid_argument("--secret is not base64 after whsec_; paste all of it");
            key.map(|key| hmac::Key::new(hmac::HMAC_SHA256, &key)).ok_or_else(malformed)
        };
        secrets.iter().map(key).collect::<Result<_, _>>().map(Self)
    }

    pub fn check(&self, headers: &HeaderMap, body: &[u8], now: jiff::Timestamp) -> Signature {
        let [id, timestamp, signatures] =
            ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| header(headers, name));
        if self.0.is_empty() {
            return Signature::Unchecked;
        }
        if signatures.is_empty() {
            return Signature::Missing;
        }
        let signed = [id.as_bytes(), timestamp.as_bytes(), body].join(&b'.');
        let mut tags = signatures.split(' ').filter_map(|tag| BASE64_STANDARD.decode(tag.strip_prefix("v1,")?).ok());
        if !tags.any(|tag| self.0.iter().any(|key| hmac::verify(key, &signed, &tag).is_ok())) {
            Signature::Invalid
        } else if timestamp.parse().is_ok_and(|sent| now.as_second().abs_diff(sent) <= TOLERANCE_SECONDS) {
            Signature::Valid
        } else {
            Signature::Stale
        }
    }
}
