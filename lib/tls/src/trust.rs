//! Which servers a client trusts.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use crate::explain::is_own_authority;
use crate::pem::{Identity, PemError, certificates, public_key};

static PROVIDER: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| Arc::new(aws_lc_rs::default_provider()));

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// The roots that a server's certificate must lead to. The default has none. Clones share their
/// roots.
#[derive(Debug, Clone, Default)]
pub struct Trust {
    stores: Vec<Arc<RootCertStore>>,
    /// The roots that were given as PEM, which a server may also present as its own certificate.
    given: Vec<Arc<[CertificateDer<'static>]>>,
    any_issuer: bool,
    any_name: bool,
}

impl Trust {
    /// The operating system's roots, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub fn system() -> Self {
        Self {
            stores: vec![SYSTEM_ROOTS.clone()],
            ..Self::default()
        }
    }

    /// Encryption without authentication, which is what PostgreSQL means by `sslmode=require`.
    pub fn anyone() -> Self {
        Self {
            any_issuer: true,
            any_name: true,
            ..Self::default()
        }
    }

    /// Trusts the certificates in `pem` as well.
    pub fn with_roots(mut self, pem: &[u8]) -> Result<Self, PemError> {
        let given = certificates(pem)?;
        let mut store = RootCertStore::empty();
        for root in &given {
            store.add(root.clone()).map_err(|_| PemError::Certificate)?;
        }
        self.stores.push(Arc::new(store));
        self.given.push(given.into());
        Ok(self)
    }

    /// Accepts a trusted certificate whatever name it is for.
    pub fn for_any_name(self) -> Self {
        Self {
            any_name: true,
            ..self
        }
    }

    /// Whether there is no root at all, as in an image without CA certificates.
    pub fn is_empty(&self) -> bool {
        self.stores.iter().all(|store| store.is_empty())
    }

    /// A client that trusts these roots, and presents `identity` when asked.
    pub fn client_config(self, identity: Option<Identity>) -> ClientConfig {
        self.client_config_for(rustls::DEFAULT_VERSIONS, identity)
    }

    /// A client configuration that offers only these versions of TLS, of which there must be at
    /// least one.
    pub fn client_config_for(
        self,
        versions: &[&'static rustls::SupportedProtocolVersion],
        identity: Option<Identity>,
    ) -> ClientConfig {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone())
            .with_protocol_versions(versions)
            .expect("the default provider supports every version")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self));
        match identity {
            Some(Identity(key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
            }
            None => builder.with_no_client_auth(),
        }
    }

    fn verify_issuer(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        let algorithms = PROVIDER.signature_verification_algorithms.all;
        let mut refusal = CertificateError::UnknownIssuer.into();
        for store in &self.stores {
            match verify_server_cert_signed_by_trust_anchor(&parsed, store, chain, now, algorithms)
            {
                Ok(()) => return Ok(()),
                Err(Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {}
                Err(error) => refusal = error,
            }
        }
        // `openssl req -x509` marks its certificate as an authority, which webpki refuses in a
        // server, after it has checked the dates. Like curl and psql, accept that very certificate
        // if it was given as a root.
        match &refusal {
            Error::InvalidCertificate(error) if is_own_authority(error) && self.was_given(leaf) => {
                Ok(())
            }
            _ => Err(refusal),
        }
    }

    fn was_given(&self, certificate: &CertificateDer) -> bool {
        self.given
            .iter()
            .any(|roots| roots.iter().any(|root| root == certificate))
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.any_issuer {
            self.verify_issuer(leaf, chain, now)?;
        }
        if !self.any_name {
            verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // By the key alone, so that `Trust::anyone` also takes a certificate of X.509 version 1.
        let key = public_key(certificate).ok_or(CertificateError::BadEncoding)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key)
            .map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 a scheme does not name the curve, so it stands for several algorithms.
        let schemes = PROVIDER.signature_verification_algorithms.mapping.iter();
        let mut algorithms = schemes
            .filter(|(scheme, _)| *scheme == signature.scheme)
            .flat_map(|(_, all)| *all);
        if algorithms.any(|algorithm| {
            key.verify_signature(*algorithm, message, signature.signature())
                .is_ok()
        }) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate).ok_or(CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(
            message,
            &key,
            signature,
            &PROVIDER.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER
            .signature_verification_algorithms
            .supported_schemes()
    }
}
