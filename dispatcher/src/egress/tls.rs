//! Whom a connection trusts, and who it says that it is.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use malote_proto::lease::{OutcomeKind, Target};
use malote_tls::{Identity, PemError, Trust};
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::failure::Failure;

/// TLS sessions kept for resumption, for all webhooks without TLS settings of their own.
const TLS_SESSIONS: usize = 8192;
/// TLS sessions kept for a webhook that has TLS settings of its own: enough for its receiver and
/// its token endpoint.
const OWN_TLS_SESSIONS: usize = 32;

/// A webhook's own private CA and client certificate, in PEM.
#[derive(PartialEq, Eq, Hash)]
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

    /// About how much memory the settings take with their profile: once as text, twice parsed, and
    /// a few sessions.
    pub fn bytes(&self) -> usize {
        3 * (self.roots.len() + self.chain.len() + self.key.len()) + 8192
    }

    fn connector(&self, mut trust: Trust) -> Result<TlsConnector, Failure> {
        let Self { roots, chain, key } = self;
        let unusable = |what: &str, error: PemError| {
            Failure::new(OutcomeKind::Tls, format!("{what}: {error}"))
        };
        if !roots.is_empty() {
            trust = trust
                .with_roots(roots.as_bytes())
                .map_err(|error| unusable("private CA", error))?;
        }
        let identity =
            (!chain.is_empty()).then(|| Identity::from_pem(chain.as_bytes(), key.as_bytes()));
        let identity = identity
            .transpose()
            .map_err(|error| unusable("client certificate", error))?;
        Ok(connector(trust.client_config(identity), OWN_TLS_SESSIONS))
    }
}

/// One TLS client configuration. Neither connections nor sessions are shared between profiles.
pub struct TlsProfile {
    /// Unique to this profile.
    pub id: u64,
    source: Source,
}

enum Source {
    Common(TlsConnector),
    Own {
        trust: Trust,
        settings: Arc<TlsSettings>,
        parsed: OnceCell<Result<TlsConnector, Failure>>,
    },
}

impl TlsProfile {
    /// The profile of all webhooks without settings of their own.
    pub fn common(trust: Trust) -> Self {
        Self::of(Source::Common(connector(
            trust.client_config(None),
            TLS_SESSIONS,
        )))
    }

    /// A webhook's profile, whose roots come on top of `trust`.
    pub fn new(trust: Trust, settings: Arc<TlsSettings>) -> Self {
        Self::of(Source::Own {
            trust,
            settings,
            parsed: OnceCell::new(),
        })
    }

    fn of(source: Source) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            source,
        }
    }

    /// The TLS connector. A webhook's own settings are parsed at their first use, on a thread
    /// apart: a large key or bundle takes milliseconds, which other tenants' requests should not
    /// wait for.
    pub async fn connector(&self) -> Result<&TlsConnector, Failure> {
        let (trust, settings, parsed) = match &self.source {
            Source::Common(connector) => return Ok(connector),
            Source::Own {
                trust,
                settings,
                parsed,
            } => (trust, settings, parsed),
        };
        let parse = || async {
            let trust = trust.clone();
            let settings = settings.clone();
            let parsed = tokio::task::spawn_blocking(move || settings.connector(trust)).await;
            parsed.unwrap_or_else(|_| {
                Err(Failure::new(
                    OutcomeKind::Tls,
                    "the TLS settings could not be read",
                ))
            })
        };
        parsed
            .get_or_init(parse)
            .await
            .as_ref()
            .map_err(Failure::clone)
    }
}

fn connector(mut config: ClientConfig, sessions: usize) -> TlsConnector {
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    config.resumption = Resumption::in_memory_sessions(sessions);
    Arc::new(config).into()
}

/// Does the TLS handshake with `host`.
pub async fn handshake(
    tls: &TlsConnector,
    host: &str,
    socket: TcpStream,
) -> Result<TlsStream<TcpStream>, Failure> {
    let name = ServerName::try_from(host.trim_end_matches('.').to_owned())
        .map_err(|_| Failure::new(OutcomeKind::Tls, "no certificate can be for this host name"))?;
    tls.connect(name, socket).await.map_err(|error| {
        let mut failure = Failure::io(OutcomeKind::Tls, &error);
        // Windows hangs up instead of sending an alert.
        if matches!(
            error.kind(),
            ErrorKind::ConnectionReset | ErrorKind::UnexpectedEof
        ) {
            failure.detail +=
                " during the handshake; perhaps no cipher or TLS version is shared with the server";
        }
        failure
    })
}
