//! What a search looks for, and what one step of it returns.

use std::ops::Range;

use malote_rules::domain::{DeliveryId, Ending, Seq, WebhookNo};

/// What to look for.
#[derive(Clone)]
pub struct Search {
    pub seqs: Range<Seq>,
    /// `Some(None)` is pending.
    pub status: Option<Option<Ending>>,
    /// A type, or a family such as `deal.*`.
    pub event_type: Option<String>,
    pub event_id: Option<String>,
    pub ordering_key: Option<String>,
    /// A delivery's id, an event's id or an ordering key, in place of those two. Spaces around it may or may not count.
    pub text: Option<String>,
    /// Only deliveries with a failed attempt.
    pub errors_only: bool,
    /// Only an event's latest delivery to a webhook, if that has not succeeded.
    pub not_arrived: bool,
}

/// One step of a search.
pub struct Stretch {
    pub candidates: Vec<DeliveryId>,
    /// Where to go on from, unless the search is complete.
    pub end: Option<DeliveryId>,
}

/// The lowest seq at which a webhook's deliveries no longer sort below `before`.
pub(super) fn end_for(webhook: WebhookNo, before: DeliveryId) -> Seq {
    if webhook < before.webhook {
        before.seq.next()
    } else {
        before.seq
    }
}
