//! Checks on the request headers that users add.

use http::{HeaderName, HeaderValue};

use super::error::quoted;
use super::{Error, Flaw};

/// Headers that frame the request, belong to one hop, or are Malote's word to the receiver.
const RESERVED: &str = "host content-length accept-encoding connection keep-alive proxy-authenticate proxy-authorization \
    proxy-connection te trailer trailers transfer-encoding upgrade webhook-id webhook-timestamp webhook-signature \
    malote-event-type";

/// A header's name, trimmed, in the case given.
pub fn name<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    let name = text.trim();
    let (flaw, fault) = match HeaderName::try_from(name) {
        Err(_) => (Flaw::HeaderName, "is not a header's name; use letters, digits and hyphens"),
        Ok(name) if RESERVED.split(' ').any(|reserved| name == reserved) => {
            (Flaw::HeaderReserved, "is a header that only Malote may set; remove it")
        }
        Ok(_) => return Ok(name),
    };
    Err(Error::invalid(field, format!("{field}: {} {fault}", quoted(name))).at(part(name), flaw))
}

/// Checks the value of the header with this name. The error does not repeat the value, which may be a secret.
pub fn check_value(field: &str, name: &str, value: &str) -> Result<(), Error> {
    HeaderValue::from_bytes(value.as_bytes()).map(drop).map_err(|_| {
        let message =
            format!("{field}: the value of {} has a line end or a control character; remove it", quoted(name));
        Error::invalid(field, message).at(part(name), Flaw::HeaderValue)
    })
}

/// How a fault names one header.
pub fn part(name: &str) -> String {
    format!("header:{name}")
}
