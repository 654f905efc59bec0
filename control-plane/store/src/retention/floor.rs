//! The queue's floor: how far back pending deliveries reach, and so which events are still needed.

use malote_rules::domain::{Seq, TenantId};

use crate::sql::sql;
use crate::{Connection, Error};

/// A lower bound on the seqs of all deliveries in the queue, or `None` if the queue is empty.
pub async fn floor(connection: &Connection, policy: Option<&str>) -> Result<Option<Seq>, Error> {
    Ok(connection
        .query_one(sql!("retention", "floor"), &[&policy])
        .await?
        .get(0))
}

/// The tenants that may have deliveries below this seq in the queue.
pub async fn tenants_below(
    connection: &Connection,
    seq: Seq,
    policy: Option<&str>,
) -> Result<Vec<TenantId>, Error> {
    let rows = connection
        .query(sql!("retention", "tenants_below"), &[&seq, &policy])
        .await?;
    Ok(rows.iter().map(|row| row.get(0)).collect())
}
