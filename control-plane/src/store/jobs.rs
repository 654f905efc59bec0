//! Replays and erasures, as rows that any replica can take a step further.

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{Job, Seq, Task, TenantId, TenantNo, Time, random_id};
use crate::limits;

/// Which kinds of background work there are right now.
pub struct Waiting {
    pub jobs: bool,
    pub purges: bool,
    pub notifications: bool,
}

/// Looks for background work. It is the only statement that an idle replica's maintenance runs often.
pub async fn waiting(connection: &Connection) -> Result<Waiting, Error> {
    let row = connection.query_one(sql!("jobs", "waiting"), &[]).await?;
    Ok(Waiting { jobs: row.get(0), purges: row.get(1), notifications: row.get(2) })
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

/// The tenant and id of the job that has been due longest, which is put off so that other replicas take another.
/// The claim only spreads the work: what makes a step safe is the tenant's lock.
pub async fn claim(connection: &Connection) -> Result<Option<(TenantId, String)>, Error> {
    let row = connection.query_opt(sql!("jobs", "claim"), &[&(limits::JOB_CLAIM_MS as i64)]).await?;
    Ok(row.map(|row| (row.get(0), row.get(1))))
}

/// Records a step. Unless the job is done, its next step is due at `run_at`.
pub async fn save(connection: &Connection, tenant: TenantNo, job: &Job, run_at: Time) -> Result<(), Error> {
    let (count, run_at) = (job.count as i64, (!job.done).then_some(run_at));
    connection.query(sql!("jobs", "save"), &[&tenant, &job.id, &Json(&job.task), &count, &run_at]).await.map(drop)
}

fn job(row: &Row) -> Result<Job, Error> {
    Ok(Job {
        id: row.get(0),
        task: row.try_get::<_, Json<Task>>(1)?.0,
        count: row.get::<_, i64>(2) as u64,
        created_at: row.get(3),
        done: row.get(4),
    })
}
