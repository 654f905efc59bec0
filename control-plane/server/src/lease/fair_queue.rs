//! Leases that wait for their stream to take them.
//!
//! Tenants take turns by bytes, so that one's small request passes another's hundred large ones. Each tenant's own stay
//! in order.

use std::collections::{BTreeMap, HashMap};

use malote_rules::domain::TenantId;

/// Waiting items, each for a tenant.
pub struct FairQueue<T> {
    /// By when each would be through if every tenant had a stream of its own, in bytes, and then as they came.
    waiting: BTreeMap<(u64, u64), T>,
    /// That time for the item taken last, and for each tenant's newest.
    now: u64,
    ends: HashMap<TenantId, u64>,
    pushed: u64,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self {
            waiting: BTreeMap::new(),
            now: 0,
            ends: HashMap::new(),
            pushed: 0,
        }
    }
}

impl<T> FairQueue<T> {
    /// Adds an item of this size.
    pub fn push(&mut self, tenant: TenantId, bytes: u32, item: T) {
        let end = self.ends.entry(tenant).or_default();
        *end = self.now.max(*end) + u64::from(bytes);
        self.pushed += 1;
        self.waiting.insert((*end, self.pushed), item);
    }

    /// Whether nothing waits.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}

impl<T> Iterator for FairQueue<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let ((end, _), item) = self.waiting.pop_first()?;
        self.now = end;
        if self.waiting.is_empty() {
            self.ends.clear();
        }
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_lease_passes_another_tenants_large_ones_but_not_its_own() {
        let mut fair_queue = FairQueue::default();
        (0..4).for_each(|item| fair_queue.push("large".into(), 1 << 20, item));
        assert_eq!(fair_queue.next(), Some(0));
        fair_queue.push("large".into(), 1024, 4);
        fair_queue.push("small".into(), 1024, 5);
        assert_eq!(Vec::from_iter(fair_queue), [5, 1, 2, 3, 4]);
    }
}
