//! Reads a URL as people paste it.

use url::{ParseError, Url};

use crate::Refusal;

/// The longest URL, as typed and as normalized.
pub const MAX_URL_BYTES: usize = 4096;

/// Reads an HTTP or HTTPS URL as a browser does: escapes and the query's order stay as they are.
pub fn parse_url(text: &str) -> Result<Url, Refusal> {
    let text = text.trim();
    if text.len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    let url = Url::parse(text).map_err(|error| match error {
        ParseError::RelativeUrlWithoutBase => Refusal::Scheme,
        other => Refusal::Malformed(other),
    })?;
    if !matches!(url.scheme(), "https" | "http") {
        return Err(Refusal::Scheme);
    }
    if url.port() == Some(0) {
        return Err(Refusal::Malformed(ParseError::InvalidPort));
    }
    // The normal form is what reads back, and it must be accepted again.
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_a_browser_reads_them() {
        for (typed, read) in [
            (" \thttps://example.com/in\r\n", "https://example.com/in"),
            ("\u{a0}https://example.com/in\u{a0}", "https://example.com/in"),
            ("HTTPS://Example.COM", "https://example.com/"),
            ("https://example.com:443/In", "https://example.com/In"),
            ("https://example.com/?p=%2Fa%2Bb%3D&p=2&a=%2f", "https://example.com/?p=%2Fa%2Bb%3D&p=2&a=%2f"),
            ("https://example.com/a b", "https://example.com/a%20b"),
            ("https://my_host.example.com:8443", "https://my_host.example.com:8443/"),
            ("https://receiver/in", "https://receiver/in"),
            ("https://café.example/", "https://xn--caf-dma.example/"),
            ("https://[2606:4700:0::1]:8443/", "https://[2606:4700::1]:8443/"),
        ] {
            assert_eq!(parse_url(typed).unwrap().as_str(), read);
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
            ("https://example.com:0/", Refusal::Malformed(ParseError::InvalidPort)),
            ("https://example.com:65536/", Refusal::Malformed(ParseError::InvalidPort)),
        ] {
            assert_eq!(parse_url(typed), Err(refusal), "{typed}");
        }
    }

    #[test]
    fn the_length_limit_is_exact_and_covers_the_normal_form() {
        let longest = format!("{:a<MAX_URL_BYTES$}", "https://example.com/");
        assert!(parse_url(&format!(" {longest}\n")).is_ok());
        assert_eq!(parse_url(&format!("{longest}a")), Err(Refusal::TooLong));
        assert_eq!(parse_url(&format!("https://example.com/{}", "é".repeat(1000))), Err(Refusal::TooLong));
    }
}
