//! Checks on the request headers that users add.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue};

use super::checks::Checks;
use crate::service::error::quoted;
use crate::service::{Error, Flaw};

/// The most headers that a webhook or a policy can have.
const HEADERS: usize = 32;
/// The most bytes in a webhook's or a policy's headers, names and values together.
const HEADERS_BYTES: usize = 16 << 10;

/// The headers that users may not set: those that frame the request, hop-by-hop headers, and those
/// that receivers must be able to trust as Malote's.
const RESERVED: &str = "host content-length accept-encoding connection keep-alive \
    proxy-authenticate proxy-authorization proxy-connection te trailer trailers \
    transfer-encoding upgrade webhook-id webhook-timestamp webhook-signature malote-event-type \
    malote-test";

/// Checks the field `headers`, and returns it trimmed and sorted. Given a header's name and value,
/// `value_of` returns the value to store.
pub fn all(
    given: &BTreeMap<String, String>,
    value_of: impl Fn(&str, &str) -> Result<String, Error>,
) -> Result<Vec<(String, String)>, Error> {
    if given.len() > HEADERS {
        let problem = format!("has {} headers; the most is {}", given.len(), HEADERS);
        return Err(Error::field("headers", problem).because(Flaw::TooMany(HEADERS)));
    }
    let one = |given: &str, value: &str, earlier: &[(String, String)]| {
        let name = name("headers", given)?;
        if earlier
            .iter()
            .any(|(other, _)| other.eq_ignore_ascii_case(name))
        {
            let problem = format!(
                "has {} twice, as case does not count; keep one",
                quoted(name)
            );
            return Err(Error::field("headers", problem).at(part(name), Flaw::HeaderTwice));
        }
        let value = value_of(name, value.trim())?;
        check_value("headers", name, &value)?;
        Ok(Some((name.to_owned(), value)))
    };
    let mut headers = Vec::new();
    let mut checks = Checks::default();
    for (name, value) in given {
        headers.extend(checks.take(one(name, value, &headers)));
    }
    let mut headers = checks.finish(headers)?;
    let bytes: usize = headers
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if bytes > HEADERS_BYTES {
        let problem = format!("has {bytes} bytes in all; the most is {}", HEADERS_BYTES);
        return Err(Error::field("headers", problem).because(Flaw::TooLong(HEADERS_BYTES)));
    }
    headers.sort();
    Ok(headers)
}

/// Checks a header's name, and returns it trimmed, in the case given.
pub fn name<'a>(field: &str, text: &'a str) -> Result<&'a str, Error> {
    let name = text.trim();
    let (flaw, fault) = match HeaderName::try_from(name) {
        Err(_) => (
            Flaw::HeaderName,
            "is not a header's name; use letters, digits and hyphens",
        ),
        Ok(name) if RESERVED.split(' ').any(|reserved| name == reserved) => (
            Flaw::HeaderReserved,
            "is a header that only Malote may set; remove it",
        ),
        Ok(_) => return Ok(name),
    };
    Err(Error::invalid(field, format!("{field}: {} {fault}", quoted(name))).at(part(name), flaw))
}

/// Checks the value of the header with this name. The error does not repeat the value, which may be
/// a secret.
pub fn check_value(field: &str, name: &str, value: &str) -> Result<(), Error> {
    HeaderValue::from_bytes(value.as_bytes())
        .map(drop)
        .map_err(|_| {
            let message = format!(
                "{field}: the value of {} has a line end or a control character; remove it",
                quoted(name)
            );
            Error::invalid(field, message).at(part(name), Flaw::HeaderValue)
        })
}

/// The name under which a fault refers to one header.
pub fn part(name: &str) -> String {
    format!("header:{name}")
}
