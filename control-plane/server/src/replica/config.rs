//! A replica's settings, and the checks that need no database.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use malote_addresses::Allowed;
use malote_rules::domain::{HOUR, MAX_RETENTION, MIN_RETENTION};
use malote_store::{self as store, DatabaseConfig};
use url::Url;

use crate::keyring;
use crate::service::{RetentionFlags, SetupError};

/// The fewest characters that a token may have.
const MIN_TOKEN_CHARS: usize = 16;
/// The largest `--lease-margin`.
const MAX_LEASE_MARGIN: Duration = Duration::from_millis(HOUR);

/// How to run a replica.
#[derive(Clone)]
pub struct Config {
    pub database: DatabaseConfig,
    /// The tokens that allow every call except leasing.
    pub admin_tokens: Vec<String>,
    /// The tokens with which dispatchers lease deliveries.
    pub dispatcher_tokens: Vec<String>,
    /// The keys for stored secrets, in base64. The first one encrypts, and any of them decrypts.
    pub encryption_keys: Vec<String>,
    /// Where REST and the portal listen. With port 0 the system chooses.
    pub http_addr: SocketAddr,
    /// Where gRPC listens. With port 0 the system chooses.
    pub grpc_addr: SocketAddr,
    /// What portal links start with; by default, the HTTP address.
    pub public_url: Option<String>,
    /// The policy of a tenant that was given none.
    pub default_policy: String,
    /// How many changes a tenant can make at once.
    pub change_burst: u32,
    /// How long the log and the audit are kept, if that is to change.
    pub retention: RetentionFlags,
    /// How much longer than the policy's timeout a lease lasts.
    pub lease_margin: Duration,
    /// What webhooks may point at, beside public HTTPS.
    pub allowed: Allowed,
    /// Turns on TLS for both addresses.
    pub tls: Option<TlsFiles>,
    /// Whether the replica may listen beyond loopback without TLS.
    pub allow_plaintext: bool,
}

/// The PEM files with a server's certificate and private key.
#[derive(Clone)]
pub struct TlsFiles {
    /// The certificate, followed by its chain.
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// Why a replica did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Setting(String),
    #[error(transparent)]
    Key(#[from] keyring::Error),
    #[error(transparent)]
    Database(#[from] store::Error),
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error(
        "the database has {what} older than {days} days, which the default retention would erase; \
         start once with the {flag} that this installation has been running with, and the \
         database remembers it"
    )]
    RetentionNeeded {
        flag: &'static str,
        what: &'static str,
        days: u64,
    },
    #[error("cannot listen on {address}: {cause}; choose another address with {flag}")]
    Listen {
        flag: &'static str,
        address: SocketAddr,
        cause: io::Error,
    },
}

impl Config {
    /// Refuses settings that can't work, and trims the whitespace that pasting leaves around
    /// tokens.
    pub(super) fn checked(mut self) -> Result<Self, StartError> {
        let refuse = |problem: String| Err(StartError::Setting(problem));
        self.admin_tokens = tokens("--admin-token", &self.admin_tokens)?;
        self.dispatcher_tokens = tokens("--dispatcher-token", &self.dispatcher_tokens)?;
        if self
            .dispatcher_tokens
            .iter()
            .any(|token| self.admin_tokens.contains(token))
        {
            return refuse("--dispatcher-token must differ from --admin-token".to_owned());
        }
        for (flag, retention) in [
            ("--retention", self.retention.log),
            ("--audit-retention", self.retention.audit),
        ] {
            if retention.is_some_and(|it| !(MIN_RETENTION..=MAX_RETENTION).contains(&it)) {
                let days = MAX_RETENTION.as_secs() / 86_400;
                return refuse(format!(
                    "{flag} must be from {:?} to {days}d",
                    MIN_RETENTION
                ));
            }
        }
        if !(Duration::from_millis(1)..=MAX_LEASE_MARGIN).contains(&self.lease_margin) {
            return refuse(format!(
                "--lease-margin must be above 0 and at most {:?}",
                MAX_LEASE_MARGIN
            ));
        }
        for (flag, address) in [
            ("--http-addr", self.http_addr),
            ("--grpc-addr", self.grpc_addr),
        ] {
            if self.tls.is_none()
                && !self.allow_plaintext
                && !address.ip().to_canonical().is_loopback()
            {
                return refuse(format!(
                    "{flag} {address} is beyond loopback, so tokens, events and customers' \
                     private keys would cross the network unencrypted; give --tls-cert and \
                     --tls-key, or --allow-plaintext if a proxy or a mesh encrypts them"
                ));
            }
        }
        self.public_url = self.public_url.as_deref().map(public_url).transpose()?;
        Ok(self)
    }
}

fn tokens(flag: &str, tokens: &[String]) -> Result<Vec<String>, StartError> {
    let tokens: Vec<_> = tokens.iter().map(|token| token.trim().to_owned()).collect();
    let usable = |token: &String| {
        token.len() >= MIN_TOKEN_CHARS && token.chars().all(|c| matches!(c, ' '..='~'))
    };
    if tokens.is_empty() || !tokens.iter().all(usable) {
        return Err(StartError::Setting(format!(
            "each {flag} must have {} or more characters, all ASCII; make one with `openssl rand \
             -hex 24`",
            MIN_TOKEN_CHARS
        )));
    }
    Ok(tokens)
}

fn public_url(text: &str) -> Result<String, StartError> {
    let usable = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none()
    };
    let url = Url::parse(text).ok().filter(usable).ok_or_else(|| {
        StartError::Setting(
            "--public-url must be an http(s) URL with no query, such as https://hooks.example.com"
                .into(),
        )
    })?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
