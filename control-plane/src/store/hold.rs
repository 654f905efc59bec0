//! The operators' switch that stops all sending.

use super::sql::sql;
use super::{Connection, Error};

/// Holds the fleet, or releases it.
pub async fn set(connection: &Connection, held: bool) -> Result<(), Error> {
    connection.query(sql!("hold", "set"), &[&held]).await.map(drop)
}
