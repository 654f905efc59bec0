//! The start of a turn: locking its tenants, and reading what the turn has to know about them
//! before it can load anything else.

use std::collections::HashSet;
use std::time::Duration;

use malote_rules::domain::{
    Amount, Policy, Retention, Schedule, TenantId, TenantNo, TenantState, Time, Totals, Version,
};

use super::named::{Names, ReadAhead};
use crate::database::Query;
use crate::sql::{column, sql};
use crate::tenants::usage;
use crate::values::{Ctid, Json, Row};
use crate::{Connection, Error, policies};

/// The tenants that a transaction has locked, and what it read in the same round trip.
pub struct Locks {
    /// The database's clock, read after the locks were taken.
    pub now: Time,
    /// Whether operators hold the fleet.
    pub held: bool,
    /// The version of the recalls; `None` if there has never been a recall.
    pub recalls: Option<Version>,
    /// The installation's retention.
    pub retention: Retention,
    pub tenants: Vec<Locked>,
    /// Tenants that exist but are locked by someone else.
    pub conflicts: Vec<TenantId>,
    pub ahead: ReadAhead,
}

/// A locked tenant.
pub struct Locked {
    pub id: TenantId,
    pub no: TenantNo,
    pub state: TenantState,
    pub plan_has_webhooks: bool,
    pub policy_version: Version,
    pub webhooks_version: Version,
    /// How many webhooks the tenant has, not counting deleted ones.
    pub webhook_count: usize,
    /// The address of the tenant's row in `tenant_states`. It has none before its first turn.
    pub(super) address: Option<Ctid>,
    /// The row is kept for the policy in it, which is parsed only if no cache has that policy.
    row: Row,
}

impl Locked {
    /// Parses the tenant's policy.
    pub fn policy(&self) -> Result<Policy, Error> {
        policies::resolve(self.row.try_get("policy")?, self.row.try_get("definition")?)
    }

    /// Whether the turn has to load all the tenant's webhooks, because its policy or plan is new.
    pub fn needs_review(&self) -> bool {
        self.state.needs_review(Version::of_terms(
            self.policy_version,
            self.plan_has_webhooks,
        ))
    }
}

/// Begins a transaction and locks tenants. With `lock_timeout` it takes the locks in the order of the
/// ids, and waits that long for each. Without, it skips the tenants that are locked already. The
/// same round trip reads the rows of `names`.
pub async fn begin(
    connection: &Connection,
    ids: &[TenantId],
    lock_timeout: Option<Duration>,
    names: Names,
) -> Result<Locks, Error> {
    let ids = Vec::from_iter(ids);
    let timeout = lock_timeout.map(|lock_timeout| lock_timeout.as_millis().to_string());
    let ids = &[&ids as _][..];
    let timeout = timeout.as_ref().map(|ms| [ms as _]);
    let lock: &[Query<'_>] = match &timeout {
        Some(timeout) => &[
            (sql!("turn/locks", "set_timeout"), timeout),
            (sql!("turn/locks", "lock"), ids),
        ],
        None => &[(sql!("turn/locks", "try_lock"), ids)],
    };
    let first = [
        lock,
        &[
            (sql!("turn/locks", "moment"), &[]),
            (sql!("turn/locks", "read"), ids),
        ],
    ]
    .concat();
    let (results, rows) = connection.begin_all(&first, &names.statements()).await?;
    read(results, ReadAhead { names, rows })
}

/// Reads tenants again that the transaction has already locked.
pub async fn reread(connection: &Connection, tenants: &[Locked]) -> Result<Vec<Locked>, Error> {
    connection
        .query(sql!("turn/locks", "read"), &[&column(tenants, |it| &it.id)])
        .await?
        .into_iter()
        .map(locked)
        .collect()
}

/// Reads `chore_at, send_at, idle_send_at`, from column `first` on.
pub(crate) fn schedule(row: &Row, first: usize) -> Result<Schedule, Error> {
    Ok(Schedule {
        chore_at: row.try_get(first)?,
        send_at: row.try_get(first + 1)?,
        idle_send_at: row.try_get(first + 2)?,
    })
}

/// Reads slots and bytes, from column `first` on.
pub(crate) fn amount(row: &Row, first: usize) -> Result<Amount, Error> {
    Ok(Amount {
        slots: row.try_get::<_, i32>(first)? as u64,
        bytes: row.try_get::<_, i64>(first + 1)? as u64,
    })
}

fn read(mut results: Vec<Vec<Row>>, ahead: ReadAhead) -> Result<Locks, Error> {
    let rows = results.pop().unwrap_or_default();
    let [.., had, moment] = &results[..] else {
        unreachable!("each statement has a result")
    };
    let had = had
        .iter()
        .map(|row| row.try_get(0))
        .collect::<Result<HashSet<TenantNo>, _>>()?;
    let moment = moment.first().ok_or(Error::Replaced)?;
    let now = moment.try_get(0)?;
    let held = moment.try_get(1)?;
    let recalls = moment.try_get(2)?;
    let retention = moment.try_get(3)?;
    let mut locks = Locks {
        now,
        held,
        recalls,
        retention,
        tenants: Vec::with_capacity(had.len()),
        conflicts: vec![],
        ahead,
    };
    for row in rows {
        match had.contains(&row.try_get(1)?) {
            true => locks.tenants.push(locked(row)?),
            false => locks.conflicts.push(row.try_get(0)?),
        }
    }
    Ok(locks)
}

fn locked(row: Row) -> Result<Locked, Error> {
    let count = |column: usize| Ok::<_, Error>(row.try_get::<_, i32>(column)? as u32);
    let mut state = TenantState {
        schedule: schedule(&row, 6)?,
        reviewed: row.try_get(9)?,
        ..TenantState::default()
    };
    if state.reviewed.is_some() {
        state.last_seq = row.try_get(10)?;
        state.pace = row
            .try_get::<_, Option<Json<_>>>(11)?
            .map(|Json(window)| window);
        state.totals = Totals {
            in_flight: amount(&row, 12)?,
            awaiting_pace: count(14)?,
            paced: count(15)?,
        };
        state.usage = usage::daily(&row, 16)?;
    }
    Ok(Locked {
        id: row.try_get(0)?,
        no: row.try_get(1)?,
        state,
        plan_has_webhooks: row.try_get(2)?,
        policy_version: row.try_get(3)?,
        webhooks_version: row.try_get(4)?,
        webhook_count: count(5)? as usize,
        address: row.try_get(21)?,
        row,
    })
}
