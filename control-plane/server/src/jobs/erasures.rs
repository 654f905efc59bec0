//! One step of an erasure. The erasure walks through the stored events from oldest to newest. A
//! copy of an event is always newer than its source, so the walk also reaches the copies that are
//! made while it runs.

use malote_rules::decisions::Command;
use malote_rules::domain::{Erasure, JobProgress, TenantNo};
use malote_store::batch_sizes::JOB_STEP_EVENTS;
use malote_store::jobs::erasures;
use malote_store::{Connection, Error, webhooks};

use super::step::{Next, Step};

/// Erases the next events and moves the erasure's cursor past them. It returns the commands that
/// cancel those events' pending deliveries.
pub async fn step(
    connection: &Connection,
    tenant: TenantNo,
    erasure: &mut Erasure,
    progress: &mut JobProgress,
) -> Result<Step, Error> {
    let Some(selector) = &erasure.selector else {
        return Ok(Next::Never.into());
    };
    let mut seqs =
        erasures::select(connection, tenant, selector, erasure.after, JOB_STEP_EVENTS).await?;
    let is_full = seqs.len() == JOB_STEP_EVENTS;
    let more = webhooks::cut_to_one_step(connection, tenant, &mut seqs).await? || is_full;
    erasure.after = seqs.last().copied().unwrap_or(erasure.after);
    if !more {
        erasure.selector = None;
    }
    let erased = erasures::erase(connection, tenant, seqs, erasure.through).await?;
    progress.count += erased.events as u64;
    Ok(Step {
        commands: erased.pending.into_iter().map(Command::Erase).collect(),
        next: Next::if_more(more),
    })
}
