//! What a tenant is told.

use serde::{Deserialize, Serialize};

use super::{PauseReason, Seq, WebhookNo};

/// A notice about a webhook. It was created at its seq's time, and is put into words when it is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub seq: Seq,
    pub webhook: WebhookNo,
    pub notice: Notice,
}

/// What a notification says.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Paused(PauseReason),
    /// Its breaker opened.
    Failing,
    /// It had its first success after that.
    Recovered,
    /// This many of its deliveries were still pending at the end of the retention.
    Expired(u64),
}
