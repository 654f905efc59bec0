//! Finding the events that an erasure names, and removing their data from the events and the log.

use std::collections::BTreeSet;

use tokio_postgres::Row;

use crate::domain::{DeliveryId, History, Selector, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::store::sql::{Json, column, sql};
use crate::store::{Connection, Error};

/// What [`erase`] did and left to do.
pub struct Erased {
    /// How many events, not counting their copies.
    pub events: usize,
    /// Their deliveries in the queue, which only a turn may change.
    pub pending: Vec<DeliveryId>,
}

/// Every webhook that a delivery of the tenant can refer to, the deleted ones too.
pub async fn webhooks(connection: &Connection, tenant: TenantNo) -> Result<Vec<WebhookNo>, Error> {
    Ok(connection.query(sql!("jobs/erasures", "webhooks"), &[&tenant]).await?.iter().map(|row| row.get(0)).collect())
}

/// The next stored events and copies that the selector names, oldest first.
pub async fn select(
    connection: &Connection,
    tenant: TenantNo,
    selector: &Selector,
    after: Seq,
    limit: usize,
) -> Result<Vec<Seq>, Error> {
    let limit = limit as i64;
    let rows = match selector {
        Selector::EventId(id) => {
            let spelled = Seq::of_event_id(id, tenant);
            connection.query(sql!("jobs/erasures", "by_id"), &[&tenant, id, &after, &limit, &spelled]).await?
        }
        Selector::OrderingKey(key) => {
            connection.query(sql!("jobs/erasures", "by_key"), &[&tenant, key, &after, &limit]).await?
        }
        Selector::Subject(subject) => {
            connection.query(sql!("jobs/erasures", "by_subject"), &[&tenant, subject, &after, &limit]).await?
        }
    };
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// Removes the data and the subject of those of these events that were published up to `through`, and the response
/// excerpts of their finished deliveries. It needs the tenant's lock.
pub async fn erase(
    connection: &Connection,
    tenant: TenantNo,
    webhooks: Vec<WebhookNo>,
    seqs: Vec<Seq>,
    through: Seq,
) -> Result<Erased, Error> {
    let erased = connection.query(sql!("jobs/erasures", "erase_events"), &[&tenant, &seqs, &through]).await?;
    let events: BTreeSet<Seq> = erased.iter().filter_map(|row| row.get(1)).collect();

    let seqs: Vec<Seq> = column(&erased, |row| row.get(0));
    let pending = connection.query(sql!("jobs/erasures", "pending"), &[&tenant, &webhooks, &seqs]).await?;
    // Only a failed attempt has an excerpt, so only troubled deliveries have one.
    let troubled = connection.query(sql!("jobs/erasures", "troubled"), &[&tenant, &webhooks, &seqs]).await?;
    let mut rest = &troubled[..];
    while !rest.is_empty() {
        let mut bytes = 0;
        let is_full = |row: &Row| {
            bytes += row.get::<_, i32>(2) as usize;
            bytes >= limits::RESULT_BYTES
        };
        let part;
        (part, rest) = rest.split_at(rest.iter().position(is_full).map_or(rest.len(), |last| last + 1));
        erase_excerpts(connection, tenant, part).await?;
    }

    let pending = column(&pending, |row| DeliveryId { seq: row.get(0), webhook: row.get(1) });
    Ok(Erased { events: events.len(), pending })
}

async fn erase_excerpts(connection: &Connection, tenant: TenantNo, rows: &[Row]) -> Result<(), Error> {
    let (seqs, webhooks): (Vec<Seq>, Vec<WebhookNo>) = (column(rows, |row| row.get(0)), column(rows, |row| row.get(1)));
    let histories = connection.query(sql!("jobs/erasures", "histories"), &[&tenant, &seqs, &webhooks]).await?;
    let mut histories = histories.iter().map(|row| row.try_get(0)).collect::<Result<Vec<Json<History>>, _>>()?;
    histories.iter_mut().for_each(|history| history.0.erase_excerpts());
    connection.query(sql!("jobs/erasures", "rewrite"), &[&tenant, &seqs, &webhooks, &histories]).await.map(drop)
}
