//! Applies migrations beside running replicas: one process at a time, and never waiting long for a
//! lock.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use crate::error::Error;
use crate::lead::with_lead;
use crate::migration::{Migration, format_after};
use crate::schemas::{self, in_shard};
use crate::transaction::{begin, retry_on_lock_conflict};

/// Turns off the session's timeouts for slow work, whose locks hold up no replica. Through a pooler
/// a session's setting would reach other clients, so this leaves alone a timeout that is off
/// already.
const NO_TIMEOUTS: &str = "
    select set_config(name, '0', false) from pg_settings
    where name in ('statement_timeout', 'lock_timeout') and setting <> '0'";

/// Whether the database has all of `migrations`. It only reads.
pub async fn is_applied(migrations: &[Migration], client: &Client) -> Result<bool, Error> {
    Ok(applied(migrations, client).await? >= migrations.len())
}

/// Applies those of `migrations` that the database lacks, and returns how many. Processes may race
/// to do it.
///
/// `lead` is a second connection, which only holds the lock that keeps other processes waiting.
/// Neither connection is fit for reuse afterwards.
pub async fn apply(
    migrations: &[Migration],
    client: &mut Client,
    lead: &Client,
) -> Result<usize, Error> {
    if is_applied(migrations, client).await? {
        return Ok(0);
    }
    with_lead(lead, apply_missing(migrations, client)).await
}

/// How many migrations the database has. It only reads, and refuses a format that these migrations
/// do not reach.
async fn applied(migrations: &[Migration], client: &Client) -> Result<usize, Error> {
    let stored = number(client, "select version from malote.format").await?;
    let known = format_after(migrations).unwrap_or_default();
    if stored > known {
        return Err(Error::TooOld { stored, known });
    }
    Ok(number(client, "select max(version) from malote.migrations").await? as usize)
}

/// The number that a query selects, or 0 if its table is empty or does not exist yet.
async fn number(client: &Client, query: &str) -> Result<i32, tokio_postgres::Error> {
    match client.query_typed(query, &[]).await {
        Ok(rows) => Ok(rows.first().and_then(|row| row.get(0)).unwrap_or(0)),
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
        Err(error) => Err(error),
    }
}

async fn apply_missing(migrations: &[Migration], client: &mut Client) -> Result<usize, Error> {
    let before = applied(migrations, client).await?;
    let mut done = before;
    for step in migrations
        .get(before..)
        .unwrap_or_default()
        .chunk_by(|a, b| a.is_script() && b.is_script())
    {
        retry_on_lock_conflict(
            &format!("migration {}", done + 1),
            client,
            async |client, wait| try_step(client, wait, done, step).await,
        )
        .await?;
        done += step.len();
        tracing::info!("the database is at migration {done}");
    }
    Ok(done - before)
}

/// Applies `step`, which holds the migrations that follow the first `done`: all of them or none.
async fn try_step(
    client: &mut Client,
    lock_timeout: Duration,
    done: usize,
    step: &[Migration],
) -> Result<(), tokio_postgres::Error> {
    let shards = schemas::count(client).await?;
    if !step[0].is_script() {
        client.batch_execute(NO_TIMEOUTS).await?;
    }
    match step {
        [Migration::Index(index)] => index.build(client, shards).await?,
        [Migration::Rows(sql)] => client.batch_execute(sql).await?,
        _ => {}
    }
    let transaction = begin(client, lock_timeout).await?;
    let record = "insert into malote.migrations select generate_series($1 + 1, $1 + $2)";
    transaction
        .query_typed(
            record,
            &[
                (&(done as i32), Type::INT4),
                (&(step.len() as i32), Type::INT4),
            ],
        )
        .await?;
    let in_each_shard = async |sql: &str| {
        for shard in 1..=shards {
            for statement in sql.split_terminator(";\n") {
                transaction
                    .batch_execute(&in_shard(statement, shard))
                    .await?;
            }
        }
        Ok(())
    };
    if let Some(version) = format_after(step) {
        // Each transaction of a replica reads this table before any other, and so holds a lock on
        // it. Taking it first here too puts everybody's locks in one order: once the migration has
        // it, no replica holds any other.
        in_each_shard("lock table shard.format in access exclusive mode").await?;
        in_each_shard(&format!("update shard.format set version = {version}")).await?;
    }
    for migration in step {
        match migration {
            Migration::Script(sql) | Migration::Format(_, sql) => {
                transaction.batch_execute(sql).await?
            }
            Migration::EachShard(sql) => in_each_shard(sql).await?,
            Migration::Rows(_) => {}
            Migration::Index(index) => index.finish(&transaction, shards).await?,
        }
    }
    transaction.commit().await
}
