//! Which copy of the database a replica is using.
//!
//! A restore loads the tables one by one, and makes their indexes and constraints last. In between,
//! a tenant may seem to have no webhooks, or a webhook no queue. So a replica checks that the
//! database is whole before it uses it, and notes the identity of that copy. The guard refuses
//! every transaction on a copy with another identity, until the replica has checked that copy too.

use std::sync::Arc;

use malote_migrations::{FORMAT, SHARD_PARTS, SHARED_PARTS};

use super::connection::Connection;
use crate::Error;
use crate::sql::sql;

/// A copy of the database that was found whole.
pub(super) struct CheckedCopy {
    pub identity: Arc<str>,
    pub installation: Arc<str>,
    /// How many other copies this replica has used before this one.
    pub generation: u64,
}

/// Checks that the database is whole, and returns the identity of this copy and the installation's
/// id.
///
/// The identity is read first. If another restore begins during the check, the identity is then
/// outdated, and the guard admits nothing under it.
pub(super) async fn inspect(connection: &Connection) -> Result<(String, String), Error> {
    let format = connection
        .query_opt(sql!("copy", "identity"), &[])
        .await?
        .ok_or(Error::Replaced)?;
    if format.try_get::<_, i32>(0)? != FORMAT {
        // The guard will refuse this database, with a message that names both format versions.
        return Ok(Default::default());
    }
    let shared = SHARED_PARTS.to_vec();
    let of_shards = SHARD_PARTS.to_vec();
    let missing = connection
        .query(sql!("copy", "missing_parts"), &[&shared, &of_shards])
        .await?;
    if let Some(first) = missing.first() {
        let first: &str = first.try_get(0)?;
        let count = missing.len();
        return Err(Error::NotAdmitted(format!(
            "the database is not whole: it lacks {count} of its indexes and constraints, such as \
             {first}; let its restore finish"
        )));
    }
    Ok((
        format.try_get(1)?,
        connection
            .query_one(sql!("copy", "installation"), &[])
            .await?
            .try_get(0)?,
    ))
}
