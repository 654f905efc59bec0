//! The check itself: public HTTPS, and whatever else the operator allows.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use url::Host;

use crate::{HttpUrl, Refusal, is_localhost, ranges};

/// What the operator allows beside public HTTPS. The default allows nothing more.
#[derive(Debug, Clone, Default)]
pub struct Allowed {
    /// Whether plain `http://` is allowed.
    pub http: bool,
    /// Networks that are allowed although they are not public.
    pub networks: Vec<IpNet>,
}

impl Allowed {
    /// Checks all that can be told without a name lookup: the scheme, an IP literal, `localhost`.
    pub fn check_url(&self, HttpUrl { url, .. }: &HttpUrl) -> Result<(), Refusal> {
        match url.scheme() {
            "https" => {}
            "http" if self.http => {}
            "http" => return Err(Refusal::PlainHttp),
            _ => return Err(Refusal::Scheme),
        }
        match url.host() {
            Some(Host::Ipv4(address)) => self.check_address(address.into()),
            Some(Host::Ipv6(address)) => self.check_address(address.into()),
            Some(Host::Domain(name)) if is_localhost(name) => self
                .check_address(Ipv6Addr::LOCALHOST.into())
                .or_else(|_| self.check_address(Ipv4Addr::LOCALHOST.into())),
            _ => Ok(()),
        }
    }

    /// Checks an address that is about to be connected to.
    pub fn check_address(&self, address: IpAddr) -> Result<(), Refusal> {
        // A mapped address reaches the IPv4 host, so only an IPv4 network can allow it.
        let address = address.to_canonical();
        match ranges::special_kind(address) {
            Some(kind)
                if !self
                    .networks
                    .iter()
                    .any(|network| network.contains(&address)) =>
            {
                Err(Refusal::Address { address, kind })
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_url;

    const LOOPBACK_SPELLINGS: &str = "localhost LOCALHOST localhost. app.localhost ｌｏｃａｌｈｏｓｔ \
        127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f.1 0x7f000001 0177.0.0.1 %31%32%37.0.0.1 \
        １２７。０。０。１ [::ffff:127.0.0.1] [::ffff:7f00:1] example.com@127.0.0.1";

    fn check(allowed: &Allowed, url: &str) -> Result<(), Refusal> {
        allowed.check_url(&parse_url(url).unwrap())
    }

    fn allowing(network: &str) -> Allowed {
        Allowed {
            http: false,
            networks: vec![network.parse().unwrap()],
        }
    }

    #[test]
    fn loopback_is_refused_in_every_spelling_until_it_is_allowed() {
        for host in LOOPBACK_SPELLINGS.split_whitespace() {
            let url = format!("https://{host}:8443/");
            let refusal = check(&Allowed::default(), &url).unwrap_err().to_string();
            assert!(
                refusal.starts_with("127.0.0.1 is a loopback address"),
                "{host}: {refusal}"
            );
            assert_eq!(check(&allowing("127.0.0.0/8"), &url), Ok(()), "{host}");
        }
    }

    #[test]
    fn public_https_needs_no_permission() {
        for url in [
            "https://example.com",
            "https://localhost.example.com",
            "https://notlocalhost",
            "https://8.8.8.8",
        ] {
            assert_eq!(check(&Allowed::default(), url), Ok(()), "{url}");
        }
    }

    #[test]
    fn plain_http_and_networks_are_allowed_apart() {
        let http = Allowed {
            http: true,
            ..Allowed::default()
        };
        assert_eq!(check(&http, "http://example.com"), Ok(()));
        assert!(matches!(
            check(&http, "http://10.0.0.1"),
            Err(Refusal::Address { .. })
        ));
        assert_eq!(
            check(&allowing("10.0.0.0/8"), "http://10.0.0.1"),
            Err(Refusal::PlainHttp)
        );
    }

    #[test]
    fn an_allowed_network_allows_nothing_beside_it() {
        assert_eq!(check(&allowing("10.1.0.0/16"), "https://10.1.2.3"), Ok(()));
        assert!(check(&allowing("10.1.0.0/16"), "https://10.2.0.1").is_err());
        assert!(check(&allowing("127.0.0.0/8"), "https://[::1]").is_err());
        assert!(check(&allowing("127.0.0.0/8"), "https://0").is_err());
        assert!(check(&allowing("::/0"), "https://[::ffff:10.0.0.1]").is_err());
    }
}
