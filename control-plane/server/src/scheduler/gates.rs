//! An in-memory mutex for each tenant, called a gate. Callers pass in the order of their arrival.

use std::collections::HashMap;
use std::sync::Arc;

use malote_rules::domain::TenantId;
use parking_lot::Mutex;
use tokio::sync::{self, OwnedMutexGuard};

/// The gates. A tenant's gate exists only while a caller holds it or waits for it.
#[derive(Clone, Default)]
pub struct Gates(Arc<Mutex<HashMap<TenantId, Gate>>>);

#[derive(Default)]
struct Gate {
    lock: Arc<sync::Mutex<()>>,
    /// How many callers hold the gate or wait for it.
    users: usize,
}

/// A guard for one tenant's gate. Dropping it lets the next caller pass.
pub struct Pass {
    gates: Gates,
    tenant: TenantId,
    /// `None` while the caller still waits.
    inside: Option<OwnedMutexGuard<()>>,
}

impl Gates {
    /// Waits until the caller holds the gates of all these tenants. The tenants must be sorted, so
    /// that two callers cannot deadlock.
    pub async fn pass_all(&self, tenants: &[TenantId]) -> Vec<Pass> {
        let mut passes = Vec::with_capacity(tenants.len());
        for tenant in tenants {
            let gate = {
                let mut gates = self.0.lock();
                let gate = gates.entry(tenant.clone()).or_default();
                gate.users += 1;
                gate.lock.clone()
            };
            let mut pass = Pass {
                gates: self.clone(),
                tenant: tenant.clone(),
                inside: None,
            };
            pass.inside = Some(gate.lock_owned().await);
            passes.push(pass);
        }
        passes
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut gates = self.gates.0.lock();
        let Some(gate) = gates.get_mut(&self.tenant) else {
            return;
        };
        gate.users -= 1;
        if gate.users == 0 {
            gates.remove(&self.tenant);
        }
    }
}
