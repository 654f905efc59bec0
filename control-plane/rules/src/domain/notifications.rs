//! Notifications, which tell a tenant what has happened to its webhooks.

use serde::{Deserialize, Serialize};

use super::{Attempt, PauseReason, Seq, WebhookNo};

/// A notice about a webhook. It was created at its seq's time, and its text is rendered when it is
/// read.
#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub seq: Seq,
    pub webhook: WebhookNo,
    pub notice: Notice,
    /// The webhook's last failure, if it has had no success since.
    pub cause: Option<Attempt>,
}

/// What a notification says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Paused(PauseReason),
    /// The webhook was paused, which cancelled this many pending deliveries.
    PausedAndDropped(PauseReason, u64),
    /// The webhook was already paused, and a change of policy has now cancelled this many
    /// deliveries that it held.
    Dropped(u64),
    /// The webhook's breaker opened.
    Failing,
    /// The receiver keeps answering with a status that the policy gives up on, most recently this
    /// one.
    Rejecting(u16),
    /// The webhook had its first success after a `Failing` or `Rejecting` notice.
    Recovered,
    /// This many deliveries were still pending at the end of the retention.
    Expired(u64),
}
