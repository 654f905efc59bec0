//! The operators' switch that stops all sending.

use crate::sql::sql;
use crate::{Connection, Error};

/// Holds the fleet, or releases it. Returns false if that changed nothing.
pub async fn set(connection: &Connection, held: bool) -> Result<bool, Error> {
    Ok(!connection
        .write_copies(sql!("fleet/hold", "set"), &[&held])
        .await?
        .is_empty())
}
