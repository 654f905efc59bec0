//! The part of a webhook's configuration that is encrypted at rest. Nothing here implements
//! `Debug`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use serde::{Deserialize, Serialize};

use super::Time;

/// The allowed sizes of an imported secret's key.
pub const SECRET_BYTES: RangeInclusive<usize> = 8..=256;

/// Decodes base64 as leniently as receivers' stock libraries do: with or without padding, and
/// ignoring the last character's spare bits.
const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Everything that is needed to build and send a webhook's requests.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credentials {
    /// The URL as registered, with its `user:password@`.
    pub url: String,
    pub signing: Signing,
    /// The signing secrets, newest first.
    pub secrets: Vec<Secret>,
    /// The custom headers as names and values. The names keep the case in which they were given.
    pub headers: Vec<(String, String)>,
    pub oauth2: Option<OAuth2>,
    pub client_certificate: Option<ClientCertificate>,
    /// The root certificates to trust, in PEM.
    pub ca_certificate: Option<String>,
    /// The text of the webhook's template. It is encrypted because it may contain a receiver's key.
    pub template: Option<String>,
}

/// How a webhook's requests are signed, which also decides the form of its secrets.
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
    /// The secret as its owner gave it or sees it. An Ed25519 private key is never shown.
    pub text: String,
    /// When the secret stops signing. It is set once a newer secret has replaced this one.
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

    /// The HMAC key. It is the decoded base64 after [`Secret::PREFIX`], or the text's own bytes if
    /// there is no prefix. `None` if the base64 is malformed.
    pub fn key(&self) -> Option<Vec<u8>> {
        match self.text.strip_prefix(Self::PREFIX) {
            Some(encoded) => Self::decode(encoded),
            None => Some(self.text.clone().into_bytes()),
        }
    }
}

/// An OAuth2 client credentials grant. An empty scope or audience is left out of the token request.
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
