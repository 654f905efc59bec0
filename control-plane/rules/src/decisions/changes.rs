//! What a turn leaves to be written, sent and counted.

use super::fleet::Evidence;
use crate::domain::{
    BodyFormat, DailyUsage, DeliveryId, ErrorKind, Event, Finished, Lease, Notification, Pending,
    TenantId, TenantNo, TenantState, Usage, WebhookNo, WebhookState,
};

/// What a turn did to one tenant.
pub struct Changes {
    pub id: TenantId,
    pub no: TenantNo,
    pub state: TenantState,
    /// Its state as it is stored.
    pub before: TenantState,
    /// States to write.
    pub webhooks: Vec<(WebhookNo, WebhookState)>,
    /// Those of `webhooks` that had no stored state.
    pub new_webhooks: Vec<WebhookNo>,
    /// New events, in order.
    pub events: Vec<Event>,
    /// Rows to delete from the queue, before `queued` is inserted.
    pub removed: Vec<DeliveryId>,
    pub queued: Vec<Pending>,
    pub finished: Vec<Finished>,
    pub notifications: Vec<Notification>,
    /// Leases to send once all this is committed, in order.
    pub grants: Vec<Grant>,
    /// How each recorded attempt failed, if it did.
    pub attempts: Vec<Option<ErrorKind>>,
    /// How long each first attempt began after its publishing, where only Malote made it wait.
    pub first_attempt_delays_ms: Vec<u64>,
    /// What the turn adds to the tenant's usage, and the earlier day that this closes.
    pub used: Usage,
    pub closed_day: Option<DailyUsage>,
    /// What the outcomes showed about their dispatchers.
    pub evidence: Vec<Evidence>,
    /// Whether the turn stopped at the tenant's share of it, so that there may be more to do at once.
    pub used_share: bool,
}

/// A lease for a dispatcher or a consumer.
#[derive(Clone, Copy, Debug)]
pub struct Grant {
    pub delivery: DeliveryId,
    pub lease: Lease,
    pub body: BodyFormat,
    /// The stream whose offer it uses, and how many of its bytes.
    pub stream: u64,
    pub bytes: u32,
}

impl Grant {
    /// The `stream` of a lease for the consumer whose pull the turn carries out.
    pub const TO_CONSUMER: u64 = u64::MAX;
}

impl Changes {
    /// No change yet.
    pub(super) fn none(id: TenantId, no: TenantNo, state: TenantState) -> Self {
        Self {
            id,
            no,
            before: state.clone(),
            state,
            webhooks: vec![],
            new_webhooks: vec![],
            events: vec![],
            removed: vec![],
            queued: vec![],
            finished: vec![],
            notifications: vec![],
            grants: vec![],
            attempts: vec![],
            first_attempt_delays_ms: vec![],
            used: Usage::default(),
            closed_day: None,
            evidence: vec![],
            used_share: false,
        }
    }

    /// Whether the turn left the tenant as it found it.
    pub fn is_empty(&self) -> bool {
        self.state == self.before && self.webhooks.is_empty()
    }
}
