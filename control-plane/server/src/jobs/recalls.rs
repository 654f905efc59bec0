//! One step of a recall's sweep. Turns already refuse to send what is recalled. The sweep ends those deliveries without
//! waiting for them to fall due, and finds out who may have the events.
//!
//! The job is done once the sweep has passed all events. It then goes on watching the requests that were in flight, and
//! corrects its figures as each one ends.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use malote_rules::decisions::Command;
use malote_rules::domain::{
    Backlog, CancelReason, Ending, JobProgress, Lane, RecallTask, Recipient, Seq, TenantNo, Time,
    Verdict, WebhookNo,
};
use malote_store::batch_sizes::JOB_STEP_DELIVERIES;
use malote_store::deliveries::{self, Stored};
use malote_store::events::history::{self, EventAt};
use malote_store::jobs::recalls;
use malote_store::{Connection, Error, webhooks};

use super::{Next, Step};

/// Looks at the next events, moves the sweep past them, and returns the commands that cancel their pending deliveries.
pub async fn step(
    connection: &Connection,
    tenant: TenantNo,
    sweep: &mut RecallTask,
    progress: &mut JobProgress,
) -> Result<Step, Error> {
    let mut commands = vec![];
    if progress.done {
        revise(connection, tenant, sweep, progress).await?;
    } else {
        let (mut events, mut last) =
            recalls::next_events(connection, tenant, &sweep.recall, sweep.after).await?;
        if webhooks::cut_to_one_step(connection, tenant, &mut events).await? {
            last = events.last().copied();
        }
        let events = Vec::from_iter(events.into_iter().map(|event| (event, None)));
        let judged = judge(connection, tenant, &events, sweep.made_at).await?;
        judged
            .verdicts
            .into_values()
            .for_each(|verdict| add(sweep, progress, verdict));
        commands = judged.cancellations;
        sweep.after = last.unwrap_or(sweep.after);
        progress.done = last.is_none();
    }
    let next = match progress.done {
        false => Next::Now,
        true if sweep.unsettled.is_empty() => Next::Never,
        true => Next::Soon,
    };
    Ok(Step { commands, next })
}

/// Judges anew the events whose verdicts have been unsettled longest.
async fn revise(
    connection: &Connection,
    tenant: TenantNo,
    sweep: &mut RecallTask,
    progress: &mut JobProgress,
) -> Result<(), Error> {
    let most = sweep.unsettled.len().min(JOB_STEP_DELIVERIES);
    let earlier = Vec::from_iter(sweep.unsettled.drain(..most));
    let events = Vec::from_iter(
        earlier
            .iter()
            .map(|verdict| (verdict.event, Some(WebhookNo(verdict.webhook.0)))),
    );
    let mut verdicts = judge(connection, tenant, &events, sweep.made_at)
        .await?
        .verdicts;
    for old in earlier {
        progress.count -= old.cancelled;
        progress.received -= old.reached.received;
        *sweep.recipients.entry(old.webhook.1.clone()).or_default() -= old.reached;
        let new = verdicts
            .remove(&(old.event, WebhookNo(old.webhook.0)))
            .unwrap_or_else(|| {
                // The retention has taken the delivery, so how its request ended is unknown.
                let Recipient { received, .. } = old.reached;
                Verdict {
                    reached: Recipient {
                        received,
                        in_flight: 0,
                        maybe: (received == 0).into(),
                    },
                    ..old
                }
            });
        add(sweep, progress, new);
    }
    sweep
        .recipients
        .retain(|_, reached| *reached != Recipient::default());
    Ok(())
}

/// Adds a verdict to the job's figures.
fn add(sweep: &mut RecallTask, progress: &mut JobProgress, verdict: Verdict) {
    progress.count += verdict.cancelled;
    progress.received += verdict.reached.received;
    if verdict.reached != Recipient::default() {
        *sweep
            .recipients
            .entry(verdict.webhook.1.clone())
            .or_default() += verdict.reached;
    }
    if verdict.reached.in_flight > 0 {
        sweep.unsettled.push(verdict);
    }
}

#[derive(Default)]
struct Judged {
    /// By the event and the webhook.
    verdicts: BTreeMap<(Seq, WebhookNo), Verdict>,
    /// The commands that cancel the pending deliveries.
    cancellations: Vec<Command>,
}

/// Goes through all deliveries of these events, for a recall that was made at a time.
async fn judge(
    connection: &Connection,
    tenant: TenantNo,
    events: &[EventAt],
    made_at: Time,
) -> Result<Judged, Error> {
    let event_of = history::deliveries_with_copies(connection, tenant, events).await?;
    let concerned = Vec::from_iter(BTreeSet::from_iter(event_of.keys().map(|id| id.webhook)));
    let concerned = webhooks::summaries(connection, tenant, concerned).await?;
    let concerned =
        HashMap::<_, _>::from_iter(concerned.into_iter().map(|webhook| (webhook.no, webhook)));

    let (mut judged, mut ids) = (Judged::default(), Vec::from_iter(event_of.keys().copied()));
    while let Some(some) = deliveries::load_next(connection, tenant, &mut ids).await? {
        for stored in some {
            let id = stored.delivery().id;
            let (event, Some(webhook)) = (event_of[&id], concerned.get(&id.webhook)) else {
                continue;
            };
            let blank = || Verdict {
                event,
                webhook: (webhook.no.0, webhook.id.clone()),
                ..Verdict::default()
            };
            let verdict = judged
                .verdicts
                .entry((event, id.webhook))
                .or_insert_with(blank);
            count(verdict, &stored, &webhook.state.backlog, made_at);
            if stored.ending(&webhook.state.backlog).is_none() {
                judged.cancellations.push(Command::Recall(id));
            }
        }
    }
    Ok(judged)
}

/// Counts one more delivery of an event to a webhook.
fn count(
    Verdict {
        cancelled, reached, ..
    }: &mut Verdict,
    stored: &Stored,
    backlog: &Backlog,
    made_at: Time,
) {
    let history = &stored.delivery().history;
    match stored.ending(backlog) {
        None => *cancelled += 1,
        Some(Ending::Succeeded) => reached.received += 1,
        // A turn may have come to it before the sweep did.
        Some(_) => {
            let is_recalled = history.cancel_reason == Some(CancelReason::Recalled);
            *cancelled += u64::from(is_recalled && history.ended_at >= Some(made_at));
        }
    }
    reached.in_flight +=
        u64::from(matches!(stored, Stored::Queued(row) if row.lane == Lane::Leased));
    reached.maybe =
        u64::from(reached.received == 0 && (reached.maybe > 0 || history.may_have_arrived()));
}
