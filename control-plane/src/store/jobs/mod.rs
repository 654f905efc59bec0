//! Tenants' jobs, as rows that any replica can take a step further.

pub mod backfill;
pub mod erasures;
pub mod recalls;
pub mod replays;

use tokio_postgres::Row;

use super::sql::{Json, Param, sql};
use super::{Connection, Database, Error};
use crate::domain::{Job, JobProgress, Seq, ShardNo, Task, TenantId, TenantNo, Time, random_id};
use crate::limits;

/// A kind of background work.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Jobs,
    Purges,
    Notifications,
    TemporaryWebhooks,
}

impl Kind {
    /// All of them.
    pub const ALL: [Self; 4] = [Self::Jobs, Self::Purges, Self::Notifications, Self::TemporaryWebhooks];
}

/// The kinds that are waiting in each shard.
pub async fn waiting(database: &Database) -> Result<Vec<(ShardNo, Kind)>, Error> {
    let mut waiting = vec![];
    for (shard, results) in database.survey(&[(sql!("jobs", "waiting"), &[])]).await? {
        let kinds = Kind::ALL.into_iter().enumerate().filter(|(column, _)| results[0][0].get(*column));
        waiting.extend(kinds.map(|(_, kind)| (shard, kind)));
    }
    Ok(waiting)
}

/// The shard's next tenant after this one that has work of a kind.
pub async fn next_tenant(connection: &Connection, kind: Kind, after: TenantNo) -> Result<Option<TenantNo>, Error> {
    let sql = match kind {
        Kind::Jobs => sql!("jobs", "next_tenant"),
        Kind::Purges => sql!("retention/purges", "next_tenant"),
        Kind::Notifications => sql!("notifications/forwarding", "next_tenant"),
        Kind::TemporaryWebhooks => sql!("webhooks/pulls", "next_tenant"),
    };
    Ok(connection.query_one(sql, &[&after]).await?.get(0))
}

/// The highest seq that the tenant has committed.
pub async fn last_seq(connection: &Connection, tenant: TenantNo) -> Result<Seq, Error> {
    Ok(connection.query_opt(sql!("jobs", "last_seq"), &[&tenant]).await?.map(|row| row.get(0)).unwrap_or_default())
}

/// Stores a new job, which is due at once.
pub async fn create(connection: &Connection, tenant: TenantNo, task: Task) -> Result<Job, Error> {
    job(&connection.query_one(sql!("jobs", "create"), &[&tenant, &random_id(), &Json(task)]).await?)
}

/// One of a tenant's jobs.
pub async fn get(connection: &Connection, tenant: TenantNo, id: &str) -> Result<Option<Job>, Error> {
    if !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(None);
    }
    connection.query_opt(sql!("jobs", "get"), &[&tenant, &id]).await?.as_ref().map(job).transpose()
}

/// The ids of a tenant and of its job that has been due longest, which is put off so that other replicas leave it.
/// The claim only spreads the work: what makes a step safe is the tenant's lock.
pub async fn claim(connection: &Connection, tenant: TenantNo) -> Result<Option<(TenantId, String)>, Error> {
    let row = connection.query_opt(sql!("jobs", "claim"), &[&tenant, &(limits::JOB_CLAIM_MS as i64)]).await?;
    Ok(row.map(|row| (row.get(0), row.get(1))))
}

/// Records a step. Unless the job is done, its next step is due at `run_at`. False if it was cancelled meanwhile.
pub async fn save(connection: &Connection, tenant: TenantNo, job: &Job, run_at: Time) -> Result<bool, Error> {
    let JobProgress { count, received, skipped, done, .. } = job.progress;
    let (count, received, skipped, run_at) = (count as i64, received as i64, skipped > 0, (!done).then_some(run_at));
    let params: &[&dyn Param] = &[&tenant, &job.id, &Json(&job.task), &count, &received, &skipped, &run_at];
    Ok(connection.query_opt(sql!("jobs", "save"), params).await?.is_some())
}

/// Ends a job where it stands. False if it had ended.
pub async fn cancel(connection: &Connection, tenant: TenantNo, id: &str) -> Result<bool, Error> {
    Ok(connection.query_opt(sql!("jobs", "cancel"), &[&tenant, &id]).await?.is_some())
}

pub(super) fn job(row: &Row) -> Result<Job, Error> {
    Ok(Job {
        id: row.get(0),
        task: row.try_get::<_, Json<Task>>(1)?.0,
        progress: JobProgress {
            count: row.get::<_, i64>(2) as u64,
            done: row.get(4),
            cancelled: row.get(5),
            received: row.get::<_, i64>(6) as u64,
            skipped: row.get::<_, bool>(7).into(),
        },
        created_at: row.get(3),
        is_part: row.get(8),
        dry_run: row.get(9),
    })
}
