//! Walking a tenant's stored events without their data, and finding what became of them.

use std::ops::Range;

use tokio_postgres::Row;

use crate::domain::{DeliveryId, Event, Seq, TenantNo, WebhookNo};
use crate::limits;
use crate::store::sql::{Param, sql};
use crate::store::{Connection, Error, events};

/// A stored event or copy, whose data was not read.
pub struct Head {
    pub event: Event,
    pub erased: bool,
}

/// What the events of a walk should have.
#[derive(Default)]
pub struct Wanted<'a> {
    /// A type, or a family such as `deal.*`.
    pub event_type: Option<&'a str>,
    pub subject: Option<&'a str>,
    pub ordering_key: Option<&'a str>,
}

/// A webhook, as far as its part in an event goes.
pub struct Subscriber {
    pub no: WebhookNo,
    pub id: String,
    pub name: Option<String>,
    pub url: String,
    pub events: Vec<String>,
    pub filter: Option<String>,
    pub deleted: bool,
    /// The events up to these were published before it was created, and before its subscription last changed.
    pub created_after: Seq,
    pub subscribed_after: Seq,
    /// Its first delivery of the event.
    pub delivery: Option<DeliveryId>,
}

/// The newest in a range that meet the narrowest of the conditions. The caller applies the others.
pub async fn newest(
    connection: &Connection,
    tenant: TenantNo,
    wanted: &Wanted<'_>,
    seqs: &Range<Seq>,
    limit: usize,
) -> Result<Vec<Head>, Error> {
    let key = wanted.ordering_key.filter(|_| wanted.subject.is_none());
    let event_type = wanted.event_type.and_then(exact).filter(|_| wanted.subject.or(key).is_none());
    let params: &[&dyn Param] = &[&tenant, &seqs.start, &seqs.end, &(limit as i64), &event_type, &wanted.subject, &key];
    connection.query(sql!("events/history", "newest"), params).await?.iter().map(head).collect()
}

/// The oldest in a range that have a type. For a family, those of any type.
pub async fn oldest(
    connection: &Connection,
    tenant: TenantNo,
    event_type: &str,
    seqs: Range<Seq>,
    limit: usize,
) -> Result<Vec<Head>, Error> {
    let params: &[&dyn Param] = &[&tenant, &seqs.start, &seqs.end, &(limit as i64), &exact(event_type)];
    connection.query(sql!("events/history", "oldest"), params).await?.iter().map(head).collect()
}

/// The seq of the newest event that was published with an id.
pub async fn with_id(connection: &Connection, tenant: TenantNo, id: &str) -> Result<Option<Seq>, Error> {
    let spelled = Seq::of_event_id(id, tenant);
    Ok(connection.query_one(sql!("events/history", "with_id"), &[&tenant, &id, &spelled]).await?.try_get(0)?)
}

/// The tenant's next webhooks, the deleted ones too, and their deliveries of the event with this seq.
pub async fn at_webhooks(
    connection: &Connection,
    tenant: TenantNo,
    seq: Seq,
    after: WebhookNo,
) -> Result<Vec<Subscriber>, Error> {
    let params: &[&dyn Param] = &[&tenant, &seq, &after, &limits::SUBSCRIPTIONS_AT_ONCE];
    connection.query(sql!("events/history", "at_webhooks"), params).await?.iter().map(subscriber).collect()
}

/// The deliveries of these events and copies, to any webhook.
pub async fn deliveries(connection: &Connection, tenant: TenantNo, seqs: Vec<Seq>) -> Result<Vec<DeliveryId>, Error> {
    let rows = connection.query(sql!("events/history", "deliveries"), &[&tenant, &seqs]).await?;
    rows.iter().map(|row| Ok(DeliveryId { seq: row.try_get(0)?, webhook: row.try_get(1)? })).collect()
}

/// The pattern, if it is one type and so has an index.
pub(in crate::store) fn exact(pattern: &str) -> Option<&str> {
    Some(pattern).filter(|pattern| !pattern.ends_with('*'))
}

fn head(row: &Row) -> Result<Head, Error> {
    Ok(Head { event: events::event(row)?.1, erased: row.try_get(12)? })
}

fn subscriber(row: &Row) -> Result<Subscriber, Error> {
    let no = row.try_get("no")?;
    Ok(Subscriber {
        no,
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        url: row.try_get("url")?,
        events: row.try_get("events")?,
        filter: row.try_get("filter")?,
        deleted: row.try_get("deleted")?,
        created_after: row.try_get("created_after")?,
        subscribed_after: row.try_get("subscribed_after")?,
        delivery: row.try_get::<_, Option<Seq>>("delivery")?.map(|seq| DeliveryId { seq, webhook: no }),
    })
}
