//! Why a published event got no delivery.

use malote_proto::v1::Reason;

/// The reason in words, or `None` if the event was not left unsent.
pub fn why_unsent(reason: Reason) -> Option<&'static str> {
    match reason {
        Reason::Unspecified => None,
        Reason::UnknownTenant => Some("there is no such tenant"),
        Reason::NoWebhook => Some("no webhook's event types and filter match"),
        Reason::Paused => Some("every webhook that matches is paused"),
    }
}
