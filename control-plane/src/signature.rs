//! Standard Webhooks signatures, and the legacy header beside them.

use std::fmt::Write;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::domain::{LegacySignature, Secret, SignatureEncoding, SignedContent, Time};

/// Signs requests to one webhook.
pub struct Signer {
    /// Newest first, each with the end of its grace.
    keys: Box<[(hmac::Key, Option<Time>)]>,
    legacy: Option<LegacySignature>,
}

impl Signer {
    /// Prepares a webhook's secrets, newest first.
    pub fn new(secrets: &[Secret], legacy: Option<&LegacySignature>) -> Self {
        let key = |secret: &Secret| Some((hmac::Key::new(hmac::HMAC_SHA256, &secret.key()?), secret.expires_at));
        let keys: Box<[_]> = secrets.iter().filter_map(key).collect();
        Self { legacy: legacy.cloned(), keys }
    }

    /// About how much memory it takes besides its own size.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.keys[..])
    }

    /// The value of `webhook-signature`: one signature for each secret that is in force.
    pub fn standard(&self, id: &str, timestamp: &str, body: &[u8], now: Time) -> String {
        let mut value = String::with_capacity(48);
        for (key, _) in self.keys.iter().filter(|(_, expires_at)| expires_at.is_none_or(|at| now < at)) {
            value.push_str(if value.is_empty() { "v1," } else { " v1," });
            STANDARD.encode_string(sign(key, &[id.as_bytes(), b".", timestamp.as_bytes(), b".", body]), &mut value);
        }
        value
    }

    /// The name and value of the policy's legacy header, if it has one.
    pub fn legacy(&self, timestamp: &str, body: &[u8]) -> Option<(&str, String)> {
        let (scheme, (key, _)) = self.legacy.as_ref().zip(self.keys.first())?;
        let tag = match scheme.content {
            SignedContent::Body => sign(key, &[body]),
            SignedContent::TimestampBody => sign(key, &[timestamp.as_bytes(), b".", body]),
        };
        let mut value = scheme.prefix.replace("{timestamp}", timestamp);
        match scheme.encoding {
            SignatureEncoding::Base64 => STANDARD.encode_string(tag, &mut value),
            SignatureEncoding::Hex => tag.as_ref().iter().try_for_each(|byte| write!(value, "{byte:02x}")).ok()?,
        }
        Some((&scheme.header, value))
    }
}

fn sign(key: &hmac::Key, parts: &[&[u8]]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(key);
    parts.iter().for_each(|part| context.update(part));
    context.sign()
}
