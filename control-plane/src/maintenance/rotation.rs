//! Lets tenants take turns at one kind of background work, a step each, however much each has waiting.

use futures_util::future::join_all;
use tokio::sync::{Mutex, Notify};

use super::{Maintenance, reported};
use crate::domain::TenantNo;
use crate::limits;
use crate::store::jobs::{self, Kind};

/// A replica's workers for one kind. A tenant has one of them at most, so a step that is slow, waits for a lock or
/// fails holds up no other tenant's.
pub struct Rotation {
    pub kind: Kind,
    state: Mutex<State>,
    woken: Notify,
}

struct State {
    /// The tenant whose turn it was last.
    last: TenantNo,
    /// The tenants that have a worker.
    busy: Vec<TenantNo>,
}

impl Rotation {
    /// One whose workers sleep until they are woken.
    pub fn new(kind: Kind) -> Self {
        Self { kind, state: Mutex::new(State { last: TenantNo(0), busy: Vec::new() }), woken: Notify::new() }
    }

    /// Has the idle workers look for work.
    pub fn wake(&self) {
        self.woken.notify_waiters();
    }

    /// Never returns.
    pub async fn run(&self, maintenance: &Maintenance) {
        let (workers, name) = match self.kind {
            Kind::Jobs => (limits::JOB_WORKERS, "a tenant's job"),
            Kind::Purges => (limits::PURGE_WORKERS, "purging a deleted tenant"),
            Kind::Notifications => (limits::FORWARDING_WORKERS, "forwarding notifications"),
            Kind::TemporaryWebhooks => (1, "deleting a temporary webhook"),
        };
        join_all((0..workers).map(|_| self.work(maintenance, name))).await;
    }

    async fn work(&self, maintenance: &Maintenance, name: &str) {
        loop {
            self.woken.notified().await;
            while let Some(tenant) = self.next(maintenance).await {
                let stepped = reported(name, maintenance.step(self.kind, tenant).await);
                if stepped.is_none() {
                    tokio::time::sleep(limits::MAINTENANCE_BACKOFF).await;
                }
                self.state.lock().await.busy.retain(|busy| *busy != tenant);
                // Another replica has it. Asking again at once would spin.
                if stepped == Some(false) {
                    break;
                }
            }
        }
    }

    /// Gives the caller the next tenant that has work and no worker.
    async fn next(&self, maintenance: &Maintenance) -> Option<TenantNo> {
        let mut state = self.state.lock().await;
        let connection = maintenance.database.connect().await.ok()?;
        for _ in 0..=state.busy.len() {
            let tenant = reported("looking for work", jobs::next_tenant(&connection, self.kind, state.last).await)??;
            state.last = tenant;
            if !state.busy.contains(&tenant) {
                state.busy.push(tenant);
                return Some(tenant);
            }
        }
        None
    }
}
