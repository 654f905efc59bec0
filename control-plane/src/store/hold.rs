//! The operators' switch that stops all sending.

use super::sql::sql;
use super::{Connection, Error};

/// Holds the fleet, or releases it. False if it was so already.
pub async fn set(connection: &Connection, held: bool) -> Result<bool, Error> {
    Ok(connection.query_opt(sql!("hold", "set"), &[&held]).await?.is_some())
}
