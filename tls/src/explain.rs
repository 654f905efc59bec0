//! Says why TLS failed, in words that lead to the cure.

use std::{io, iter};

use rustls::{AlertDescription as Alert, CertificateError, Error};

/// The TLS failure among the causes of `error`, if there is one.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    // An `io::Error` leaves the error that it wraps out of its sources.
    let mut causes = iter::successors(Some(error), |error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    });
    let words = match causes.find_map(|cause| cause.downcast_ref::<Error>())? {
        Error::InvalidCertificate(error) => explain_certificate(error),
        Error::AlertReceived(Alert::CertificateRequired) => "the server requires a client certificate",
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
        Error::InvalidMessage(_) => "the server does not speak TLS on this port",
        other => return Some(other.to_string()),
    };
    Some(words.to_owned())
}

fn explain_certificate(error: &CertificateError) -> &'static str {
    use CertificateError::*;
    match error {
        Expired | ExpiredContext { .. } => "certificate expired",
        NotValidYet | NotValidYetContext { .. } => "certificate not valid yet",
        NotValidForName | NotValidForNameContext { .. } => "certificate is for the wrong host name",
        InvalidPurpose | InvalidPurposeContext { .. } => "certificate is not meant for a server",
        // A signature is bad, or of the wrong kind, when the issuer only has the name of a trusted one.
        UnknownIssuer | BadSignature | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "certificate is self-signed or from an unknown issuer"
        }
        _ if is_own_authority(error) => "certificate is self-signed",
        _ => "certificate is malformed or of an unsupported kind",
    }
}

/// Whether the fault is that the server's own certificate is marked as an authority.
pub(crate) fn is_own_authority(error: &CertificateError) -> bool {
    let CertificateError::Other(other) = error else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}
