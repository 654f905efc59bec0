//! One at a time for each tenant, in the order of coming.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use malote_rules::domain::TenantId;
use tokio::sync::{self, OwnedMutexGuard};

use super::lock;

/// A gate for each tenant that somebody is in or waits at.
#[derive(Clone, Default)]
pub struct Gates(Arc<Mutex<HashMap<TenantId, Gate>>>);

#[derive(Default)]
struct Gate {
    lock: Arc<sync::Mutex<()>>,
    /// How many are in it or wait at it.
    users: usize,
}

/// A place at a tenant's gate. The next may pass when it is dropped.
pub struct Pass {
    gates: Gates,
    tenant: TenantId,
    /// `None` while it still waits.
    inside: Option<OwnedMutexGuard<()>>,
}

impl Gates {
    /// Waits at the gates of these tenants. They have to be in order, so that no two callers wait for each other.
    pub async fn pass_all(&self, tenants: &[TenantId]) -> Vec<Pass> {
        let mut passes = Vec::with_capacity(tenants.len());
        for tenant in tenants {
            let gate = {
                let mut gates = lock(&self.0);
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
        let mut gates = lock(&self.gates.0);
        let Some(gate) = gates.get_mut(&self.tenant) else {
            return;
        };
        gate.users -= 1;
        if gate.users == 0 {
            gates.remove(&self.tenant);
        }
    }
}
