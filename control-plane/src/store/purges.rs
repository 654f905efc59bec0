//! Removing what a deleted tenant left in the tables that are too big for one transaction.

use super::sql::sql;
use super::{Connection, Error};
use crate::domain::TenantNo;

/// Orders the purge, in the transaction that deletes the tenant's row.
pub async fn request(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    connection.query(sql!("purges", "request"), &[&tenant]).await.map(drop)
}
