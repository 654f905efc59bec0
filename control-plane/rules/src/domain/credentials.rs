//! The part of a webhook's configuration that is encrypted at rest. Nothing here implements `Debug`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde::{Deserialize, Serialize};

use super::Time;

/// The size of an imported secret's key.
pub const SECRET_BYTES: RangeInclusive<usize> = 8..=256;

/// Base64 as receivers' stock libraries read it: padded or not, and whatever the last character's spare bits are.
const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// All that it takes to send to a webhook.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credentials {
    /// The URL as registered, with its `user:password@`.
    pub url: String,
    pub signing: Signing,
    /// Newest first.
    pub secrets: Vec<Secret>,
    /// Names, in the case given, and values.
    pub headers: Vec<(String, String)>,
    pub oauth2: Option<OAuth2>,
    pub client_certificate: Option<ClientCertificate>,
    /// Roots to trust, in PEM.
    pub ca_certificate: Option<String>,
    /// The text of its template, which may hold a receiver's key.
    pub template: Option<String>,
}

/// How a webhook's requests are signed, and so what its secrets are.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signing {
    #[default]
    Hmac,
    Ed25519,
}

/// A signing secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    /// As its owner gave it or sees it. An Ed25519 private key is never shown.
    pub text: String,
    /// Once it has been replaced: when it stops signing.
    pub expires_at: Option<Time>,
}

impl Secret {
    /// Marks a secret whose remainder is its key in base64.
    pub const PREFIX: &str = "whsec_";
    /// Marks an Ed25519 private key, in base64.
    pub const PRIVATE_KEY_PREFIX: &str = "whsk_";
    /// Marks an Ed25519 public key, in base64.
    pub const PUBLIC_KEY_PREFIX: &str = "whpk_";

    /// The bytes of a key in base64.
    pub fn decode(encoded: &str) -> Option<Vec<u8>> {
        LENIENT.decode(encoded).ok()
    }

    /// The HMAC key: decoded after the prefix, or else the text's own bytes. `None` if the base64 is malformed.
    pub fn key(&self) -> Option<Vec<u8>> {
        match self.text.strip_prefix(Self::PREFIX) {
            Some(encoded) => Self::decode(encoded),
            None => Some(self.text.clone().into_bytes()),
        }
    }
}

/// An OAuth2 client credentials grant. An empty scope or audience is not asked for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OAuth2 {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: String,
    pub scope: String,
    pub audience: String,
    /// Further fields of the request for a token.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

/// A certificate chain and its private key, in PEM.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ClientCertificate {
    pub certificate: String,
    pub key: String,
}
