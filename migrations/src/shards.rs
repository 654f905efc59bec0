//! Adding shards. A new shard is modelled on the first, as PostgreSQL's catalog describes that, so
//! no table is defined twice.

use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};

use crate::citus::{HAS_CITUS, WORKERS, distribute, share_with_citus};
use crate::error::Error;
use crate::lead::with_lead;
use crate::schemas::{COPIED_TABLES, SHARD_TABLES, count, in_shard, schema};
use crate::transaction::{begin, retry_on_lock_conflict};

/// The most shards that an installation can have.
pub const MAX_SHARDS: i32 = 256;

/// How long a new shard takes no tenants. A replica trusts its list of the shards for less than
/// this.
pub const NEW_SHARD_NOTICE: Duration = Duration::from_secs(3);

/// Selects the statements that create the tables `$1` in a new shard, with the constraints and
/// indexes that they have in the first. Numbers come from the first shard's sequences, so that they
/// are unique over all shards. Indexes are created in the same order, by which the planner chooses
/// among those that cost the same.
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

/// Raises the number of shards of a migrated database, beside running replicas, and returns how
/// many it added. It takes connections as [`apply`](crate::apply) does, and goes on where an
/// interrupted run left off.
pub async fn add_shards(wanted: i32, client: &mut Client, lead: &Client) -> Result<i32, Error> {
    with_lead(lead, async {
        let stored = count(client).await?;
        if wanted < stored {
            return Err(Error::MoreShards { stored, wanted });
        }
        let goes_to_citus = wanted > 1 && client.query_typed(HAS_CITUS, &[]).await?[0].get(0);
        if goes_to_citus && client.query_typed(WORKERS, &[]).await?.is_empty() {
            return Err(Error::NoWorker);
        }
        for shard in stored + 1..=wanted {
            retry_on_lock_conflict(&format!("shard {shard}"), client, async |client, wait| {
                add(begin(client, wait).await?, shard).await
            })
            .await?;
            tracing::info!("the database has {shard} shards");
        }
        if goes_to_citus {
            retry_on_lock_conflict("Citus", client, async |client, wait| {
                share_with_citus(begin(client, wait).await?).await
            })
            .await?;
            for shard in 2..=wanted {
                let hand_over = async |client: &mut Client, wait| {
                    distribute(begin(client, wait).await?, shard).await
                };
                retry_on_lock_conflict(&format!("shard {shard}"), client, hand_over).await?;
            }
        }
        let closed = "select from malote.shards where no > 1 and not open";
        if !client.query_typed(closed, &[]).await?.is_empty() {
            sleep(NEW_SHARD_NOTICE).await;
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

/// Creates one shard, which takes no tenants yet. Each statement is sent by itself, since Citus
/// passes DDL on to workers as the text that it came in.
async fn add(transaction: Transaction<'_>, shard: i32) -> Result<(), tokio_postgres::Error> {
    let run = async |sql: &str| transaction.batch_execute(&in_shard(sql, shard)).await;
    let name = schema(shard);
    // With this search path, the catalog's definitions name the schema of every table.
    run("set local search_path = pg_catalog").await?;
    // A role that may not create schemas can be given an empty one beforehand.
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
        // A change to one of these tables is written to the first shard before it lists the others.
        // With this lock, the change is either copied here or finds the new shard.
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
