//! Takes tenants' jobs a step further, in turns. A step and its record commit together, under the tenant's lock,
//! so each happens exactly once however many replicas race or die.

use super::{Error, Maintenance, erasure, recall, replay};
use crate::domain::{Seq, ShardNo, Task, TenantNo};
use crate::limits;
use crate::rules::Command;
use crate::scheduler;
use crate::store::{jobs, planning, tenants};

/// What a step has worked out.
#[derive(Default)]
pub struct Step {
    /// Its changes to the queue.
    pub commands: Vec<Command>,
    /// What it adds to the job's progress.
    pub count: usize,
    pub received: usize,
    pub skipped: bool,
    pub done: bool,
    /// How long the next step has to wait.
    pub rest_ms: u64,
}

/// Takes one step of the tenant's job that has waited longest. False if none is due.
pub async fn run_once(maintenance: &Maintenance, shard: ShardNo, tenant: TenantNo) -> Result<bool, Error> {
    let Maintenance { database, scheduler, .. } = maintenance;
    let database = database.for_shard(shard).on_node();
    let Some((tenant_id, id)) = jobs::claim(&database.connect().await?, tenant).await? else { return Ok(false) };
    let edit = match scheduler.edit_on_node(&tenant_id, limits::JOB_LOCK_TIMEOUT).await {
        Ok(Some(edit)) => edit,
        // A job whose tenant is locked is due again when its claim runs out.
        Ok(None) | Err(scheduler::Error::Busy) => return Ok(true),
        Err(error) => return Err(error.into()),
    };
    let (connection, tenant, now) = (edit.connection(), edit.tenant(), edit.now());
    let Some(mut job) = jobs::get(connection, tenant, &id).await?.filter(|job| !job.progress.done) else {
        return Ok(true);
    };

    let step = async {
        match &mut job.task {
            Task::Replay(replay) => {
                let cutoff = tenants::get(connection, &tenant_id).await?.map_or(Seq(i64::MAX), |it| it.cutoff());
                replay::step(connection, tenant, (&id, job.is_part), replay, cutoff).await
            }
            Task::Erasure(erasure) => erasure::step(connection, tenant, erasure).await,
            Task::Recall(sweep) => recall::step(connection, tenant, sweep).await,
        }
    };
    let step = planning::afresh(connection, step).await?;
    job.progress.count += step.count as u64;
    job.progress.received += step.received as u64;
    (job.progress.skipped, job.progress.done) = (step.skipped.into(), step.done);
    if jobs::save(connection, tenant, &job, now.plus(step.rest_ms)).await? {
        edit.commit(if job.dry_run { vec![] } else { step.commands }).await?;
    }
    Ok(true)
}
