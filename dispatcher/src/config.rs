//! What a dispatcher is started with.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use malote_addresses::{Allowed, HttpUrl};
use malote_tls::Trust;

/// A dispatcher's settings.
#[derive(Clone)]
pub struct Config {
    /// The gRPC URLs of the control plane. One name may stand for many replicas.
    pub control_planes: Vec<String>,
    /// The dispatcher token.
    pub token: String,
    /// The most requests to run at once.
    pub concurrency: u32,
    /// What it may send to beside public HTTPS.
    pub allowed: Allowed,
    /// Roots to trust for receivers, beside the system's.
    pub ca_file: Option<PathBuf>,
    /// Roots to trust for the control plane, beside the system's.
    pub control_plane_ca_file: Option<PathBuf>,
    /// An HTTP proxy to reach all receivers through.
    pub proxy: Option<String>,
}

/// A setting that a dispatcher cannot start with.
#[derive(Debug, thiserror::Error)]
#[error("{setting}: {problem}")]
pub struct StartError {
    setting: &'static str,
    problem: String,
}

impl StartError {
    pub(crate) fn new(setting: &'static str, problem: impl Display) -> Self {
        Self {
            setting,
            problem: problem.to_string(),
        }
    }
}

/// The system's roots, and those in the file that `setting` names.
pub(crate) fn trust(setting: &'static str, file: Option<&Path>) -> Result<Trust, StartError> {
    let Some(file) = file else {
        return Ok(Trust::system());
    };
    let unusable =
        |problem: &dyn Display| StartError::new(setting, format!("{}: {problem}", file.display()));
    let pem = malote_tls::read_pem(file).map_err(|error| unusable(&error))?;
    Trust::system()
        .with_roots(pem.as_bytes())
        .map_err(|error| unusable(&error))
}

/// Reads the URL of one of the operator's own servers, where `host:port` alone means `http://`.
pub(crate) fn server_url(setting: &'static str, text: &str) -> Result<HttpUrl, StartError> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    malote_addresses::parse_url(&format!("{scheme}{}", text.trim()))
        .map_err(|_| StartError::new(setting, "expected a URL such as http://host:port"))
}
