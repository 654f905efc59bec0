//! Deleting a deleted tenant's rows from the tables that are too big to clear in one transaction.

use malote_rules::domain::{Purge, Task, TenantNo};

use super::Order;
use crate::batch_sizes::DELETE_BATCH;
use crate::sql::{Statement, sql};
use crate::values::Param;
use crate::{Connection, Error};

/// One statement for each table. A purge stores its index in this list, so the order must not
/// change.
const DELETIONS: [Statement; 5] = [
    sql!("jobs/purges", "jobs"),
    sql!("jobs/purges", "queue"),
    sql!("jobs/purges", "events"),
    sql!("jobs/purges", "shared_data"),
    sql!("jobs/purges", "log"),
];

/// Creates the purge's job, in the transaction that deletes the tenant's row.
pub async fn order(connection: &Connection, tenant: TenantNo) -> Result<(), Error> {
    let statements = [
        sql!("jobs/purges", "delete_states"),
        sql!("jobs/purges", "write_off_parts"),
    ];
    let params: &[&dyn Param] = &[&tenant];
    connection
        .pipeline(&statements.map(|sql| (sql, params)))
        .await?;
    super::create(connection, Order::of(tenant, Task::Purge(Purge::default())))
        .await
        .map(drop)
}

/// Deletes the next batch of rows for the purge with this id, and advances `purge` past them.
/// Returns false if no row was left.
pub async fn delete_next(
    connection: &Connection,
    tenant: TenantNo,
    id: &str,
    purge: &mut Purge,
) -> Result<bool, Error> {
    while let Some(&delete) = DELETIONS.get(purge.tables_done) {
        let (webhook, seq) = purge.after;
        if let Some(last) = connection
            .query_opt(delete, &[&tenant, &webhook, &seq, &DELETE_BATCH, &id])
            .await?
        {
            purge.after = (last.try_get(0)?, last.try_get(1)?);
            return Ok(true);
        }
        *purge = Purge {
            tables_done: purge.tables_done + 1,
            ..Purge::default()
        };
    }
    Ok(false)
}
