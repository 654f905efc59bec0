//! Standard Webhooks signatures, and the legacy header beside them.

use std::fmt::Write;

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_rules::domain::{
    LegacySignature, Secret, SignatureEncoding, SignedContent, Signing, Time,
};

/// The length of an Ed25519 private key.
const SEED_BYTES: usize = 32;

/// The approximate memory that a [`Key`] takes.
const KEY_BYTES: usize = 256;

/// A secret, ready to sign with.
pub enum Key {
    /// The secret's raw bytes. A prepared `hmac::Key` would take over a kibibyte for each cached
    /// webhook, and save only two blocks of hashing.
    Hmac(Vec<u8>),
    Ed25519(Ed25519KeyPair),
}

impl Key {
    /// Decodes a secret. It returns `None` if the secret is not a key for this kind of signing.
    pub fn new(signing: Signing, secret: &Secret) -> Option<Self> {
        if signing == Signing::Hmac {
            return Some(Self::Hmac(secret.key()?));
        }
        // Some senders store only the seed. Others, such as Svix, store the seed followed by the
        // public key.
        let pair = match Secret::decode(secret.text.strip_prefix(Secret::PRIVATE_KEY_PREFIX)?)?
            .split_at_checked(SEED_BYTES)?
        {
            (seed, []) => Ed25519KeyPair::from_seed_unchecked(seed),
            (seed, public_key) => Ed25519KeyPair::from_seed_and_public_key(seed, public_key),
        };
        pair.ok().map(Self::Ed25519)
    }

    /// The public key with which a receiver verifies Ed25519 signatures. An HMAC secret has none.
    pub fn public(&self) -> Option<String> {
        let Self::Ed25519(pair) = self else {
            return None;
        };
        Some(format!(
            "{}{}",
            Secret::PUBLIC_KEY_PREFIX,
            STANDARD.encode(pair.public_key())
        ))
    }
}

/// Signs requests to one webhook.
pub struct Signer {
    /// The keys, newest first. A key that was rotated out has the time at which its grace period
    /// ends.
    keys: Box<[(Key, Option<Time>)]>,
}

impl Signer {
    /// Prepares a webhook's secrets, newest first.
    pub fn new(signing: Signing, secrets: &[Secret]) -> Self {
        let key = |secret: &Secret| Some((Key::new(signing, secret)?, secret.expires_at));
        Self {
            keys: secrets.iter().filter_map(key).collect(),
        }
    }

    /// The approximate memory that the signer takes on the heap.
    pub fn bytes(&self) -> usize {
        self.keys.len() * KEY_BYTES
    }

    /// The value of `webhook-signature`: one signature for each secret that is in force.
    pub fn standard(&self, id: &str, timestamp: &str, body: &[u8], now: Time) -> String {
        let signed = [id.as_bytes(), b".", timestamp.as_bytes(), b".", body];
        let mut value = String::with_capacity(48);
        for (key, _) in self
            .keys
            .iter()
            .filter(|(_, expires_at)| expires_at.is_none_or(|at| now < at))
        {
            value.push_str(if value.is_empty() { "" } else { " " });
            match key {
                Key::Hmac(key) => {
                    value.push_str("v1,");
                    STANDARD.encode_string(sign(key, &signed), &mut value);
                }
                Key::Ed25519(pair) => {
                    value.push_str("v1a,");
                    STANDARD.encode_string(pair.sign(&signed.concat()), &mut value);
                }
            }
        }
        value
    }

    /// The value of a legacy signature's header. It is `None` unless the newest key is an HMAC
    /// secret.
    pub fn legacy(&self, scheme: &LegacySignature, timestamp: &str, body: &[u8]) -> Option<String> {
        let (Key::Hmac(key), _) = self.keys.first()? else {
            return None;
        };
        let tag = match scheme.content {
            SignedContent::Body => sign(key, &[body]),
            SignedContent::TimestampBody => sign(key, &[timestamp.as_bytes(), b".", body]),
        };
        let mut value = scheme.prefix.replace("{timestamp}", timestamp);
        match scheme.encoding {
            SignatureEncoding::Base64 => STANDARD.encode_string(tag, &mut value),
            SignatureEncoding::Hex => tag
                .as_ref()
                .iter()
                .try_for_each(|byte| write!(value, "{byte:02x}"))
                .ok()?,
        }
        Some(value)
    }
}

fn sign(key: &[u8], parts: &[&[u8]]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(&hmac::Key::new(hmac::HMAC_SHA256, key));
    parts.iter().for_each(|part| context.update(part));
    context.sign()
}
