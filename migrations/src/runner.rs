//! Applies migrations beside running replicas: one process at a time, and never waiting long for a lock.

use std::convert::Infallible;
use std::time::Duration;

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

/// Slow work takes as long as it takes, and nobody queues up behind its locks. Through a pooler a setting of the
/// session would reach other clients, so this changes none that need not be changed.
const NO_TIMEOUTS: &str = "
    select set_config(name, '0', false) from pg_settings
    where name in ('statement_timeout', 'lock_timeout') and setting <> '0'";

/// The transactions of others that hold a lock on one of Malote's tables, but for those that only vacuum or analyze.
const LOCK_HOLDERS: &str = "
    select distinct virtualtransaction from pg_locks l
    join pg_class c on c.oid = l.relation join pg_namespace s on s.oid = c.relnamespace
    where l.database = (select oid from pg_database where datname = current_database())
      and s.nspname ~ '^malote(_[0-9]+)?$' and c.relkind in ('r', 'p') and mode <> 'ShareUpdateExclusiveLock'";

/// Whether the database has all of `migrations`. It only reads.
pub async fn is_applied(migrations: &[Migration], client: &Client) -> Result<bool, Error> {
    Ok(applied(migrations, client).await? >= migrations.len())
}

/// Applies those of `migrations` that the database lacks, and returns how many. Processes may race to do it.
///
/// `lead` only keeps the others waiting. An index is built outside any transaction, and a lock of the session would not
/// pass a pooler. Neither connection is fit for reuse afterwards.
pub async fn apply(
    migrations: &[Migration],
    client: &mut Client,
    lead: &Client,
) -> Result<usize, Error> {
    if is_applied(migrations, client).await? {
        return Ok(0);
    }
    leading(lead, apply_missing(migrations, client)).await
}

/// Does work while no other process migrates.
pub(crate) async fn leading<T>(
    lead: &Client,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    take_lead(lead).await?;
    let result = tokio::select! {
        result = work => result?,
        Err(error) = keep_lead(lead) => return Err(error.into()),
    };
    lead.batch_execute("commit").await?;
    Ok(result)
}

/// Tries a step until it has had its locks, and tells it how long to wait for each.
///
/// Replicas queue up behind a statement that waits for a lock, so the first wait is short. Under load it may never be
/// enough. A later wait is therefore long, unless a transaction has lasted since the try before: that is a backup or
/// the like, and waiting for it would only stall the replicas.
pub(crate) async fn patiently(
    name: &str,
    client: &mut Client,
    step: impl AsyncFn(&mut Client, Duration) -> Result<(), tokio_postgres::Error>,
) -> Result<(), Error> {
    let holders = async |client: &Client| {
        Ok::<_, Error>(Vec::from_iter(
            client
                .query_typed(LOCK_HOLDERS, &[])
                .await?
                .iter()
                .map(|row| row.get(0)),
        ))
    };
    let (mut tries, mut wait) = (0, limits::LOCK_TIMEOUT);
    while let Err(error) = step(client, wait).await {
        if ![
            Some(&SqlState::LOCK_NOT_AVAILABLE),
            Some(&SqlState::T_R_DEADLOCK_DETECTED),
        ]
        .contains(&error.code())
        {
            return Err(error.into());
        }
        if tries % limits::TRIES_PER_WARNING == 0 {
            tracing::warn!("{name} is waiting for a table that is in use, perhaps by a backup");
        }
        tries += 1;
        let before: Vec<String> = holders(client).await?;
        sleep(limits::LOCK_PAUSE).await;
        let has_long_holder = holders(client)
            .await?
            .iter()
            .any(|holder| before.contains(holder));
        wait = if has_long_holder {
            limits::LOCK_TIMEOUT
        } else {
            limits::LONG_LOCK_TIMEOUT
        };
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
    let begin = format!(
        "begin isolation level read committed; set local idle_in_transaction_session_timeout = {timeout}"
    );
    for tries in 0_u32.. {
        lead.batch_execute(&begin).await?;
        // The key spells "migrate".
        if lead
            .query_typed(
                "select pg_try_advisory_xact_lock(x'6d696772617465'::bigint)",
                &[],
            )
            .await?[0]
            .get(0)
        {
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
    let mut done = before;
    for step in migrations
        .get(before..)
        .unwrap_or_default()
        .chunk_by(|a, b| a.is_script() && b.is_script())
    {
        patiently(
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

/// Applies the migrations that follow the first `done`, all or none.
async fn try_step(
    client: &mut Client,
    lock_timeout: Duration,
    done: usize,
    step: &[Migration],
) -> Result<(), tokio_postgres::Error> {
    let shards = shards::count(client).await?;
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
        // Each transaction of a replica reads this table before any other, and so holds a lock on it. Taking it first
        // here too puts everybody's locks in one order: once the migration has it, no replica holds any other.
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

pub(crate) async fn begin(
    client: &mut Client,
    lock_timeout: Duration,
) -> Result<Transaction<'_>, tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    let settings = format!(
        "set transaction isolation level read committed; set local client_min_messages = warning; \
         set local statement_timeout = 0; set local idle_in_transaction_session_timeout = {}",
        limits::ABANDONED_TRANSACTION.as_millis(),
    );
    transaction.batch_execute(&settings).await?;
    // On Citus the workers' locks count too. It passes a setting on only if that comes by itself.
    transaction
        .batch_execute("set local citus.propagate_set_commands = local")
        .await?;
    transaction
        .batch_execute(&format!(
            "set local lock_timeout = {}",
            lock_timeout.as_millis()
        ))
        .await?;
    transaction.batch_execute(PREPARE).await?;
    Ok(transaction)
}
