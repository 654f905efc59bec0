//! A migration's transactions, which get their locks without stalling the replicas for long.

use std::time::Duration;

use tokio::time::sleep;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Transaction};

use crate::error::Error;

/// How long a migration first waits for a table's lock, and so how long replicas can be queued up
/// behind it.
const LOCK_TIMEOUT: Duration = Duration::from_millis(200);
/// How long a migration waits for a lock when only short transactions are in its way. That outlasts
/// nearly every transaction of a busy replica, and the second after which PostgreSQL cancels an
/// autovacuum that blocks a waiter.
const LONG_LOCK_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a migration leaves the tables alone after a lock conflict.
const LOCK_PAUSE: Duration = Duration::from_secs(1);
/// After how many lock conflicts a migration warns again that it is waiting.
const TRIES_PER_WARNING: u32 = 30;
/// How long a process that freezes in a migration keeps the tables locked.
const ABANDONED_TRANSACTION: Duration = Duration::from_secs(5);

/// Creates the runner's own tables. It first takes on the role that owns the existing ones, so that
/// new objects get that owner too, whichever member of the role migrates.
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

/// Selects the transactions that hold a lock on one of Malote's tables, except those that only
/// vacuum or analyze.
const LOCK_HOLDERS: &str = "
    select distinct virtualtransaction from pg_locks l
    join pg_class c on c.oid = l.relation join pg_namespace s on s.oid = c.relnamespace
    where l.database = (select oid from pg_database where datname = current_database())
      and s.nspname ~ '^malote(_[0-9]+)?$' and c.relkind in ('r', 'p') and mode <> 'ShareUpdateExclusiveLock'";

/// Tries a step until it has got its locks. Each try is told how long to wait for a lock.
///
/// Replicas queue up behind a statement that waits for a lock, so the first wait is short. Under
/// load that may never be enough, so later waits are long. They stay short, though, while some
/// transaction has lasted through the whole pause between tries: that is a backup or the like, and
/// waiting for it would only stall the replicas.
pub(crate) async fn retry_on_lock_conflict(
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
    let mut tries = 0;
    let mut wait = LOCK_TIMEOUT;
    while let Err(error) = step(client, wait).await {
        if ![
            Some(&SqlState::LOCK_NOT_AVAILABLE),
            Some(&SqlState::T_R_DEADLOCK_DETECTED),
        ]
        .contains(&error.code())
        {
            return Err(error.into());
        }
        if tries % TRIES_PER_WARNING == 0 {
            tracing::warn!("{name} is waiting for a table that is in use, perhaps by a backup");
        }
        tries += 1;
        let before: Vec<String> = holders(client).await?;
        sleep(LOCK_PAUSE).await;
        let has_long_holder = holders(client)
            .await?
            .iter()
            .any(|holder| before.contains(holder));
        wait = if has_long_holder {
            LOCK_TIMEOUT
        } else {
            LONG_LOCK_TIMEOUT
        };
    }
    Ok(())
}

/// Begins a migration's transaction, in which a wait for a lock ends after `lock_timeout`.
pub(crate) async fn begin(
    client: &mut Client,
    lock_timeout: Duration,
) -> Result<Transaction<'_>, tokio_postgres::Error> {
    let transaction = client.transaction().await?;
    let settings = format!(
        "set transaction isolation level read committed; set local client_min_messages = warning; \
         set local statement_timeout = 0; set local idle_in_transaction_session_timeout = {}",
        ABANDONED_TRANSACTION.as_millis(),
    );
    transaction.batch_execute(&settings).await?;
    // On Citus the timeout has to reach the workers too, and Citus passes a setting on only if it
    // comes by itself.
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
