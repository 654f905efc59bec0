//! The notifications that have yet to be forwarded to the operator.

use super::sql::{column, sql};
use super::{Connection, Error};
use crate::domain::{Seq, TenantId, TenantNo};
use crate::limits;

/// The oldest of them, each by its tenant and its seq.
pub async fn oldest(connection: &Connection) -> Result<Vec<(TenantNo, TenantId, Seq)>, Error> {
    let rows = connection.query(sql!("forwarding", "oldest"), &[&limits::FORWARDED_AT_ONCE]).await?;
    Ok(column(&rows, |row| (row.get(0), row.get(1), row.get(2))))
}

/// Notes that one needs no forwarding any more.
pub async fn mark(connection: &Connection, tenant: TenantNo, seq: Seq) -> Result<(), Error> {
    connection.query(sql!("forwarding", "mark"), &[&tenant, &seq]).await.map(drop)
}
