//! Reading the queue for a turn.

use malote_rules::decisions::{Range, Scan};
use malote_rules::domain::{Delivery, DeliveryId, Pending, TenantNo};

use super::Addresses;
use crate::database::set_wise::set_wise;
use crate::sql::sql;
use crate::values::{Ctid, Json, Row};
use crate::{Connection, Error};

/// How many columns a row of the queue has in a result, its address included.
const COLUMNS: usize = 9;

impl Addresses {
    /// Reads a delivery that an input names and the next delivery with its ordering key, and notes
    /// their addresses.
    pub(crate) fn named(&mut self, row: &Row) -> Result<(Pending, Option<Pending>), Error> {
        let tenant = row.try_get(0)?;
        let has_next = row.try_get::<_, Option<Ctid>>(1 + COLUMNS)?.is_some();
        Ok((
            self.read(tenant, row, 1)?,
            has_next
                .then(|| self.read(tenant, row, 1 + COLUMNS))
                .transpose()?,
        ))
    }

    fn read(&mut self, tenant: TenantNo, row: &Row, first: usize) -> Result<Pending, Error> {
        let pending = pending_from(row, first + 1)?;
        self.deliveries
            .insert((tenant, pending.delivery.id), row.try_get(first)?);
        Ok(pending)
    }
}

/// Reads a row that begins with
/// `webhook, seq, lane, due_at, ordering_key, event_type, history, progress`.
pub fn pending(row: &Row) -> Result<Pending, Error> {
    pending_from(row, 0)
}

fn pending_from(row: &Row, first: usize) -> Result<Pending, Error> {
    Ok(Pending {
        delivery: Delivery {
            id: DeliveryId {
                webhook: row.try_get(first)?,
                seq: row.try_get(first + 1)?,
            },
            event_type: row.try_get::<_, &str>(first + 5)?.into(),
            history: row.try_get::<_, Json<_>>(first + 6)?.0,
        },
        lane: row.try_get(first + 2)?,
        due_at: row.try_get(first + 3)?,
        key: row.try_get::<_, Option<&str>>(first + 4)?.map(Into::into),
        progress: row.try_get::<_, Json<_>>(first + 7)?.0,
    })
}

/// Runs scans in one round trip, and returns the rows of each.
pub async fn scan(
    connection: &Connection,
    scans: &[Scan],
    addresses: &mut Addresses,
) -> Result<Vec<Vec<Pending>>, Error> {
    let mut lanes = vec![];
    let mut keys = vec![];
    let mut all = vec![];
    for (position, scan) in (0i32..).zip(scans) {
        let of = (position, scan.tenant, scan.webhook, scan.limit() as i64);
        match scan.range() {
            Range::Lane(lane, from) => lanes.push((of, *lane, *from)),
            Range::Key(key, from) => keys.push((of, &**key, *from)),
            Range::All(from) => all.push((of, *from)),
        }
    }
    let scan_lanes = sql!("turn/queue", "scan_lanes");
    let scan_keys = sql!("turn/queue", "scan_keys");
    let scan_all = sql!("turn/queue", "scan_all");
    let statements = [
        set_wise!(scan_lanes, lanes, |(of, lane, from)| [
            of.0, of.1, of.2, of.3, lane, from.0, from.1
        ]),
        set_wise!(scan_keys, keys, |(of, key, from)| [
            of.0, of.1, of.2, of.3, key, from
        ]),
        set_wise!(scan_all, all, |(of, from)| [of.0, of.1, of.2, of.3, from]),
    ];
    let mut found = vec![vec![]; scans.len()];
    for row in connection.run_all(&statements).await?.iter().flatten() {
        let position = row.try_get::<_, i32>(0)? as usize;
        found[position].push(addresses.read(scans[position].tenant, row, 1)?);
    }
    Ok(found)
}
