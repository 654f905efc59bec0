//! Replays and backfills, which send the events of a period to a webhook in bulk.

use serde::{Deserialize, Serialize};

use super::{Delivery, Seq, Time, type_matches};

/// The task of sending a period's failed and cancelled events to one webhook again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Replay {
    /// The webhook's number.
    pub webhook: i32,
    pub since: Time,
    pub until: Time,
    /// The cursor: the events up to this seq have been examined.
    pub after: Seq,
    /// The exclusive upper bound on seqs: the end of the period, or where publishing stood when the
    /// replay was ordered.
    pub end: Seq,
    /// The first and the last seq that the replay has to examine. Progress is measured between
    /// them.
    #[serde(rename = "troubles")]
    pub span: Option<(Seq, Seq)>,
    /// Whether the caller gave no end. The replay then includes deliveries that a pause dropped
    /// just before it began, though the sweep ends them a moment later.
    #[serde(default)]
    pub open_ended: bool,
    /// Whether to backfill: the replay also sends the period's events that the webhook subscribes
    /// to and never had a delivery of.
    #[serde(default)]
    pub missing: bool,
    /// The event type, or the family such as `deal.*`, that the replay is confined to.
    #[serde(default)]
    pub event_type: Option<String>,
}

impl Replay {
    /// Whether the replay sends events of this type.
    pub fn takes(&self, event_type: &str) -> bool {
        self.event_type
            .as_deref()
            .is_none_or(|pattern| type_matches(pattern, event_type))
    }

    /// Whether a time is in the replay's period.
    pub fn covers(&self, time: Time) -> bool {
        self.since <= time && (self.open_ended || time < self.until)
    }

    /// Whether a delivery was created, attempted or ended in the replay's period.
    pub fn concerns(&self, Delivery { id, history, .. }: &Delivery) -> bool {
        let created_at = id.seq.time();
        let attempts = history
            .attempts
            .iter()
            .flat_map(|attempt| [attempt.at, attempt.ended_at()]);
        // Attempts that are no longer kept were made between the delivery's creation and its oldest
        // kept attempt.
        let forgotten = history
            .attempts
            .first()
            .filter(|_| history.forgotten > 0)
            .map(|kept| kept.at.min(self.since));
        let mut moments = attempts
            .chain([created_at])
            .chain(history.ended_at)
            .chain(forgotten.filter(|at| *at >= created_at));
        moments.any(|time| self.covers(time))
    }

    /// How far the replay has come, from 0 to 1.
    pub fn progress(&self) -> f64 {
        let Some((first, last)) = self.span else {
            return 0.0;
        };
        ((self.after.0 - first.0) as f64 / (last.0 - first.0 + 1) as f64).clamp(0.0, 1.0)
    }
}
