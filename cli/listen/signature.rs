//! The receiver's side of Standard Webhooks.

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{ED25519, ED25519_PUBLIC_KEY_LEN, UnparsedPublicKey};
use axum::http::HeaderMap;
use base64::prelude::*;
use malote_rules::domain::Secret;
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
    headers
        .get(name)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

/// What checks one kind of signature.
enum Key {
    Hmac(Box<hmac::Key>),
    Ed25519(UnparsedPublicKey<Vec<u8>>),
}

impl Key {
    fn new(text: &str) -> Option<Self> {
        if let Some(encoded) = text.strip_prefix(Secret::PUBLIC_KEY_PREFIX) {
            let key = Secret::decode(encoded).filter(|key| key.len() == ED25519_PUBLIC_KEY_LEN)?;
            return Some(Self::Ed25519(UnparsedPublicKey::new(&ED25519, key)));
        }
        let key = Secret {
            text: text.into(),
            expires_at: None,
        }
        .key()?;
        Some(Self::Hmac(Box::new(hmac::Key::new(
            hmac::HMAC_SHA256,
            &key,
        ))))
    }

    fn verifies(&self, signed: &[u8], signature: &str) -> bool {
        let tag = |version| {
            BASE64_STANDARD
                .decode(signature.strip_prefix(version)?)
                .ok()
        };
        match self {
            Self::Hmac(key) => {
                tag("v1,").is_some_and(|tag| hmac::verify(key, signed, &tag).is_ok())
            }
            Self::Ed25519(key) => tag("v1a,").is_some_and(|tag| key.verify(signed, &tag).is_ok()),
        }
    }
}

/// The keys that a request may be signed with.
pub(super) struct Verifier(Vec<Key>);

impl Verifier {
    pub fn new(secrets: &[String]) -> Result<Self, Status> {
        let malformed = || {
            Status::invalid_argument(
                "--secret is not base64 after whsec_ or whpk_; paste all of it",
            )
        };
        secrets
            .iter()
            .map(|text| Key::new(text.trim()).ok_or_else(malformed))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn check(&self, headers: &HeaderMap, body: &[u8], now: jiff::Timestamp) -> Signature {
        let [id, timestamp, signatures] = ["webhook-id", "webhook-timestamp", "webhook-signature"]
            .map(|name| header(headers, name));
        if self.0.is_empty() {
            return Signature::Unchecked;
        }
        if signatures.is_empty() {
            return Signature::Missing;
        }
        let signed = [id.as_bytes(), timestamp.as_bytes(), body].join(&b'.');
        if !signatures
            .split(' ')
            .any(|signature| self.0.iter().any(|key| key.verifies(&signed, signature)))
        {
            Signature::Invalid
        } else if timestamp
            .parse()
            .is_ok_and(|sent| now.as_second().abs_diff(sent) <= TOLERANCE_SECONDS)
        {
            Signature::Valid
        } else {
            Signature::Stale
        }
    }
}
