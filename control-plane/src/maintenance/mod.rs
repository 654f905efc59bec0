//! What a replica does in the background: retention, replays, erasures, purges and forwarding notifications.
//!
//! Every replica runs all of it, with no leader. Each piece has a run-once function that does a bounded step and is
//! safe to race.

mod erasure;
mod jobs;
mod replay;
mod retention;

use std::time::Duration;

use futures_util::future::join;

use crate::domain::Retention;
use crate::limits;
use crate::scheduler::{self, Scheduler};
use crate::service::Service;
use crate::store::{self, Database};

/// What maintenance works with.
pub struct Maintenance {
    pub database: Database,
    pub scheduler: Scheduler,
    pub service: Service,
    pub retention: Retention,
}

/// Why a step failed. It will be tried again.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Scheduler(#[from] scheduler::Error),
}

/// Never returns. It can be dropped at any moment, since every step is a transaction.
pub async fn run(maintenance: Maintenance) {
    let keep_retention = async {
        let mut rounds = retention::Rounds::default();
        loop {
            let rest = reported("retention", rounds.run_once(&maintenance).await);
            tokio::time::sleep(rest.unwrap_or(limits::MAINTENANCE_BACKOFF)).await;
        }
    };
    let work_off = async {
        loop {
            tokio::time::sleep(run_once(&maintenance).await).await;
        }
    };
    join(keep_retention, work_off).await;
}

/// Takes one step of each kind of work that waits, and returns how long to rest.
async fn run_once(maintenance: &Maintenance) -> Duration {
    let look = async { store::jobs::waiting(&maintenance.database.connect().await?).await };
    // Readiness already reports a database that can't be reached.
    let Ok(waiting) = look.await else { return limits::MAINTENANCE_BACKOFF };

    let mut steps = Vec::new();
    if waiting.notifications {
        let forwarded = maintenance.service.forward_notifications().await;
        steps.push(reported("forwarding notifications", forwarded.map(|count| count > 0)));
    }
    if waiting.jobs {
        steps.push(reported("a replay or an erasure", jobs::run_once(maintenance).await));
    }
    if waiting.purges {
        steps.push(reported("purging a deleted tenant", store::purges::run_once(&maintenance.database).await));
    }
    match (steps.contains(&Some(true)), steps.contains(&None)) {
        (true, _) => Duration::ZERO,
        (false, true) => limits::MAINTENANCE_BACKOFF,
        (false, false) => limits::MAINTENANCE_POLL,
    }
}

fn reported<T>(work: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!(%error, "{work} failed, and will be tried again")).ok()
}
