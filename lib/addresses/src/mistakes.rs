//! URLs that can be read, but not as their writer meant them.

use url::Host;

use crate::login::hides_login;
use crate::{Refusal, parse_url};

const NAME_BYTES: usize = 253;
const LABEL_BYTES: usize = 63;

/// Checks a URL that is about to be saved. One that is already stored is not held to this.
pub fn check_new_url(text: &str) -> Result<(), Refusal> {
    let url = parse_url(text)?.url;
    match url.host() {
        _ if hides_login(text) => Err(Refusal::UnescapedLogin),
        Some(Host::Domain(name)) if !is_host_name(name, url.scheme() == "https") => {
            Err(Refusal::HostName)
        }
        _ => Ok(()),
    }
}

/// Whether a name can be looked up and, under TLS, be in a certificate.
fn is_host_name(name: &str, secure: bool) -> bool {
    let is_label = |label: &str| {
        (1..=LABEL_BYTES).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
            && !(label.starts_with('-') || secure && label.ends_with('-'))
    };
    let name = name.strip_suffix('.').unwrap_or(name);
    name.len() <= NAME_BYTES && name.split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_that_would_be_taken_for_the_host_is_refused() {
        for login in [
            "svc:#s3cret",
            r"CORP\svc:s3cret",
            r"corp.example\svc:s3cret",
            "CORP/svc:s3cret",
            "svc:12/s3cret",
            "svc:12?s3cret",
            "svc:s3/cret",
            "svc:p@ss/s3cret",
            "jane.doe:12#s3cret",
            "jane@example.com:/s3cret",
        ] {
            assert_eq!(
                check_new_url(&format!("https://{login}@host/in")),
                Err(Refusal::UnescapedLogin),
                "{login}"
            );
        }
    }

    #[test]
    fn an_at_sign_in_a_path_or_query_is_fine() {
        for url in [
            "https://example.com/users/jane@example.com/in",
            "https://example.com:8443/a@b?to=jane@example.com",
            "https://example.com?to=mailto:jane@example.com",
            "https://svc:s3cret@example.com/hooks/a@b/c@d",
            "https://[2606:4700::1]/a@b",
            "https://[2606:4700::1]:8443/a@b",
            "http://localhost:8000/a@b",
            "http://receiver/a@b",
            "http://receiver:8000/users/@me",
            "http://receiver:8000/in?to=jane@example.com",
            "https://CORP%5Csvc:12%2F%23s3cret@host/in",
        ] {
            assert_eq!(check_new_url(url), Ok(()), "{url}");
        }
    }

    #[test]
    fn a_host_that_no_request_could_reach_is_refused() {
        let long_label = "a".repeat(64);
        let long_name = "a.".repeat(127);
        for host in [
            "{tenant}",
            "$HOST",
            "*",
            "a,b",
            "a.",
            "-a",
            "pr-1-",
            &long_label,
            &long_name,
        ] {
            assert_eq!(
                check_new_url(&format!("https://{host}.example.com")),
                Err(Refusal::HostName),
                "{host}"
            );
        }
        for url in [
            "http://pr-1-.example.com",
            "https://_my_host.example.com.",
            "https://r3---a.café.example",
        ] {
            assert_eq!(check_new_url(url), Ok(()), "{url}");
        }
    }
}
