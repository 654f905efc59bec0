//! When a webhook, or a tenant, next needs a turn.

use super::{Lane, Seq, Time};

/// The times at which a turn is next needed. A time may be too early, which costs a turn that does
/// nothing, but must never be too late.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    /// When work is due that needs no dispatcher: lost leases, unsent attempts and sweeps.
    pub chore_at: Option<Time>,
    /// From when a delivery is waiting only for a dispatcher.
    pub send_at: Option<Time>,
    /// From when a delivery of a webhook with nothing in flight is waiting only for a dispatcher.
    pub idle_send_at: Option<Time>,
}

impl Schedule {
    /// Merges two schedules, taking the earlier time for each field.
    pub fn earliest(self, other: Self) -> Self {
        Self {
            chore_at: Time::earliest(self.chore_at, other.chore_at),
            send_at: Time::earliest(self.send_at, other.send_at),
            idle_send_at: Time::earliest(self.idle_send_at, other.idle_send_at),
        }
    }
}

/// A webhook's schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WebhookSchedule {
    pub times: Schedule,
    /// Set if the webhook has a first attempt that waits only for the pace and a dispatcher.
    /// `times` does not cover that attempt.
    pub pace_rank: Option<PaceRank>,
    /// From when a delivery is waiting only for a consumer. This makes no turn due, since each pull
    /// runs its own turn.
    pub pull_at: Option<Time>,
}

/// Where a first attempt stands in its tenant's pace: in the order of publishing, with bulk after
/// all the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PaceRank(pub i64);

impl PaceRank {
    /// The rank of the delivery with this seq, in this lane.
    pub fn new(lane: Lane, seq: Seq) -> Self {
        Self(if lane.is_bulk() {
            seq.0
        } else {
            seq.0 - i64::MAX
        })
    }
}
