//! For how long deliveries are kept, and the periods that follow from it.

use std::time::Duration;

use super::{SECOND, Seq, Time};

/// For how long a delivery can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retention {
    ms: u64,
}

impl From<Duration> for Retention {
    fn from(retention: Duration) -> Self {
        Self { ms: retention.as_millis().try_into().unwrap_or(u64::MAX) }
    }
}

impl Retention {
    /// Its length.
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.ms)
    }

    /// The lowest seq that is still kept.
    pub fn cutoff(self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.ms))
    }

    /// When what has this seq is no longer kept.
    pub fn end_of(self, seq: Seq) -> Time {
        seq.time().plus(self.ms)
    }

    /// The period that one partition covers. It is at most half the grace.
    pub fn partition_ms(self) -> u64 {
        (self.ms / 15).max(10 * SECOND)
    }

    /// How long after the end of its retention a delivery may still be in the database.
    pub fn grace_ms(self) -> u64 {
        (self.ms / 15 * 2).max(30 * SECOND)
    }
}
