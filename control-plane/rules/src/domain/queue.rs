//! Unfinished deliveries, and the lanes in which they wait.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CancelReason, Delivery, DispatcherTag, Origin, Seq, Time, Waiting, is_default};

/// What a lease takes of a dispatcher's byte credit besides its event's data.
pub const LEASE_OVERHEAD_BYTES: u32 = 1024;

/// One of a webhook's waiting lines. Each is sorted by [`LanePosition`], so finding work never looks past a lane's front.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    /// Behind its ordering key, at no cost. Only the key finds it.
    Follower = 0,
    /// Behind its key, with an attempt of its own to judge when it is due.
    TimedFollower = 1,
    /// Behind its key and overdue: its attempt is spent if the key stalls or the breaker opens.
    OverdueFollower = 2,
    /// In flight; due when its lease expires.
    Leased = 3,
    /// A test.
    Test = 4,
    /// The first attempt of a redelivery by hand.
    Redelivery = 5,
    /// A later attempt.
    Retry = 6,
    /// A first attempt; due since its publishing.
    Fresh = 7,
    /// A later attempt of a bulk event.
    BulkRetry = 8,
    /// A first attempt of a bulk event.
    BulkFresh = 9,
}

impl Lane {
    /// Every lane, at the index of its stored number.
    pub const ALL: [Self; 10] = [
        Self::Follower,
        Self::TimedFollower,
        Self::OverdueFollower,
        Self::Leased,
        Self::Test,
        Self::Redelivery,
        Self::Retry,
        Self::Fresh,
        Self::BulkRetry,
        Self::BulkFresh,
    ];

    /// The lanes of deliveries that wait behind their key.
    pub const FOLLOWERS: [Self; 3] = [Self::Follower, Self::TimedFollower, Self::OverdueFollower];

    /// The lanes that the breaker stops, in the order in which they are served.
    pub const REGULAR: [Self; 4] = [Self::Retry, Self::Fresh, Self::BulkRetry, Self::BulkFresh];

    /// Whether its deliveries wait behind their key.
    pub fn follows(self) -> bool {
        Self::FOLLOWERS.contains(&self)
    }

    /// Whether its deliveries wait for a time. The others are always due, even if the clock steps back.
    pub fn has_timers(self) -> bool {
        matches!(
            self,
            Self::TimedFollower | Self::Leased | Self::Retry | Self::BulkRetry
        )
    }

    /// From when a delivery in it with this `due_at` is due.
    pub fn due(self, due_at: Time, now: Time) -> Time {
        if self.has_timers() {
            due_at
        } else {
            due_at.min(now)
        }
    }

    /// Whether its deliveries need the pace to leave.
    pub fn is_paced(self) -> bool {
        matches!(self, Self::Fresh | Self::BulkFresh)
    }

    /// Whether its deliveries get only what the others leave.
    pub fn is_bulk(self) -> bool {
        matches!(self, Self::BulkRetry | Self::BulkFresh)
    }
}

/// Where a delivery stands in its lane: by when it is due, then by its seq.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LanePosition(pub Time, pub Seq);

/// An unfinished delivery: a row of the queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    pub delivery: Delivery,
    pub lane: Lane,
    pub due_at: Time,
    /// Its ordering key, if it keeps order. The first of a key is never in a follower's lane, and all the others are.
    pub key: Option<Arc<str>>,
    pub progress: Progress,
}

impl Pending {
    /// Its seq.
    pub fn seq(&self) -> Seq {
        self.delivery.id.seq
    }

    /// Its place in its lane.
    pub fn place(&self) -> LanePosition {
        LanePosition(self.due_at, self.seq())
    }

    /// What a lease of it takes of a dispatcher's bytes.
    pub fn lease_bytes(&self) -> u32 {
        self.progress.bytes + self.progress.growth + LEASE_OVERHEAD_BYTES
    }

    /// Whether its next attempt, sent or not, is its first.
    pub fn is_untried(&self) -> bool {
        self.delivery.history.attempts.is_empty()
    }

    /// Whether it is a test, which passes a pause and moves no counter.
    pub fn is_test(&self) -> bool {
        self.delivery.history.origin == Origin::Test
    }
}

/// What the rules keep about a delivery only until it finishes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The size of its event's data.
    pub bytes: u32,
    /// By how much a template may make its body larger than that.
    #[serde(skip_serializing_if = "is_default")]
    pub growth: u32,
    /// What waiting behind its key costs it.
    #[serde(skip_serializing_if = "is_default")]
    pub ordering: Waiting,
    /// Steps taken along the retry schedule.
    #[serde(skip_serializing_if = "is_default")]
    pub spent: u32,
    /// Leases lost.
    #[serde(skip_serializing_if = "is_default")]
    pub losses: u32,
    /// Once it has been sent and has failed: how many successes its webhook had had by its latest failure.
    #[serde(skip_serializing_if = "is_default")]
    pub successes_at_failure: Option<u64>,
    /// The dispatcher of its latest failure. The next attempt goes to another.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_on: Option<DispatcherTag>,
    /// Whether its first attempt had to wait for its key, its webhook or the pace, and so not for Malote alone.
    #[serde(skip_serializing_if = "is_default")]
    pub waited: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub lease: Option<Lease>,
}

/// A dispatcher's or a consumer's right to make one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    /// An outcome counts only with this.
    pub token: u32,
    pub at: Time,
    pub timeout_ms: u64,
    /// The webhook's [`Health::epoch`](super::Health::epoch) when it was granted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub epoch: u32,
    /// Who has it, unless that is a consumer.
    #[serde(default, rename = "by")]
    pub dispatcher: Option<DispatcherTag>,
    /// Whether that dispatcher was suspect, so that this is its probe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to_suspect: bool,
    /// Under a rate limit: the time by which its request has started, or never will.
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_by: Option<Time>,
}

/// A summary of one webhook's rows in the queue, so that no turn has to count or search them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backlog {
    /// The lanes that are not empty. Dropped rows count in none.
    #[serde(skip_serializing_if = "is_default")]
    pub lanes: BTreeMap<Lane, LaneSummary>,
    /// No row has a lower seq. `None` when there is no row.
    #[serde(skip_serializing_if = "is_default")]
    pub floor: Option<Seq>,
    /// Cancels many rows with one write.
    #[serde(skip_serializing_if = "is_default")]
    pub mark: Option<DropMark>,
    /// Rows that the mark has cancelled and no sweep has moved to the log yet.
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: u64,
    /// Where the sweep for dropped and expired rows goes on.
    #[serde(skip_serializing_if = "is_default")]
    pub sweep_from: Option<Seq>,
    /// Keys that stalled, and from where their overdue followers have yet to be judged.
    #[serde(skip_serializing_if = "is_default")]
    pub stalls: Vec<(Arc<str>, Seq)>,
    /// The lanes whose retries are being brought forward.
    #[serde(skip_serializing_if = "is_default")]
    pub expedited: BTreeMap<Lane, Expedite>,
    /// What leases of all its rows would take of dispatchers' bytes, and what those in flight do take.
    #[serde(skip_serializing_if = "is_default")]
    pub bytes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub leased_bytes: u64,
    /// The most text that any row's history has had, in bytes. The more it is, the fewer rows a scan loads.
    #[serde(skip_serializing_if = "is_default")]
    pub longest_history: u32,
    /// The first attempts up to this seq have had to wait for the webhook or the pace.
    #[serde(skip_serializing_if = "is_default")]
    pub waited_through: Option<Seq>,
}

/// Every retry that was waiting at a time is due from then on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expedite {
    pub since: Time,
    /// Where the rows begin that have yet to be looked at.
    pub from: LanePosition,
}

/// How many rows a lane has, and where they begin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneSummary {
    pub count: u64,
    /// No row stands before this. Scans start here, past the dead index entries that an open snapshot keeps.
    pub from: LanePosition,
}

/// Every delivery up to a seq is cancelled. Tests are spared, unless the webhook is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DropMark {
    pub through: Seq,
    pub reason: CancelReason,
}

impl DropMark {
    /// Whether tests go on.
    pub fn spares_tests(self) -> bool {
        self.reason != CancelReason::Deleted
    }
}

impl Backlog {
    /// The rows in a lane.
    pub fn count(&self, lane: Lane) -> u64 {
        self.lanes.get(&lane).map_or(0, |summary| summary.count)
    }

    /// A time before which nothing in the lane is due, unless it is empty.
    pub fn due_from(&self, lane: Lane, now: Time) -> Option<Time> {
        self.lanes
            .get(&lane)
            .map(|summary| lane.due(summary.from.0, now))
    }

    /// The deliveries that are pending, in flight included.
    pub fn pending(&self) -> u64 {
        self.lanes.values().map(|summary| summary.count).sum()
    }

    /// The deliveries that are free to make their first attempt.
    pub fn first_attempts(&self) -> u64 {
        self.count(Lane::Fresh) + self.count(Lane::BulkFresh)
    }

    /// The requests in flight.
    pub fn in_flight(&self) -> u32 {
        self.count(Lane::Leased) as u32
    }

    /// Whether a sweep, a stall or the expediting of retries is under way. Each takes turn after turn until it is done.
    pub fn has_long_work(&self) -> bool {
        self.sweep_from.is_some() || !self.stalls.is_empty() || !self.expedited.is_empty()
    }

    /// Why the mark cancels this row, if it covers it.
    pub fn marks(&self, row: &Pending) -> Option<CancelReason> {
        let covers =
            |mark: &DropMark| row.seq() <= mark.through && !(row.is_test() && mark.spares_tests());
        self.mark.filter(covers).map(|mark| mark.reason)
    }

    /// Why this row is cancelled already, though still in the queue. One in flight is not: it awaits its outcome.
    pub fn drops(&self, row: &Pending) -> Option<CancelReason> {
        self.marks(row).filter(|_| row.lane != Lane::Leased)
    }
}
