//! What all replicas of an installation share: its id, its retentions, and the list of the replicas
//! that are running.

use std::time::Duration;

use malote_rules::domain::Retention;

use super::sql::sql;
use super::{Connection, Error};

/// How often a replica notes in the database that it is running.
pub const REPLICA_HEARTBEAT: Duration = Duration::from_secs(2);
/// How long after its last heartbeat a replica still counts as running.
pub const REPLICA_ABSENCE: Duration = Duration::from_secs(6);

/// The installation's stored settings.
pub struct Installation {
    pub id: String,
    /// Whether a replica has stored the retentions yet.
    pub is_chosen: bool,
    pub retention: Retention,
    pub audit_retention: Retention,
}

/// Reads the installation's settings.
pub async fn get(connection: &Connection) -> Result<Installation, Error> {
    let row = connection
        .query_one(sql!("installation", "get"), &[])
        .await?;
    Ok(Installation {
        id: row.try_get(0)?,
        is_chosen: row.try_get(1)?,
        retention: row.try_get(2)?,
        audit_retention: row.try_get(3)?,
    })
}

/// Locks the settings until the transaction ends. That also keeps other replicas from starting.
pub async fn lock(connection: &Connection) -> Result<(), Error> {
    connection
        .query(sql!("installation", "lock"), &[])
        .await
        .map(drop)
}

/// Stores the retentions of the log and of the audit, in the open transaction.
pub async fn set_retentions(
    connection: &Connection,
    log: Retention,
    audit: Retention,
) -> Result<(), Error> {
    connection
        .query(sql!("installation", "set_audit_retention"), &[&audit])
        .await?;
    connection
        .write_copies(sql!("installation", "set_retention"), &[&log])
        .await
        .map(drop)
}

/// The fingerprints of each running replica's encryption keys.
pub async fn replicas(connection: &Connection) -> Result<Vec<Vec<Vec<u8>>>, Error> {
    let rows = connection
        .query(
            sql!("installation", "replicas"),
            &[&(REPLICA_ABSENCE.as_millis() as i64)],
        )
        .await?;
    rows.iter().map(|row| row.try_get(0)).collect()
}

/// Notes that a replica is running, with the fingerprints of its encryption keys.
pub async fn see_replica(connection: &Connection, id: &str, keys: Vec<&[u8]>) -> Result<(), Error> {
    connection
        .query(sql!("installation", "see_replica"), &[&id, &keys])
        .await
        .map(drop)
}

/// Notes that a replica has stopped.
pub async fn forget_replica(connection: &Connection, id: &str) -> Result<(), Error> {
    connection
        .query(sql!("installation", "forget_replica"), &[&id])
        .await
        .map(drop)
}

/// Gives the installation a new id and deletes its API keys. Returns the id, and how many keys
/// there were.
pub async fn fork(connection: &Connection) -> Result<(String, u64), Error> {
    let row = connection
        .query_one(sql!("installation", "fork"), &[])
        .await?;
    Ok((row.try_get(0)?, row.try_get::<_, i64>(1)? as u64))
}
