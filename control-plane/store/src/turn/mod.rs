//! A turn's transaction, after its [`locks`]: load, and write.

mod addresses;
pub mod due;
pub mod locks;
pub mod named;
pub mod queue;

use std::collections::BTreeMap;

use foldhash::HashMap;
use malote_rules::decisions::{Changes, Input, List, Loaded, Selection, Settings};
use malote_rules::domain::{
    Amount, Event, PaceRank, Schedule, Seq, TenantConfig, TenantNo, TenantState, Time,
    WebhookConfig, WebhookNo, WebhookSchedule, WebhookState,
};

use self::locks::Locked;
use self::named::{Names, ReadAhead};
use super::database::set_wise::{SetWise, runs, set_wise};
use super::jobs::replays;
use super::sql::{column, sql};
use super::tenants::usage;
use super::{Connection, Error, events};
use crate::values::{Ctid, Json, Row, Scalar};

pub use self::addresses::Addresses;

/// Boxed, since a map moves its values as it grows.
type Tenants = BTreeMap<TenantNo, Box<Loaded>>;

/// Loads what a window is opened with, as far as it was not read `ahead`. The `settings` say which events are still
/// recent enough, `now`, for their ids to mark a duplicate.
pub async fn load(
    connection: &Connection,
    tenants: Vec<(Locked, TenantConfig, Selection)>,
    inputs: &[&Input],
    (settings, now): (Settings, Time),
    ahead: ReadAhead,
) -> Result<(Vec<Loaded>, Addresses), Error> {
    let (mut loaded, mut addresses) = (Tenants::new(), Addresses::default());
    for (
        Locked {
            id,
            no,
            state,
            address,
            ..
        },
        config,
        selection,
    ) in tenants
    {
        addresses
            .tenant_states
            .extend(address.map(|address| (no, address)));
        // These rows are large, and most tenants have just one of each, where a first push would make room for four.
        let (webhooks, named, prior_events) =
            (Vec::with_capacity(1), Vec::with_capacity(1), vec![]);
        loaded.insert(
            no,
            Box::new(Loaded {
                id,
                no,
                config,
                state,
                selection,
                webhooks,
                named,
                prior_events,
            }),
        );
    }
    look_up(connection, &mut loaded).await?;

    let numbers: HashMap<_, _> = loaded
        .values()
        .map(|tenant| (&tenant.id, tenant.no))
        .collect();
    let newest = loaded
        .values()
        .map(|tenant| tenant.state.last_seq)
        .max()
        .unwrap_or_default();
    let mut names = Names::of(
        inputs,
        |tenant| numbers.get(tenant).copied(),
        settings.duplicates_from(now)..=newest,
    );
    let with_own_retention = loaded
        .values()
        .filter(|tenant| tenant.config.policy.retention_ms.is_some());
    names.later_starts = with_own_retention
        .map(|it| {
            (
                it.no,
                settings.under(&it.config.policy).duplicates_from(now),
            )
        })
        .collect();
    let selected = |tenant: &Loaded| {
        Vec::from_iter(
            tenant
                .selection
                .webhooks()
                .into_iter()
                .flatten()
                .map(|no| (tenant.no, *no)),
        )
    };
    names.webhooks = loaded
        .values()
        .flat_map(|tenant| selected(tenant))
        .collect();
    let whole = Vec::from_iter(
        loaded
            .values()
            .filter(|it| it.selection.webhooks().is_none())
            .map(|it| it.no),
    );

    let early = ahead.answer(&mut names)?;
    let [webhooks, named, by_id, by_seq] = names.statements();
    let all_webhooks = set_wise!(sql!("turn", "all_webhooks"), whole, |tenant| [tenant]);
    let [all_webhooks, late @ ..] = connection
        .run_all(&[all_webhooks, webhooks, named, by_id, by_seq])
        .await?;

    for row in &all_webhooks {
        owner(&mut loaded, row.try_get(0)?)?
            .webhooks
            .push(webhook(row, &mut addresses)?);
    }
    // What was read ahead may be of a tenant whose lock was not had, or for an input that the turn has left out.
    for [webhooks, named, by_id, by_seq] in [early, late] {
        for row in &webhooks {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            let no = row.try_get(1)?;
            if tenant
                .selection
                .webhooks()
                .is_some_and(|selected| selected.contains(&no))
            {
                tenant.webhooks.push(webhook(row, &mut addresses)?);
            }
        }
        for row in &named {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            tenant.named.push(addresses.named(row)?);
        }
        for row in by_id.iter().chain(&by_seq) {
            let Some(tenant) = loaded.get_mut(&row.try_get(0)?) else {
                continue;
            };
            tenant.prior_events.push(events::prior_event(row)?);
        }
    }
    Ok((
        loaded.into_values().map(|tenant| *tenant).collect(),
        addresses,
    ))
}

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

/// Completes each tenant's selection.
async fn look_up(connection: &Connection, loaded: &mut Tenants) -> Result<(), Error> {
    let of_tenant = |tenant: &Loaded| {
        Vec::from_iter(tenant.selection.lookups().iter().map(|it| (tenant.no, *it)))
    };
    let lookups: Vec<_> = loaded
        .values()
        .flat_map(|tenant| of_tenant(tenant))
        .collect();
    if lookups.is_empty() {
        return Ok(());
    }
    let statement = |list, sql| {
        let own = Vec::from_iter(
            (0i32..)
                .zip(&lookups)
                .filter(|(_, (_, lookup))| lookup.list == list),
        );
        set_wise!(sql, own, |(position, (tenant, lookup))| [
            position,
            *tenant,
            lookup.from,
            lookup.limit as i64
        ])
    };
    let statements = [
        statement(List::Chores, sql!("turn", "chores")),
        statement(List::Sends, sql!("turn", "sends")),
        statement(List::IdleSends, sql!("turn", "idle_sends")),
        statement(List::Paced, sql!("turn", "paced")),
    ];
    let mut found = vec![vec![]; lookups.len()];
    for row in connection.run_all(&statements).await?.iter().flatten() {
        found[row.try_get::<_, i32>(0)? as usize].push((row.try_get(1)?, row.try_get(2)?));
    }
    for ((tenant, lookup), found) in lookups.into_iter().zip(found) {
        owner(loaded, tenant)?.selection.supply(lookup, &found);
    }
    Ok(())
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
    sql: &'static str,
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
    sql: &'static str,
    rows: &[(TenantNo, WebhookNo, &'a WebhookState)],
    keys: Vec<impl Scalar + Send + 'a>,
) -> SetWise<'a> {
    set_wise!(sql, rows, |(_, webhook, state)| [
        webhook, state.backlog.pending() as i64, state.backlog.floor,
        Json(state), state.schedule.times.chore_at, state.schedule.times.send_at, state.schedule.times.idle_send_at,
        state.schedule.pace_rank.map(|rank| rank.0), state.schedule.pull_at, state.is_failing_or_failed(),
    ], keys)
}

fn webhook(
    row: &Row,
    addresses: &mut Addresses,
) -> Result<(WebhookNo, WebhookConfig, Option<WebhookState>), Error> {
    let config = WebhookConfig {
        max_concurrency: row.try_get::<_, i32>(2)? as u32,
        url_version: row.try_get(3)?,
        options: row.try_get::<_, Json<_>>(4)?.0,
        deleted: row.try_get(5)?,
    };
    let pace_rank = row.try_get::<_, Option<i64>>(10)?.map(PaceRank);
    let schedule = WebhookSchedule {
        times: locks::schedule(row, 7)?,
        pace_rank,
        pull_at: row.try_get(11)?,
    };
    let state = row
        .try_get::<_, Option<Json<WebhookState>>>(6)?
        .map(|Json(state)| WebhookState { schedule, ..state });
    let (tenant, no) = (row.try_get(0)?, row.try_get(1)?);
    addresses.webhook_states.extend(
        row.try_get::<_, Option<Ctid>>(12)?
            .map(|address| ((tenant, no), address)),
    );
    Ok((no, config, state))
}

fn owner(loaded: &mut Tenants, tenant: TenantNo) -> Result<&mut Loaded, Error> {
    Ok(loaded
        .get_mut(&tenant)
        .ok_or_else(|| Error::Unreadable("a row of a tenant that is not locked".into()))?)
}

/// One kind of change, of all tenants.
fn all<T>(changes: &[Changes], kind: impl Fn(&Changes) -> &Vec<T>) -> Vec<(TenantNo, &T)> {
    changes
        .iter()
        .flat_map(|tenant| kind(tenant).iter().map(|row| (tenant.no, row)))
        .collect()
}
