//! Detecting Citus, and handing shards over to its workers.

use tokio_postgres::Transaction;

use crate::schemas::{SHARD_TABLES, schema};

/// Selects whether the database has Citus. Replicas and migrations both decide by this query.
pub const HAS_CITUS: &str = "select exists (select from pg_extension where extname = 'citus')";

/// Selects a row for each of Citus's workers.
pub(crate) const WORKERS: &str = "select from pg_dist_node where groupid <> 0";

/// Hands a shard to Citus, unless Citus has it already. The shard's rows are copied to a worker,
/// and its writers wait meanwhile.
pub(crate) async fn distribute(
    transaction: Transaction<'_>,
    shard: i32,
) -> Result<(), tokio_postgres::Error> {
    let name = schema(shard);
    let known = format!("select from pg_dist_schema where schemaid = '{name}'::regnamespace");
    if transaction.query_typed(&known, &[]).await?.is_empty() {
        // Lock all tables at once, starting with the one that a turn locks first. Under load, locks
        // that were taken only as they are needed would never all be had.
        let tables = String::from_iter(SHARD_TABLES.map(|table| format!(", {name}.{table}")));
        transaction
            .batch_execute(&format!("lock table {name}.tenants{tables}"))
            .await?;
        transaction
            .batch_execute(&format!("select citus_schema_distribute('{name}')"))
            .await?;
        // Citus leaves the old rows on the coordinator too, where no retention or erasure would
        // reach them.
        for table in SHARD_TABLES {
            transaction
                .batch_execute(&format!(
                    "select truncate_local_data_after_distributing_table('{name}.{table}')"
                ))
                .await?;
        }
        tracing::info!("Citus has shard {shard}");
    }
    transaction.commit().await
}

/// Tells Citus about the guard's function and the first shard's anchor. Repeating this does no
/// harm. It needs a transaction apart from a shard's, because a replica that waits for that shard
/// holds the anchor meanwhile.
pub(crate) async fn share_with_citus(
    transaction: Transaction<'_>,
) -> Result<(), tokio_postgres::Error> {
    let share = "
        select create_distributed_function(oid::regprocedure) from pg_proc where oid = 'malote.admit'::regproc
        union all
        select citus_add_local_table_to_metadata('malote.anchor')
        where not exists (select from pg_dist_partition where logicalrelid = 'malote.anchor'::regclass)";
    transaction.batch_execute(share).await?;
    transaction.commit().await
}
