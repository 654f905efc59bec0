//! Applies migrations beside running replicas: one process at a time, and never waiting long for a lock.

use std::convert::Infallible;

use tokio::time::sleep;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Transaction};

use crate::{Error, Migration, format_after, in_shard, limits, shards};

/// The runner's own tables. New objects go to the role that owns the old ones, whichever of its members migrates.
const PREPARE: &str = "
    select set_config('role', pg_get_userbyid(relowner), true) from pg_class
    where oid = to_regclass('malote.migrations');
    do $$ begin
        if to_regnamespace('malote') is null then create schema malote; end if;
    end $$;
    create table if not exists malote.migrations (
        version    integer primary key,
        applied_at timestamptz not null default now()
    );
    create table if not exists malote.format as select 1 as version";

/// Applies those of `migrations` that the database lacks, and returns how many. Processes may race to do it.
///
/// `lead` only keeps the others waiting. An index is built outside any transaction, and a lock of the session would not
/// pass a pooler. Neither connection is fit for reuse afterwards.
pub async fn apply(migrations: &[Migration], client: &mut Client, lead: &Client) -> Result<usize, Error> {
    if applied(migrations, client).await? >= migrations.len() {
        return Ok(0);
    }
    leading(lead, apply_missing(migrations, client)).await
}

/// Does work while no other process migrates.
pub(crate) async fn leading<T>(lead: &Client, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    take_lead(lead).await?;
    let result = tokio::select! {
        result = work => result?,
        Err(error) = keep_lead(lead) => return Err(error.into()),
    };
    lead.batch_execute("commit").await?;
    Ok(result)
}

/// Tries a step until it has had its locks.
pub(crate) async fn patiently(
    name: &str,
    client: &mut Client,
    step: impl AsyncFn(&mut Client) -> Result<(), tokio_postgres::Error>,
) -> Result<(), Error> {
    let mut tries = 0;
    while let Err(error) = step(client).await {
        if ![Some(&SqlState::LOCK_NOT_AVAILABLE), Some(&SqlState::T_R_DEADLOCK_DETECTED)].contains(&error.code()) {
            return Err(error.into());
        }
        if tries % limits::TRIES_PER_WARNING == 0 {
            tracing::warn!("{name} is waiting for a table that is in use, perhaps by a backup");
        }
        tries += 1;
        sleep(limits::LOCK_PAUSE).await;
    }
    Ok(())
}

/// How many migrations the database has. It only reads, and refuses a format that these migrations do not reach.
async fn applied(migrations: &[Migration], client: &Client) -> Result<usize, Error> {
    let stored = number(client, "select version from malote.format").await?;
    let known = format_after(migrations).unwrap_or_default();
    if stored > known {
        return Err(Error::TooOld { stored, known });
    }
    Ok(number(client, "select max(version) from malote.migrations").await? as usize)
}

/// What a query selects, or 0 if its table is empty or yet to be made.
async fn number(client: &Client, query: &str) -> Result<i32, tokio_postgres::Error> {
    match client.query_typed(query, &[]).await {
        Ok(rows) => Ok(rows.first().and_then(|row| row.get(0)).unwrap_or(0)),
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(0),
        Err(error) => Err(error),
    }
}

/// It polls, because building an index waits for every running statement, one that waits for this lock too.
async fn take_lead(lead: &Client) -> Result<(), tokio_postgres::Error> {
    let timeout = limits::ABANDONED_LEAD.as_millis();
    let begin =
        format!("begin isolation level read committed; set local idle_in_transaction_session_timeout = {timeout}");
    for tries in 0_u32.. {
        lead.batch_execute(&begin).await?;
        // The key spells "migrate".
        if lead.query_typed("select pg_try_advisory_xact_lock(x'6d696772617465'::bigint)", &[]).await?[0].get(0) {
            break;
        }
        lead.batch_execute("rollback").await?;
        if tries == limits::TRIES_PER_WARNING {
            tracing::info!("waiting for another process, which is migrating the database");
        }
        sleep(limits::LEAD_POLL).await;
    }
    Ok(())
}

async fn keep_lead(lead: &Client) -> Result<Infallible, tokio_postgres::Error> {
    loop {
        lead.batch_execute("select").await?;
        sleep(limits::LEAD_POLL).await;
    }
}

async fn apply_missing(migrations: &[Migration], client: &mut Client) -> Result<usize, Error> {
    let before = applied(migrations, client).await?;
    let is_script = |migration: &Migration| !matches!(migration, Migration::Index(_));
    let mut done = before;
    for step in migrations.get(before..).unwrap_or_default().chunk_by(|a, b| is_script(a) && is_script(b)) {
        patiently(&format!("migration {}", done + 1), client, async |client| try_step(client, done, step).await)
            .await?;
        done += step.len();
        tracing::info!("the database is at migration {done}");
    }
    Ok(done - before)
}

/// Applies the migrations that follow the first `done`, all or none.
async fn try_step(client: &mut Client, done: usize, step: &[Migration]) -> Result<(), tokio_postgres::Error> {
    let shards = shards::count(client).await?;
    if let [Migration::Index(index)] = step {
        index.build(client, shards).await?;
    }
    let transaction = begin(client).await?;
    let record = "insert into malote.migrations select generate_series($1 + 1, $1 + $2)";
    transaction.query_typed(record, &[(&(done as i32), Type::INT4), (&(step.len() as i32), Type::INT4)]).await?;
    let in_each_shard = async |sql: &str| {
        for shard in 1..=shards {
            transaction.batch_execute(&in_shard(sql, shard)).await?;
        }
        Ok(())
    };
    if let Some(version) = format_after(step) {
        // Each transaction of a replica has read this table, and so holds a lock on it.
        in_each_shard("lock table shard.format in access exclusive mode").await?;
        in_each_shard(&format!("update shard.format set version = {version}")).await?;
    }
    for migration in step {
        match migration {
            Migration::Script(sql) | Migration::Format(_, sql) => transaction.batch_execute(sql).await?,
            Migration::EachShard(sql) => in_each_shard(sql).await?,
            Migration::Index(index) => index.finish(&transaction, shards).await?,
        }
    }
    transaction.commit().await
}

pub(crate) async fn begin(client: &mut Client) -> Result<Transaction<'_>, tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    let settings = format!(
        "set transaction isolation level read committed; set local client_min_messages = warning; \
         set local statement_timeout = 0; set local idle_in_transaction_session_timeout = {}",
        limits::ABANDONED_TRANSACTION.as_millis(),
    );
    transaction.batch_execute(&settings).await?;
    // On Citus the workers' locks count too. It passes a setting on only if that comes by itself.
    transaction.batch_execute("set local citus.propagate_set_commands = local").await?;
    transaction.batch_execute(&format!("set local lock_timeout = {}", limits::LOCK_TIMEOUT.as_millis())).await?;
    transaction.batch_execute(PREPARE).await?;
    Ok(transaction)
}
