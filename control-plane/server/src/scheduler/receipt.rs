//! Tracks which tenants' outcomes in a dispatcher's report have been committed.

use std::sync::Arc;

use foldhash::HashSet;
use malote_rules::domain::{ShardNo, TenantId};
use parking_lot::Mutex;

/// A tenant, and the shard that its leases came from.
pub type TenantInShard = (ShardNo, TenantId);

/// A report's progress. It calls `recorded` once the outcomes of all the report's tenants are
/// committed.
pub struct Receipt {
    uncommitted: Mutex<HashSet<TenantInShard>>,
    recorded: Box<dyn Fn() + Send + Sync>,
}

impl Receipt {
    pub(super) fn new(
        tenants: HashSet<TenantInShard>,
        recorded: impl Fn() + Send + Sync + 'static,
    ) -> Arc<Self> {
        if tenants.is_empty() {
            recorded();
        }
        Arc::new(Self {
            uncommitted: Mutex::new(tenants),
            recorded: Box::new(recorded),
        })
    }

    /// Whether a tenant's outcomes have yet to be committed.
    pub fn awaits(&self, tenant: &TenantInShard) -> bool {
        self.uncommitted.lock().contains(tenant)
    }

    pub(super) fn note_committed(&self, tenant: &TenantInShard) {
        let mut uncommitted = self.uncommitted.lock();
        if uncommitted.remove(tenant) && uncommitted.is_empty() {
            (self.recorded)();
        }
    }
}
