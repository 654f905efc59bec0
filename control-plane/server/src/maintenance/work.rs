//! The kinds of background work that are done for one tenant at a time.

use malote_store::Database;
use malote_store::background::Work;
use malote_store::tenants::directory::Entry;

use super::error::Error;
use crate::jobs;
use crate::scheduler::Scheduler;
use crate::service::Service;

/// The parts of the replica that background work uses.
pub struct Maintenance {
    pub database: Database,
    pub scheduler: Scheduler,
    pub service: Service,
}

impl Maintenance {
    /// Takes one step of a tenant's work. It returns false if there was nothing to do.
    pub(super) async fn step(&self, kind: Work, (shard, tenant): Entry) -> Result<bool, Error> {
        match kind {
            Work::TenantsJobs | Work::FleetsJobs => {
                Ok(jobs::run_once(&self.database, &self.scheduler, shard, tenant).await?)
            }
            Work::Notifications => Ok(self.service.forward_notifications(shard, tenant).await? > 0),
            Work::TemporaryWebhooks => Ok(self.service.delete_idle_webhook(shard, tenant).await?),
        }
    }
}
