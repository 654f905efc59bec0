//! What `sslmode` and its companions mean, as in libpq.

use malote_tls::{Identity, Trust};
use rustls::ClientConfig;
use tokio_postgres::config::SslMode;

/// A value of `sslmode`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Mode {
    Disable,
    #[default]
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl std::str::FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "disable" => Ok(Self::Disable),
            "allow" | "prefer" => Ok(Self::Prefer),
            "require" | "no-verify" => Ok(Self::Require),
            "verify-ca" => Ok(Self::VerifyCa),
            "verify-full" => Ok(Self::VerifyFull),
            _ => Err("sslmode must be disable, prefer, require, verify-ca or verify-full".into()),
        }
    }
}

/// A URL's TLS parameters.
#[derive(Debug, Default, PartialEq)]
pub struct Tls {
    pub mode: Mode,
    /// `sslrootcert`: a file, or `system`.
    pub roots: Option<String>,
    /// `sslcert`.
    pub certificate: Option<String>,
    /// `sslkey`.
    pub key: Option<String>,
}

impl Tls {
    /// Whether the connection may, must or must not be encrypted.
    pub fn ssl_mode(&self) -> SslMode {
        match self.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer if self.roots.as_deref() != Some("system") => SslMode::Prefer,
            _ => SslMode::Require,
        }
    }

    /// Reads the files that the parameters name.
    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let mut config = self.trust()?.client_config(self.identity()?);
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }

    fn trust(&self) -> Result<Trust, String> {
        match (self.mode, self.roots.as_deref()) {
            (Mode::Disable, _) | (Mode::Prefer | Mode::Require, None) => Ok(Trust::anyone()),
            // Anyone can get a certificate from a public authority, so only its name means something.
            (_, Some("system")) | (Mode::VerifyFull, None) => Ok(Trust::system()),
            (Mode::VerifyCa, None) => Err("sslmode=verify-ca needs sslrootcert=FILE; or use verify-full".into()),
            (mode, Some(file)) => {
                let trust = Trust::default().with_roots(&read("sslrootcert", file)?);
                let trust = trust.map_err(|error| format!("sslrootcert {file}: {error}"))?;
                Ok(if mode == Mode::VerifyFull { trust } else { trust.for_any_name() })
            }
        }
    }

    fn identity(&self) -> Result<Option<Identity>, String> {
        match (&self.certificate, &self.key) {
            (None, None) => Ok(None),
            (Some(certificate), Some(key)) => Identity::from_pem(&read("sslcert", certificate)?, &read("sslkey", key)?)
                .map(Some)
                .map_err(|error| format!("sslcert and sslkey: {error}")),
            _ => Err("sslcert and sslkey go together".into()),
        }
    }
}

fn read(parameter: &str, file: &str) -> Result<Vec<u8>, String> {
    std::fs::read(file).map_err(|error| format!("{parameter} {file}: {error}"))
}
