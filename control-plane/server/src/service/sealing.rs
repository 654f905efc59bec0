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

/// Seals a URL for storing, and leaves its origin in clear. The caller must have masked the URL's
/// password.
pub fn seal_url(keyring: &Keyring, tenant: TenantNo, url: &str) -> SealedText {
    SealedText {
        clear: origin(url),
        sealed: Some(keyring.seal(Purpose::Url(tenant), &url)),
    }
}

/// Opens a stored URL or template. One that an earlier release stored in clear is returned as it
/// is.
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
