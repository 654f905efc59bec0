//! Work that a caller orders, and that goes on in the background, a step at a time, on any replica.

use serde::{Deserialize, Serialize};

use super::{Delivery, Seq, Time};

/// A replay or an erasure.
#[derive(Clone)]
pub struct Job {
    pub id: String,
    pub task: Task,
    /// The events that it has replayed or erased so far.
    pub count: u64,
    pub created_at: Time,
    pub done: bool,
}

/// What a job has to do, and how far it has come.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Replay(Replay),
    Erasure(Erasure),
}

/// Sending a period's failed and cancelled events to one webhook again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Replay {
    /// The webhook's number.
    pub webhook: i32,
    pub since: Time,
    pub until: Time,
    /// The events up to this one have been judged.
    pub after: Seq,
    /// Where the period ends, or where publishing stood when the replay was ordered; exclusive.
    pub end: Seq,
    /// The first and last troubled delivery that it has to judge, between which progress is measured.
    pub troubles: Option<(Seq, Seq)>,
    /// Whether it was given no end. What a pause dropped just before it began then counts, though it ends a moment later.
    #[serde(default)]
    pub open_ended: bool,
    /// Whether it counts how its deliveries end. Those that release 1 started do not.
    #[serde(default)]
    pub followed: bool,
}

impl Replay {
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
