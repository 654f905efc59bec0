//! One step of a job of the fleet, which gives the next tenants their parts. The job keeps no sums and waits for
//! nothing: whoever reads it adds its parts up.

use malote_rules::domain::{FanOut, Replay, Task, TenantNo};
use malote_store::jobs::{parts, recalls, replays};
use malote_store::tenants::directory;
use malote_store::{Connection, Error};

use super::{Next, Step};

/// The tenants that one step of a job of the fleet hands parts to. A recall's step keeps their turns waiting.
const JOB_STEP_TENANTS: i64 = 200;

/// Hands out the next parts of the job with this id, which may be a dry run.
pub async fn step(
    connection: &Connection,
    (id, dry_run): (&str, bool),
    fan_out: &mut FanOut,
) -> Result<Step, Error> {
    let only = parts::tenant_ids(connection, id).await?;
    let tenants =
        directory::after(connection, TenantNo(fan_out.after), only, JOB_STEP_TENANTS).await?;
    // The job ends in a step of its own. On Citus, a reader could otherwise see it done before its last parts.
    let Some((_, last)) = tenants.last() else {
        return Ok(Next::Never.into());
    };
    for (shard, tenants) in directory::by_shard(&tenants) {
        let shard = connection.in_shard(shard);
        parts::add(
            &shard,
            (id, dry_run),
            &copies(&shard, &fan_out.part, tenants).await?,
        )
        .await?;
    }
    fan_out.after = last.0;
    Ok(Next::Now.into())
}

/// The copies of a task for those of these tenants that it may concern.
async fn copies(
    shard: &Connection,
    task: &Task,
    tenants: Vec<TenantNo>,
) -> Result<Vec<(TenantNo, Task)>, Error> {
    let concerned = match task {
        Task::Replay(replay) => {
            let webhooks = replays::webhooks_with_problems(shard, &tenants)
                .await?
                .into_iter();
            let for_webhook = |webhook| {
                Task::Replay(Replay {
                    webhook,
                    ..replay.clone()
                })
            };
            return Ok(webhooks
                .map(|(tenant, webhook)| (tenant, for_webhook(webhook.0)))
                .collect());
        }
        Task::Recall(sweep) => recalls::tenants_concerned(shard, &sweep.recall, tenants).await?,
        _ => tenants,
    };
    Ok(concerned
        .into_iter()
        .map(|tenant| (tenant, task.clone()))
        .collect())
}
