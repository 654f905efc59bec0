//! What a process finds out about its database before it serves, on connections that it then closes.

use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::pool;
use crate::limits;
use crate::store::Error;
use crate::store::sql::sql;

/// What migrating has added.
pub struct Migrated {
    pub migrations: usize,
    pub shards: i32,
}

/// Checks the role's rights, brings the schema up to date, and raises the number of shards to `shards`, if given.
pub async fn migrate(url: &str, shards: Option<i32>) -> Result<Migrated, Error> {
    let pool = pool::new(url, None, 2)?;
    let (mut client, lead) = (pool.get().await?, pool.get().await?);
    if let Some(row) = client.query_typed(sql!("setup", "missing_role"), &[]).await?.first() {
        let (owner, role): (&str, &str) = (row.try_get(0)?, row.try_get(1)?);
        return Err(Error::NotAdmitted(format!(
            "the role {role} must be a member of {owner}, the owner of Malote's tables, since a replica creates and \
             drops their partitions and no grant on a table allows that; run `grant {owner} to {role}`"
        )));
    }
    let explain = |error, schema: &str| match Error::from(error) {
        Error::Refused { code: SqlState::INSUFFICIENT_PRIVILEGE, message } => Error::NotAdmitted(format!(
            "{message}; the role that migrates must own {schema}, or have `create` on the database"
        )),
        other => other,
    };
    let migrations = malote_migrations::apply(malote_migrations::MIGRATIONS, &mut client, &lead).await;
    let mut migrated = Migrated { migrations: migrations.map_err(|it| explain(it, "the schema malote"))?, shards: 0 };
    if let Some(wanted) = shards {
        let added = malote_migrations::add_shards(wanted, &mut client, &lead).await;
        migrated.shards = added.map_err(|it| explain(it, "the schemas malote_2, malote_3 and so on"))?;
    }
    Ok(migrated)
}

/// Whether a prepared statement lasts from one transaction to the next, which behind some poolers it does not.
pub async fn keeps_prepared_statements(url: &str) -> Result<bool, Error> {
    let pool = pool::new(url, None, 2)?;
    let (client, rival) = (pool.get().await?, pool.get().await?);
    match timeout(limits::CONNECT_TIMEOUT, prepare_and_move(&client, &rival)).await {
        Ok(Err(error)) if error.is_closed() => Err(error.into()),
        Ok(kept) => Ok(kept.unwrap_or(false)),
        // A pooler has no other connection to the server.
        Err(_) => Ok(false),
    }
}

/// A pooler hands out either the connection that was used last, which the rival takes away, or the next in line, which
/// repeating moves on to. So either way the statement is run where it was not prepared.
async fn prepare_and_move(client: &Client, rival: &Client) -> Result<bool, tokio_postgres::Error> {
    // Another process may have left a statement of the same name there.
    let mark = fastrand::i64(0..);
    let statement = client.prepare(&format!("select {mark}::bigint")).await?;
    for rivals_move in ["begin", "commit"].repeat(limits::PREPARED_TRIALS) {
        rival.batch_execute(rivals_move).await?;
        for _ in 0..2 {
            if client.query_one(&statement, &[]).await?.try_get::<_, i64>(0)? != mark {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
