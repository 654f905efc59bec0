//! Whom a connection trusts, and who it says that it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use malote_proto::lease::{OutcomeKind, Target};
use malote_tls::{Identity, PemError, Trust};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::failure::Failure;
use crate::limits::TLS_SESSIONS;

/// A webhook's own private CA and client certificate, in PEM.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TlsSettings {
    roots: String,
    chain: String,
    key: String,
}

impl TlsSettings {
    /// The settings of `target`, if it has any.
    pub fn of(target: &Target) -> Option<Self> {
        (!target.ca_certificate.is_empty() || !target.client_certificate.is_empty()).then(|| Self {
            roots: target.ca_certificate.clone(),
            chain: target.client_certificate.clone(),
            key: target.client_key.clone(),
        })
    }
}

/// One way of shaking hands. Neither connections nor sessions are shared between profiles.
pub struct TlsProfile {
    /// Unique to this profile.
    pub id: u64,
    connector: TlsConnector,
}

impl TlsProfile {
    /// The profile of all webhooks without settings of their own.
    pub fn common(trust: Trust) -> Self {
        let mut config = trust.client_config(None);
        config.resumption = Resumption::in_memory_sessions(TLS_SESSIONS);
        Self::from_config(config)
    }

    /// A webhook's profile, whose roots come on top of `trust`.
    pub fn new(trust: &Trust, TlsSettings { roots, chain, key }: &TlsSettings) -> Result<Self, Failure> {
        let unusable = |what: &str, error: PemError| Failure::new(OutcomeKind::Tls, format!("{what}: {error}"));
        let mut trust = trust.clone();
        if !roots.is_empty() {
            trust = trust.with_roots(roots.as_bytes()).map_err(|error| unusable("private CA", error))?;
        }
        let identity = (!chain.is_empty()).then(|| Identity::from_pem(chain.as_bytes(), key.as_bytes()));
        let identity = identity.transpose().map_err(|error| unusable("client certificate", error))?;
        Ok(Self::from_config(trust.client_config(identity)))
    }

    fn from_config(mut config: ClientConfig) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), connector: Arc::new(config).into() }
    }

    /// Shakes hands with `host`.
    pub async fn handshake(&self, host: &str, socket: TcpStream) -> Result<TlsStream<TcpStream>, Failure> {
        let name = ServerName::try_from(host.trim_end_matches('.').to_owned())
            .map_err(|_| Failure::new(OutcomeKind::Tls, "no certificate can be for this host name"))?;
        self.connector.connect(name, socket).await.map_err(|error| Failure::io(OutcomeKind::Tls, &error))
    }
}
