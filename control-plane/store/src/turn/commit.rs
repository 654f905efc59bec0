//! Writes a turn's changes and commits them, in one round trip.

use malote_rules::decisions::Changes;
use malote_rules::domain::{
    Amount, Event, Schedule, Seq, TenantNo, TenantState, WebhookNo, WebhookState,
};

use super::addresses::{self, Addresses};
use crate::database::set_wise::{SetWise, runs, set_wise};
use crate::jobs::replays;
use crate::sql::{Statement, column, sql};
use crate::tenants::usage;
use crate::values::{Json, Scalar};
use crate::{Connection, Error, events};

/// Writes a turn's changes and commits. The same round trip reads the `wanted` events, for the leases.
pub async fn commit(
    connection: Connection,
    changes: &[Changes],
    addresses: &Addresses,
    wanted: &[(TenantNo, Seq)],
) -> Result<Vec<(TenantNo, Event)>, Error> {
    let tenants = |changed: fn(&TenantState, &TenantState) -> bool| {
        Vec::from_iter(
            changes
                .iter()
                .filter(|it| changed(&it.before, &it.state))
                .map(|it| (it.no, &it.state)),
        )
    };
    let new_tenants = tenants(|before, _| before.reviewed.is_none());
    let kept_tenants = tenants(|before, after| {
        before.reviewed.is_some()
            && *before
                != TenantState {
                    schedule: before.schedule,
                    ..after.clone()
                }
    });
    let polled_tenants = tenants(|before, after| polled(before) != polled(after));
    let (mut new_webhooks, mut kept_webhooks) = (vec![], vec![]);
    for tenant in changes {
        for (no, state) in &tenant.webhooks {
            let is_new = tenant.new_webhooks.binary_search(no).is_ok();
            if is_new {
                &mut new_webhooks
            } else {
                &mut kept_webhooks
            }
            .push((tenant.no, *no, state));
        }
    }
    let [write_events, share_data] = events::write(changes);
    let removed = all(changes, |tenant| &tenant.removed)
        .into_iter()
        .map(|(tenant, id)| (tenant, *id));
    let removed = addresses::of(&addresses.deliveries, removed)?;
    let webhooks_at = addresses::of(
        &addresses.webhook_states,
        kept_webhooks.iter().map(|(tenant, no, _)| (*tenant, *no)),
    )?;
    let tenants_at = addresses::of(
        &addresses.tenant_states,
        kept_tenants.iter().map(|(no, _)| *no),
    )?;
    let (numbers, owners) = (
        column(&new_tenants, |it| it.0),
        column(&new_webhooks, |it| it.0),
    );
    let queued = all(changes, |tenant| &tenant.queued);
    let finished = all(changes, |tenant| &tenant.finished);
    let notifications = all(changes, |tenant| &tenant.notifications);

    #[rustfmt::skip]
    let statements = [
        write_events,
        share_data,
        set_wise!(sql!("turn", "remove_from_queue"), removed, |address| [address]),
        set_wise!(sql!("turn", "write_queue"), queued, |(tenant, row)| [
            tenant, row.delivery.id.webhook, row.seq(), row.lane, row.due_at, row.key.as_deref(),
            &*row.delivery.event_type, Json(&row.delivery.history), Json(&row.progress),
        ]),
        set_wise!(sql!("turn", "write_log"), finished, |(tenant, row)| [
            tenant, row.delivery.id.webhook, row.delivery.id.seq, row.ending, row.had_problem(),
            &*row.delivery.event_type, Json(&row.delivery.history),
        ]),
        replays::tally(&finished),
        set_wise!(sql!("turn", "write_notifications"), notifications, |(tenant, notification)| [
            tenant, notification.seq, notification.webhook, Json(notification.notice),
            notification.cause.as_ref().map(Json), crate::notifications::kind(notification.notice) as i32,
        ]),
        write_webhooks(sql!("turn", "insert_webhook_states"), &new_webhooks, owners),
        write_webhooks(sql!("turn", "update_webhook_states"), &kept_webhooks, webhooks_at),
        write_tenants(sql!("turn", "insert_tenant_states"), &new_tenants, numbers),
        write_tenants(sql!("turn", "update_tenant_states"), &kept_tenants, tenants_at),
        set_wise!(sql!("turn", "write_schedules"), polled_tenants, |(tenant, state)| [
            tenant, state.schedule.chore_at, state.schedule.send_at, state.schedule.idle_send_at,
            polled(state).1.slots as i32, polled(state).1.bytes as i64,
        ]),
        usage::close_days(changes),
        events::by_seq(&runs(wanted.iter().copied())),
    ];
    let [.., found] = connection.commit_all(&statements).await?;
    found.iter().map(events::event).collect()
}

/// What the poll reads of a tenant. What it has in flight matters only while it has something to send, and leaving it
/// out at other times saves most turns a write.
fn polled(state: &TenantState) -> (Schedule, Amount) {
    (
        state.schedule,
        if state.schedule.send_at.is_some() {
            state.totals.in_flight
        } else {
            Amount::default()
        },
    )
}

/// The last parameter has each row's key: its tenant for an insert, and its address for an update.
#[rustfmt::skip]
fn write_tenants<'a>(
    sql: Statement,
    rows: &[(TenantNo, &TenantState)],
    keys: Vec<impl Scalar + Send + 'a>,
) -> SetWise<'a> {
    set_wise!(sql, rows, |(_, state)| [
        state.reviewed, state.last_seq, state.pace.map(Json), state.totals.in_flight.slots as i32,
        state.totals.in_flight.bytes as i64, state.totals.awaiting_pace as i32, state.totals.paced as i32,
        state.usage.day, state.usage.usage.events as i64, state.usage.usage.deliveries as i64,
        state.usage.usage.attempts as i64, state.usage.usage.failed as i64,
    ], keys)
}

/// Likewise.
#[rustfmt::skip]
fn write_webhooks<'a>(
    sql: Statement,
    rows: &[(TenantNo, WebhookNo, &'a WebhookState)],
    keys: Vec<impl Scalar + Send + 'a>,
) -> SetWise<'a> {
    set_wise!(sql, rows, |(_, webhook, state)| [
        webhook, state.backlog.pending() as i64, state.backlog.floor,
        Json(state), state.schedule.times.chore_at, state.schedule.times.send_at, state.schedule.times.idle_send_at,
        state.schedule.pace_rank.map(|rank| rank.0), state.schedule.pull_at, state.is_failing_or_failed(),
    ], keys)
}

/// One kind of change, of all tenants.
fn all<T>(changes: &[Changes], kind: impl Fn(&Changes) -> &Vec<T>) -> Vec<(TenantNo, &T)> {
    changes
        .iter()
        .flat_map(|tenant| kind(tenant).iter().map(|row| (tenant.no, row)))
        .collect()
}
