//! A turn's transaction: lock, load, write.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;

use super::set_wise::set_wise;
use super::sql::{Json, sql};
use super::{Connection, Error, events, queue, replays};
use crate::domain::{Event, Schedule, Seq, TenantConfig, TenantId, TenantNo, TenantState, Time};
use crate::rules::{Changes, Input, Loaded};

/// The start of a turn.
pub struct Locks {
    pub now: Time,
    pub held: bool,
    pub tenants: Vec<Locked>,
    /// Tenants that exist but are locked by someone else.
    pub missed: Vec<TenantId>,
}

/// A tenant's locked row.
pub struct Locked {
    pub id: TenantId,
    pub no: TenantNo,
    pub config_stamp: i64,
    pub state: TenantState,
}

/// Begins a transaction and locks tenants. With `patience` it waits that long for each, in id order; without, it skips
/// those that are locked.
pub async fn lock(connection: &Connection, ids: &Vec<TenantId>, patience: Option<Duration>) -> Result<Locks, Error> {
    let moment = (sql!("turn", "moment"), &[][..]);
    let results = match patience.map(|patience| patience.as_millis().to_string()) {
        Some(ms) => {
            let timeout = (sql!("turn", "set_lock_timeout"), &[&ms as _][..]);
            connection.begin_with(&[timeout, (sql!("turn", "lock"), &[ids]), moment]).await?
        }
        None => connection.begin_with(&[(sql!("turn", "try_lock"), &[ids]), moment]).await?,
    };
    let [.., rows, moment] = &results[..] else { unreachable!("each statement has a result") };
    let tenants = rows.iter().map(locked).collect::<Result<Vec<_>, _>>()?;

    let mut missed = vec![];
    if tenants.len() < ids.len() && patience.is_none() {
        let had: std::collections::HashSet<_> = tenants.iter().map(|tenant| &tenant.id).collect();
        let others: Vec<_> = ids.iter().filter(|id| !had.contains(id)).collect();
        missed = connection.query(sql!("turn", "existing"), &[&others]).await?.iter().map(|row| row.get(0)).collect();
    }
    Ok(Locks { now: moment[0].try_get(0)?, held: moment[0].try_get(1)?, tenants, missed })
}

/// Tells every replica that a locked tenant's configuration has changed.
pub async fn restamp(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    connection.query(sql!("turn", "restamp"), &[&tenant]).await.map(drop)
}

/// Loads what a window is opened with. Events count as namesakes from `duplicates_from` on.
pub async fn load(
    connection: &Connection,
    tenants: Vec<(Locked, Arc<TenantConfig>)>,
    inputs: &[&Input],
    duplicates_from: Seq,
) -> Result<Vec<Loaded>, Error> {
    let numbers: HashMap<_, _> = tenants.iter().map(|(tenant, _)| (&tenant.id, tenant.no)).collect();
    let all: Vec<_> = tenants.iter().map(|(tenant, _)| tenant.no).collect();
    let named = inputs.iter().flat_map(|input| input.deliveries());
    let named: Vec<_> = named.filter_map(|(tenant, id)| Some((*numbers.get(tenant)?, id))).collect();
    let chosen = inputs.iter().flat_map(|input| input.chosen_ids());
    let chosen: Vec<_> = chosen.filter_map(|(tenant, id)| Some((*numbers.get(tenant)?, &**id))).collect();
    // A publisher may also choose an id that it was given, which is stored as nothing but its seq.
    let spelled = chosen.iter().filter_map(|&(tenant, id)| Some((tenant, Seq::of_event_id(id, tenant)?)));
    let spelled: Vec<_> = spelled.filter(|(_, seq)| *seq >= duplicates_from).collect();
    let newest = tenants.iter().map(|(tenant, _)| tenant.state.last_seq).max();

    let statements = [
        set_wise!(sql!("turn", "webhook_states"), all, |tenant| [tenant]),
        set_wise!(sql!("queue", "take"), named, |(tenant, id)| [tenant, id.webhook, id.seq]),
        set_wise!(sql!("events", "namesakes"), chosen, |(tenant, id)| [tenant, id], duplicates_from, newest),
        events::by_seq(&spelled),
    ];
    let [states, taken, namesakes, spelled] = connection.run_all(&statements).await?;

    let mut loaded = BTreeMap::new();
    for (Locked { id, no, state, .. }, config) in tenants {
        loaded.insert(no, Loaded { id, no, config, state, webhooks: vec![], named: vec![], namesakes: vec![] });
    }
    for row in &states {
        let state = row.try_get::<_, Json<_>>(2)?.0;
        owner(&mut loaded, row.try_get(0)?)?.webhooks.push((row.try_get(1)?, state));
    }
    for row in &taken {
        owner(&mut loaded, row.try_get(8)?)?.named.push(queue::pending(row)?);
    }
    for row in namesakes.iter().chain(&spelled) {
        let (tenant, event) = events::event(row)?;
        owner(&mut loaded, tenant)?.namesakes.extend(event.origin.is_none().then_some(event));
    }
    Ok(loaded.into_values().collect())
}

/// Writes a turn's changes and commits. The same round trip reads the `wanted` events, for the leases.
pub async fn commit(
    connection: Connection,
    changes: &[Changes],
    wanted: &[(TenantNo, Seq)],
) -> Result<Vec<(TenantNo, Event)>, Error> {
    let tenants: Vec<_> = changes.iter().filter(|tenant| tenant.state_changed).map(|t| (t.no, &t.state)).collect();
    let webhooks = all(changes, |tenant| &tenant.webhooks);
    let forgotten = all(changes, |tenant| &tenant.forgotten);
    let events = all(changes, |tenant| &tenant.events);
    let removed = all(changes, |tenant| &tenant.removed);
    let queued = all(changes, |tenant| &tenant.queued);
    let finished = all(changes, |tenant| &tenant.finished);
    let notifications = all(changes, |tenant| &tenant.notifications);

    #[rustfmt::skip]
    let statements = [
        set_wise!(sql!("turn", "write_events"), events, |(tenant, event)| [
            tenant, event.seq, Some(&*event.id).filter(|id| Seq::of_event_id(id, tenant) != Some(event.seq)),
            &*event.event_type, event.created_at, event.origin, event.deliveries as i32,
            event.ordering_key.as_deref(), event.subject.as_deref(), event.traceparent.as_deref(), event.data.as_deref(),
        ]),
        set_wise!(sql!("turn", "remove_from_queue"), removed, |(tenant, id)| [tenant, id.webhook, id.seq]),
        set_wise!(sql!("turn", "write_queue"), queued, |(tenant, row)| [
            tenant, row.delivery.id.webhook, row.seq(), row.lane, row.due_at, row.key.as_deref(),
            &*row.delivery.event_type, Json(&row.delivery.history), Json(&row.progress),
        ]),
        set_wise!(sql!("turn", "write_log"), finished, |(tenant, row)| [
            tenant, row.delivery.id.webhook, row.delivery.id.seq, row.ending, row.troubled(),
            &*row.delivery.event_type, Json(&row.delivery.history),
        ]),
        replays::tally(&finished),
        set_wise!(sql!("turn", "write_notifications"), notifications, |(tenant, notification)| [
            tenant, notification.seq, notification.webhook, Json(notification.notice),
        ]),
        set_wise!(sql!("turn", "write_webhook_states"), webhooks, |(tenant, (webhook, state))| [
            tenant, webhook, state.backlog.pending() as i64, state.backlog.in_flight() as i32, state.backlog.floor,
            Json(state),
        ]),
        set_wise!(sql!("turn", "forget_webhook_states"), forgotten, |(tenant, webhook)| [tenant, webhook]),
        set_wise!(sql!("turn", "write_tenants"), tenants, |(tenant, state)| [
            tenant, state.last_seq, state.pace.map(Json), state.schedule.chore_at, state.schedule.send_at,
            state.schedule.idle_send_at, state.schedule.in_flight as i32,
        ]),
        events::by_seq(wanted),
    ];
    let [.., found] = connection.commit_all(&statements).await?;
    found.iter().map(events::event).collect()
}

/// Reads `chore_at, send_at, idle_send_at, in_flight`, from column `first` on.
pub(super) fn schedule(row: &Row, first: usize) -> Result<Schedule, Error> {
    Ok(Schedule {
        chore_at: row.try_get(first)?,
        send_at: row.try_get(first + 1)?,
        idle_send_at: row.try_get(first + 2)?,
        in_flight: row.try_get::<_, i32>(first + 3)? as u32,
    })
}

fn locked(row: &Row) -> Result<Locked, Error> {
    let pace = row.try_get::<_, Option<Json<_>>>(4)?.map(|Json(window)| window);
    let state = TenantState { last_seq: row.try_get(3)?, pace, schedule: schedule(row, 5)? };
    Ok(Locked { id: row.try_get(0)?, no: row.try_get(1)?, config_stamp: row.try_get(2)?, state })
}

fn owner(loaded: &mut BTreeMap<TenantNo, Loaded>, tenant: TenantNo) -> Result<&mut Loaded, Error> {
    loaded.get_mut(&tenant).ok_or_else(|| Error::Unreadable("a row of a tenant that is not locked".into()))
}

/// One kind of change, of all tenants.
fn all<T>(changes: &[Changes], kind: impl Fn(&Changes) -> &Vec<T>) -> Vec<(TenantNo, &T)> {
    changes.iter().flat_map(|tenant| kind(tenant).iter().map(|row| (tenant.no, row))).collect()
}
