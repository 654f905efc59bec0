//! The fleet as a whole: the dispatchers of all replicas, and how much work there is for them.

pub mod activity;
pub mod dispatchers;
pub mod hold;
pub mod search;

use malote_rules::decisions::demand::{self, Demand};
use malote_rules::domain::{Amount, DEFAULT_CAPACITY, ShardNo, TenantNo, Time};

use self::dispatchers::Dispatcher;
use super::sql::sql;
use super::tenants::directory;
use super::turn::locks;
use super::{Database, Error, Node, policies};
use crate::values::{Json, Row};

/// The fleet at one moment. Its sums leave out the shards that are down.
#[derive(Default)]
pub struct Fleet {
    pub dispatchers: Vec<Dispatcher>,
    pub shards: Vec<Shard>,
    /// The deliveries that wait only for a dispatcher. They count during a hold too, so that enough
    /// dispatchers are ready at the release.
    pub due: Amount,
    pub in_flight: Amount,
    /// All deliveries that have not finished.
    pub pending: u64,
    pub oldest_due_ms: u64,
    pub held: bool,
}

/// One shard of the fleet.
pub struct Shard {
    pub no: ShardNo,
    pub node: Option<Node>,
    pub tenants: u64,
    pub is_up: bool,
}

impl Fleet {
    /// How many dispatchers of the present size would carry what is in flight and due at 70% of
    /// their slots and bytes.
    pub fn desired_dispatchers(&self) -> u64 {
        let all = self
            .dispatchers
            .iter()
            .fold(Amount::default(), |sum, dispatcher| {
                sum + dispatcher.capacity
            });
        let needed = |part: fn(Amount) -> u64| {
            let each = part(all)
                .checked_div(self.dispatchers.len() as u64)
                .filter(|each| *each > 0);
            (part(self.in_flight + self.due) * 10)
                .div_ceil(each.unwrap_or(part(DEFAULT_CAPACITY)).saturating_mul(7))
        };
        needed(|amount| amount.slots)
            .max(needed(|amount| amount.bytes))
            .max(1)
    }

    /// How many dispatchers get only probes.
    pub fn suspects(&self) -> usize {
        self.dispatchers
            .iter()
            .filter(|dispatcher| dispatcher.suspect)
            .count()
    }
}

/// Reads the state of the fleet. The cost grows with the number of active webhooks, not with their
/// backlogs.
pub async fn overview(database: &Database) -> Result<Fleet, Error> {
    let work = database
        .fan_out(&[
            (sql!("fleet", "in_flight"), &[]),
            (sql!("fleet", "demand"), &[]),
        ])
        .await?;
    let shared = [&dispatchers::CONNECTED[..], &[directory::SHARDS]].concat();
    let results = database.connect().await?.transact(&shared).await?;
    let layout = database.layout();
    let shard = |directory::Shard { no, tenants, .. }| Shard {
        no,
        node: layout.node(no).cloned(),
        tenants,
        // A shard that this replica has yet to learn of is new and empty, and counts as up.
        is_up: layout.node(no).is_none() || work.iter().any(|(shard, _)| *shard == no),
    };
    let mut fleet = Fleet {
        dispatchers: dispatchers::connected(&results)?.0,
        shards: results[shared.len() - 1]
            .iter()
            .map(directory::shard)
            .map(shard)
            .collect(),
        ..Fleet::default()
    };
    for (_, results) in &work {
        let sums = &results[0][0];
        let demand = &results[1];
        fleet.in_flight = fleet.in_flight + locks::amount(sums, 0)?;
        fleet.pending += sums.try_get::<_, i64>(2)? as u64;
        fleet.held |= sums.try_get::<_, bool>(4)?;
        for tenant in demand.chunk_by(|a, b| a.get::<_, TenantNo>(0) == b.get(0)) {
            add_demand(&mut fleet, tenant, sums.try_get(3)?)?;
        }
    }
    Ok(fleet)
}

/// Adds what one tenant has due, from a row for each of its webhooks.
fn add_demand(fleet: &mut Fleet, rows: &[Row], now: Time) -> Result<(), Error> {
    let tenant = &rows[0];
    let webhooks = rows.iter().map(webhook).collect::<Result<Vec<_>, _>>()?;
    let window = tenant
        .try_get::<_, Option<Json<_>>>(2)?
        .map(|Json(window)| window);
    let policy = policies::resolve(tenant.try_get(3)?, tenant.try_get(4)?)?;
    let due = demand::lacking_dispatcher(&webhooks, &policy, window, now);
    if due.slots > 0 {
        fleet.due = fleet.due + due;
        fleet.oldest_due_ms = fleet.oldest_due_ms.max(now.since(tenant.try_get(1)?));
    }
    Ok(())
}

fn webhook(row: &Row) -> Result<Demand, Error> {
    Ok(Demand {
        state: row.try_get::<_, Json<_>>(5)?.0,
        max_concurrency: row.try_get::<_, i32>(6)? as u32,
        options: row.try_get::<_, Json<_>>(7)?.0,
        due_retries: row.try_get::<_, i64>(8)? as u64,
    })
}
