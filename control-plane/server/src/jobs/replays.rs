//! One step of a replay.

use std::collections::HashMap;

use malote_rules::decisions::{Command, Resend};
use malote_rules::domain::{JobProgress, Replay, TenantId, WebhookNo};
use malote_store::{Connection, Error, events, tenants, webhooks};

use super::{Next, Step};
use crate::service::replay_choice::{self, Chosen};

/// Judges the next events, moves the replay past them, and returns the commands that send the chosen ones.
pub async fn step(
    connection: &Connection,
    tenant: &TenantId,
    (id, is_part): (&str, bool),
    replay: &mut Replay,
    progress: &mut JobProgress,
) -> Result<Step, Error> {
    let Some(tenant) = tenants::get(connection, tenant).await? else {
        return Ok(Next::Never.into());
    };
    let (tenant, cutoff) = (tenant.no, tenant.cutoff());
    let webhook = webhooks::by_no(connection, tenant, WebhookNo(replay.webhook)).await?;
    let Some(webhook) =
        webhook.filter(|webhook| !webhook.deleted && replay.after.next() < replay.end)
    else {
        return Ok(Next::Never.into());
    };
    let is_paused = webhook.state.paused.is_some();
    if is_paused && !is_part {
        return Ok(Next::WhenUnblocked.into());
    }
    // Deliveries that a pause cancelled are on their way to the log, where the replay has to find them.
    if webhook.state.backlog.dropped > 0 {
        return Ok(Next::Soon.into());
    }

    let (chosen, more) =
        replay_choice::next(connection, tenant, &webhook.config, replay, cutoff).await?;
    // A job of the fleet must end, whether or not the customer ever reactivates. So it leaves a paused webhook out,
    // and names it if it had something to send.
    if is_paused && !chosen.is_empty() {
        progress.skipped = 1;
        return Ok(Next::Never.into());
    }
    let events = events::get(
        connection,
        tenant,
        &Vec::from_iter(chosen.iter().map(|it| it.source)),
    )
    .await?;
    let mut events: HashMap<_, _> = events.into_iter().map(|event| (event.seq, event)).collect();
    let resend = |Chosen {
                      source,
                      origin,
                      body,
                      bulk,
                      ..
                  }| {
        let (event, replay) = (events.remove(&source)?, Some(id.into()));
        Some(Command::Resend(Resend {
            webhook: webhook.no,
            event,
            origin,
            body,
            bulk,
            replay,
        }))
    };
    let commands: Vec<_> = chosen.into_iter().filter_map(resend).collect();
    progress.count += commands.len() as u64;
    Ok(Step {
        commands,
        next: Next::if_more(more),
    })
}
