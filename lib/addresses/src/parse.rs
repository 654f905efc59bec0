//! Reads a URL as people paste it.

use std::fmt;

use url::{ParseError, Position, Url};

use crate::login::hides_login;
use crate::{MAX_URL_BYTES, Refusal};

/// An HTTP or HTTPS URL. It prints with its password, if it has one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HttpUrl {
    pub(crate) url: Url,
    /// The query as it was typed, with its `?`. [`Url`] escapes an apostrophe here, as browsers do,
    /// which breaks a URL that is signed.
    query: String,
}

impl HttpUrl {
    /// Its scheme, login, host and port.
    pub fn parts(&self) -> &Url {
        &self.url
    }

    /// The path and query of a request to it.
    pub fn target(&self) -> String {
        format!("{}{}", self.url.path(), self.query)
    }

    /// The `Host` header of a request to it.
    pub fn host_header(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    /// Replaces its user and password.
    pub fn set_login(&mut self, user: &str, password: Option<&str>) {
        // These fail only for a URL without a host, and this one has a host.
        let _ = self.url.set_password(password);
        let _ = self.url.set_username(user);
    }
}

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}",
            &self.url[..Position::AfterPath],
            self.query,
            &self.url[Position::AfterQuery..]
        )
    }
}

impl From<HttpUrl> for String {
    fn from(url: HttpUrl) -> Self {
        url.to_string()
    }
}

/// Reads an HTTP or HTTPS URL as a browser does, except that a valid query stays exactly as it is.
pub fn parse_url(text: &str) -> Result<HttpUrl, Refusal> {
    let text = text.trim();
    if text.len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    let url = Url::parse(text).map_err(|error| match error {
        ParseError::RelativeUrlWithoutBase => Refusal::Scheme,
        _ if hides_login(text) => Refusal::UnescapedLogin,
        other => Refusal::Malformed(other),
    })?;
    if !matches!(url.scheme(), "https" | "http") {
        return Err(Refusal::Scheme);
    }
    if url.port() == Some(0) {
        return Err(Refusal::Malformed(ParseError::InvalidPort));
    }
    let url = HttpUrl {
        url,
        query: query(text).unwrap_or_default(),
    };
    // The normal form is what reads back, and it must be accepted again.
    if url.to_string().len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    Ok(url)
}

/// Under a scheme that browsers don't know, a query is escaped in the same way but for the
/// apostrophe.
fn query(text: &str) -> Option<String> {
    let plain = Url::parse(&format!("plain:/{}", &text[text.find(['?', '#'])?..])).ok()?;
    Some(plain[Position::AfterPath..Position::AfterQuery].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_a_browser_reads_them() {
        for (typed, read) in [
            (" \thttps://example.com/in\r\n", "https://example.com/in"),
            (
                "\u{a0}https://example.com/in\u{a0}",
                "https://example.com/in",
            ),
            ("HTTPS://Example.COM", "https://example.com/"),
            ("https://example.com:443/In", "https://example.com/In"),
            (
                "https://example.com/?p=%2Fa%2Bb%3D&p=2&a=%2f",
                "https://example.com/?p=%2Fa%2Bb%3D&p=2&a=%2f",
            ),
            (
                "https://example.com/?n=O'Brien&m=O%27Neil&é#'",
                "https://example.com/?n=O'Brien&m=O%27Neil&%C3%A9#'",
            ),
            ("https://example.com/a b", "https://example.com/a%20b"),
            (
                "https://my_host.example.com:8443",
                "https://my_host.example.com:8443/",
            ),
            ("https://receiver/in", "https://receiver/in"),
            ("https://café.example/", "https://xn--caf-dma.example/"),
            (
                "https://[2606:4700:0::1]:8443/",
                "https://[2606:4700::1]:8443/",
            ),
        ] {
            assert_eq!(parse_url(typed).unwrap().to_string(), read);
        }
    }

    #[test]
    fn what_is_not_an_http_url_is_refused_with_the_cause() {
        for (typed, refusal) in [
            ("", Refusal::Scheme),
            ("example.com/in", Refusal::Scheme),
            ("example.com:8443/in", Refusal::Scheme),
            ("ftp://example.com/", Refusal::Scheme),
            ("https://", Refusal::Malformed(ParseError::EmptyHost)),
            (
                "https://example.com:0/",
                Refusal::Malformed(ParseError::InvalidPort),
            ),
            (
                "https://example.com:65536/",
                Refusal::Malformed(ParseError::InvalidPort),
            ),
        ] {
            assert_eq!(parse_url(typed), Err(refusal), "{typed}");
        }
    }

    #[test]
    fn the_length_limit_is_exact_and_covers_the_normal_form() {
        let longest = format!("{:a<MAX_URL_BYTES$}", "https://example.com/");
        assert!(parse_url(&format!(" {longest}\n")).is_ok());
        assert_eq!(parse_url(&format!("{longest}a")), Err(Refusal::TooLong));
        assert_eq!(
            parse_url(&format!("https://example.com/{}", "é".repeat(1000))),
            Err(Refusal::TooLong)
        );
    }
}
