//! What must hold for any text as a URL, judged by httparse and the standard library. The fuzzer
//! runs it too.

use std::net::IpAddr;

use super::{Allowed, Credentials, HttpUrl, check_new_url, mask, parse_url, unmask};

/// Panics unless `text` is refused, or leads to the request that it spells. Returns whether it may
/// be saved.
pub fn check(text: &str) -> bool {
    let may_be_saved = check_new_url(text).is_ok();
    let Ok(url) = parse_url(text) else {
        return false;
    };
    assert_eq!(
        parse_url(&url.to_string()).as_ref(),
        Ok(&url),
        "{text:?} does not read back"
    );
    check_request(text, &url);
    check_login(text, &url);
    if let Ok(address) = url
        .parts()
        .host_str()
        .unwrap()
        .trim_matches(['[', ']'])
        .parse::<IpAddr>()
    {
        let is_local = match address.to_canonical() {
            IpAddr::V4(v4) => {
                v4.is_loopback() || v4.is_private() || v4.is_link_local() || v4.is_unspecified()
            }
            IpAddr::V6(v6) => {
                v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local()
            }
        };
        assert!(
            !is_local || Allowed::default().check_url(&url).is_err(),
            "{text:?} passes the address check"
        );
    }
    may_be_saved
}

fn check_request(text: &str, url: &HttpUrl) {
    let target = url.target();
    let host = url.host_header();
    let head = format!("POST {target} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    let mut headers = [httparse::EMPTY_HEADER];
    let mut request = httparse::Request::new(&mut headers);
    assert_eq!(
        request.parse(head.as_bytes()),
        Ok(httparse::Status::Complete(head.len())),
        "{text:?}"
    );
    assert!(
        head.is_ascii()
            && request.path == Some(&target)
            && request.headers[0].value == host.as_bytes()
    );

    let is_valid =
        |byte: u8| byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/?%".contains(&byte);
    let typed = text
        .split('#')
        .next()
        .unwrap()
        .split_once('?')
        .map(|(_, query)| query);
    if typed.is_none_or(|query| query.bytes().all(is_valid)) {
        assert_eq!(
            target.split_once('?').map(|(_, query)| query),
            typed,
            "{text:?}"
        );
    }
}

fn check_login(text: &str, url: &HttpUrl) {
    let mut shown = mask(url);
    assert!(matches!(
        (shown.parts().username(), shown.parts().password()),
        ("" | "***", None) | (_, Some("***"))
    ));
    unmask(&mut shown, url);
    assert_eq!(shown, *url, "{text:?} loses its login behind the mask");
    Credentials::take(&mut shown);
    let sent = parse_url(&shown.to_string()).unwrap();
    assert_eq!(
        (sent.host_header(), sent.target()),
        (url.host_header(), url.target()),
        "{text:?}"
    );
}

#[test]
fn random_urls_are_refused_or_sent_as_they_are_spelt() {
    let pieces = "svc|example.com|.|:|:|@|/|/|\\|?|#|'|%27|%|=|&|12|8443|127.0.0.1|0x7f.1|10.1|[::1]|[::ffff:a00:1]|\
        [|]|-|_|{a}|é|。|..|%2e| |\t|\r\n|\0|\"|<|***";
    let pieces = Vec::from_iter(pieces.split('|'));
    let mut random = fastrand::Rng::with_seed(1);
    let saved = (0..20_000).filter(|_| {
        let start = random
            .choice([
                "https://",
                "https://example.com/",
                "https://svc:",
                "HTTP:",
                " https:\\\\",
            ])
            .unwrap();
        check(&(0..random.usize(1..9)).fold(start.to_owned(), |text, _| {
            text + random.choice(&pieces).unwrap()
        }))
    });
    assert!((2000..18_000).contains(&saved.count()));
}
