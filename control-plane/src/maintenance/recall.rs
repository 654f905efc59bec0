//! One step of a recall's sweep. Turns already refuse to send what is recalled. The sweep ends those deliveries without
//! waiting for them to fall due, and finds out who has had them.

use std::collections::{BTreeSet, HashMap};

use super::jobs::Step;
use crate::domain::{CancelReason, Ending, Lane, RecallSweep, Seq, TenantNo};
use crate::limits;
use crate::rules::Command;
use crate::store::deliveries::{self, Stored};
use crate::store::events::history;
use crate::store::jobs::erasures;
use crate::store::{Connection, Error, webhooks};

/// Looks at the next events, moves the sweep past them, and returns the commands that cancel their pending deliveries.
pub async fn step(connection: &Connection, tenant: TenantNo, sweep: &mut RecallSweep) -> Result<Step, Error> {
    let RecallSweep { recall, after, made_at, recipients } = sweep;
    let webhook_count = erasures::webhooks(connection, tenant).await?.len();
    let seqs = after.next()..Seq::first_at(made_at.plus(1));
    let walked = history::oldest(connection, tenant, &recall.event_type, seqs, limits::SEARCH_EVENTS).await?;
    let recalled = walked.iter().filter(|it| recall.covers(&it.event.event_type, it.event.published()));
    let most = (limits::JOB_STEP_DELIVERIES / webhook_count.max(1)).max(1);
    let recalled = Vec::from_iter(recalled.map(|it| it.event.seq).take(most));
    let last = recalled.get(most - 1).copied().or(walked.get(limits::SEARCH_EVENTS - 1).map(|it| it.event.seq));
    *after = last.unwrap_or(*after);

    let mut ids = history::deliveries(connection, tenant, recalled).await?;
    let concerned = Vec::from_iter(BTreeSet::from_iter(ids.iter().map(|id| id.webhook)));
    let concerned = webhooks::summaries(connection, tenant, concerned).await?;
    let concerned: HashMap<_, _> = concerned.into_iter().map(|webhook| (webhook.no, webhook)).collect();
    let mut step = Step { done: last.is_none(), ..Step::default() };
    while !ids.is_empty() {
        let loaded = deliveries::load_some(connection, tenant, &ids).await?;
        for stored in &loaded.found {
            let (id, history) = (stored.delivery().id, &stored.delivery().history);
            let webhook = &concerned[&id.webhook];
            match stored {
                Stored::Queued(row) if webhook.state.backlog.drops(row).is_some() => {}
                Stored::Queued(row) => {
                    if row.lane == Lane::Leased {
                        recipients.entry(webhook.id.clone()).or_default().in_flight += 1;
                    }
                    step.commands.push(Command::Recall(id));
                    step.count += 1;
                }
                Stored::Logged(finished) if finished.ending == Ending::Succeeded => {
                    recipients.entry(webhook.id.clone()).or_default().received += 1;
                    step.received += 1;
                }
                // A turn came to it first.
                Stored::Logged(_) => {
                    let is_recalled = history.cancel_reason == Some(CancelReason::Recalled);
                    step.count += usize::from(is_recalled && history.ended_at >= Some(*made_at));
                }
            }
        }
        ids.retain(|id| Some(*id) < loaded.stopped_at);
    }
    Ok(step)
}
