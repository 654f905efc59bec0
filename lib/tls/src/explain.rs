//! Says why TLS failed, in words that lead to the cure.

use std::{io, iter};

use rustls::{AlertDescription as Alert, CertificateError, Error};

/// What is said of a server that speaks another version of HTTP than its client.
pub const NO_SHARED_PROTOCOL: &str =
    "no protocol is shared with the server; a receiver must speak HTTP/1.1";

const NO_NAMES: &str = "certificate has no subjectAltName; make one that has, \
    as with `openssl req -x509 -addext subjectAltName=DNS:your.host`";
const VERSION_1: &str = "certificate has no subjectAltName, since it is X.509 version 1; make one \
    that has, as with `openssl req -addext subjectAltName=DNS:your.host`, and `-copy_extensions \
    copy` when a CA signs it";

/// The TLS failure among the causes of `error`, if there is one.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let words = match tls_cause(error)? {
        Error::InvalidCertificate(error) => explain_certificate(error),
        Error::AlertReceived(Alert::CertificateRequired) => {
            "the server requires a client certificate"
        }
        Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateRevoked
            | Alert::CertificateUnknown
            | Alert::DecryptError
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate,
        ) => "the server refused the client certificate",
        Error::AlertReceived(Alert::ProtocolVersion) | Error::PeerIncompatible(_) => {
            "the server offers no safe TLS version or cipher"
        }
        // TLS 1.2 has no alert of its own for a missing client certificate.
        Error::AlertReceived(Alert::HandshakeFailure | Alert::InsufficientSecurity) => {
            "no cipher is shared with the server, which must offer TLS 1.3, or ECDHE with AES-GCM \
             or ChaCha20; or else it requires a client certificate"
        }
        Error::AlertReceived(Alert::NoApplicationProtocol) => NO_SHARED_PROTOCOL,
        Error::InvalidMessage(_) => "the server does not speak TLS on this port",
        other => return Some(other.to_string()),
    };
    Some(words.to_owned())
}

/// Whether `error` comes from a server's certificate that this side did not accept.
pub fn is_bad_certificate(error: &(dyn std::error::Error + 'static)) -> bool {
    matches!(tls_cause(error), Some(Error::InvalidCertificate(_)))
}

fn tls_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Error> {
    // An `io::Error` leaves the error that it wraps out of its sources.
    let mut causes = iter::successors(Some(error), |error| {
        match error.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    });
    causes.find_map(|cause| cause.downcast_ref())
}

fn explain_certificate(error: &CertificateError) -> &'static str {
    use CertificateError::*;
    match error {
        Expired | ExpiredContext { .. } => "certificate expired",
        NotValidYet | NotValidYetContext { .. } => "certificate not valid yet",
        NotValidForNameContext { presented, .. } if presented.is_empty() => NO_NAMES,
        NotValidForName | NotValidForNameContext { .. } => "certificate is for the wrong host name",
        InvalidPurpose | InvalidPurposeContext { .. } => "certificate is not meant for a server",
        // A signature is bad, or of the wrong kind, when the issuer only has the name of a trusted
        // one.
        UnknownIssuer | BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "certificate is self-signed or from an unknown issuer"
        }
        Other(other)
            if matches!(
                other.0.downcast_ref(),
                Some(webpki::Error::UnsupportedCertVersion)
            ) =>
        {
            VERSION_1
        }
        _ if is_own_authority(error) => "certificate is self-signed",
        _ => "certificate is malformed or of an unsupported kind",
    }
}

/// Whether the fault is that the server's own certificate is marked as an authority.
pub(crate) fn is_own_authority(error: &CertificateError) -> bool {
    let CertificateError::Other(other) = error else {
        return false;
    };
    matches!(
        other.0.downcast_ref(),
        Some(webpki::Error::CaUsedAsEndEntity)
    )
}
