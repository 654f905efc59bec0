//! The database's clock, by which everything is timed.

use malote_rules::domain::Time;

use super::sql::sql;
use super::{Connection, Error};

/// Reads the database's clock, on the node of the connection's shard.
pub async fn now(connection: &Connection) -> Result<Time, Error> {
    connection
        .query_one(sql!("clock", "now"), &[])
        .await?
        .try_get(0)
}
