//! Whether a webhook is posted to or pulled from, and the fields that go with each.

use malote_proto::v1;
use malote_rules::domain::Options;

use crate::service::fields::input::{self, Mask};
use crate::service::{Error, Flaw};

/// Sets a new webhook's mode. An update may repeat the mode, but not change it.
pub fn choose(options: &mut Options, given: i32, is_new: bool) -> Result<(), Error> {
    match input::variant("mode", given)? {
        Some(mode) if is_new => options.mode = mode,
        Some(mode) if mode != options.mode => {
            return Err(Error::field(
                "mode",
                "cannot change; create another webhook beside this one",
            ));
        }
        _ => {}
    }
    Ok(())
}

/// Refuses the fields that mean nothing in a webhook's mode.
pub fn check_fields(options: &Options, changes: &v1::Webhook, mask: &Mask) -> Result<(), Error> {
    let of_requests = [
        ("url", !changes.url.trim().is_empty()),
        ("headers", !changes.headers.is_empty()),
        ("oauth2", changes.oauth2.is_some()),
        ("client_certificate", changes.client_certificate.is_some()),
        (
            "ca_certificate",
            !changes.ca_certificate().trim().is_empty(),
        ),
    ];
    let (foreign, problem) = match options.is_pulled() {
        true => (
            &of_requests[..],
            "is not for a pull webhook, to which no request is made; leave it out",
        ),
        false => (
            &[("idle_ttl_ms", changes.idle_ttl_ms.is_some())][..],
            "is only for a pull webhook; leave it out",
        ),
    };
    match foreign
        .iter()
        .find(|(field, is_set)| *is_set && mask.has(field, true))
    {
        Some((field, _)) => Err(Error::field(field, problem).because(Flaw::WrongMode)),
        None => Ok(()),
    }
}
