//! Finding the events that an erasure names, and removing their data from the events and the log.

use std::collections::BTreeSet;

use malote_rules::domain::{Delivery, DeliveryId, Selector, Seq, TenantNo};

use crate::deliveries::{self, Stored};
use crate::events::search;
use crate::sql::{column, sql};
use crate::values::Json;
use crate::{Connection, Error};

/// What [`erase`] has done, and what it has left to a turn.
pub struct Erased {
    /// How many events were erased, not counting their copies.
    pub events: usize,
    /// The events' deliveries that are still in the queue, which only a turn may change.
    pub pending: Vec<DeliveryId>,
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
            let encoded_seq = Seq::of_event_id(id, tenant);
            connection
                .query(
                    sql!("jobs/erasures", "by_id"),
                    &[&tenant, id, &after, &limit, &encoded_seq],
                )
                .await?
        }
        Selector::OrderingKey(key) => {
            connection
                .query(
                    sql!("jobs/erasures", "by_key"),
                    &[&tenant, key, &after, &limit],
                )
                .await?
        }
        Selector::Subject(subject) => {
            connection
                .query(
                    sql!("jobs/erasures", "by_subject"),
                    &[&tenant, subject, &after, &limit],
                )
                .await?
        }
    };
    Ok(rows.iter().map(|row| row.get(0)).collect())
}

/// Erases the data and the subject of these events, and the response excerpts of their finished
/// deliveries. Events that were published after `through` are left alone. It needs the tenant's
/// lock.
pub async fn erase(
    connection: &Connection,
    tenant: TenantNo,
    seqs: Vec<Seq>,
    through: Seq,
) -> Result<Erased, Error> {
    let erased = connection
        .query(
            sql!("jobs/erasures", "erase_events"),
            &[&tenant, &seqs, &through],
        )
        .await?;
    let origins: Vec<Seq> = column(&erased, |row| row.get(2));
    connection
        .query(
            sql!("jobs/erasures", "erase_shared_data"),
            &[&tenant, &origins],
        )
        .await?;
    let events: BTreeSet<Seq> = erased.iter().filter_map(|row| row.get(3)).collect();

    let mut ids = search::deliveries(
        connection,
        tenant,
        &column(&erased, |row| (row.get(0), row.get(1))),
    )
    .await?;
    let mut pending = vec![];
    while let Some(some) = deliveries::load_next(connection, tenant, &mut ids).await? {
        let mut answered = vec![];
        for stored in some {
            match stored {
                Stored::Queued(row) => pending.push(row.delivery.id),
                Stored::Logged(row) if row.delivery.history.text_bytes() > 0 => {
                    answered.push(row.delivery)
                }
                Stored::Logged(_) => {}
            }
        }
        erase_excerpts(connection, tenant, answered).await?;
    }
    Ok(Erased {
        events: events.len(),
        pending,
    })
}

async fn erase_excerpts(
    connection: &Connection,
    tenant: TenantNo,
    mut finished: Vec<Delivery>,
) -> Result<(), Error> {
    finished
        .iter_mut()
        .for_each(|delivery| delivery.history.erase_excerpts());
    let seqs = column(&finished, |it| it.id.seq);
    let webhooks = column(&finished, |it| it.id.webhook);
    let histories = column(&finished, |it| Json(&it.history));
    connection
        .query(
            sql!("jobs/erasures", "rewrite"),
            &[&tenant, &seqs, &webhooks, &histories],
        )
        .await
        .map(drop)
}
