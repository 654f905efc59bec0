//! Jobs of the fleet. Each hands out parts, which tenants work off as they do their own jobs, and then adds them up.

use tokio_postgres::Row;

use crate::domain::{
    FleetTask, JobProgress, RecallSweep, Recipient, Replay, Seq, ShardNo, Task, TenantId, TenantNo, Time, random_id,
};
use crate::limits;
use crate::store::events::history;
use crate::store::jobs::recalls;
use crate::store::sql::{Json, Param, column, sql};
use crate::store::tenants::directory::{self, Entry};
use crate::store::{Connection, Database, Error, planning};

/// A job of the fleet, as it is asked for.
pub struct Order {
    pub task: FleetTask,
    /// `None` stands for all.
    pub tenants: Option<Vec<(TenantId, TenantNo)>>,
    pub dry_run: bool,
    pub at: Time,
}

/// A job of the fleet, or a tenant's own.
pub struct Record {
    pub id: String,
    pub created_at: Time,
    pub work: Work,
    pub dry_run: bool,
    pub progress: JobProgress,
    /// How many tenants it is confined to, and which, though not in a list.
    pub tenants: Option<u32>,
    pub tenant_ids: Vec<String>,
}

/// What a job does, and for whom.
pub enum Work {
    Fleet(FleetTask),
    Tenant(TenantId, Entry, Task),
}

/// Stores a new job, and returns its id. A recall holds from the commit on.
pub async fn create(connection: &Connection, Order { task, tenants, dry_run, at }: &Order) -> Result<String, Error> {
    let id = random_id();
    let nos = tenants.as_ref().map(|tenants| column(tenants, |(_, no)| *no));
    let ids = tenants.as_ref().map(|tenants| column(tenants, |(id, _)| id));
    connection.query(sql!("fleet/jobs", "create"), &[&id, &Json(task), dry_run, &nos, &ids, at]).await?;
    if let (FleetTask::Recall(recall), false) = (task, dry_run) {
        recalls::add(connection, &id, recall, &nos, *at).await?;
    }
    Ok(id)
}

/// The job with this id. It needs a transaction.
pub async fn get(connection: &Connection, id: &str) -> Result<Option<Record>, Error> {
    Ok(select(connection, Some(id), None, (Time(i64::MAX), ""), 1).await?.pop())
}

/// The newest jobs that sort below a time of creation and an id, but for the `hidden` tenant's own. It needs a
/// transaction.
pub async fn list(
    connection: &Connection,
    hidden: Option<&str>,
    before: (Time, &str),
    limit: i64,
) -> Result<Vec<Record>, Error> {
    select(connection, None, hidden, before, limit).await
}

/// The webhooks that a recall came too late for, each by its tenant's id and its own.
pub async fn recipients(connection: &Connection, id: &str) -> Result<Vec<(TenantId, String, Recipient)>, Error> {
    let mut found = vec![];
    let mut parts =
        connection.query_all(sql!("fleet/jobs", "recipients"), &[&id, &(limits::RECIPIENTS as i64)]).await?;
    parts.sort_by_key(|(_, row)| row.get::<_, TenantNo>("tenant"));
    for (_, row) in parts {
        if let (tenant, Json(Task::Recall(sweep))) = (row.try_get::<_, TenantId>(0)?, row.try_get(1)?) {
            found.extend(sweep.recipients.into_iter().map(|(webhook, counts)| (tenant.clone(), webhook, counts)));
        }
    }
    found.truncate(limits::RECIPIENTS);
    Ok(found)
}

/// Has a job hand out no more parts, and end those that it has. False if it had ended.
pub async fn cancel(connection: &Connection, id: &str) -> Result<bool, Error> {
    Ok(connection.query_opt(sql!("fleet/jobs", "cancel"), &[&id]).await?.is_some())
}

/// The ids of those that have not ended, oldest first.
pub async fn running(connection: &Connection) -> Result<Vec<String>, Error> {
    Ok(column(&connection.query(sql!("fleet/jobs", "running"), &[]).await?, |row| row.get(0)))
}

/// Takes a job a step further, and returns whether it has more parts to hand out. It is safe to race.
pub async fn advance(database: &Database, id: &str) -> Result<bool, Error> {
    let connection = database.begin().await?;
    let Some(job) = connection.query_opt(sql!("fleet/jobs", "lock"), &[&id]).await? else { return Ok(false) };
    let step = async {
        let mut after: Option<TenantNo> = job.try_get("after_tenant")?;
        if let Some(last) = after {
            after = hand_out(&connection, id, &job, last).await?;
            connection.query(sql!("fleet/jobs", "go_on"), &[&id, &after]).await?;
        }
        if job.try_get("cancelled")? {
            connection.query_all(sql!("fleet/jobs", "cancel_parts"), &[&id]).await?;
        }
        if after.is_none()
            && let JobProgress { count, received, skipped, done: true, .. } = sums(&connection, id).await?
        {
            let [count, received, skipped] = [count, received, skipped].map(|sum| sum as i64);
            connection.query(sql!("fleet/jobs", "finish"), &[&id, &count, &received, &skipped]).await?;
        }
        Ok(after.is_some())
    };
    let more = planning::afresh(&connection, step).await?;
    connection.commit().await.map(|()| more)
}

/// Gives the next tenants their parts, and returns the last of them, if more may follow.
async fn hand_out(connection: &Connection, id: &str, job: &Row, after: TenantNo) -> Result<Option<TenantNo>, Error> {
    let tenants = directory::after(connection, after, job.try_get("tenants")?, limits::JOB_STEP_TENANTS as i64).await?;
    let (Json(task), made_at, dry_run): (_, Time, bool) =
        (job.try_get("task")?, job.try_get("created_at")?, job.try_get("dry_run")?);
    for (shard, tenants) in directory::by_shard(&tenants) {
        let shard = connection.in_shard(shard);
        let concerned = match &task {
            FleetTask::Recall(recall) => {
                let (from, event_type) = (Seq::first_at(recall.since), history::exact(&recall.event_type));
                shard.query(sql!("fleet/jobs", "with_events"), &[&tenants, &from, &event_type]).await?
            }
            FleetTask::Replay { .. } => shard.query(sql!("fleet/jobs", "with_troubles"), &[&tenants]).await?,
        };
        let owners: Vec<TenantNo> = column(&concerned, |row| row.get(0));
        let (ids, parts) =
            (column(&concerned, |_| random_id()), column(&concerned, |it| Json(part(&task, it.get(1), made_at))));
        shard.query(sql!("fleet/jobs", "add_parts"), &[&owners, &ids, &parts, &id, &dry_run]).await?;
    }
    Ok(tenants.get(limits::JOB_STEP_TENANTS - 1).map(|(_, last)| *last))
}

/// The progress of the parts that a job has handed out.
async fn sums(connection: &Connection, id: &str) -> Result<JobProgress, Error> {
    let shards = connection.query_all(sql!("fleet/jobs", "sums"), &[&id]).await?;
    let sum = |column: usize| shards.iter().map(|(_, row)| row.get::<_, i64>(column) as u64).sum();
    Ok(JobProgress { count: sum(0), received: sum(1), skipped: sum(2), done: sum(3) == 0, cancelled: false })
}

/// A tenant's part of a recall, or a webhook's of a replay.
fn part(task: &FleetTask, webhook: i32, made_at: Time) -> Task {
    match task.clone() {
        FleetTask::Recall(recall) => {
            let after = Seq(Seq::first_at(recall.since).0 - 1);
            Task::Recall(RecallSweep { recall, after, made_at, recipients: Default::default() })
        }
        FleetTask::Replay { event_type, since, until } => {
            let (end, open_ended) = (Seq::first_at(until), until > made_at);
            Task::Replay(Replay { webhook, since, until, end, open_ended, event_type, ..Replay::default() })
        }
    }
}

async fn select(
    connection: &Connection,
    id: Option<&str>,
    hidden: Option<&str>,
    before: (Time, &str),
    limit: i64,
) -> Result<Vec<Record>, Error> {
    let params: &[&dyn Param] = &[&id, &before.0, &before.1, &limit, &hidden];
    let select = async {
        let mut rows = connection.query_all(sql!("fleet/jobs", "list_own"), params).await?;
        let of_fleet = connection.query(sql!("fleet/jobs", "list"), params).await?;
        rows.extend(of_fleet.into_iter().map(|row| (ShardNo::FIRST, row)));
        let mut records = rows.iter().map(record).collect::<Result<Vec<_>, _>>()?;
        records.sort_by(|a, b| (b.created_at, &b.id).cmp(&(a.created_at, &a.id)));
        records.truncate(limit as usize);
        for job in records.iter_mut().filter(|job| matches!(job.work, Work::Fleet(_)) && !job.progress.done) {
            job.progress =
                JobProgress { done: false, cancelled: job.progress.cancelled, ..sums(connection, &job.id).await? };
        }
        Ok(records)
    };
    planning::afresh(connection, select).await
}

fn record((shard, row): &(ShardNo, Row)) -> Result<Record, Error> {
    let count = |name| row.try_get::<_, i64>(name).map(|count| count as u64);
    Ok(Record {
        id: row.try_get("id")?,
        created_at: row.try_get("created_at")?,
        work: match row.try_get("tenant")? {
            Some(no) => Work::Tenant(row.try_get("tenant_id")?, (*shard, no), row.try_get::<_, Json<_>>("task")?.0),
            None => Work::Fleet(row.try_get::<_, Json<_>>("task")?.0),
        },
        dry_run: row.try_get("dry_run")?,
        progress: JobProgress {
            count: count("count")?,
            received: count("received")?,
            skipped: count("skipped")?,
            done: row.try_get("done")?,
            cancelled: row.try_get("cancelled")?,
        },
        tenants: row.try_get::<_, Option<i32>>("tenants")?.map(|count| count as u32),
        tenant_ids: row.try_get::<_, Option<_>>("tenant_ids")?.unwrap_or_default(),
    })
}
