//! Why a URL or an address is refused.

use std::net::IpAddr;

use crate::MAX_URL_BYTES;

/// Why a URL or an address is refused. The message never holds a URL's password, path or query.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The URL is over [`MAX_URL_BYTES`].
    #[error("the URL is longer than {MAX_URL_BYTES} bytes")]
    TooLong,
    /// A browser could not read the URL either.
    #[error("the URL is not valid ({0}); write it like https://example.com/webhooks")]
    Malformed(url::ParseError),
    /// Its user or password seems to hold a character that ends the host.
    #[error(
        "the URL seems to have a user or password with / \\ ? or # in it; escape these as %2F %5C \
         %3F and %23. If the @ belongs to the path or query instead, write it as %40"
    )]
    UnescapedLogin,
    /// Its host could not be looked up, or be in a certificate.
    #[error(
        "the URL's host is not a valid name: between its dots go 1 to 63 letters, digits, hyphens \
         and underscores, with no hyphen first or last, and no placeholder"
    )]
    HostName,
    /// The scheme is missing, or is neither `https` nor `http`.
    #[error("the URL must start with https://")]
    Scheme,
    /// The scheme is `http`, and the operator has not allowed it.
    #[error("plain http:// is not allowed; use https://, or have the operator set --allow-http")]
    PlainHttp,
    /// The address is not on the public internet, and the operator has not allowed its network.
    #[error(
        "{address} is {kind} address; use a public one, or have the operator list it in \
         --allow-network"
    )]
    Address {
        /// The address that was checked.
        address: IpAddr,
        /// What sort it is, with its article: "a loopback".
        kind: &'static str,
    },
}
