//! Detects a user or password that was put into a URL without being escaped.

use crate::is_localhost;

/// Whether a `/`, `\`, `?` or `#` in a user or password seems to end the host early. The user would
/// then be taken for the host, and the password for a path, which is shown.
pub(crate) fn hides_login(text: &str) -> bool {
    let rest = text
        .split_once(':')
        .map_or("", |(_scheme, rest)| rest)
        .trim_start_matches(['/', '\\']);
    let (authority, tail) = rest.split_at(rest.find(['/', '\\', '?', '#']).unwrap_or(rest.len()));
    let Some((before_at, _)) = tail.split_once('@') else {
        return false;
    };
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let (host, port) = match host_and_port.rsplit_once(':') {
        Some((host, port)) if !host_and_port.ends_with(']') => (host, Some(port)),
        _ => (host_and_port, None),
    };
    if tail.starts_with('\\') || port.is_some_and(|port| port.parse::<u16>().is_err()) {
        return true;
    }
    // `svc:12/s3cret@host` and `example.com:8443/a@b` have one shape. Only how their parts look
    // tells them apart.
    let may_have_password = authority.contains(':') || before_at.contains(':');
    let is_host = host.contains(['.', '[']) || is_localhost(&host.to_ascii_lowercase());
    let is_handle_or_value = (before_at.len() > 1 && before_at.ends_with('/'))
        || before_at
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('='));
    may_have_password && (tail.starts_with('#') || !(is_host || is_handle_or_value))
}
