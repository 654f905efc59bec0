//! The runner of all jobs. It takes one bounded step at a time, and commits the step together with its record, under a
//! lock. So each step happens exactly once, however many replicas race or die.
//!
//! A new kind of job is a variant of [`Task`] and a `step` function. To reach many tenants it also tells `fan_out`
//! which of them it concerns.

mod erasure;
mod fan_out;
mod recall;
mod replay;

use std::time::{Duration, Instant};

use malote_rules::decisions::Command;
use malote_rules::domain::{Job, JobProgress, ShardNo, Task, TenantId, TenantNo};
use malote_store::jobs::{self, Claim, purges};
use malote_store::{self as store, Connection, planning};

use super::{Error, Maintenance};
use crate::scheduler;

/// The tenants whose jobs a replica works on at once.
pub const JOB_WORKERS: usize = 3;
/// How long a job's step waits for its tenant's lock. Other tenants' jobs may be waiting for its worker.
const JOB_LOCK_TIMEOUT: Duration = Duration::from_millis(250);
/// How long a job rests while it waits for a request in flight, or for dropped deliveries to reach the log.
const JOB_REST_MS: u64 = 500;

/// What a step has worked out, beside the changes that it has made to its job.
pub struct Step {
    /// Its changes to the queue.
    pub commands: Vec<Command>,
    pub next: Next,
}

/// When a job takes its next step.
#[derive(Clone, Copy, PartialEq)]
pub enum Next {
    /// As soon as it is its tenant's turn again.
    Now,
    /// After a short rest, since it waits for something that is about to happen.
    Soon,
    /// When [`jobs::unblock`] is called for its webhook. Until then it costs nothing.
    WhenUnblocked,
    Never,
}

impl Next {
    /// `Now` if there is more to do, and otherwise `Never`.
    fn if_more(more: bool) -> Self {
        if more { Self::Now } else { Self::Never }
    }
}

impl From<Next> for Step {
    fn from(next: Next) -> Self {
        Self {
            commands: vec![],
            next,
        }
    }
}

/// Takes one step of the tenant's job that has waited longest. It returns false if none is due.
pub async fn run_once(
    maintenance: &Maintenance,
    shard: ShardNo,
    tenant: TenantNo,
) -> Result<bool, Error> {
    let database = maintenance.database.for_shard(shard);
    let claim = jobs::claim(&database.clone().on_node().connect().await?, tenant).await?;
    let Some(Claim { id, tenant_id }) = claim else {
        return Ok(false);
    };

    if let Some(tenant_id) = tenant_id {
        let edit = match maintenance
            .scheduler
            .edit_on_node(&tenant_id, JOB_LOCK_TIMEOUT)
            .await
        {
            Ok(Some(edit)) => edit,
            // The job is due again when its claim runs out.
            Ok(None) | Err(scheduler::Error::Busy) => return Ok(true),
            Err(error) => return Err(error.into()),
        };
        if let Some(commands) =
            advance(edit.connection(), edit.tenant(), &id, Some(&tenant_id)).await?
        {
            edit.commit(commands).await?;
        }
        return Ok(true);
    }

    // The job is the fleet's, or a deleted tenant's. No tenant's lock guards it, so its own row's has to.
    let (began, connection) = (Instant::now(), database.begin().await?);
    jobs::lock(&connection, tenant, &id).await?;
    if advance(&connection, tenant, &id, None).await?.is_some() {
        connection.commit().await?;
    }
    if tenant != Job::FLEET {
        // Nobody waits for a purge. Even if every worker is at one, they keep less than one connection busy.
        tokio::time::sleep(began.elapsed() * JOB_WORKERS as u32).await;
    }
    Ok(true)
}

/// Takes a job's step and records it. It returns the commands to commit, or `None` if nothing may be committed.
async fn advance(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
    tenant_id: Option<&TenantId>,
) -> Result<Option<Vec<Command>>, store::Error> {
    let Some(mut job) = jobs::get(connection, tenant, id)
        .await?
        .filter(has_step_left)
    else {
        return Ok(None);
    };
    let Step { commands, next } =
        planning::with_custom_plans(connection, step(connection, &mut job, tenant_id)).await?;
    job.progress.done |= next == Next::Never;
    let is_recorded = match next {
        Next::Now => jobs::save(connection, &job, Some(0)).await?,
        Next::Soon => jobs::save(connection, &job, Some(JOB_REST_MS)).await?,
        Next::Never if leaves_no_record(&job) => jobs::delete(connection, &job).await?,
        Next::WhenUnblocked | Next::Never => jobs::save(connection, &job, None).await?,
    };
    Ok(is_recorded.then(|| if job.dry_run { vec![] } else { commands }))
}

async fn step(
    connection: &Connection,
    job: &mut Job,
    tenant_id: Option<&TenantId>,
) -> Result<Step, store::Error> {
    let Job {
        tenant,
        id,
        task,
        progress,
        is_part,
        dry_run,
        ..
    } = job;
    match (task, tenant_id) {
        (Task::FanOut(fan_out), _) => fan_out::step(connection, (id, *dry_run), fan_out).await,
        (Task::Purge(purge), _) => {
            Ok(Next::if_more(purges::delete_next(connection, *tenant, id, purge).await?).into())
        }
        // Its tenant was deleted.
        (_, None) => Ok(Next::Never.into()),
        (Task::Replay(replay), Some(tenant_id)) => {
            replay::step(connection, tenant_id, (id, *is_part), replay, progress).await
        }
        (Task::Erasure(erasure), _) => erasure::step(connection, *tenant, erasure, progress).await,
        (Task::Recall(sweep), _) => recall::step(connection, *tenant, sweep, progress).await,
    }
}

/// Another replica may have finished the job since it was claimed. Only a recall goes on once it is done.
fn has_step_left(job: &Job) -> bool {
    !job.progress.done || matches!(&job.task, Task::Recall(sweep) if !sweep.unsettled.is_empty())
}

/// Whether nobody will ask about a job that has ended: a purge, or a part that adds nothing to its job's sums.
fn leaves_no_record(job: &Job) -> bool {
    let JobProgress {
        count,
        received,
        skipped,
        ..
    } = job.progress;
    matches!(job.task, Task::Purge(_))
        || job.is_part && count + received + skipped == 0 && job.task.recipients() == 0
}
