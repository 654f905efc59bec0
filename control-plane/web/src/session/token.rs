//! A link's token: the cookies that hold it, and the values that are derived from it.

use aws_lc_rs::digest::{SHA256, digest};
use http::HeaderMap;
use http::header::COOKIE;
use malote_server::service::Site;

/// The names of the cookies that hold a link's token. The portal has a second cookie, for when
/// another site shows it in a frame.
pub fn cookie_names(site: Site) -> &'static [&'static str] {
    match site {
        Site::Portal => &["malote_portal", "malote_framed"],
        Site::Console => &["malote_console"],
    }
}

/// Finds, among a site's cookies, the token of the session that the request's path names.
pub fn from_cookies<'a>(headers: &'a HeaderMap, site: Site, session: &str) -> Option<&'a str> {
    let names = cookie_names(site);
    let cookies = headers
        .get_all(COOKIE)
        .iter()
        .flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    cookies
        .filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
        .find(|(name, token)| names.contains(name) && session_name(token) == session)
        .map(|(_, token)| token)
}

/// The CSRF token that a session's forms carry. Only someone who has the link's token can compute
/// it.
pub fn csrf(token: &str) -> String {
    fingerprint(format!("csrf\n{token}").as_bytes(), 16)
}

/// The segment that names a token's session in paths.
pub fn session_name(token: &str) -> String {
    fingerprint(format!("session\n{token}").as_bytes(), 6)
}

/// The first `bytes` bytes of the data's SHA-256 hash, in hex.
pub fn fingerprint(data: &[u8], bytes: usize) -> String {
    digest(&SHA256, data).as_ref()[..bytes]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
