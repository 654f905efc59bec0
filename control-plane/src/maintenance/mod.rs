//! What a replica does in the background: retention, replays, erasures, purges and forwarding notifications.
//!
//! Every replica runs all of it, with no leader. Each piece has a run-once function that does a bounded step and is
//! safe to race.

mod erasure;
mod jobs;
mod replay;
mod retention;
mod rotation;

use std::time::Instant;

use futures_util::future::{join_all, join3};

use self::rotation::Rotation;
use crate::domain::{Retention, TenantNo};
use crate::limits;
use crate::scheduler::{self, Scheduler};
use crate::service::{self, Service};
use crate::store::jobs::Kind;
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
    #[error(transparent)]
    Service(#[from] service::Error),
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
    let rotations = [Kind::Jobs, Kind::Purges, Kind::Notifications].map(Rotation::new);
    let poll = async {
        loop {
            let look = async { store::jobs::waiting(&maintenance.database.connect().await?).await };
            // Readiness already reports a database that can't be reached.
            let Ok(waiting) = look.await else {
                tokio::time::sleep(limits::MAINTENANCE_BACKOFF).await;
                continue;
            };
            rotations.iter().filter(|rotation| waiting.contains(&rotation.kind)).for_each(Rotation::wake);
            tokio::time::sleep(limits::MAINTENANCE_POLL).await;
        }
    };
    join3(keep_retention, join_all(rotations.iter().map(|rotation| rotation.run(&maintenance))), poll).await;
}

impl Maintenance {
    /// Takes one step of a tenant's work. False if there was none to take.
    async fn step(&self, kind: Kind, tenant: TenantNo) -> Result<bool, Error> {
        match kind {
            Kind::Jobs => jobs::run_once(self, tenant).await,
            Kind::Notifications => Ok(self.service.forward_notifications(tenant).await? > 0),
            Kind::Purges => {
                let began = Instant::now();
                let stepped = store::purges::run_once(&self.database, tenant).await?;
                // Nobody waits for a purge, so it leaves the database to others half of the time.
                tokio::time::sleep(began.elapsed()).await;
                Ok(stepped)
            }
        }
    }
}

fn reported<T>(work: &str, result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!(%error, "{work} failed, and will be tried again")).ok()
}
