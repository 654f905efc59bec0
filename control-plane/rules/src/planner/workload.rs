//! The work that a replica knows of in one shard, and what keeps each tenant from a turn.

use std::time::Instant;

use foldhash::HashSet;

use super::clock::Clock;
use super::contention::Contention;
use super::due::Due;
use super::inbox::Inbox;
use super::linger::Linger;
use crate::decisions::fleet::Credit;
use crate::domain::TenantId;

/// The planner's knowledge of the waiting work. `selection` takes work out of it for a turn, and
/// `completion` feeds the turn's end back in.
pub struct Workload<W, E> {
    pub inbox: Inbox<W, E>,
    pub due: Due,
    pub contention: Contention,
    pub linger: Linger,
    pub clock: Clock,
    /// The tenants that are in a turn of this replica. Its other turns need not try to lock them.
    pub busy: HashSet<TenantId>,
    /// The weight of the lightest submission for which the last light turn had no room. A heavy
    /// turn may take light submissions of this weight or more.
    pub overflow_from: Option<usize>,
    /// Set while the replica shuts down. Submissions still get turns, but due work does not.
    pub draining: bool,
}

impl<W, E> Default for Workload<W, E> {
    fn default() -> Self {
        Self {
            inbox: Inbox::default(),
            due: Due::default(),
            contention: Contention::default(),
            linger: Linger::default(),
            clock: Clock::default(),
            busy: HashSet::default(),
            overflow_from: None,
            draining: false,
        }
    }
}

impl<W, E> Workload<W, E> {
    /// When a backoff or a linger next ends, or a tenant's work next falls due.
    pub fn next_timer(&self, now: Instant, credit: &Credit) -> Option<Instant> {
        let waiting = || self.inbox.waiting().map(|(_, submission)| submission);
        let timers = [
            waiting()
                .map(|it| it.not_before)
                .filter(|at| *at > now)
                .min(),
            waiting().find_map(|it| self.linger.ends_at(it, now)),
            self.contention.next_at(now),
            self.due.next_at(&self.clock, credit, now),
        ];
        timers.into_iter().flatten().min()
    }
}
