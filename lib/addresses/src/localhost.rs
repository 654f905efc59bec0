//! The host names that mean this machine.

/// Whether a URL's host name means loopback, whatever DNS says (RFC 6761).
pub fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}
