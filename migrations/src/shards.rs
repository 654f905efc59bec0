//! Adding shards. A new one is modelled on the first, as the catalog describes it, so no table is defined twice.

use tokio::time::sleep;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, GenericClient, Transaction};

use crate::runner::{begin, leading, patiently};
use crate::{Error, limits};

/// What a statement writes in front of a table of a shard, in place of the schema.
pub const SHARD_PREFIX: &str = "shard.";

/// The most shards that an installation can have.
pub const MAX_SHARDS: i32 = 256;

/// The tables that each shard has. The first four hold copies of what every turn reads, so that it needs no other node.
#[rustfmt::skip]
pub const SHARD_TABLES: [&str; 21] = [
    "format", "fleet", "policies", "recalls",
    "tenants", "tenant_states", "tenants_to_wake", "usage",
    "webhooks", "webhook_states", "former_urls", "former_templates", "temporary_webhooks",
    "queue", "events", "shared_data", "log", "partitions", "notifications", "jobs", "anchor",
];
const COPIED_TABLES: &[&str] = SHARD_TABLES.split_at(4).0;

/// The statements that make the tables `$1`, each with what it has in the first shard, in the schema `shard`. Numbers
/// come from the first shard's sequences, so that they are unique over all. Indexes keep their order, by which the
/// planner chooses among those that cost the same.
const DEFINITIONS: &str = "
    with model as (
        select c.* from unnest($1) as wanted (name) join pg_class c on c.oid = ('malote.' || name)::regclass
    )
    select statement from (
        select 1 as step, oid, concat(
            format('create table shard.%I (like malote.%1$I including all excluding indexes excluding identity)', relname),
            ' partition by ' || pg_get_partkeydef(oid), ' with (' || array_to_string(reloptions, ', ') || ')'
        ) as statement
        from model
        union all
        select case contype when 'f' then 3 else 2 end, conindid, format(
            'alter table shard.%I add constraint %I %s',
            relname, conname, replace(pg_get_constraintdef(c.oid), ' malote.', ' shard.')
        )
        from model join pg_constraint c on conrelid = model.oid and contype in ('p', 'u', 'f')
        union all
        select 2, indexrelid, regexp_replace(pg_get_indexdef(indexrelid), ' ON (ONLY )?malote\\.', ' ON shard.')
        from model join pg_index on indrelid = model.oid
        where not exists (select from pg_constraint where conindid = indexrelid and contype <> 'f')
    ) statements
    order by step, oid";

/// Selects whether the database has Citus. Replicas and migrations both decide by this query.
pub const HAS_CITUS: &str = "select exists (select from pg_extension where extname = 'citus')";
const WORKERS: &str = "select from pg_dist_node where groupid <> 0";

/// The schema of the shard with this number. They count from 1.
pub fn schema(shard: i32) -> String {
    if shard == 1 {
        "malote".into()
    } else {
        format!("malote_{shard}")
    }
}

/// A statement that names tables as `shard.queue`, for one shard.
pub fn in_shard(sql: &str, shard: i32) -> String {
    sql.replace(SHARD_PREFIX, &(schema(shard) + "."))
}

/// Raises the number of shards of a migrated database, beside running replicas, and returns how many it added. It
/// takes connections as [`apply`](crate::apply) does, and goes on where an interrupted run left off.
pub async fn add_shards(wanted: i32, client: &mut Client, lead: &Client) -> Result<i32, Error> {
    leading(lead, async {
        let stored = count(client).await?;
        if wanted < stored {
            return Err(Error::MoreShards { stored, wanted });
        }
        let goes_to_citus = wanted > 1 && client.query_typed(HAS_CITUS, &[]).await?[0].get(0);
        if goes_to_citus && client.query_typed(WORKERS, &[]).await?.is_empty() {
            return Err(Error::NoWorker);
        }
        for shard in stored + 1..=wanted {
            patiently(&format!("shard {shard}"), client, async |client, wait| {
                add(begin(client, wait).await?, shard).await
            })
            .await?;
            tracing::info!("the database has {shard} shards");
        }
        if goes_to_citus {
            patiently("Citus", client, async |client, wait| {
                share_with_citus(begin(client, wait).await?).await
            })
            .await?;
            for shard in 2..=wanted {
                let hand_over = async |client: &mut Client, wait| {
                    distribute(begin(client, wait).await?, shard).await
                };
                patiently(&format!("shard {shard}"), client, hand_over).await?;
            }
        }
        let closed = "select from malote.shards where no > 1 and not open";
        if !client.query_typed(closed, &[]).await?.is_empty() {
            sleep(limits::NEW_SHARD_NOTICE).await;
        }
        // On Citus the first shard stays on the coordinator, which is to be kept free of load.
        let first_open = if goes_to_citus { 2 } else { 1 };
        client
            .batch_execute(&format!(
                "update malote.shards set open = no >= {first_open}"
            ))
            .await?;
        Ok(wanted - stored)
    })
    .await
}

/// How many shards there are, also before the migration that brings the table.
pub(crate) async fn count(client: &impl GenericClient) -> Result<i32, tokio_postgres::Error> {
    if client
        .query_typed("select to_regclass('malote.shards') is null", &[])
        .await?[0]
        .get(0)
    {
        return Ok(1);
    }
    Ok(client
        .query_typed("select max(no) from malote.shards", &[])
        .await?[0]
        .get(0))
}

/// Each statement goes by itself, since Citus passes DDL on to workers as the text that it came in.
async fn add(transaction: Transaction<'_>, shard: i32) -> Result<(), tokio_postgres::Error> {
    let (run, name) = (
        async |sql: &str| transaction.batch_execute(&in_shard(sql, shard)).await,
        schema(shard),
    );
    // Definitions then name every schema. A role that may not create schemas can be given an empty one.
    run("set local search_path = pg_catalog").await?;
    if transaction
        .query_typed(&format!("select to_regnamespace('{name}') is null"), &[])
        .await?[0]
        .get(0)
    {
        run(&format!("create schema {name}")).await?;
    }
    for definition in transaction
        .query_typed(DEFINITIONS, &[(&&SHARD_TABLES[..], Type::TEXT_ARRAY)])
        .await?
    {
        run(definition.get(0)).await?;
    }
    for table in COPIED_TABLES {
        // A change goes to the first shard and then looks for the others, so it is either copied or finds this one.
        run(&format!("lock table malote.{table} in share mode")).await?;
        run(&format!(
            "insert into shard.{table} select * from malote.{table}"
        ))
        .await?;
    }
    run(&format!(
        "insert into malote.shards values ({shard}, false)"
    ))
    .await?;
    transaction.commit().await
}

/// Hands a shard to Citus, unless that has it. Its rows are copied to a worker, and its writers wait meanwhile.
async fn distribute(transaction: Transaction<'_>, shard: i32) -> Result<(), tokio_postgres::Error> {
    let name = schema(shard);
    let known = format!("select from pg_dist_schema where schemaid = '{name}'::regnamespace");
    if transaction.query_typed(&known, &[]).await?.is_empty() {
        // All at once, and first the one that a turn begins with. Taken as they are needed, they would never all be
        // had.
        let tables = String::from_iter(SHARD_TABLES.map(|table| format!(", {name}.{table}")));
        transaction
            .batch_execute(&format!("lock table {name}.tenants{tables}"))
            .await?;
        transaction
            .batch_execute(&format!("select citus_schema_distribute('{name}')"))
            .await?;
        // Citus leaves the rows behind too, where no retention or erasure would reach them.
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

/// Tells Citus what it has to know of beside the shards' tables. Repeating it does no harm. It cannot share a shard's
/// transaction: a replica that waits for that shard holds the anchor meanwhile.
async fn share_with_citus(transaction: Transaction<'_>) -> Result<(), tokio_postgres::Error> {
    let share = "
        select create_distributed_function(oid::regprocedure) from pg_proc where oid = 'malote.admit'::regproc
        union all
        select citus_add_local_table_to_metadata('malote.anchor')
        where not exists (select from pg_dist_partition where logicalrelid = 'malote.anchor'::regclass)";
    transaction.batch_execute(share).await?;
    transaction.commit().await
}
