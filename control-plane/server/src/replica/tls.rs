//! TLS for the listeners.

use std::fmt::Display;
use std::sync::Arc;

use malote_tls::read_pem;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::{StartError, TlsFiles};

/// Reads the certificate and its key.
pub fn acceptor(files: &TlsFiles) -> Result<TlsAcceptor, StartError> {
    let certificate = files.certificate.display();
    let key = files.key.display();
    let unreadable = |what: &str, file: &dyn Display, cause: &dyn Display| {
        StartError::Setting(format!("cannot read a PEM {what} from {file}: {cause}"))
    };
    let pem = read_pem(&files.certificate)
        .map_err(|cause| unreadable("certificate", &certificate, &cause))?;
    let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>();
    let chain = chain.map_err(|cause| unreadable("certificate", &certificate, &cause))?;
    let pem = read_pem(&files.key).map_err(|cause| unreadable("private key", &key, &cause))?;
    let private_key = PrivateKeyDer::from_pem_slice(pem.as_bytes())
        .map_err(|cause| unreadable("private key", &key, &cause))?;
    let mut config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder
                .with_no_client_auth()
                .with_single_cert(chain, private_key)
        })
        .map_err(|cause| {
            StartError::Setting(format!(
                "{certificate} and {key} are not a certificate and its key: {cause}"
            ))
        })?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}
