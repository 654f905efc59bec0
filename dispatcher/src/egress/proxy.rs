//! Tunnels through the operator's HTTP proxy.

use std::net::SocketAddr;
use std::time::Duration;

use malote_addresses::Credentials;
use malote_proto::lease::OutcomeKind;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::dial;
use super::dns::Dns;
use super::route::Origin;
use crate::answer::LINE_BYTES;
use crate::answer::{Keep, Reader, is_success};
use crate::config::{self, StartError};
use crate::failure::Failure;

/// The time that the proxy has to accept a connection.
const REACH_PROXY: Duration = Duration::from_secs(3);

/// A proxy that takes `CONNECT`. It is the operator's own, so its address is not checked.
pub struct Proxy {
    origin: Origin,
    /// A whole header line, or nothing.
    authorization: String,
}

impl Proxy {
    /// Reads `http://user:password@host:port`.
    pub fn new(url: &str) -> Result<Self, StartError> {
        let mut url = config::server_url("--proxy", url)?;
        let origin = Origin::of(url.parts());
        if origin.secure {
            return Err(StartError::new(
                "--proxy",
                "must be an http:// URL; HTTPS to receivers is tunnelled inside it",
            ));
        }
        let line = |credentials: Credentials| {
            format!(
                "Proxy-Authorization: {}\r\n",
                credentials.basic_authorization()
            )
        };
        Ok(Self {
            origin,
            authorization: Credentials::take(&mut url).map(line).unwrap_or_default(),
        })
    }

    /// Opens a tunnel. The proxy gets the address that was checked, never a name that it might
    /// resolve to another.
    pub async fn tunnel(
        &self,
        dns: &Dns,
        spare: &Semaphore,
        to: SocketAddr,
    ) -> Result<TcpStream, Failure> {
        let mut socket = match timeout(REACH_PROXY, self.reach(dns, spare)).await {
            Ok(Ok(socket)) => socket,
            Ok(Err(failure)) if failure.is_ours() => return Err(failure),
            Ok(Err(failure)) => {
                return Err(Failure::ours(format!(
                    "cannot reach the proxy: {}",
                    failure.detail
                )));
            }
            Err(_) => return Err(Failure::ours("cannot reach the proxy: timed out")),
        };
        let request = format!(
            "CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{}\r\n",
            self.authorization
        );
        match ask(&mut socket, &request).await {
            Some(status) if is_success(status) => Ok(socket),
            Some(407) => Err(Failure::ours(
                "the proxy wants other credentials (HTTP 407)",
            )),
            // The proxy's own rules, such as Squid's against every port but 443. The receiver was
            // never tried.
            Some(status @ (401 | 403 | 405 | 429)) => Err(Failure::ours(format!(
                "the proxy refuses a tunnel to port {} (HTTP {status})",
                to.port()
            ))),
            Some(status) => Err(Failure::new(
                OutcomeKind::Connect,
                format!("the proxy answered HTTP {status}"),
            )),
            None => Err(Failure::new(
                OutcomeKind::Connect,
                "the proxy opened no tunnel",
            )),
        }
    }

    async fn reach(&self, dns: &Dns, spare: &Semaphore) -> Result<TcpStream, Failure> {
        let addresses = dns.resolve_own(&self.origin.host).await?;
        dial::race(addresses, spare, |address| {
            dial::tcp(SocketAddr::new(address, self.origin.port))
        })
        .await
    }
}

/// The status of the proxy's answer. Nothing follows it in the tunnel, since both HTTP and TLS let
/// the client begin.
async fn ask(socket: &mut TcpStream, request: &str) -> Option<u16> {
    socket.write_all(request.as_bytes()).await.ok()?;
    let mut reader = Reader::new(Keep::Nothing);
    let mut buffer = [0; LINE_BYTES];
    while !reader.has_enough() {
        match socket.read(&mut buffer).await.ok()? {
            0 => reader.end(),
            length => reader.feed(&buffer[..length]),
        }
    }
    reader.status()
}
