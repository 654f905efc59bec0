//! How a replica finds work that no input of its own announces.

use super::sql::sql;
use super::{Database, Error, turn};
use crate::domain::{Schedule, TenantId, Time};
use crate::limits;

/// Tenants that need a turn.
pub struct Due {
    pub now: Time,
    pub held: bool,
    pub tenants: Vec<(TenantId, Schedule)>,
}

/// The tenants with a chore due before the next poll and, if the replica `can_send`, those with something to send.
pub async fn poll(database: &Database, can_send: bool) -> Result<Due, Error> {
    let ahead = limits::POLL_INTERVAL.as_millis() as i64;
    let most = limits::TENANTS_PER_POLL as i64;
    let queries = [
        (sql!("due", "moment"), &[][..]),
        (sql!("due", "chores"), &[&ahead as _, &most as _][..]),
        (sql!("due", "sends"), &[&ahead as _, &most as _][..]),
    ];
    let results = database.connect().await?.transact(&queries[..if can_send { 3 } else { 2 }]).await?;
    let moment = &results[0][0];
    let tenants = results[1..].iter().flatten().map(|row| Ok((row.try_get(0)?, turn::schedule(row, 1)?)));
    Ok(Due { now: moment.try_get(0)?, held: moment.try_get(1)?, tenants: tenants.collect::<Result<_, Error>>()? })
}
