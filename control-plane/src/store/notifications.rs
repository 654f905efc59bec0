//! Notifications, as tenants read them.

use tokio_postgres::Row;

use super::sql::{Json, sql};
use super::{Connection, Error};
use crate::domain::{Notice, Seq, TenantNo, Time};

/// A stored notification, with what it takes to put it into words.
pub struct Record {
    pub seq: Seq,
    pub notice: Notice,
    pub webhook_id: String,
    pub webhook_name: Option<String>,
    pub webhook_url: String,
    pub read_at: Option<Time>,
}

/// A tenant's newest notifications with a seq below `before`.
pub async fn list(
    connection: &Connection,
    tenant: TenantNo,
    only_unread: bool,
    before: Seq,
    limit: i64,
) -> Result<Vec<Record>, Error> {
    let rows = connection.query(sql!("notifications", "list"), &[&tenant, &only_unread, &before, &limit]).await?;
    rows.iter().map(record).collect()
}

/// The notification with this seq.
pub async fn get(connection: &Connection, tenant: TenantNo, seq: Seq) -> Result<Option<Record>, Error> {
    Ok(list(connection, tenant, false, seq.next(), 1).await?.into_iter().find(|found| found.seq == seq))
}

/// Notes when a notification was first read.
pub async fn mark_read(connection: &Connection, tenant: TenantNo, seq: Seq) -> Result<(), Error> {
    connection.query(sql!("notifications", "mark_read"), &[&tenant, &seq]).await.map(drop)
}

fn record(row: &Row) -> Result<Record, Error> {
    Ok(Record {
        seq: row.try_get("seq")?,
        notice: row.try_get::<_, Json<_>>("notice")?.0,
        webhook_id: row.try_get("id")?,
        webhook_name: row.try_get("name")?,
        webhook_url: row.try_get("url")?,
        read_at: row.try_get("read_at")?,
    })
}
