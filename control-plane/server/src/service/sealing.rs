//! Sealing (encrypting) the URLs and templates that are stored, and opening them again.

use malote_rules::domain::TenantNo;
use malote_store::webhooks::sealed::SealedText;

use crate::keyring::{self, Keyring, Purpose};

/// A URL's scheme, host and port, which are no secret.
pub fn origin(url: &str) -> String {
    url::Url::parse(url)
        .map(|url| url.origin().ascii_serialization())
        .unwrap_or_default()
}

/// A URL as it is stored. Its password has been masked.
pub fn seal_url(keyring: &Keyring, tenant: TenantNo, url: &str) -> SealedText {
    SealedText {
        clear: origin(url),
        sealed: Some(keyring.seal(Purpose::Url(tenant), &url)),
    }
}

/// The whole of a stored URL or template.
pub fn open(
    keyring: &Keyring,
    purpose: Purpose,
    stored: &SealedText,
) -> Result<String, keyring::Error> {
    stored.sealed.as_ref().map_or_else(
        || Ok(stored.clear.clone()),
        |sealed| keyring.open(purpose, sealed),
    )
}
