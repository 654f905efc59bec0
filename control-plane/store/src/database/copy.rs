//! Which copy of the database a replica is using.
//!
//! A restore loads the tables one by one, and makes their indexes and constraints last. In between a tenant may seem to
//! have no webhooks, or a webhook no queue. So a replica checks that the database is whole before it uses it, and notes
//! the identity of that copy. The guard refuses every transaction on a copy with another identity, until the replica
//! has checked that one too.

use std::sync::Arc;

use malote_migrations::{FORMAT, SHARD_PARTS, SHARED_PARTS};
use malote_rules::domain::ShardNo;

use super::guard::{self, Server};
use super::{Connection, Database};
use crate::Error;
use crate::sql::sql;

/// A copy of the database that was found whole.
pub(super) struct CheckedCopy {
    pub identity: String,
    installation: Arc<str>,
    /// How many copies this replica has used before it.
    generation: u64,
}

impl Database {
    /// The id of the installation. It is empty until the database has been used.
    pub fn installation(&self) -> Arc<str> {
        self.checked_copy()
            .map(|copy| copy.installation.clone())
            .unwrap_or_default()
    }

    /// Goes up with each restore. What was cached under an earlier generation is not to be trusted.
    pub fn generation(&self) -> u64 {
        self.checked_copy().map_or(0, |copy| copy.generation)
    }

    pub(super) fn checked_copy(&self) -> Option<Arc<CheckedCopy>> {
        self.copy.borrow().clone()
    }

    /// Checks that the database is whole, and goes on with that copy of it.
    pub(super) async fn check_copy(&self) -> Result<(), Error> {
        let unguarded = Connection::new(
            self,
            self.client(None).await?,
            Server::Foreign,
            ShardNo::FIRST,
            None,
        );
        let (identity, installation) = inspect(&unguarded).await.map_err(guard::explain)?;
        self.copy.send_modify(|copy| {
            if copy
                .as_ref()
                .is_some_and(|known| known.identity == identity)
            {
                return;
            }
            let generation = copy.as_ref().map_or(0, |known| known.generation + 1);
            if generation > 0 {
                tracing::warn!(
                    installation,
                    "the database was restored, and is whole; forgetting what was cached"
                );
                self.router.forget();
            }
            *copy = Some(Arc::new(CheckedCopy {
                identity,
                installation: installation.into(),
                generation,
            }));
        });
        Ok(())
    }
}

/// The identity of a whole database, and its installation. The identity is read first: if another restore begins
/// meanwhile, the guard then admits nothing on the strength of this check.
async fn inspect(connection: &Connection) -> Result<(String, String), Error> {
    let format = connection
        .query_opt(sql!("copy", "identity"), &[])
        .await?
        .ok_or(Error::Replaced)?;
    if format.try_get::<_, i32>(0)? != FORMAT {
        // The guard refuses it, with both versions.
        return Ok(Default::default());
    }
    let (shared, of_shards) = (SHARED_PARTS.to_vec(), SHARD_PARTS.to_vec());
    let missing = connection
        .query(sql!("copy", "missing_parts"), &[&shared, &of_shards])
        .await?;
    if let Some(first) = missing.first() {
        let (first, count): (&str, _) = (first.try_get(0)?, missing.len());
        return Err(Error::NotAdmitted(format!(
            "the database is not whole: it lacks {count} of its indexes and constraints, such as {first}; let its restore finish"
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
