//! Reading deliveries by id, from the queue and the log alike. A delivery moves from one to the other, so these
//! statements belong in a snapshot.

use std::collections::HashMap;

use super::sql::{Json, column, sql};
use super::{Connection, Error, queue};
use crate::domain::{Backlog, Delivery, DeliveryId, Finished, Lane, Pending, Seq, TenantNo, WebhookNo};

/// A delivery, wherever it is.
pub enum Stored {
    Queued(Pending),
    Logged(Finished),
}

impl Stored {
    /// What the two have in common.
    pub fn delivery(&self) -> &Delivery {
        match self {
            Self::Queued(row) => &row.delivery,
            Self::Logged(row) => &row.delivery,
        }
    }
}

/// What a list shows of a delivery's event.
pub struct EventNames {
    pub id: String,
    pub ordering_key: Option<String>,
}

/// Those of these deliveries that exist, newest first.
pub async fn load(connection: &Connection, tenant: TenantNo, ids: &[DeliveryId]) -> Result<Vec<Stored>, Error> {
    let (webhooks, seqs) = (column(ids, |id| id.webhook), column(ids, |id| id.seq));
    let (queued, logged) = (sql!("deliveries", "queued"), sql!("deliveries", "logged"));
    let rows =
        connection.pipeline(&[(queued, &[&tenant, &webhooks, &seqs]), (logged, &[&tenant, &webhooks, &seqs])]).await?;
    let mut found = rows[0].iter().map(|row| queue::pending(row).map(Stored::Queued)).collect::<Result<Vec<_>, _>>()?;
    for row in &rows[1] {
        let delivery = Delivery {
            id: DeliveryId { webhook: row.try_get("webhook")?, seq: row.try_get("seq")? },
            event_type: row.try_get::<_, &str>("event_type")?.into(),
            history: row.try_get::<_, Json<_>>("history")?.0,
        };
        found.push(Stored::Logged(Finished { delivery, ending: row.try_get("status")? }));
    }
    found.sort_by_key(|stored| std::cmp::Reverse(stored.delivery().id));
    Ok(found)
}

/// The ids and ordering keys of these events, without reading their data.
pub async fn event_names(
    connection: &Connection,
    tenant: TenantNo,
    seqs: Vec<Seq>,
) -> Result<HashMap<Seq, EventNames>, Error> {
    let mut names = HashMap::new();
    for row in connection.query(sql!("deliveries", "event_names"), &[&tenant, &seqs]).await? {
        let seq: Seq = row.try_get("seq")?;
        let id = row.try_get::<_, Option<String>>("id")?.unwrap_or_else(|| seq.event_id(tenant));
        names.insert(seq, EventNames { id, ordering_key: row.try_get("ordering_key")? });
    }
    Ok(names)
}

/// For each of these followers, given with its webhook's backlog, the delivery at the head of its key.
pub async fn heads(
    connection: &Connection,
    tenant: TenantNo,
    followers: &[(&Pending, &Backlog)],
) -> Result<HashMap<DeliveryId, DeliveryId>, Error> {
    if followers.is_empty() {
        return Ok(HashMap::new());
    }
    let webhooks = column(followers, |(row, _)| row.delivery.id.webhook);
    let seqs = column(followers, |(row, _)| row.seq());
    let keys = column(followers, |(row, _)| row.key.as_deref());
    let starts = column(followers, |(_, backlog)| undropped_from(backlog));
    let leased = Lane::Leased;
    let rows =
        connection.query(sql!("deliveries", "heads"), &[&tenant, &webhooks, &seqs, &keys, &starts, &leased]).await?;
    let id = |row: &tokio_postgres::Row, seq| {
        Ok::<_, Error>(DeliveryId { webhook: row.try_get(0)?, seq: row.try_get(seq)? })
    };
    rows.iter().map(|row| Ok((id(row, 1)?, id(row, 2)?))).collect()
}

/// For each of these seqs, which ascend, how many rows stand before it in one lane of these webhooks. It counts no more
/// than `limit` rows in all.
pub async fn ahead_in_lane(
    connection: &Connection,
    tenant: TenantNo,
    backlogs: &[(WebhookNo, &Backlog)],
    lane: Lane,
    seqs: &[Seq],
    limit: i64,
) -> Result<Vec<u64>, Error> {
    let webhooks = column(backlogs, |(no, _)| *no);
    let due_from = column(backlogs, |(_, backlog)| backlog.lanes.get(&lane).map(|summary| summary.from.0));
    let starts = column(backlogs, |(_, backlog)| undropped_from(backlog));
    let sql = sql!("deliveries", "ahead_in_lane");
    let mut ahead = vec![0; seqs.len()];
    for row in connection.query(sql, &[&tenant, &webhooks, &due_from, &starts, &lane, &seqs.to_vec(), &limit]).await? {
        let (passed, count): (i32, i64) = (row.try_get(0)?, row.try_get(1)?);
        ahead.iter_mut().skip(passed as usize).for_each(|ahead| *ahead += count as u64);
    }
    Ok(ahead)
}

/// The lowest seq that a row can have if the backlog's mark does not cover it.
pub(super) fn undropped_from(backlog: &Backlog) -> Seq {
    backlog.floor.max(backlog.mark.map(|mark| mark.through.next())).unwrap_or_default()
}
