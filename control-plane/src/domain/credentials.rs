//! The part of a webhook's configuration that is encrypted at rest. Nothing here implements `Debug`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde::{Deserialize, Serialize};

use super::Time;

/// All that it takes to send to a webhook.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Credentials {
    /// The URL as registered, with its `user:password@`.
    pub url: String,
    /// Newest first.
    pub secrets: Vec<Secret>,
    /// Names, in the case given, and values.
    pub headers: Vec<(String, String)>,
    pub oauth2: Option<OAuth2>,
    pub client_certificate: Option<ClientCertificate>,
    /// Roots to trust, in PEM.
    pub ca_certificate: Option<String>,
}

/// A signing secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    /// As its owner sees it.
    pub text: String,
    /// Once it has been replaced: when it stops signing.
    pub expires_at: Option<Time>,
}

impl Secret {
    /// Marks a secret whose remainder is its key in base64.
    pub const PREFIX: &str = "whsec_";

    /// The HMAC key: decoded after the prefix, or else the text's own bytes. `None` if the base64 is malformed.
    pub fn key(&self) -> Option<Vec<u8>> {
        match self.text.strip_prefix(Self::PREFIX) {
            Some(encoded) => STANDARD_PAD_INDIFFERENT.decode(encoded).ok(),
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
