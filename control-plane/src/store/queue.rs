//! Reading the queue for a turn.

use tokio_postgres::Row;

use super::set_wise::set_wise;
use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{Delivery, DeliveryId, Pending};
use crate::rules::{Range, Scan};

/// Reads a row that begins with `webhook, seq, lane, due_at, ordering_key, event_type, history, progress`.
pub fn pending(row: &Row) -> Result<Pending, Error> {
    Ok(Pending {
        delivery: Delivery {
            id: DeliveryId { webhook: row.try_get(0)?, seq: row.try_get(1)? },
            event_type: row.try_get::<_, &str>(5)?.into(),
            history: row.try_get::<_, Json<_>>(6)?.0,
        },
        lane: row.try_get(2)?,
        due_at: row.try_get(3)?,
        key: row.try_get::<_, Option<&str>>(4)?.map(Into::into),
        progress: row.try_get::<_, Json<_>>(7)?.0,
    })
}

/// Runs scans in one round trip, and returns the rows of each.
pub async fn scan(connection: &Connection, scans: &[Scan]) -> Result<Vec<Vec<Pending>>, Error> {
    let (mut lanes, mut keys, mut all) = (vec![], vec![], vec![]);
    for (position, scan) in (0i32..).zip(scans) {
        let of = (position, scan.tenant, scan.webhook, scan.limit() as i64);
        match scan.range() {
            Range::Lane(lane, from) => lanes.push((of, *lane, *from)),
            Range::Key(key, from) => keys.push((of, &**key, *from)),
            Range::All(from) => all.push((of, *from)),
        }
    }
    let statements = [
        set_wise!(sql!("queue", "scan_lanes"), lanes, |(of, lane, from)| [
            of.0, of.1, of.2, of.3, lane, from.0, from.1
        ]),
        set_wise!(sql!("queue", "scan_keys"), keys, |(of, key, from)| [of.0, of.1, of.2, of.3, key, from]),
        set_wise!(sql!("queue", "scan_all"), all, |(of, from)| [of.0, of.1, of.2, of.3, from]),
    ];
    let mut found = vec![vec![]; scans.len()];
    for row in connection.run_all(&statements).await?.iter().flatten() {
        found[row.try_get::<_, i32>(8)? as usize].push(pending(row)?);
    }
    Ok(found)
}
