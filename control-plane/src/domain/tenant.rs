//! One customer of the platform, as the rules see it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Pace, Policy, Seq, Subscription, Time, WebhookNo};

/// A tenant's configuration.
#[derive(Clone, Debug)]
pub struct TenantConfig {
    pub policy: Policy,
    /// Whether its plan has webhooks, and an endpoint limit above 0.
    pub plan_has_webhooks: bool,
    /// Its webhooks, without the deleted ones.
    pub webhooks: BTreeMap<WebhookNo, Subscription>,
}

/// What turns keep about a tenant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TenantState {
    /// The highest seq handed out.
    pub last_seq: Seq,
    /// `None` while it is idle or has no pace.
    pub pace: Option<PaceWindow>,
    pub schedule: Schedule,
}

/// The running window of a tenant's pace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PaceWindow {
    /// The pace under which it began.
    pub pace: Pace,
    pub start: Time,
    /// First attempts made in it.
    pub used: u32,
    /// Whether it inherited a backlog, which leaves evenly spaced instead of at once.
    pub spaced: bool,
}

/// When a tenant next needs a turn. A time may be too early, which costs a turn that does nothing, but never too late.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    /// Work that needs no dispatcher: lost leases, unsent attempts, sweeps.
    pub chore_at: Option<Time>,
    /// From when something lacks only a dispatcher.
    pub send_at: Option<Time>,
    /// The same, over webhooks with nothing in flight.
    pub idle_send_at: Option<Time>,
    /// Its requests in flight, while `send_at` is set; otherwise 0, which saves a write.
    pub in_flight: u32,
}
