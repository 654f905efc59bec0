//! From a host to its addresses, without a thread for each slow lookup.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use hickory_resolver::config::{ResolveHosts, ResolverConfig};
use hickory_resolver::lookup::Lookup;
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, ResolverBuilder, TokioResolver};
use malote_addresses::Allowed;
use malote_proto::lease::OutcomeKind;
use tokio::net::TcpSocket;
use tokio::time::timeout;

use crate::config::StartError;
use crate::failure::{Failure, is_shortage};

/// How long a name's IPv6 addresses are waited for once it has IPv4 ones.
const LATE_IPV6: Duration = Duration::from_millis(100);
/// How long a name's IPv4 addresses are waited for once it has IPv6 ones. This wait is the longer
/// because a name's IPv6 address is so often dead.
const LATE_IPV4: Duration = Duration::from_secs(2);
/// The longest that a name is remembered as missing.
const MISSING_NAME: Duration = Duration::from_secs(5);
/// The lookups under way on one TCP connection to a name server. A few slow names must not use them
/// up.
const TCP_LOOKUPS: usize = 4096;

/// The system's hosts file and name servers, with a cache.
pub struct Dns {
    hosts: Hosts,
    resolver: TokioResolver,
}

impl Dns {
    /// Reads the system's configuration.
    pub fn new() -> Result<Self, StartError> {
        let builder = TokioResolver::builder_tokio().unwrap_or_else(|error| {
            tracing::warn!(
                %error,
                "no name servers are configured, so only the hosts file resolves names"
            );
            let none = ResolverConfig::from_parts(None, Vec::new(), Vec::new());
            TokioResolver::builder_with_config(none, TokioRuntimeProvider::default())
        });
        Self::asking(builder)
    }

    fn asking(mut builder: ResolverBuilder<TokioRuntimeProvider>) -> Result<Self, StartError> {
        builder.options_mut().use_hosts_file = ResolveHosts::Never;
        // Someone who has just created the missing record should not wait for an hour.
        builder.options_mut().negative_max_ttl = Some(MISSING_NAME);
        builder.options_mut().max_active_requests = TCP_LOOKUPS;
        let resolver = builder
            .build()
            .map_err(|error| StartError::new("DNS", error))?;
        Ok(Self {
            hosts: Hosts::from_system().unwrap_or_default(),
            resolver,
        })
    }

    /// The addresses of a receiver's name or IP literal: at least one.
    ///
    /// A name with a dot means itself, whatever `ndots` says, so that a search domain with a
    /// wildcard cannot capture it.
    pub async fn resolve(&self, host: &str) -> Result<Vec<IpAddr>, Failure> {
        if let Some(known) = self.known(host)? {
            return Ok(known);
        }
        let relative = name(host)?;
        let mut absolute = name(host)?;
        absolute.set_fqdn(host.contains('.'));
        match self.ask(&absolute).await {
            // Kubernetes' short names for a Service. They lead only to addresses that the operator
            // has to allow.
            Err(failure)
                if failure == not_found()
                    && (host.split('.').count() == 2 || host.ends_with(".svc")) =>
            {
                let mut found = self.ask(&relative).await?;
                found.retain(|address| Allowed::default().check_address(*address).is_err());
                if found.is_empty() {
                    Err(failure)
                } else {
                    Ok(found)
                }
            }
            answer => answer,
        }
    }

    /// The addresses of one of the operator's own servers, by the system's rules for search
    /// domains.
    pub async fn resolve_own(&self, host: &str) -> Result<Vec<IpAddr>, Failure> {
        match self.known(host)? {
            Some(known) => Ok(known),
            None => self.ask(&name(host)?).await,
        }
    }

    /// The addresses of a host that needs no name server.
    fn known(&self, host: &str) -> Result<Option<Vec<IpAddr>>, Failure> {
        if let Ok(address) = host.parse() {
            return Ok(Some(vec![address]));
        }
        if malote_addresses::is_localhost(host) {
            return Ok(Some(vec![
                Ipv4Addr::LOCALHOST.into(),
                Ipv6Addr::LOCALHOST.into(),
            ]));
        }
        let name = name(host)?;
        let listed = [RecordType::A, RecordType::AAAA].map(|family| {
            self.hosts
                .lookup_static_host(&Query::query(name.clone(), family))
        });
        let listed: Vec<_> = listed.iter().flatten().flat_map(addresses).collect();
        Ok(Some(listed).filter(|listed| !listed.is_empty()))
    }

    /// Asks for both families at once. Some name servers never answer for the one that they do not
    /// have.
    async fn ask(&self, name: &Name) -> Result<Vec<IpAddr>, Failure> {
        let v4 = pin!(self.ask_for(name, RecordType::A));
        let v6 = pin!(self.ask_for(name, RecordType::AAAA));
        let (first, second, patience) = match select(v4, v6).await {
            Either::Left((v4, v6)) => (v4, v6, LATE_IPV6),
            Either::Right((v6, v4)) => (v6, v4, LATE_IPV4),
        };
        match first {
            Ok(mut found) => {
                found.extend(
                    timeout(patience, second)
                        .await
                        .into_iter()
                        .flatten()
                        .flatten(),
                );
                Ok(found)
            }
            // A name is missing only if both answers say so.
            Err(failure) => second
                .await
                .map_err(|other| if other == not_found() { failure } else { other }),
        }
    }

    async fn ask_for(&self, name: &Name, family: RecordType) -> Result<Vec<IpAddr>, Failure> {
        let lookup = self
            .resolver
            .lookup(name.clone(), family)
            .await
            .map_err(|error| failure(&error))?;
        let found: Vec<_> = addresses(&lookup).collect();
        if found.is_empty() {
            Err(not_found())
        } else {
            Ok(found)
        }
    }
}

/// The other ways of making a `Name` refuse underscores.
fn name(host: &str) -> Result<Name, Failure> {
    Name::from_ascii(host).map_err(|_| Failure::new(OutcomeKind::Dns, "not a valid host name"))
}

fn addresses(lookup: &Lookup) -> impl Iterator<Item = IpAddr> {
    lookup
        .answers()
        .iter()
        .filter_map(|record| record.data.ip_addr())
}

fn not_found() -> Failure {
    Failure::new(OutcomeKind::Dns, "host not found")
}

fn failure(error: &NetError) -> Failure {
    match error {
        _ if error.is_no_records_found() => not_found(),
        // The resolver does not pass on why it got no socket, so try for one.
        _ if TcpSocket::new_v4().is_err_and(|error| is_shortage(&error)) => {
            Failure::out_of_sockets()
        }
        NetError::Busy => Failure::ours("too many name lookups at once"),
        NetError::Timeout => Failure::new(OutcomeKind::Dns, "the name server did not answer"),
        _ => Failure::new(OutcomeKind::Dns, "the name lookup failed"),
    }
}

#[cfg(test)]
mod tests {
    use hickory_resolver::config::NameServerConfig;
    use hickory_resolver::proto::op::{Message, ResponseCode};
    use hickory_resolver::proto::rr::rdata::CNAME;
    use hickory_resolver::proto::rr::{RData, Record};
    use tokio::net::UdpSocket;

    use super::*;

    const V4: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
    const V6: IpAddr = IpAddr::V6(Ipv6Addr::LOCALHOST);

    // Answers of the wildcard domains. Nothing connects to them.
    const INSIDE: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 0, 0, 1));
    const OUTSIDE: IpAddr = IpAddr::V4(Ipv4Addr::new(11, 0, 0, 1));

    /// A name server for which each name's first label says how to answer, outside two domains with
    /// a wildcard.
    async fn serve(socket: UdpSocket) {
        let mut buffer = [0; 1500];
        while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
            let mut message = Message::from_vec(&buffer[..length])
                .unwrap()
                .into_response();
            let name = message.queries[0].name().clone();
            let family = message.queries[0].query_type();
            let record = |name: &Name, data: RData| Record::from_rdata(name.clone(), 60, data);
            let text = name.to_ascii();
            match (text.split('.').next().unwrap(), family) {
                (_, RecordType::A) if text.ends_with(".private.test.") => {
                    message.answers.push(record(&name, INSIDE.into()))
                }
                (_, RecordType::A) if text.ends_with(".public.test.") => {
                    message.answers.push(record(&name, OUTSIDE.into()))
                }
                ("my_host" | "mute-for-v6", RecordType::A) => {
                    message.answers.push(record(&name, V4.into()))
                }
                ("only-v6", RecordType::AAAA) => message.answers.push(record(&name, V6.into())),
                ("alias", RecordType::A) => {
                    let real = Name::from_ascii("real.receiver.test.").unwrap();
                    message.answers = vec![
                        record(&name, RData::CNAME(CNAME(real.clone()))),
                        record(&real, V4.into()),
                    ];
                }
                ("mute-for-v6", _) => continue,
                ("missing", _) => message.metadata.response_code = ResponseCode::NXDomain,
                _ => {}
            }
            socket
                .send_to(&message.to_vec().unwrap(), client)
                .await
                .unwrap();
        }
    }

    /// A resolver set up as in a Kubernetes pod, with this search domain.
    async fn dns(search: &str) -> Dns {
        let socket = UdpSocket::bind((V4, 0)).await.unwrap();
        let mut server = NameServerConfig::udp(V4);
        server.connections[0].port = socket.local_addr().unwrap().port();
        tokio::spawn(serve(socket));
        let config = ResolverConfig::from_parts(None, vec![name(search).unwrap()], vec![server]);
        let mut builder =
            TokioResolver::builder_with_config(config, TokioRuntimeProvider::default());
        builder.options_mut().ndots = 5;
        Dns::asking(builder).unwrap()
    }

    #[tokio::test]
    async fn a_search_domain_completes_only_the_short_names_of_the_operators_network() {
        let private = dns("private.test").await;
        let public = dns("public.test").await;
        for (dns, host, expected) in [
            (&private, "my_host.test", Ok(vec![V4])),
            (&public, "missing.test", Err(not_found())),
            (&private, "billing", Ok(vec![INSIDE])),
            (&private, "billing.prod", Ok(vec![INSIDE])),
            (&private, "billing.prod.svc", Ok(vec![INSIDE])),
        ] {
            assert_eq!(dns.resolve(host).await, expected, "{host}");
        }
        assert_eq!(public.resolve_own("proxy.egress").await, Ok(vec![OUTSIDE]));
    }

    #[tokio::test]
    async fn a_name_resolves_to_the_addresses_that_it_has_despite_a_wildcard_search_domain() {
        let dns = dns("private.test").await;
        for (label, expected) in [
            ("my_host", Ok(vec![V4])),
            ("alias", Ok(vec![V4])),
            ("only-v6", Ok(vec![V6])),
            ("mute-for-v6", Ok(vec![V4])),
            ("missing", Err(not_found())),
        ] {
            assert_eq!(
                dns.resolve(&format!("{label}.receiver.test")).await,
                expected,
                "{label}"
            );
        }
    }
}
