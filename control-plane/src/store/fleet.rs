//! The dispatchers of all replicas, and the work that there is for them.

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Database, Error, configs};
use crate::domain::{TenantNo, Time};
use crate::limits;
use crate::rules::schedule::{self, Demand};

/// A connected dispatcher.
#[derive(Clone)]
pub struct Dispatcher {
    pub id: String,
    pub version: String,
    pub concurrency: u32,
    pub in_flight: u32,
    pub last_seen_at: Time,
}

/// The fleet at one moment.
pub struct Fleet {
    pub dispatchers: Vec<Dispatcher>,
    /// Deliveries that lack only a dispatcher. A hold does not hide them, so that the fleet is ready at the release.
    pub due: u64,
    pub in_flight: u64,
    pub oldest_due_ms: u64,
    pub held: bool,
}

impl Fleet {
    /// How many dispatchers of the present size would carry what is in flight and due at 70% of their slots.
    pub fn desired_dispatchers(&self) -> u64 {
        let slots: u64 = self.dispatchers.iter().map(|dispatcher| u64::from(dispatcher.concurrency)).sum();
        let each = slots.checked_div(self.dispatchers.len() as u64).unwrap_or(limits::DEFAULT_CONCURRENCY).max(1);
        ((self.in_flight + self.due) * 10).div_ceil(each * 7).max(1)
    }
}

/// Reads the fleet. The work is in proportion to the tenants that are active, not to their backlogs.
pub async fn overview(database: &Database) -> Result<Fleet, Error> {
    let absence = limits::DISPATCHER_ABSENCE.as_millis() as i64;
    let queries = [
        (sql!("fleet", "dispatchers"), &[&absence as _][..]),
        (sql!("fleet", "in_flight"), &[]),
        (sql!("fleet", "demand"), &[]),
        (sql!("due", "glance"), &[]),
    ];
    let results = database.connect().await?.transact(&queries).await?;
    let [dispatchers, in_flight, demand, moment] = &results[..] else { unreachable!("each statement has a result") };
    let now: Time = moment[0].try_get(0)?;
    let mut fleet = Fleet {
        dispatchers: dispatchers.iter().map(dispatcher).collect::<Result<_, _>>()?,
        due: 0,
        in_flight: in_flight[0].try_get::<_, i64>(0)? as u64,
        oldest_due_ms: 0,
        held: moment[0].try_get(1)?,
    };
    for rows in demand.chunk_by(|a, b| a.get::<_, TenantNo>(0) == b.get(0)) {
        let tenant = &rows[0];
        let webhooks = rows.iter().map(webhook).collect::<Result<Vec<_>, _>>()?;
        let window = tenant.try_get::<_, Option<Json<_>>>(2)?.map(|Json(window)| window);
        let due = schedule::lacking_dispatcher(&webhooks, &configs::policy(tenant, 3)?, window, now);
        if due > 0 {
            fleet.due += due;
            fleet.oldest_due_ms = fleet.oldest_due_ms.max(now.since(tenant.try_get(1)?));
        }
    }
    Ok(fleet)
}

/// Notes that a dispatcher is connected now.
pub async fn see(database: &Database, dispatcher: &Dispatcher) -> Result<(), Error> {
    let Dispatcher { id, version, concurrency, in_flight, .. } = dispatcher;
    let (concurrency, in_flight) = (*concurrency as i32, *in_flight as i32);
    let connection = database.connect().await?;
    connection.query(sql!("fleet", "see_dispatcher"), &[id, version, &concurrency, &in_flight]).await.map(drop)
}

/// Notes that a dispatcher has left.
pub async fn forget(database: &Database, id: &str) -> Result<(), Error> {
    database.connect().await?.query(sql!("fleet", "forget_dispatcher"), &[&id]).await.map(drop)
}

fn dispatcher(row: &Row) -> Result<Dispatcher, Error> {
    Ok(Dispatcher {
        id: row.try_get(0)?,
        version: row.try_get(1)?,
        concurrency: row.try_get::<_, i32>(2)? as u32,
        in_flight: row.try_get::<_, i32>(3)? as u32,
        last_seen_at: row.try_get(4)?,
    })
}

fn webhook(row: &Row) -> Result<Demand, Error> {
    Ok(Demand {
        state: row.try_get::<_, Json<_>>(5)?.0,
        max_concurrency: row.try_get::<_, i32>(6)? as u32,
        due_retries: row.try_get::<_, i64>(7)? as u64,
    })
}
