//! Migrating and inspecting the database before a process serves, on connections of their own.

use malote_rules::domain::{
    DEFAULT_AUDIT_RETENTION_MS, DEFAULT_RETENTION_MS, DEFAULT_RETENTION_OVERSTAY_MS, Seq, ShardNo,
    Time,
};
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::layout::Node;
use super::pool::Hosts;
use crate::Error;
use crate::sql::{Statement, sql};
use crate::timeouts::CONNECT_TIMEOUT;

/// What migrating has added.
pub struct Migrated {
    pub migrations: usize,
    pub shards: i32,
}

/// Checks the role's rights, brings the schema up to date, and raises the number of shards to
/// `shards`, if given.
pub async fn migrate(url: &str, shards: Option<i32>) -> Result<Migrated, Error> {
    let hosts = Hosts::new(url, None)?;
    let mut client = hosts.connect().await?;
    if let Some(row) = client
        .query_typed(&sql!("setup", "missing_role").text_for(ShardNo::FIRST), &[])
        .await?
        .first()
    {
        let owner: &str = row.try_get(0)?;
        let role: &str = row.try_get(1)?;
        return Err(Error::NotAdmitted(format!(
            "the role {role} must be a member of {owner}, the owner of Malote's tables, since a \
             replica creates and drops their partitions and no grant on a table allows that; run \
             `grant {owner} to {role}`"
        )));
    }
    let explain = |error, schema: &str| match Error::from(error) {
        Error::Refused {
            code: SqlState::INSUFFICIENT_PRIVILEGE,
            message,
        } => Error::NotAdmitted(format!(
            "{message}; the role that migrates must own {schema}, or have `create` on the database"
        )),
        other => other,
    };
    let is_applied = malote_migrations::is_applied(malote_migrations::MIGRATIONS, &client).await;
    if is_applied.map_err(|it| explain(it, "the schema malote"))? && shards.is_none() {
        return Ok(Migrated {
            migrations: 0,
            shards: 0,
        });
    }
    if shards > Some(1) {
        reach_workers(url, &client).await?;
    }
    let lead = hosts.connect().await?;
    let migrations =
        malote_migrations::apply(malote_migrations::MIGRATIONS, &mut client, &lead).await;
    let mut migrated = Migrated {
        migrations: migrations.map_err(|it| explain(it, "the schema malote"))?,
        shards: 0,
    };
    if let Some(wanted) = shards {
        let added = malote_migrations::add_shards(wanted, &mut client, &lead).await;
        migrated.shards =
            added.map_err(|it| explain(it, "the schemas malote_2, malote_3 and so on"))?;
    }
    Ok(migrated)
}

/// Checks that each Citus worker can be reached the way a replica would reach it. A shard cannot be
/// removed again, and one on a worker that only the coordinator reaches would never have a turn.
async fn reach_workers(url: &str, coordinator: &Client) -> Result<(), Error> {
    if !coordinator
        .query_typed(malote_migrations::HAS_CITUS, &[])
        .await?[0]
        .try_get(0)?
    {
        return Ok(());
    }
    for worker in coordinator
        .query_typed(&sql!("setup", "workers").text_for(ShardNo::FIRST), &[])
        .await?
    {
        let node = Node {
            host: worker.try_get::<_, &str>(0)?.into(),
            port: worker.try_get::<_, i32>(1)? as u16,
        };
        let group = async {
            let client = Hosts::new(url, Some(&node))?.connect().await?;
            let rows = timeout(
                CONNECT_TIMEOUT,
                client.query_typed(&sql!("setup", "own_group").text_for(ShardNo::FIRST), &[]),
            )
            .await;
            Ok::<_, Error>(
                rows.map_err(|_| Error::no_connection())??
                    .first()
                    .map(|row| row.get::<_, i32>(0)),
            )
        };
        let problem = match group.await {
            Ok(group) if group == Some(worker.try_get(2)?) => continue,
            Ok(_) => "another server answers at that address".to_owned(),
            Err(error) => error.to_string(),
        };
        return Err(Error::NotAdmitted(format!(
            "no shard was added, because the Citus worker {node} cannot be used from here \
             ({problem}); replicas connect to each worker at its address in pg_dist_node, with \
             the user and password of --database-url"
        )));
    }
    Ok(())
}

/// Which kinds of data are older than their default retention would allow. Such data shows that the
/// installation has been running with a longer retention.
#[derive(Default)]
pub struct Outlived {
    pub events: bool,
    pub audit: bool,
}

/// Looks for data that has outlived the default retentions, in a database of any format, unless the
/// database stores its retentions already. It changes nothing.
pub async fn outlived_by_default(url: &str) -> Result<Outlived, Error> {
    let client = Hosts::new(url, None)?.connect().await?;
    // An older format lacks some of these tables, so a missing one counts as empty. So does one
    // that the role may not read, since `migrate` explains that better.
    let ask = async |sql: Statement, shard, bound: i64| match client
        .query_typed(&sql.text_for(shard), &[(&bound, Type::INT8)])
        .await
    {
        Ok(rows) => Ok(rows.first().and_then(|row| row.get::<_, Option<i64>>(0))),
        Err(error)
            if error
                .code()
                .is_some_and(|code| ["3F", "42"].contains(&&code.code()[..2])) =>
        {
            Ok(None)
        }
        Err(error) => Err(Error::from(error)),
    };
    let first = ShardNo::FIRST;
    if ask(sql!("setup", "retention_chosen"), first, 0)
        .await?
        .is_some()
    {
        return Ok(Outlived::default());
    }
    let now = ask(sql!("clock", "now"), first, 0)
        .await?
        .unwrap_or_else(|| jiff::Timestamp::now().as_millisecond());
    let left_from = |retention_ms| Time(now).minus(retention_ms + DEFAULT_RETENTION_OVERSTAY_MS);
    let audit = ask(
        sql!("setup", "audit_before"),
        first,
        left_from(DEFAULT_AUDIT_RETENTION_MS).0,
    )
    .await?
    .is_some();
    let first_seq = Seq::first_at(left_from(DEFAULT_RETENTION_MS));
    for shard in 1..=ask(sql!("setup", "shards"), first, 0).await?.unwrap_or(1) {
        let events_before = sql!("setup", "events_before");
        if ask(events_before, ShardNo(shard as i32), first_seq.0)
            .await?
            .is_some()
        {
            return Ok(Outlived {
                events: true,
                audit,
            });
        }
    }
    Ok(Outlived {
        events: false,
        audit,
    })
}
