//! The address ranges that are not the public internet, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

const LOOPBACK: &str = "a loopback";
const PRIVATE: &str = "a private";
const LINK_LOCAL: &str = "a link-local";
const MULTICAST: &str = "a multicast";
const DOCUMENTATION: &str = "a documentation";
const RESERVED: &str = "a reserved";

const SPECIAL_V4: [(Ipv4Net, &str); 16] = [
    (v4([0, 0, 0, 0], 8), RESERVED),
    (v4([10, 0, 0, 0], 8), PRIVATE),
    (v4([100, 64, 0, 0], 10), PRIVATE), // carrier-grade NAT
    (v4([127, 0, 0, 0], 8), LOOPBACK),
    (v4([168, 63, 129, 16], 32), PRIVATE), // looks public, but is the host of every Azure machine
    (v4([169, 254, 0, 0], 16), LINK_LOCAL),
    (v4([172, 16, 0, 0], 12), PRIVATE),
    (v4([192, 0, 0, 0], 24), RESERVED), // protocol assignments
    (v4([192, 0, 2, 0], 24), DOCUMENTATION),
    (v4([192, 88, 99, 0], 24), RESERVED), // 6to4 relays
    (v4([192, 168, 0, 0], 16), PRIVATE),
    (v4([198, 18, 0, 0], 15), RESERVED), // benchmarking
    (v4([198, 51, 100, 0], 24), DOCUMENTATION),
    (v4([203, 0, 113, 0], 24), DOCUMENTATION),
    (v4([224, 0, 0, 0], 4), MULTICAST),
    (v4([240, 0, 0, 0], 4), RESERVED),
];

const SPECIAL_V6: [(Ipv6Net, &str); 8] = [
    (Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128), LOOPBACK),
    (v6(0x2001, 0, 23), RESERVED), // protocol assignments, Teredo among them
    (v6(0x2001, 0xdb8, 32), DOCUMENTATION),
    (v6(0x2002, 0, 16), RESERVED), // 6to4
    (v6(0x3fff, 0, 20), DOCUMENTATION),
    (v6(0xfc00, 0, 7), PRIVATE),
    (v6(0xfe80, 0, 10), LINK_LOCAL),
    (v6(0xff00, 0, 8), MULTICAST),
];

/// All public IPv6 addresses are in here.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

/// How an IPv6-only network reaches IPv4 hosts, public or not.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6(first: u16, second: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0), prefix)
}

/// What sort of address this is, or `None` for a public one.
pub(crate) fn special_kind(address: IpAddr) -> Option<&'static str> {
    match address.to_canonical() {
        IpAddr::V4(address) => SPECIAL_V4
            .iter()
            .find(|(net, _)| net.contains(&address))
            .map(|(_, kind)| *kind),
        IpAddr::V6(address) if NAT64.contains(&address) => special_kind(last_four_bytes(address)),
        IpAddr::V6(address) => match SPECIAL_V6.iter().find(|(net, _)| net.contains(&address)) {
            Some((_, kind)) => Some(kind),
            None if !GLOBAL_UNICAST.contains(&address) => Some(RESERVED),
            None if is_isatap(address) => special_kind(last_four_bytes(address)),
            None => None,
        },
    }
}

/// Whether the interface id names an IPv4 host at the end of a tunnel (RFC 5214).
fn is_isatap(address: Ipv6Addr) -> bool {
    matches!(address.segments(), [.., 0 | 0x200, 0x5efe, _, _])
}

fn last_four_bytes(address: Ipv6Addr) -> IpAddr {
    let [.., a, b, c, d] = address.octets();
    IpAddr::from([a, b, c, d])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_kind(kind: Option<&str>, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(special_kind(address.parse().unwrap()), kind, "{address}");
        }
    }

    #[test]
    fn every_special_range_is_known_from_end_to_end() {
        assert_kind(Some(LOOPBACK), "127.0.0.0 127.255.255.255 ::1");
        assert_kind(
            Some(PRIVATE),
            "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.0.0 192.168.255.255",
        );
        assert_kind(
            Some(PRIVATE),
            "100.64.0.0 100.127.255.255 168.63.129.16 fc00:: fdff:ffff::1",
        );
        assert_kind(
            Some(LINK_LOCAL),
            "169.254.0.0 169.254.255.255 fe80::1 febf::1",
        );
        assert_kind(Some(MULTICAST), "224.0.0.0 239.255.255.255 ff02::1");
        assert_kind(
            Some(DOCUMENTATION),
            "192.0.2.1 198.51.100.1 203.0.113.255 2001:db8::1 3fff:fff::1",
        );
        assert_kind(
            Some(RESERVED),
            "0.0.0.0 0.255.255.255 192.0.0.192 192.88.99.1 198.18.0.0 198.19.255.255",
        );
        assert_kind(
            Some(RESERVED),
            "240.0.0.0 255.255.255.255 :: 100::1 2001:2::1 2001:1ff::1 5f00::1 fec0::1",
        );
    }

    #[test]
    fn the_neighbours_of_special_ranges_are_public() {
        assert_kind(
            None,
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0",
        );
        assert_kind(
            None,
            "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255",
        );
        assert_kind(
            None,
            "192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 2001:200::1 2003::1 \
             2606:4700::1",
        );
    }

    #[test]
    fn ipv4_inside_ipv6_hides_nothing() {
        // Mapped, NAT64 and ISATAP addresses are what the IPv4 address inside them is.
        assert_kind(
            Some(LOOPBACK),
            "::ffff:127.0.0.1 64:ff9b::127.0.0.1 2606:4700::5efe:127.0.0.1",
        );
        assert_kind(
            Some(PRIVATE),
            "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2606:4700::200:5efe:10.0.0.1",
        );
        assert_kind(None, "::ffff:8.8.8.8 64:ff9b::8.8.8.8");
        // Compatible, translated, local NAT64, 6to4 and Teredo addresses are never a receiver's.
        assert_kind(
            Some(RESERVED),
            "::127.0.0.1 ::ffff:0:127.0.0.1 64:ff9b:1::10.0.0.1 2002:7f00:1:: 2001::80ff:fffe",
        );
    }
}
