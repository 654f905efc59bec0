//! When a webhook, or a tenant, next needs a turn.

use super::{Lane, Seq, Time};

/// A time may be too early, which costs a turn that does nothing, but never too late.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Schedule {
    /// Work that needs no dispatcher: lost leases, unsent attempts, sweeps.
    pub chore_at: Option<Time>,
    /// From when something lacks only a dispatcher.
    pub send_at: Option<Time>,
    /// The same, for a webhook with nothing in flight.
    pub idle_send_at: Option<Time>,
}

impl Schedule {
    /// The earlier of each time.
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
    /// Set if it has a first attempt that lacks only the pace and a dispatcher. `times` leave that one out.
    pub pace_rank: Option<PaceRank>,
    /// From when something lacks only a consumer. No turn is due for that: a consumer brings its own.
    pub pull_at: Option<Time>,
}

/// Where a first attempt stands in its tenant's pace: in the order of publishing, with bulk after all the rest.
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
