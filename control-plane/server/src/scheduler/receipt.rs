//! How far a dispatcher's report has been committed.

use std::sync::{Arc, Mutex};

use foldhash::HashSet;
use malote_rules::domain::{ShardNo, TenantId};

use super::lock;

/// A tenant, and the shard that its leases came from.
pub type Placed = (ShardNo, TenantId);

/// Calls back once the outcomes of all of a report's tenants are committed.
pub struct Receipt {
    uncommitted: Mutex<HashSet<Placed>>,
    recorded: Box<dyn Fn() + Send + Sync>,
}

impl Receipt {
    pub(super) fn new(
        tenants: HashSet<Placed>,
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
    pub fn awaits(&self, tenant: &Placed) -> bool {
        lock(&self.uncommitted).contains(tenant)
    }

    pub(super) fn note_committed(&self, tenant: &Placed) {
        let mut uncommitted = lock(&self.uncommitted);
        if uncommitted.remove(tenant) && uncommitted.is_empty() {
            (self.recorded)();
        }
    }
}
