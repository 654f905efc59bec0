//! Building an index while its table is read and written.
//!
//! PostgreSQL cannot do that for a partitioned table. So each partition gets its index first, and
//! the table's own index then adopts them, which reads no row.

use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Transaction};

use crate::schemas::{SHARD_TABLES, in_shard, schema};

/// One table that holds rows of `$1` and lacks a valid index; the index's name, which is `$2` plus
/// a partition's suffix; and whether an interrupted build has left an invalid one.
const NEXT_TABLE: &str = "
    select t.relname::text, wanted.name, to_regclass('shard.' || wanted.name) is not null
    from pg_class t, lateral (select $2 || substr(t.relname, length($1) + 1) as name) wanted
    where t.relkind = 'r'
      and (t.oid = ('shard.' || $1)::regclass or t.oid in (select relid from pg_partition_tree('shard.' || $1)))
      and not exists (select from pg_index where indexrelid = to_regclass('shard.' || wanted.name) and indisvalid)
    order by 1
    limit 1";

/// `create index {name} on {table} {definition}`.
#[derive(Clone, Copy)]
pub struct Index {
    pub name: &'static str,
    pub table: &'static str,
    /// Such as `(tenant, seq) where had_problem`.
    pub definition: &'static str,
}

impl Index {
    /// Does the slow part, and takes up where an interrupted run left off.
    pub(crate) async fn build(&self, client: &Client, shards: i32) -> Result<(), Error> {
        let names = [
            (&self.table as _, Type::TEXT),
            (&self.name as _, Type::TEXT),
        ];
        for shard in self.among(shards) {
            let schema = schema(shard);
            while let Some(row) = client
                .query_typed(&in_shard(NEXT_TABLE, shard), &names)
                .await?
                .pop()
            {
                let table: &str = row.get(0);
                let name: &str = row.get(1);
                tracing::info!("building the index {schema}.{name}");
                if row.get(2) {
                    client
                        .batch_execute(&format!(
                            "drop index concurrently if exists {schema}.{name}"
                        ))
                        .await?;
                }
                let create = format!(
                    "create index concurrently {name} on {schema}.{table} {}",
                    self.definition
                );
                match client.batch_execute(&create).await {
                    // Retention has dropped the partition.
                    Err(error)
                        if error.code() == Some(&SqlState::UNDEFINED_TABLE)
                            && table != self.table => {}
                    built => built?,
                }
            }
        }
        Ok(())
    }

    /// Makes a partitioned table's own index, which later partitions inherit. Any other table has
    /// its index by now.
    pub(crate) async fn finish(
        &self,
        transaction: &Transaction<'_>,
        shards: i32,
    ) -> Result<(), Error> {
        let Self {
            name,
            table,
            definition,
        } = self;
        for schema in self.among(shards).map(schema) {
            let create =
                format!("create index if not exists {name} on {schema}.{table} {definition}");
            transaction.batch_execute(&create).await?;
        }
        Ok(())
    }

    /// Which of the first `shards` shards have this index's table.
    fn among(&self, shards: i32) -> impl Iterator<Item = i32> {
        1..=if SHARD_TABLES.contains(&self.table) {
            shards
        } else {
            1
        }
    }
}
