//! Certificates and keys, from the PEM in which people hand them over.

use std::sync::Arc;
use std::time::SystemTime;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{CertifiedKey, SigningKey};
use x509_cert::Certificate;
use x509_cert::der::Decode;

use crate::mend::reflow;

/// What is wrong with some PEM. The message never quotes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum PemError {
    /// There is no certificate, or a damaged one.
    #[error("expected certificates in PEM, each starting with -----BEGIN CERTIFICATE-----")]
    Certificate,
    /// There is no key, or one that cannot be used.
    #[error("expected an RSA, ECDSA or Ed25519 private key in PEM, without a passphrase")]
    Key,
    /// The key is another certificate's.
    #[error("the private key does not belong to the first certificate")]
    Mismatch,
}

/// A certificate chain and its private key, to present to a server.
#[derive(Clone)]
pub struct Identity(pub(crate) Arc<CertifiedKey>);

impl Identity {
    /// Reads a chain, the client's own certificate first, and its key.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, PemError> {
        let chain = certificates(chain)?;
        let key = signing_key(key)?;
        let certified = public_key(&chain[0]).ok_or(PemError::Certificate)?;
        if key.public_key().is_some_and(|public| public != certified) {
            return Err(PemError::Mismatch);
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }
}

/// Checks a client's chain alone, and tells when its own certificate expires, if that can be read.
pub fn expiry(chain: &[u8]) -> Result<Option<SystemTime>, PemError> {
    let own = certificates(chain)?.remove(0);
    public_key(&own).ok_or(PemError::Certificate)?;
    Ok(Certificate::from_der(&own)
        .ok()
        .map(|own| own.tbs_certificate.validity.not_after.to_system_time()))
}

/// Checks a private key alone.
pub fn check_key(key: &[u8]) -> Result<(), PemError> {
    signing_key(key).map(drop)
}

fn signing_key(pem: &[u8]) -> Result<Arc<dyn SigningKey>, PemError> {
    let key = PrivateKeyDer::from_pem_slice(reflow(pem).as_bytes()).map_err(|_| PemError::Key)?;
    aws_lc_rs::sign::any_supported_type(&key).map_err(|_| PemError::Key)
}

/// The certificates in `pem`: at least one.
pub(crate) fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, PemError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(reflow(pem).as_bytes()).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or(PemError::Certificate)
}

/// A certificate's key. Only as a trust anchor does webpki read X.509 version 1, which
/// `openssl x509 -req` makes before OpenSSL 3.2, and there it leaves off the key's DER header.
pub(crate) fn public_key(certificate: &CertificateDer) -> Option<SubjectPublicKeyInfoDer<'static>> {
    let contents = webpki::anchor_from_trusted_cert(certificate)
        .ok()?
        .subject_public_key_info;
    let header: &[u8] = match u16::try_from(contents.len()).ok()?.to_be_bytes() {
        [0, short @ ..0x80] => &[0x30, short],
        [0, low] => &[0x30, 0x81, low],
        [high, low] => &[0x30, 0x82, high, low],
    };
    Some([header, &contents].concat().into())
}
