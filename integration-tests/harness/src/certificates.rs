//! Certificates made up for one test.

use std::sync::Arc;

use base64::prelude::*;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::scratch_file;

/// A certificate authority.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// Its certificate.
    pub pem: String,
    /// The path of a file with its certificate.
    pub file: String,
}

/// A certificate and its key, good for a server or a client.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The certificate, in PEM.
    pub certificate: String,
    /// The key, in PEM.
    pub key: String,
    /// The path of a file with the certificate.
    pub certificate_file: String,
    /// The path of a file with the key.
    pub key_file: String,
}

impl Authority {
    /// A new authority, which nothing trusts yet.
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params
            .distinguished_name
            .push(DnType::CommonName, "Malote test authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        Self {
            pem: issuer.pem(),
            file: scratch_file(issuer.pem()),
            issuer,
        }
    }

    /// A certificate for `localhost` and `127.0.0.1`.
    pub fn loopback(&self) -> Identity {
        self.issue(&LOOPBACK)
    }

    /// A certificate for these names and addresses.
    pub fn issue(&self, names: &[&str]) -> Identity {
        self.sign(params(names))
    }

    /// A certificate for loopback that has expired.
    pub fn expired(&self) -> Identity {
        let mut params = params(&LOOPBACK);
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        self.sign(params)
    }

    fn sign(&self, params: CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity::new(params.signed_by(&key, &self.issuer).unwrap().pem(), &key)
    }
}

impl Identity {
    /// A certificate for loopback that no authority vouches for.
    pub fn self_signed() -> Self {
        Self::sign_itself(params(&LOOPBACK))
    }

    /// The same, marked as an authority, as `openssl req -x509` makes it.
    pub fn own_authority() -> Self {
        let mut params = params(&LOOPBACK);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self::sign_itself(params)
    }

    /// One with no subjectAltName, as `openssl req -x509 -subj /CN=localhost` makes it.
    pub fn without_names() -> Self {
        let mut params = params(&[]);
        params
            .distinguished_name
            .push(DnType::CommonName, "localhost");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self::sign_itself(params)
    }

    /// One of X.509 version 1, which is one that states no version. Its own signature does not
    /// hold.
    pub fn version_1() -> Self {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let der = params(&[]).self_signed(&key).unwrap().der().to_vec();
        let [
            0x30,
            0x82,
            high,
            low,
            0x30,
            0x81,
            signed,
            0xa0,
            3,
            2,
            1,
            2,
            ref rest @ ..,
        ] = der[..]
        else {
            panic!("the certificate does not begin with two lengths and version 3")
        };
        let [high, low] = (u16::from_be_bytes([high, low]) - 5).to_be_bytes();
        let der = BASE64_STANDARD
            .encode([&[0x30, 0x82, high, low, 0x30, 0x81, signed - 5], rest].concat());
        Self::new(
            format!("-----BEGIN CERTIFICATE-----\n{der}\n-----END CERTIFICATE-----\n"),
            &key,
        )
    }

    fn sign_itself(params: CertificateParams) -> Self {
        let key = KeyPair::generate().unwrap();
        Self::new(params.self_signed(&key).unwrap().pem(), &key)
    }

    /// The server's end of TLS with it. Given an authority, clients must show a certificate from
    /// that.
    pub fn acceptor(&self, clients: Option<&Authority>) -> TlsAcceptor {
        let certificate = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
            let mut roots = RootCertStore::empty();
            roots.add(certificate(&authority.pem)).unwrap();
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone())
                .build()
                .unwrap()
        });
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes()).unwrap();
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = config.with_client_cert_verifier(verifier);
        // Unlike `with_single_cert`, this takes a certificate that rustls cannot read.
        let key = aws_lc_rs::sign::any_supported_type(&key).unwrap();
        let own =
            SingleCertAndKey::from(CertifiedKey::new(vec![certificate(&self.certificate)], key));
        let config = config.with_cert_resolver(Arc::new(own));
        TlsAcceptor::from(Arc::new(config))
    }

    fn new(certificate: String, key: &KeyPair) -> Self {
        let key = key.serialize_pem();
        Self {
            certificate_file: scratch_file(&certificate),
            key_file: scratch_file(&key),
            certificate,
            key,
        }
    }
}

const LOOPBACK: [&str; 2] = ["localhost", "127.0.0.1"];

fn params(names: &[&str]) -> CertificateParams {
    CertificateParams::new(
        names
            .iter()
            .map(|name| name.to_string())
            .collect::<Vec<_>>(),
    )
    .unwrap()
}
