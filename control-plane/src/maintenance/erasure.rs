//! One step of an erasure. It walks forward through the stored events, and a copy is always newer than its source, so
//! it also meets the copies that are made while it runs.

use super::jobs::Step;
use crate::domain::{Erasure, TenantNo};
use crate::limits;
use crate::rules::Command;
use crate::store::jobs::erasures;
use crate::store::{Connection, Error};

/// Erases the next events, moves the erasure past them, and returns the commands that cancel their pending deliveries.
pub async fn step(connection: &Connection, tenant: TenantNo, erasure: &mut Erasure) -> Result<Step, Error> {
    let Some(selector) = &erasure.selector else { return Ok(Step { done: true, ..Step::default() }) };
    let webhooks = erasures::webhooks(connection, tenant).await?;
    let limit = (limits::JOB_STEP_DELIVERIES / webhooks.len().max(1)).clamp(1, limits::JOB_STEP_EVENTS);
    let seqs = erasures::select(connection, tenant, selector, erasure.after, limit).await?;

    let done = seqs.len() < limit;
    erasure.after = seqs.last().copied().unwrap_or(erasure.after);
    if done {
        erasure.selector = None;
    }
    let erased = erasures::erase(connection, tenant, webhooks, seqs, erasure.through).await?;
    let commands = erased.pending.into_iter().map(Command::Erase).collect();
    Ok(Step { commands, count: erased.events, done, ..Step::default() })
}
