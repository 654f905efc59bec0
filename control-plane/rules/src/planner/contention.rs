//! Tracks lock conflicts: tenants whose row is locked by another replica's turn, by a change made
//! by hand, or by a frozen replica.
//!
//! A turn skips a locked tenant, and the planner retries it with exponential backoff. A replica
//! that runs one turn after another could starve this one that way, so after every few conflicts
//! the tenant gets a waiting turn, which queues for the lock.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::timing::{HINT_TTL, LONGEST_LOCK_BACKOFF};
use crate::domain::TenantId;

/// A tenant gets a waiting turn after every this many lock conflicts in a row.
const CONFLICTS_PER_WAIT: u32 = 3;

/// The tenants that were locked when a turn last tried.
#[derive(Default)]
pub struct Contention {
    /// For each tenant: its lock conflicts in a row, and when its backoff ends.
    conflicts: BTreeMap<TenantId, (u32, Instant)>,
    /// The tenants that are due a waiting turn.
    to_wait_for: BTreeSet<TenantId>,
}

impl Contention {
    /// Records a lock conflict, and doubles the tenant's backoff.
    pub fn note_conflict(&mut self, tenant: &TenantId, now: Instant) {
        let conflicts = self
            .conflicts
            .get(tenant)
            .map_or(0, |(conflicts, _)| *conflicts)
            + 1;
        let backoff =
            Duration::from_millis(2u64.saturating_pow(conflicts - 1)).min(LONGEST_LOCK_BACKOFF);
        self.conflicts
            .insert(tenant.clone(), (conflicts, now + backoff));
        if conflicts.is_multiple_of(CONFLICTS_PER_WAIT) {
            self.to_wait_for.insert(tenant.clone());
        }
    }

    /// Forgets a tenant's conflicts, because a turn got its lock.
    pub fn clear(&mut self, tenant: &TenantId) {
        self.conflicts.remove(tenant);
        self.to_wait_for.remove(tenant);
    }

    /// Forgets the tenants that no turn has tried for a while.
    pub fn forget_old(&mut self, now: Instant) {
        self.conflicts
            .retain(|_, (_, until)| now < *until + HINT_TTL);
        self.to_wait_for
            .retain(|tenant| self.conflicts.contains_key(tenant));
    }

    /// Whether a tenant was locked when a turn last tried.
    pub fn has(&self, tenant: &TenantId) -> bool {
        self.conflicts.contains_key(tenant)
    }

    /// Whether a tenant's backoff is still running.
    pub fn backs_off(&self, tenant: &TenantId, now: Instant) -> bool {
        self.conflicts
            .get(tenant)
            .is_some_and(|(_, until)| now < *until)
    }

    /// When the next backoff ends.
    pub fn next_at(&self, now: Instant) -> Option<Instant> {
        self.conflicts
            .values()
            .map(|(_, until)| *until)
            .filter(|until| *until > now)
            .min()
    }

    /// The tenants that are due a waiting turn.
    pub fn to_wait_for(&self) -> &BTreeSet<TenantId> {
        &self.to_wait_for
    }

    /// Notes that a waiting turn has begun for a tenant.
    pub fn wait_for(&mut self, tenant: &TenantId) {
        self.to_wait_for.remove(tenant);
    }
}
