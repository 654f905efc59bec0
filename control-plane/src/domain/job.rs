//! Work that a caller orders, and that goes on in the background, a step at a time, on any replica.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Delivery, Recall, Seq, Time, type_matches};

/// Work on one tenant's data.
#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub task: Task,
    pub progress: JobProgress,
    pub created_at: Time,
    /// Whether it is a part of a job of the fleet.
    pub is_part: bool,
    /// Whether it only counts.
    pub dry_run: bool,
}

/// How far a job, a tenant's or the fleet's, has come.
#[derive(Clone, Copy, Default)]
pub struct JobProgress {
    /// The deliveries that it has created or cancelled, or the events that it has erased.
    pub count: u64,
    /// The deliveries that a recall came too late for.
    pub received: u64,
    /// The webhooks that a replay of the fleet left, because they were paused.
    pub skipped: u64,
    pub done: bool,
    pub cancelled: bool,
}

/// Work for many tenants. It gives each that it concerns a [`Job`] as its part.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FleetTask {
    Recall(Recall),
    Replay { event_type: Option<String>, since: Time, until: Time },
}

/// What a job has to do, and how far it has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Replay(Replay),
    Erasure(Erasure),
    Recall(RecallSweep),
}

/// Cancelling the pending deliveries of recalled events, and finding out who has them already.
#[derive(Clone, Serialize, Deserialize)]
pub struct RecallSweep {
    pub recall: Recall,
    /// The stored events and copies up to this one have been looked at.
    pub after: Seq,
    /// When the recall was made. No copy is made after that, and what was cancelled before is another's doing.
    pub made_at: Time,
    /// By the webhooks' ids.
    pub recipients: BTreeMap<String, Recipient>,
}

/// The deliveries to one webhook that a recall came too late for.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Recipient {
    pub received: u64,
    pub in_flight: u64,
}

/// Sending a period's failed and cancelled events to one webhook again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replay {
    /// The webhook's number.
    pub webhook: i32,
    pub since: Time,
    pub until: Time,
    /// The events up to this one have been judged.
    pub after: Seq,
    /// Where the period ends, or where publishing stood when the replay was ordered; exclusive.
    pub end: Seq,
    /// The first and the last seq that it has to judge, between which progress is measured.
    pub troubles: Option<(Seq, Seq)>,
    /// Whether it was given no end. What a pause dropped just before it began then counts, though it ends a moment
    /// later.
    #[serde(default)]
    pub open_ended: bool,
    /// Whether it also sends the period's events that the webhook wants and never had a delivery of.
    #[serde(default)]
    pub missing: bool,
    /// The type or family that it is confined to.
    #[serde(default)]
    pub event_type: Option<String>,
}

impl Replay {
    /// Whether it sends events of this type.
    pub fn takes(&self, event_type: &str) -> bool {
        self.event_type.as_deref().is_none_or(|pattern| type_matches(pattern, event_type))
    }

    /// Whether a moment is in its period.
    pub fn covers(&self, time: Time) -> bool {
        self.since <= time && (self.open_ended || time < self.until)
    }

    /// Whether a delivery was created, attempted or ended in its period.
    pub fn concerns(&self, Delivery { id, history, .. }: &Delivery) -> bool {
        let created_at = id.seq.time();
        let attempts = history.attempts.iter().flat_map(|attempt| [attempt.at, attempt.ended_at()]);
        // The attempts that are no longer kept lie somewhere between its creation and the oldest one that is.
        let forgotten = history.attempts.first().filter(|_| history.forgotten > 0).map(|kept| kept.at.min(self.since));
        let mut moments =
            attempts.chain([created_at]).chain(history.ended_at).chain(forgotten.filter(|at| *at >= created_at));
        moments.any(|time| self.covers(time))
    }

    /// How far it has come, from 0 to 1.
    pub fn progress(&self) -> f64 {
        let Some((first, last)) = self.troubles else { return 0.0 };
        ((self.after.0 - first.0) as f64 / (last.0 - first.0 + 1) as f64).clamp(0.0, 1.0)
    }
}

/// Removing the data of some events from every copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Erasure {
    /// `None` once it is done, since the value may itself name a person.
    pub selector: Option<Selector>,
    /// The stored events up to this one have been erased.
    pub after: Seq,
    /// Where publishing stood when it was ordered. Later events are spared, but not later copies of earlier ones.
    pub through: Seq,
}

/// Which events to erase.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    EventId(String),
    OrderingKey(String),
    Subject(String),
}
