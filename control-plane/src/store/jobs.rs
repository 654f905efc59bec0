//! Replays and erasures, as rows that any replica can take a step further.

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{Job, Seq, Task, TenantId, TenantNo, Time, random_id};
use crate::limits;

/// A kind of background work.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Jobs,
    Purges,
    Notifications,
}

/// The kinds that are waiting. It is the only statement that an idle replica's maintenance runs often.
pub async fn waiting(connection: &Connection) -> Result<Vec<Kind>, Error> {
    let row = connection.query_one(sql!("jobs", "waiting"), &[]).await?;
    let columns = [Kind::Jobs, Kind::Purges, Kind::Notifications].into_iter().enumerate();
    Ok(columns.filter_map(|(column, kind)| row.get::<_, bool>(column).then_some(kind)).collect())
}

/// The next tenant after this one that has work of a kind. After the last comes the first.
pub async fn next_tenant(connection: &Connection, kind: Kind, after: TenantNo) -> Result<Option<TenantNo>, Error> {
    let sql = match kind {
        Kind::Jobs => sql!("jobs", "next_tenant"),
        Kind::Purges => sql!("purges", "next_tenant"),
        Kind::Notifications => sql!("forwarding", "next_tenant"),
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

/// Records a step. Unless the job is done, its next step is due at `run_at`.
pub async fn save(connection: &Connection, tenant: TenantNo, job: &Job, run_at: Time) -> Result<(), Error> {
    let (count, run_at) = (job.count as i64, (!job.done).then_some(run_at));
    connection.query(sql!("jobs", "save"), &[&tenant, &job.id, &Json(&job.task), &count, &run_at]).await.map(drop)
}

pub(super) fn job(row: &Row) -> Result<Job, Error> {
    Ok(Job {
        id: row.get(0),
        task: row.try_get::<_, Json<Task>>(1)?.0,
        count: row.get::<_, i64>(2) as u64,
        created_at: row.get(3),
        done: row.get(4),
    })
}
