//! Malote's PostgreSQL schema, and the code that applies it.
//!
//! Migrations only go forward, and a released one is never edited. Each must leave a schema that the release before it
//! can still use, because replicas of both run side by side during an upgrade. Stored JSON is no different: a
//! release must be able to read a new field or variant before the next one writes it.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

/// Migration `n` is at index `n - 1`.
const MIGRATIONS: &[&str] = &[include_str!("../0001_baseline.sql")];

/// The lock ends with the transaction, so it also works through a pooler. Its key spells "malote". Read committed lets
/// a replica that waited for the lock see what the one before it applied.
const PREPARE: &str = "
    set transaction isolation level read committed;
    set local client_min_messages = warning;
    set local statement_timeout = 0;
    set local idle_in_transaction_session_timeout = '30s';
    select pg_advisory_xact_lock(x'6d616c6f7465'::bigint);
    do $$ begin
        if to_regnamespace('malote') is null then create schema malote; end if;
    end $$;
    create table if not exists malote.migrations (
        version    integer primary key,
        applied_at timestamptz not null default now()
    )";

/// Applies the migrations that the database lacks, all or none, and returns how many. Replicas may race to do it.
pub async fn apply(client: &mut Client) -> Result<usize, Error> {
    let transaction = client.transaction().await?;
    transaction.batch_execute(PREPARE).await?;
    let current: i32 =
        transaction.query_typed("select coalesce(max(version), 0) from malote.migrations", &[]).await?[0].get(0);
    let mut applied = 0;
    for (version, sql) in (1..).zip(MIGRATIONS).filter(|(version, _)| *version > current) {
        transaction.batch_execute(sql).await?;
        transaction.query_typed("insert into malote.migrations values ($1)", &[(&version, Type::INT4)]).await?;
        applied += 1;
    }
    transaction.commit().await?;
    Ok(applied)
}
