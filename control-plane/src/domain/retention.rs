//! For how long deliveries are kept, and the periods that follow from it.

use super::{Policy, SECOND, Seq, Time};

/// For how long a delivery can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retention {
    pub ms: u64,
}

impl Retention {
    /// That of a policy's tenants, in an installation that has this one.
    pub fn under(self, policy: &Policy) -> Self {
        Self { ms: policy.retention_ms.map_or(self.ms, |own| own.min(self.ms)) }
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

    /// Where rows have to be deleted one by one: the time between two passes, which leaves room for a slow one.
    pub fn trim_gap_ms(self) -> u64 {
        self.grace_ms() / 3
    }

    /// How long after the end of its retention a delivery may still be in the database.
    pub fn grace_ms(self) -> u64 {
        (self.ms / 15 * 2).max(30 * SECOND)
    }
}
