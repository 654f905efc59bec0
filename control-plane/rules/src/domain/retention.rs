//! For how long deliveries are kept, and the periods that follow from it.

use std::time::Duration;

use super::{DAY, Policy, SECOND, Seq, Time};

/// The shortest retention.
pub const MIN_RETENTION: Duration = Duration::from_secs(5);
/// The longest retention.
pub const MAX_RETENTION: Duration = Duration::from_millis(3_650 * DAY);
/// The retention of a database that is given none.
pub const DEFAULT_RETENTION_MS: u64 = 15 * DAY;
/// The retention of the audit log in a database that is given none.
pub const DEFAULT_AUDIT_RETENTION_MS: u64 = 400 * DAY;
/// Rows that have outlived a default retention by this much show that the installation ran with a
/// longer one.
pub const DEFAULT_RETENTION_OVERSTAY_MS: u64 = 2 * DAY;

/// For how long a delivery can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retention {
    pub ms: u64,
}

impl Retention {
    /// The retention for a policy's tenants, where `self` is the installation's retention.
    pub fn under(self, policy: &Policy) -> Self {
        Self {
            ms: policy.retention_ms.map_or(self.ms, |own| own.min(self.ms)),
        }
    }

    /// The lowest seq that is still kept.
    pub fn cutoff(self, now: Time) -> Seq {
        Seq::first_at(now.minus(self.ms))
    }

    /// When the retention ends for the row with this seq.
    pub fn end_of(self, seq: Seq) -> Time {
        seq.time().plus(self.ms)
    }

    /// The period that one partition covers. It is at most half of [`Retention::grace_ms`].
    pub fn partition_ms(self) -> u64 {
        (self.ms / 15).max(10 * SECOND)
    }

    /// The time between two passes over the rows that have to be deleted one by one. It is a third
    /// of the grace period, which leaves room for a slow pass.
    pub fn trim_gap_ms(self) -> u64 {
        self.grace_ms() / 3
    }

    /// How long after the end of its retention a delivery may still be in the database.
    pub fn grace_ms(self) -> u64 {
        (self.ms / 15 * 2).max(30 * SECOND)
    }
}
