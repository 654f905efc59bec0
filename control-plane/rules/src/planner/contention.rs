//! Tenants whose rows somebody else has locked: another replica's turn, a change by hand, or a replica that is frozen.
//!
//! Turns skip a locked tenant, and leave it alone for a little longer after each miss. That is enough unless the other
//! side takes one turn after another, so every few misses a turn apart waits in line for the lock.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use crate::domain::TenantId;
use crate::planner::timing::{LONGEST_LOCK_BACKOFF, UNCONFIRMED};

/// After every so many misses, a turn waits for the lock.
const MISSES_PER_WAIT: u32 = 3;

/// The tenants that were locked when a turn last tried.
#[derive(Default)]
pub struct Contention {
    /// How often in a row, and until when it is left alone.
    misses: BTreeMap<TenantId, (u32, Instant)>,
    /// Those that are due a waiting turn.
    to_wait_for: BTreeSet<TenantId>,
}

impl Contention {
    /// Notes that a tenant was found locked.
    pub fn miss(&mut self, tenant: &TenantId, now: Instant) {
        let misses = self.misses.get(tenant).map_or(0, |(misses, _)| *misses) + 1;
        let backoff =
            Duration::from_millis(2u64.saturating_pow(misses - 1)).min(LONGEST_LOCK_BACKOFF);
        self.misses.insert(tenant.clone(), (misses, now + backoff));
        if misses.is_multiple_of(MISSES_PER_WAIT) {
            self.to_wait_for.insert(tenant.clone());
        }
    }

    /// Notes that a tenant's lock was had.
    pub fn clear(&mut self, tenant: &TenantId) {
        self.misses.remove(tenant);
        self.to_wait_for.remove(tenant);
    }

    /// Forgets the tenants that no turn has tried for a while.
    pub fn forget_old(&mut self, now: Instant) {
        self.misses
            .retain(|_, (_, until)| now < *until + UNCONFIRMED);
        self.to_wait_for
            .retain(|tenant| self.misses.contains_key(tenant));
    }

    /// Whether a tenant was locked when a turn last tried.
    pub fn has(&self, tenant: &TenantId) -> bool {
        self.misses.contains_key(tenant)
    }

    /// Whether a tenant is being left alone.
    pub fn backs_off(&self, tenant: &TenantId, now: Instant) -> bool {
        self.misses
            .get(tenant)
            .is_some_and(|(_, until)| now < *until)
    }

    /// When the first that is being left alone may be tried again.
    pub fn next_at(&self, now: Instant) -> Option<Instant> {
        self.misses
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
