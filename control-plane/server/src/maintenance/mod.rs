//! What a replica does in the background: retention, jobs, forwarding notifications, and deleting idle webhooks.
//!
//! Every replica runs all of it, with no leader. Each piece has a run-once function that does a bounded step and is
//! safe to race.

mod jobs;
mod retention;
mod round_robin;

use std::time::Duration;

use futures_util::future::{join_all, join3};
use malote_rules::planner::timing::for_idle_shards;
use malote_store::background::{self, Work};
use malote_store::tenants::directory::Entry;
use malote_store::timeouts::MAINTENANCE_BACKOFF;
use malote_store::{self as store, Database};

use self::round_robin::RoundRobin;
use crate::scheduler::{self, Scheduler};
use crate::service::{self, Service};

/// How often a replica looks for jobs, and for notifications to forward.
const MAINTENANCE_POLL: Duration = Duration::from_millis(250);

/// What maintenance works with.
pub struct Maintenance {
    pub database: Database,
    pub scheduler: Scheduler,
    pub service: Service,
}

/// Why a step failed. It will be tried again.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Scheduler(#[from] scheduler::Error),
    #[error(transparent)]
    Service(#[from] service::Error),
}

/// Never returns. It can be dropped at any moment, since every step is a transaction.
pub async fn run(maintenance: Maintenance) {
    let round_robins = Work::ALL.map(RoundRobin::new);
    let poll = async {
        loop {
            // Readiness already reports a database that can't be reached.
            let Ok(waiting) = background::waiting(&maintenance.database).await else {
                tokio::time::sleep(MAINTENANCE_BACKOFF).await;
                continue;
            };
            join_all(
                round_robins
                    .iter()
                    .map(|round_robin| round_robin.wake(&waiting)),
            )
            .await;
            let shards = if waiting.is_empty() {
                maintenance.database.layout().shards().count()
            } else {
                1
            };
            tokio::time::sleep(for_idle_shards(MAINTENANCE_POLL, shards)).await;
        }
    };
    let work = join_all(
        round_robins
            .iter()
            .map(|round_robin| round_robin.run(&maintenance)),
    );
    join3(retention::run(&maintenance), work, poll).await;
}

impl Maintenance {
    /// Takes one step of a tenant's work. False if there was none to take.
    async fn step(&self, kind: Work, (shard, tenant): Entry) -> Result<bool, Error> {
        match kind {
            Work::TenantsJobs | Work::FleetsJobs => jobs::run_once(self, shard, tenant).await,
            Work::Notifications => Ok(self.service.forward_notifications(shard, tenant).await? > 0),
            Work::TemporaryWebhooks => Ok(self.service.delete_idle_webhook(shard, tenant).await?),
        }
    }
}

fn reported<T>(work: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result
        .inspect_err(|error| tracing::warn!(%error, "{work} failed, and will be tried again"))
        .ok()
}
