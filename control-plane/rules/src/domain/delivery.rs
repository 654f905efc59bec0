//! One event on its way to one webhook.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Attempt, BodyFormat, DeliveryId, Seq, Time, is_default};

/// The attempts that a delivery's history keeps.
const ATTEMPTS_KEPT: usize = 50;

/// What is known of a delivery, pending or finished. It was created at its seq's time.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub id: DeliveryId,
    pub event_type: Arc<str>,
    pub history: History,
}

impl Delivery {
    /// The seq under which its event was published. A copy of release 1 knows only the delivery that it repeats.
    pub fn published(&self) -> Seq {
        match (self.history.published, self.history.origin) {
            (Some(seq), _) | (None, Origin::Redelivery(seq) | Origin::Replay(seq)) => seq,
            (None, _) => self.id.seq,
        }
    }
}

/// How a delivery came about and what has happened to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    #[serde(skip_serializing_if = "is_default")]
    pub origin: Origin,
    #[serde(skip_serializing_if = "is_default")]
    pub body: BodyFormat,
    #[serde(skip_serializing_if = "is_default")]
    pub bulk: bool,
    /// Which of the webhook's URLs it last went to, or would have.
    #[serde(skip_serializing_if = "is_default")]
    pub url_version: i32,
    /// Likewise the tag of the template that shaped its body, in place of `body`.
    #[serde(skip_serializing_if = "is_default")]
    pub template: Option<i32>,
    /// The newest attempts, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: Vec<Attempt>,
    /// How many older attempts are no longer kept.
    #[serde(skip_serializing_if = "is_default")]
    pub forgotten: u32,
    /// Why it was cancelled. One in flight stays pending with this set, until its outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub cancel_reason: Option<CancelReason>,
    /// When it failed or was cancelled, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub ended_at: Option<Time>,
    /// The id of the replay that made it, and that counts how it ends.
    #[serde(skip_serializing_if = "is_default")]
    pub replay: Option<Arc<str>>,
    /// If it has a copy of its event: the seq under which that was published.
    #[serde(skip_serializing_if = "is_default")]
    pub published: Option<Seq>,
}

impl History {
    /// Adds an attempt, forgetting the oldest if there are too many.
    pub fn record(&mut self, attempt: Attempt) {
        if self.attempts.len() >= ATTEMPTS_KEPT {
            self.attempts.remove(0);
            self.forgotten += 1;
        }
        self.attempts.push(attempt);
    }

    /// Sends the next attempt to this version of the URL. The earlier attempts remember theirs.
    pub fn go_to(&mut self, url_version: i32) {
        if url_version != self.url_version {
            for attempt in &mut self.attempts {
                attempt.url_version.get_or_insert(self.url_version);
            }
            self.url_version = url_version;
        }
    }

    /// All its attempts, kept or not.
    pub fn attempts_count(&self) -> u32 {
        self.forgotten + self.attempts.len() as u32
    }

    /// Whether any of its requests may have reached the receiver. Those that are no longer kept may have.
    pub fn may_have_arrived(&self) -> bool {
        self.forgotten > 0 || self.attempts.iter().any(Attempt::may_have_arrived)
    }

    /// The size of the text in its attempts, which is most of a long history's.
    pub fn text_bytes(&self) -> usize {
        self.attempts
            .iter()
            .map(|it| it.detail.len() + it.response_excerpt.len() + it.location.len())
            .sum()
    }

    /// Removes what receivers answered, which may repeat the event's data.
    pub fn erase_excerpts(&mut self) {
        self.attempts.iter_mut().for_each(Attempt::erase_excerpt);
    }
}

/// What created a delivery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Publish,
    Test,
    /// A redelivery by hand of the same webhook's delivery with this seq.
    Redelivery(Seq),
    /// The same, as part of a replay.
    Replay(Seq),
    /// A replay's delivery of an event that the webhook never had.
    Backfill,
}

/// How a delivery finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Succeeded = 1,
    Failed = 2,
    Cancelled = 3,
}

impl Ending {
    /// Its public name.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

/// Why a delivery was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CancelReason {
    /// By hand.
    Manual,
    /// Its webhook was paused, under a policy that drops.
    Paused,
    /// The tenant's plan lost webhooks.
    Plan,
    /// Its webhook was deleted.
    Deleted,
    /// Its event was erased.
    Erased,
    /// It outlived the retention.
    Expired,
    /// The platform recalled its event.
    Recalled,
}

/// A finished delivery: a row of the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Finished {
    pub delivery: Delivery,
    pub ending: Ending,
}

impl Finished {
    /// Whether it is anything but a success at the first attempt.
    pub fn had_problem(&self) -> bool {
        self.ending != Ending::Succeeded || self.delivery.history.attempts_count() > 1
    }
}
