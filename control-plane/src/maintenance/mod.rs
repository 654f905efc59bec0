//! What a replica does in the background: retention, jobs, purges, forwarding notifications, and deleting idle
//! webhooks.
//!
//! Every replica runs all of it, with no leader. Each piece has a run-once function that does a bounded step and is
//! safe to race.

mod erasure;
mod jobs;
mod recall;
mod replay;
mod retention;
mod rotation;

use std::time::Instant;

use futures_util::future::{join_all, join4};
use tokio::sync::Notify;

use self::rotation::Rotation;
use crate::limits;
use crate::scheduler::{self, Scheduler};
use crate::service::{self, Service};
use crate::store::jobs::Kind;
use crate::store::tenants::directory::Entry;
use crate::store::{self, Database};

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
    let rotations = Kind::ALL.map(Rotation::new);
    let fleet_has_jobs = Notify::new();
    let lead_fleet_jobs = async {
        loop {
            fleet_has_jobs.notified().await;
            while reported("a job of the fleet", maintenance.advance_fleet_jobs().await) == Some(true) {}
        }
    };
    let poll = async {
        loop {
            let look = async {
                let fleet_jobs = store::fleet::jobs::running(&maintenance.database.connect().await?).await?;
                Ok::<_, Error>((store::jobs::waiting(&maintenance.database).await?, !fleet_jobs.is_empty()))
            };
            // Readiness already reports a database that can't be reached.
            let Ok((waiting, is_fleet_busy)) = look.await else {
                tokio::time::sleep(limits::MAINTENANCE_BACKOFF).await;
                continue;
            };
            join_all(rotations.iter().map(|rotation| rotation.wake(&waiting))).await;
            if is_fleet_busy {
                fleet_has_jobs.notify_waiters();
            }
            let shards = if waiting.is_empty() { maintenance.database.layout().shards().count() } else { 1 };
            tokio::time::sleep(limits::for_idle_shards(limits::MAINTENANCE_POLL, shards)).await;
        }
    };
    let rotate = join_all(rotations.iter().map(|rotation| rotation.run(&maintenance)));
    join4(retention::run(&maintenance), rotate, lead_fleet_jobs, poll).await;
}

impl Maintenance {
    /// Takes one step of each job of the fleet. True if any has more parts to hand out.
    async fn advance_fleet_jobs(&self) -> Result<bool, Error> {
        let (running, mut more) = (store::fleet::jobs::running(&self.database.connect().await?).await?, false);
        for id in running {
            more |= store::fleet::jobs::advance(&self.database, &id).await?;
        }
        Ok(more)
    }

    /// Takes one step of a tenant's work. False if there was none to take.
    async fn step(&self, kind: Kind, (shard, tenant): Entry) -> Result<bool, Error> {
        match kind {
            Kind::Jobs => jobs::run_once(self, shard, tenant).await,
            Kind::Notifications => Ok(self.service.forward_notifications(shard, tenant).await? > 0),
            Kind::TemporaryWebhooks => Ok(self.service.delete_idle_webhook(shard, tenant).await?),
            Kind::Purges => {
                let began = Instant::now();
                let stepped = store::retention::purges::run_once(&self.database.for_shard(shard), tenant).await?;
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
