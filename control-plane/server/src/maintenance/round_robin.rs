//! Round robin over the tenants that have one kind of background work waiting. Each tenant gets one
//! step per round, however much work it has.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use malote_rules::domain::{ShardNo, TenantNo};
use malote_store::background::{self, Work};
use malote_store::tenants::directory::Entry;
use malote_store::timeouts::MAINTENANCE_BACKOFF;
use tokio::sync::{Mutex, Notify};

use super::error::log_failure;
use super::work::Maintenance;
use crate::jobs::JOB_WORKERS;

/// How many tenants' notifications a replica forwards at once.
const FORWARDING_WORKERS: usize = 2;

/// A number below that of every tenant, and below the one that stands for the fleet.
const BEFORE_ALL: TenantNo = TenantNo(-1);

/// A replica's workers for one kind of work. At most one of them serves a given tenant, so a step
/// that is slow, waits for a lock or fails holds up no other tenant.
pub struct RoundRobin {
    kind: Work,
    /// The shards that had this kind of work waiting at the last poll.
    shards: Mutex<BTreeSet<ShardNo>>,
    state: Mutex<State>,
    woken: Notify,
}

struct State {
    /// The tenant that was chosen last. The search for the next one starts after it.
    last: Entry,
    /// The tenants that a worker is serving now.
    busy: Vec<Entry>,
}

impl RoundRobin {
    /// Creates a round robin whose workers sleep until [`Self::wake`] finds work for them.
    pub fn new(kind: Work) -> Self {
        let state = Mutex::new(State {
            last: (ShardNo::FIRST, BEFORE_ALL),
            busy: Vec::new(),
        });
        Self {
            kind,
            shards: Mutex::default(),
            state,
            woken: Notify::new(),
        }
    }

    /// Records which shards have this kind of work waiting, and wakes the idle workers if any has.
    pub async fn wake(&self, waiting: &[(ShardNo, Work)]) {
        let shards = BTreeSet::from_iter(
            waiting
                .iter()
                .filter(|(_, kind)| *kind == self.kind)
                .map(|(shard, _)| *shard),
        );
        let has_work = !shards.is_empty();
        *self.shards.lock().await = shards;
        if has_work {
            self.woken.notify_waiters();
        }
    }

    /// Runs the workers, and never returns.
    pub async fn run(&self, maintenance: &Maintenance) {
        let (workers, name) = match self.kind {
            Work::TenantsJobs => (JOB_WORKERS, "a tenant's job"),
            Work::FleetsJobs => (1, "a job of the fleet"),
            Work::Notifications => (FORWARDING_WORKERS, "forwarding notifications"),
            Work::TemporaryWebhooks => (1, "deleting a temporary webhook"),
        };
        join_all((0..workers).map(|_| self.work(maintenance, name))).await;
    }

    async fn work(&self, maintenance: &Maintenance, name: &str) {
        loop {
            self.woken.notified().await;
            while let Some(tenant) = self.next(maintenance).await {
                let stepped = log_failure(name, maintenance.step(self.kind, tenant).await);
                if stepped.is_none() {
                    tokio::time::sleep(MAINTENANCE_BACKOFF).await;
                }
                self.state.lock().await.busy.retain(|busy| *busy != tenant);
                // Another replica has taken the work. Asking again at once would spin.
                if stepped == Some(false) {
                    break;
                }
            }
        }
    }

    /// Finds the next tenant that has work and no worker, and marks it as busy. After a shard's
    /// last tenant, the search goes on with the next shard's first.
    async fn next(&self, Maintenance { database, .. }: &Maintenance) -> Option<Entry> {
        let mut state = self.state.lock().await;
        let shards = self.shards.lock().await.clone();
        for _ in 0..=state.busy.len() + shards.len() {
            let (shard, after) = state.last;
            let look = async {
                background::next_tenant(
                    &database.for_shard(shard).on_node().connect().await?,
                    self.kind,
                    after,
                )
                .await
            };
            let found = if shards.contains(&shard) {
                log_failure("looking for work", look.await).flatten()
            } else {
                None
            };
            let Some(tenant) = found else {
                state.last = (
                    *shards
                        .iter()
                        .find(|next| **next > shard)
                        .or(shards.first())?,
                    BEFORE_ALL,
                );
                continue;
            };
            state.last = (shard, tenant);
            if !state.busy.contains(&(shard, tenant)) {
                state.busy.push((shard, tenant));
                return Some((shard, tenant));
            }
        }
        None
    }
}
