//! One step of a replay.

use std::collections::HashMap;

use super::jobs::Step;
use crate::domain::{Replay, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::rules::{Command, Resend};
use crate::service::replays::choice::{self, Chosen};
use crate::store::{Connection, Error, events, webhooks};

/// Judges the next events, moves the replay past them, and returns the commands that send the chosen ones.
pub async fn step(
    connection: &Connection,
    tenant: TenantNo,
    (id, is_part): (&str, bool),
    replay: &mut Replay,
    cutoff: Seq,
) -> Result<Step, Error> {
    let webhook = webhooks::by_no(connection, tenant, WebhookNo(replay.webhook)).await?;
    let Some(webhook) = webhook.filter(|webhook| !webhook.deleted && replay.after.next() < replay.end) else {
        return Ok(Step { done: true, ..Step::default() });
    };
    match (webhook.state.paused, is_part) {
        // A job of the fleet must end, whether or not the customer ever reactivates.
        (Some(_), true) => return Ok(Step { done: true, skipped: true, ..Step::default() }),
        (Some(_), false) => return Ok(Step { rest_ms: limits::PAUSED_REPLAY_MS, ..Step::default() }),
        // Deliveries that a pause cancelled are on their way to the log, where the replay has to find them.
        (None, _) if webhook.state.backlog.dropped > 0 => return Ok(Step { rest_ms: 1, ..Step::default() }),
        (None, _) => {}
    }

    let (chosen, more) = choice::next(connection, tenant, &webhook.config, replay, cutoff).await?;
    let events = events::get(connection, tenant, &Vec::from_iter(chosen.iter().map(|it| it.source))).await?;
    let mut events: HashMap<_, _> = events.into_iter().map(|event| (event.seq, event)).collect();
    let resend = |Chosen { source, origin, body, bulk, .. }| {
        let (event, replay) = (events.remove(&source)?, Some(id.into()));
        Some(Command::Resend(Resend { webhook: webhook.no, event, origin, body, bulk, replay }))
    };
    let commands: Vec<_> = chosen.into_iter().filter_map(resend).collect();
    Ok(Step { count: commands.len(), commands, done: !more, ..Step::default() })
}
