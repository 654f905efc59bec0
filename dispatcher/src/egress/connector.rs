//! Makes a new connection: name lookup, the address check, TCP or the proxy's tunnel, then TLS.

use std::net::{IpAddr, SocketAddr};

use malote_addresses::{Allowed, Refusal};
use malote_proto::lease::OutcomeKind;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::dial;
use super::dns::Dns;
use super::proxy::Proxy;
use super::route::Origin;
use super::tls::{TlsProfile, handshake};
use crate::config::{Config, StartError};
use crate::failure::Failure;
use crate::telemetry;

/// The only way to a receiver's socket, and so the place of the address check.
pub struct Connector {
    pub allowed: Allowed,
    dns: Dns,
    proxy: Option<Proxy>,
    spare_files: Semaphore,
}

impl Connector {
    /// A connector with the configured address check and proxy.
    pub fn new(config: &Config, spare_files: usize) -> Result<Self, StartError> {
        let proxy = config.proxy.as_deref().map(Proxy::new).transpose()?;
        Ok(Self {
            allowed: config.allowed.clone(),
            dns: Dns::new()?,
            proxy,
            spare_files: Semaphore::new(spare_files),
        })
    }

    /// Connects to one of the allowed addresses of `origin`.
    pub async fn connect(&self, origin: &Origin, tls: &TlsProfile) -> Result<Connection, Failure> {
        let addresses = only_allowed(self.dns.resolve(&origin.host).await?, &self.allowed)?;
        let tls = tls.connector().await?;
        let open = |address| self.open(SocketAddr::new(address, origin.port));
        let socket = dial::race(addresses, &self.spare_files, open).await?;
        telemetry::count_connection();
        if origin.secure {
            Ok(Connection::secure(
                handshake(tls, &origin.host, socket).await?,
            ))
        } else {
            Ok(Connection::plain(socket))
        }
    }

    async fn open(&self, address: SocketAddr) -> Result<TcpStream, Failure> {
        match &self.proxy {
            Some(proxy) => proxy.tunnel(&self.dns, &self.spare_files, address).await,
            None => dial::tcp(address).await,
        }
    }
}

fn only_allowed(mut addresses: Vec<IpAddr>, allowed: &Allowed) -> Result<Vec<IpAddr>, Failure> {
    let refusal = addresses
        .first()
        .and_then(|address| allowed.check_address(*address).err());
    addresses.retain(|address| allowed.check_address(*address).is_ok());
    match refusal {
        // The address itself would tell a tenant about the operator's network.
        Some(Refusal::Address { kind, .. }) if addresses.is_empty() => Err(Failure::new(
            OutcomeKind::BlockedAddress,
            format!("the host name leads to {kind} address"),
        )),
        _ => Ok(addresses),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_a_names_addresses_only_the_allowed_are_tried() {
        let [public, private] = ["8.8.8.8", "10.0.0.1"].map(|address| address.parse().unwrap());
        assert_eq!(
            only_allowed(vec![private, public], &Allowed::default()),
            Ok(vec![public])
        );
        assert_eq!(
            only_allowed(vec![private], &Allowed::default()),
            Err(Failure::new(
                OutcomeKind::BlockedAddress,
                "the host name leads to a private address"
            ))
        );
    }
}
